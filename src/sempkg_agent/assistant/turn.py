"""One turn of a conversation, from top to bottom: scope, retrieve, answer, check, record."""

import asyncio
import logging
import secrets
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sempkg_agent import work_queue
from sempkg_agent.answering.extractive import quoted, quoted_comparison
from sempkg_agent.answering.llm.catalog import model_is_hosted
from sempkg_agent.answering.markdown import render, without_references
from sempkg_agent.assistant.cache import Emit, Outcome, normalize_question
from sempkg_agent.assistant.privacy import Privacy
from sempkg_agent.assistant.snapshot import Snapshot
from sempkg_agent.backends.base import ms_since
from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.contract.answers import LOCAL, Answer, AskRequest, Clarification, Result, Usage
from sempkg_agent.contract.events import Event, Finished, Working
from sempkg_agent.errors import BudgetError, ConflictError, ModelError, NotFoundError, StateError
from sempkg_agent.retrieval.evidence import Span
from sempkg_agent.retrieval.follow_ups import Context, in_context
from sempkg_agent.retrieval.question import Question
from sempkg_agent.retrieval.scope import inventory
from sempkg_agent.retrieval.version_hints import version_hints
from sempkg_agent.settings import Settings
from sempkg_agent.state.claims import Claim
from sempkg_agent.state.database import Database
from sempkg_agent.state.history import Turn, recent_turns, record_turn
from sempkg_agent.state.spend import Ledger

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider

MODEL_PASSAGES = 20  # more than fit: the agent keeps those that do
FIRST_REQUEST_TOKENS = 8_000  # reserved before the evidence is known, with as much again for each earlier turn

R = TypeVar("R", bound=Result | Clarification)

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # where no log is kept, the answer's own warning says it once


@dataclass
class TurnRunner:
    """Runs one turn. Without a `provider` the answer is quoted."""

    settings: Settings
    snapshot: Snapshot
    database: Database
    request: AskRequest
    caller: str
    emit: Emit
    ephemeral: bool
    model: str
    provider: "Provider | None"

    def __post_init__(self) -> None:
        self._started = time.perf_counter()
        self._turn_id = None if self.ephemeral else self.request.turn_id
        self._answer_id = self._new_id("answer")
        self._session_id = self.request.session_id or f"rest-{self._new_id('session')}"
        self._max_findings = self.request.max_findings or self.settings.max_findings
        self._privacy = Privacy(self.snapshot.corpus, is_hosted=bool(self.provider) and model_is_hosted(self.settings))
        self._history: list[Turn] = []
        self._is_first = True
        self._state_warnings: list[str] = []

    async def run(self) -> None:
        """Answer the request, emitting its events. The last is `Finished`."""
        async with self._claim() as recorded:
            self.emit(Finished(answer=self._replay(recorded) if recorded else await self._answer_and_record()))

    def _new_id(self, purpose: str) -> str:
        """Return a random id or, for a turn that the client has named, one that is the same whenever it is sent."""
        return digest_of(purpose, self.caller, self._turn_id)[:32] if self._turn_id else secrets.token_hex(16)

    def _claim(self) -> AbstractAsyncContextManager[Turn | None]:
        if not self._turn_id:
            return nullcontext()
        return Claim(self.database, self._answer_id).held(lambda: self._relay(Working(model=self.model, session_id="")))

    def _replay(self, recorded: Turn) -> Answer:
        """Return the answer that this turn's id was given before."""
        if recorded.request != self.request:
            raise ConflictError("This turn_id was sent with another request. Make a new one for each question.")
        self._relay(Working(model=recorded.answer.usage.model, session_id=""))
        return recorded.answer.model_copy(update={"replayed": True})

    async def _answer_and_record(self) -> Answer:
        await self._read_history()
        question, context = await self._scope()
        return await self._record(await self._from_cache_or_answer(question), question, context)

    async def _read_history(self) -> None:
        """Read the turns that the question goes on from, and whether its conversation has any at all."""
        follows = self.request.follows
        starts_anew = follows == ""
        if self.ephemeral or not (self.request.session_id or follows):
            return
        try:
            turns = await self.database.transact(lambda c: recent_turns(c, self.caller, self._session_id, follows))
        except StateError as error:
            if not starts_anew:
                self._state_warnings.append(f"Earlier turns could not be read. {error}")
        else:
            self._is_first = not turns
            self._history = [] if starts_anew else turns

    async def _scope(self) -> tuple[Question[Any], Context]:
        """Resolve the versions to read and parse the question, both in the light of the conversation."""
        packages = (await self.snapshot.backend.installed()).packages
        earlier = _context_of(self._history[-1]) if self._history else None
        question, context = await asyncio.to_thread(in_context, self.request, packages, earlier)
        scope, hints = question.scope, await asyncio.to_thread(version_hints, question, packages)
        return question.within(replace(scope, warnings=(*scope.warnings, *hints))), context

    async def _from_cache_or_answer(self, question: Question[Any]) -> Outcome:
        if not self.settings.answer_cache or self.ephemeral or not self._is_first:
            return await self._answer(question, self._relay)
        scope, prompt = question.scope, normalize_question(self.request.prompt)
        backend = await self.snapshot.backend.scoped(scope)
        key = prompt, tuple(scope.labels), scope.warnings, backend.cache_key, self.model, self._max_findings
        return await self.snapshot.answers.answer(key, partial(self._answer, question), self._relay)

    async def _answer(self, question: Question[Any], emit: Emit) -> Outcome:
        """Choose who answers: the model, unless there is none, the question is private, or the model fails."""
        scope, privacy = question.scope, self._privacy
        with work_queue.admitted():  # before any event or spend, so that a full queue is a plain refusal
            if not self.provider or (scope.absent_packages and not scope.indexes):
                emit(Working(model=LOCAL, session_id=""))
                return Outcome(await self._quote(question), Usage())
            if privacy.withheld_from(scope):
                quotation = await self._quote(question)
                if reason := privacy.reason_to_quote(scope, quotation):
                    emit(Working(model=LOCAL, session_id=""))
                    return Outcome(_with_warnings(quotation, [reason]), Usage())
            outcome = await self._within_budget(question.within(privacy.visible_scope(scope)), self.provider, emit)
            return replace(outcome, result=_with_warnings(outcome.result, privacy.warnings(scope, outcome.result)))

    async def _quote(self, question: Question[Any]) -> Result:
        """Retrieve the passages that answer, check each against its file, and quote them. With none, refuse."""
        scope, backend = question.scope, await self.snapshot.backend.scoped(question.scope)
        installed = inventory((await self.snapshot.backend.installed()).packages)
        if scope.is_comparing:
            changes = await backend.changes(question)
            warnings = [*scope.warnings, *backend.warnings]
            return _with_sides(quoted_comparison(changes, scope, installed, warnings, self._max_findings), question)
        retrieved = await backend.answers(question)
        evidence = retrieved.evidence[: self._max_findings]
        findings = [await backend.confirm(each.as_seen()) for each in evidence]
        warnings = [*scope.warnings, *retrieved.warnings, *backend.warnings]
        return quoted(findings, retrieved, scope, installed, warnings)

    async def _within_budget(self, question: Question[Any], provider: "Provider", emit: Emit) -> Outcome:
        """Let the model answer and pay for it. If it fails, quote instead."""
        ledger = Ledger(self.database, self.settings, self.caller, self._session_id, self.model)
        earlier = [(turn.request.prompt, _text_of(turn.answer)) for turn in self._privacy.visible_turns(self._history)]
        try:
            if failure := await self._reserve(ledger, provider, len(earlier)):
                emit(Working(model=LOCAL, session_id=""))
            else:
                emit(Working(model=self.model, session_id=""))
                try:
                    result = await self._explain(question, earlier, provider, ledger, emit)
                    return Outcome(result, ledger.usage().model_copy(update={"model": self.model}))
                except (ModelError, BudgetError, StateError) as error:
                    failure = error
        finally:
            await ledger.settle()
        log.warning("%s", failure)
        fallback = (await self._quote(question)).model_copy(update={"status": "incomplete"})
        warning = f"The answer is quoted instead, without the model. {failure}"
        return Outcome(_with_warnings(fallback, [warning]), ledger.usage())

    async def _reserve(self, ledger: Ledger, provider: "Provider", earlier_turns: int) -> Exception | None:
        """Reserve the first request before the first event, so that a spent budget is a plain refusal."""
        max_input_tokens = min(FIRST_REQUEST_TOKENS * (1 + earlier_turns), provider.context_tokens)
        try:
            await ledger.reserve(provider.cost(max_input_tokens, self.settings.max_tokens))
        except StateError as error:
            return error
        return None

    async def _explain(
        self, question: Question[Any], earlier: list[tuple[str, str]], provider: "Provider", ledger: Ledger, emit: Emit
    ) -> Result | Clarification:
        """Retrieve evidence and let the model answer from it. The agent checks each citation of the reply."""
        from sempkg_agent.answering.llm.agent import Agent

        backend = await self.snapshot.backend.scoped(question.scope)
        cards = self._privacy.visible_cards((await self.snapshot.backend.installed()).cards)
        evidence = await backend.evidence(question, MODEL_PASSAGES)
        await provider.find_window()
        while True:
            agent = Agent(self.settings, provider, backend, ledger, emit)
            agent.prepare(self.snapshot.system_prompt, cards, earlier, self.request.prompt, evidence)
            try:
                result = await agent.answer(self._max_findings)
                return _with_warnings(_with_sides(result, question), [*question.scope.warnings, *backend.warnings])
            except (ModelError, BudgetError, StateError):
                agent.withdraw_draft()
                if provider.context_tokens == agent.window:  # or else a refusal gave the true size: start again
                    raise

    async def _record(self, outcome: Outcome, question: Question[Any], context: Context) -> Answer:
        """Save the turn in its conversation, and return its answer. An answer that cannot be saved says so."""
        if self.ephemeral:
            return self._as_answer(outcome, context, saved=False)
        answer, digest = self._as_answer(outcome, context, saved=True), self.snapshot.corpus.info.digest
        turn = Turn(
            request=self.request, answer=answer, corpus_digest=digest, picked=context.picked, subject=context.subject
        )
        turn = self._privacy.with_provenance(turn, question.scope, self._history)
        try:
            earlier = await self.database.transact(lambda connection: record_turn(connection, self.caller, turn))
        except (StateError, NotFoundError) as error:
            self._state_warnings.append(f"This answer was not saved. {error}")
            return self._as_answer(outcome, context, saved=False)
        return self._replay(earlier) if earlier else answer

    def _as_answer(self, outcome: Outcome, context: Context, *, saved: bool) -> Answer:
        result = _with_warnings(outcome.result, self._state_warnings)
        return Answer(
            session_id=self._session_id,
            answer_id=self._answer_id,
            kind=result.kind,
            result=result if isinstance(result, Result) else None,
            clarification=result if isinstance(result, Clarification) else None,
            markdown=render(result),
            usage=outcome.usage.model_copy(update={"elapsed_ms": ms_since(self._started)}),
            kept_scope=context.picked,
            saved=saved,
        )

    def _relay(self, event: Event) -> None:
        """Pass an event on. A cached run may serve several conversations, so it knows the id of none."""
        self.emit(event.model_copy(update={"session_id": self._session_id}) if isinstance(event, Working) else event)


def _context_of(turn: Turn) -> Context:
    """Return what a stored turn hands on. Only quotations count as shown: a model says new things of the same lines."""
    result = turn.answer.result
    excerpts = (result.findings or result.related) if result and turn.answer.usage.model == LOCAL else []
    shown = [Span(each.package, each.version, each.file, each.start_line, each.end_line) for each in excerpts]
    return Context(turn.picked, turn.subject, awaits_reply=not result, shown=shown)


def _with_warnings(result: R, warnings: list[str]) -> R:
    return cast(R, result.model_copy(update={"warnings": [*result.warnings, *warnings]}))


def _with_sides(result: R, question: Question[Any]) -> R:
    """Mark each finding of an answer across two versions as old or new."""
    if not isinstance(result, Result) or not (sides := question.scope.sides):
        return result
    findings = [finding.model_copy(update={"side": sides.get(finding.label)}) for finding in result.findings]
    return result.model_copy(update={"findings": findings})


def _text_of(answer: Answer) -> str:
    """Return an earlier answer without its references, which would be taken for this turn's evidence."""
    return without_references(answer.result.answer) if answer.result else answer.markdown
