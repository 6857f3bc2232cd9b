"""One turn: scope, budget, answer, record."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sempkg_agent.answering.follow_ups import continued, leans_on_earlier, picks_scope
from sempkg_agent.answering.markdown import render, without_references
from sempkg_agent.answering.model.citations import Shown
from sempkg_agent.answering.quoting import quote
from sempkg_agent.contract import LOCAL, Answer, AskRequest, Clarification, Event, Finished, Result, Working
from sempkg_agent.errors import BudgetError, ModelError, StateError
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.reranking import deep_search
from sempkg_agent.retrieval.tools import Toolbox
from sempkg_agent.settings import Settings
from sempkg_agent.state.database import Database
from sempkg_agent.state.history import Turn, recent_turns, record_turn
from sempkg_agent.state.spend import Ledger

if TYPE_CHECKING:
    from sempkg_agent.answering.model.provider import Provider

FIRST_REQUEST_TOKENS = 6_000  # reserved before the evidence is known, with as much again for each earlier turn

log = logging.getLogger(__name__)


@dataclass
class TurnRunner:
    settings: Settings
    corpus: Corpus
    encoders: Encoders
    database: Database
    voice: str
    request: AskRequest
    caller: str
    model: str
    emit: Callable[[Event], None]
    ephemeral: bool

    def __post_init__(self) -> None:
        self._started = time.perf_counter()
        self._session_id = self.request.session_id or f"rest-{secrets.token_hex(16)}"
        self._max_findings = self.request.max_findings or self.settings.max_findings
        self._ledger = Ledger(self.database, self.settings, self.caller, self._session_id, self.model)
        self._earlier: list[Turn] = []
        self._warnings: list[str] = []

    async def run(self, provider: "Provider | None") -> None:
        await self._recall()
        try:
            provider = provider and await self._admitted(provider)
            self.emit(Working(model=self.model, session_id=self._session_id))
            outcome = (provider and await self._explain(provider)) or await self._quote()
        finally:
            await self._ledger.settle()
        answer = self._answer(outcome)
        turn = Turn(
            request=self.request,
            answer=answer,
            corpus_digest=self.corpus.info.digest,
            picked=self._picked,
            subject=self._subject,
        )
        try:
            if not self.ephemeral:
                await self.database.transact(lambda connection: record_turn(connection, self.caller, turn))
        except StateError as error:
            self._warnings.append(f"This answer was not saved. {error}")
            answer = self._answer(outcome)
        self.emit(Finished(answer=answer))

    async def _recall(self) -> None:
        """Settle the scope and the words to search by, in the light of the conversation."""
        request = self.request
        scope = self.corpus.scope(request.package, request.version, request.prompt)
        if request.session_id and not self.ephemeral:
            try:
                self._earlier = await self.database.transact(lambda c: recent_turns(c, self.caller, self._session_id))
            except StateError as error:
                self._warnings.append(f"Earlier turns could not be read. {error}")
        last = self._earlier[-1] if self._earlier else None
        self._picked = scope.labels if request.package or request.version or picks_scope(request.prompt, scope) else []
        if last and last.picked and not self._picked:
            scope = continued(scope, last.picked, self.corpus)
            self._picked = [] if scope.warnings else scope.labels
        self._scope, self._wanted, self._subject = scope, request.prompt, scope.topic(request.prompt)
        if last and (last.answer.clarification or leans_on_earlier(self._subject)):
            self._wanted, self._subject = f"{last.subject} {request.prompt}", last.subject

    async def _admitted(self, provider: "Provider") -> "Provider | None":
        """Reserve the first request before the first event, so that a spent budget is a plain refusal."""
        most = min(FIRST_REQUEST_TOKENS * (1 + len(self._earlier)), self.settings.context_tokens)
        try:
            await self._ledger.reserve(provider.cost(most, self.settings.max_tokens))
        except StateError as error:
            self._give_up(error)
            return None
        return provider

    async def _explain(self, provider: "Provider") -> Result | Clarification | None:
        from sempkg_agent.answering.model.agent import PASSAGES, Agent
        from sempkg_agent.answering.model.tools import Tools

        settings, scope = self.settings, self._scope
        toolbox = Toolbox(self.corpus, self.encoders, scope=scope, default_query_limit=settings.default_query_limit)
        tools = Tools(toolbox, settings, self.emit)
        agent = Agent(settings, provider, tools, self._ledger, Shown(scope), self.emit)
        earlier = [(turn.request.prompt, _said(turn.answer)) for turn in self._earlier]

        def brief() -> None:
            found = deep_search(Query(self._wanted, scope), PASSAGES, self.encoders)
            agent.brief(self.voice, self.corpus.info, earlier, self.request.prompt, found)

        await asyncio.to_thread(brief)
        try:
            outcome = await agent.answer(self._max_findings)
        except (ModelError, BudgetError, StateError) as error:
            agent.withdraw_draft()
            self._give_up(error)
            return None
        self._warnings += [*scope.warnings, *self.encoders.warnings, *self.corpus.info.warnings]
        return outcome

    def _give_up(self, error: Exception) -> None:
        log.warning("%s", error)
        self._warnings.append(f"{error} The answer is quoted instead.")
        self.model = LOCAL

    async def _quote(self) -> Result:
        result = await asyncio.to_thread(
            quote, self._wanted, self.corpus, self._scope, self.encoders, self._max_findings
        )
        return result.model_copy(update={"status": "incomplete"}) if self._warnings else result

    def _answer(self, outcome: Result | Clarification) -> Answer:
        if isinstance(outcome, Result):
            outcome = outcome.model_copy(update={"warnings": [*outcome.warnings, *self._warnings]})
        elapsed_ms = round(1000 * (time.perf_counter() - self._started), 3)
        return Answer(
            session_id=self._session_id,
            answer_id=secrets.token_hex(16),
            kind=outcome.kind,
            result=outcome if isinstance(outcome, Result) else None,
            clarification=outcome if isinstance(outcome, Clarification) else None,
            markdown=render(outcome),
            usage=self._ledger.usage().model_copy(update={"model": self.model, "elapsed_ms": elapsed_ms}),
        )


def _said(answer: Answer) -> str:
    """Old references would be taken for this turn's evidence."""
    return without_references(answer.result.answer) if answer.result else answer.markdown
