"""One turn of a conversation: scope, cache, answer, record."""

import asyncio
import logging
import secrets
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar, cast

from sempkg_agent.answering.llm.catalog import model_is_hosted
from sempkg_agent.answering.markdown import render, without_references
from sempkg_agent.assistant.cache import Emit, Outcome, normalised
from sempkg_agent.assistant.privacy import Screened, drew_on, private_labels, read_by
from sempkg_agent.assistant.snapshot import Snapshot
from sempkg_agent.backends.base import ScopedBackend
from sempkg_agent.backends.local import ms_since
from sempkg_agent.contract.answers import LOCAL, Answer, AskRequest, Clarification, Result
from sempkg_agent.contract.events import Event, Finished, Working
from sempkg_agent.errors import BudgetError, ModelError, StateError
from sempkg_agent.retrieval.follow_ups import continued, is_follow_up, picks_scope
from sempkg_agent.retrieval.version_hints import version_hints
from sempkg_agent.retrieval.version_pairs import resolve_question_scope
from sempkg_agent.settings import Settings
from sempkg_agent.state.database import Database
from sempkg_agent.state.history import Turn, recent_turns, record_turn
from sempkg_agent.state.spend import Ledger

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider

FIRST_REQUEST_TOKENS = 6_000  # reserved before the evidence is known, with as much again for each earlier turn

Said = TypeVar("Said", bound=Result | Clarification)

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # where no log is kept, the answer's own warning says it once


@dataclass
class TurnRunner:
    settings: Settings
    snapshot: Snapshot
    database: Database
    request: AskRequest
    caller: str
    emit: Emit
    ephemeral: bool

    def __post_init__(self) -> None:
        self._started = time.perf_counter()
        self._session_id = self.request.session_id or f"rest-{secrets.token_hex(16)}"
        self._earlier: list[Turn] = []
        self._shown: list[Turn] = []  # those of them that the model may see
        self._warnings: list[str] = []
        self._private = private_labels(self.snapshot.corpus)

    async def run(self, model: str, provider: "Provider | None") -> None:
        await self._recall()
        outcome = await self._outcome(model, provider)
        try:
            answer = await self._recorded(self._answer(outcome))
        except StateError as error:
            self._warnings.append(f"This answer was not saved. {error}")
            answer = self._answer(outcome)
        self.emit(Finished(answer=answer))

    async def _recall(self) -> None:
        """Settle the scope and the words to search by, in the light of the conversation."""
        request, installed = self.request, await self.snapshot.backend.installed()
        if request.session_id and not self.ephemeral:
            try:
                self._earlier = await self.database.transact(lambda c: recent_turns(c, self.caller, self._session_id))
            except StateError as error:
                self._warnings.append(f"Earlier turns could not be read. {error}")
        last = self._earlier[-1] if self._earlier else None
        scope = resolve_question_scope(installed.packages, request, last.picked if last else [])
        is_chosen = request.package or request.version or scope.is_comparing or picks_scope(request.prompt, scope)
        self._picked = scope.labels if is_chosen else []
        if last and last.picked and not self._picked:
            held = continued(scope, last.picked, installed.packages)
            self._picked = [] if held.warnings else held.labels
            scope = replace(held, warnings=scope.warnings + held.warnings)
        self._wanted, self._subject = request.prompt, scope.topic(request.prompt)
        if last and (last.answer.clarification or is_follow_up(self._subject)):
            self._wanted, self._subject = f"{last.subject} {request.prompt}", last.subject
        elsewhere = await asyncio.to_thread(version_hints, self._wanted, scope, installed.packages)
        self._scope = replace(scope, warnings=(*scope.warnings, *elsewhere))

    async def _outcome(self, model: str, provider: "Provider | None") -> Outcome:
        settings, prompt = self.settings, self.request.prompt
        library = await self.snapshot.backend.library(self._scope)
        is_screened = bool(provider) and model_is_hosted(settings)
        self._shown = [turn for turn in self._earlier if not (is_screened and drew_on(turn, self._private))]
        earlier = [(turn.request.prompt, _said(turn.answer)) for turn in self._shown]
        question = Question(prompt, self._wanted, earlier, self.request.max_findings or settings.max_findings)
        ledger = Ledger(self.database, settings, self.caller, self._session_id, model)
        attempt = Attempt(settings, library, self.snapshot.system_prompt, question, model, provider, ledger)
        work = Screened(attempt, self.snapshot.backend, self._private) if is_screened and self._private else attempt
        if not settings.answer_cache or self.ephemeral or self._earlier:
            return await work.run(self._relay)
        key = (
            normalised(prompt),
            tuple(self._scope.labels),
            self._scope.warnings,
            library.cache_key,
            model,
            question.max_findings,
        )
        return await self.snapshot.answers.answer(key, work.run, self._relay)

    def _relay(self, event: Event) -> None:
        """A run may serve several conversations, so it knows the id of none."""
        self.emit(event.model_copy(update={"session_id": self._session_id}) if isinstance(event, Working) else event)

    def _answer(self, outcome: Outcome) -> Answer:
        said = noting(outcome.said, self._warnings)
        return Answer(
            session_id=self._session_id,
            answer_id=secrets.token_hex(16),
            kind=said.kind,
            result=said if isinstance(said, Result) else None,
            clarification=said if isinstance(said, Clarification) else None,
            markdown=render(said),
            usage=outcome.usage.model_copy(update={"elapsed_ms": ms_since(self._started)}),
        )

    async def _recorded(self, answer: Answer) -> Answer:
        if not self.ephemeral:
            digest = self.snapshot.corpus.info.digest
            turn = Turn(
                request=self.request, answer=answer, corpus_digest=digest, picked=self._picked, subject=self._subject
            )
            turn = turn.model_copy(update={"read": self._read(answer)})
            turn = turn.model_copy(update={"is_private": self._is_private(turn)})
            await self.database.transact(lambda connection: record_turn(connection, self.caller, turn))
        return answer

    def _read(self, answer: Answer) -> list[str]:
        """A model may repeat what an earlier turn found, and a question back may tell of its evidence."""
        if answer.result and answer.usage.model == LOCAL:
            return answer.result.packages_searched
        withheld = self._private if model_is_hosted(self.settings) else frozenset()
        earlier = {label for turn in self._shown for label in read_by(turn) or ()}
        return sorted(earlier | set(self._scope.labels) - withheld)

    def _is_private(self, turn: Turn) -> bool:
        """A local model may repeat anything that it was shown: a card, or an earlier turn."""
        if turn.answer.usage.model != LOCAL and not model_is_hosted(self.settings):
            return bool(self._private) or any(earlier.is_private for earlier in self._earlier)
        return drew_on(turn, self._private)


def _said(answer: Answer) -> str:
    """Old references would be taken for this turn's evidence."""
    return without_references(answer.result.answer) if answer.result else answer.markdown


@dataclass(frozen=True)
class Question:
    prompt: str
    wanted: str
    """The words to search by."""
    earlier: list[tuple[str, str]]
    max_findings: int


@dataclass
class Attempt:
    settings: Settings
    library: ScopedBackend
    system_prompt: str
    question: Question
    model: str
    provider: "Provider | None"
    ledger: Ledger
    _setbacks: list[str] = field(default_factory=list)

    async def run(self, emit: Emit) -> Outcome:
        try:
            provider = self.provider and await self._admitted(self.provider)
            emit(Working(model=self.model, session_id=""))
            said = (provider and await self._explain(provider, emit)) or await self.quote()
        finally:
            await self.ledger.settle()
        return Outcome(said, self.ledger.usage().model_copy(update={"model": self.model}))

    async def _admitted(self, provider: "Provider") -> "Provider | None":
        """Reserve the first request before the first event, so that a spent budget is a plain refusal."""
        most = min(FIRST_REQUEST_TOKENS * (1 + len(self.question.earlier)), self.settings.context_tokens)
        try:
            await self.ledger.reserve(provider.cost(most, self.settings.max_tokens))
        except StateError as error:
            self._give_up(error)
            return None
        return provider

    async def _explain(self, provider: "Provider", emit: Emit) -> Result | Clarification | None:
        from sempkg_agent.answering.llm.agent import Agent

        agent, question = Agent(self.settings, provider, self.library, self.ledger, emit), self.question
        await agent.brief(self.system_prompt, question.earlier, question.prompt, question.wanted)
        try:
            return noting(self._sided(await agent.answer(question.max_findings)), self.library.warnings)
        except (ModelError, BudgetError, StateError) as error:
            agent.withdraw_draft()
            self._give_up(error)
            return None

    def _sided(self, said: Said) -> Said:
        if not isinstance(said, Result) or not (sides := self.library.scope.sides):
            return said
        findings = [f.model_copy(update={"side": sides.get(f.label)}) for f in said.findings]
        return said.model_copy(update={"findings": findings})

    def _give_up(self, error: Exception) -> None:
        log.warning("%s", error)
        self._setbacks.append(f"{error} The answer is quoted instead.")
        self.model = LOCAL

    async def quote(self) -> Result:
        result = self._sided(await self.library.quote(self.question.wanted, self.question.max_findings))
        return noting(result.model_copy(update={"status": "incomplete"}), self._setbacks) if self._setbacks else result


def noting(said: Said, warnings: list[str]) -> Said:
    return cast(Said, said.model_copy(update={"warnings": [*said.warnings, *warnings]}))
