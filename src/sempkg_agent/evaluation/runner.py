"""Running a set's cases concurrently and scoring each answer, with a journal from which an interrupted run resumes."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from sempkg_agent.answering.llm.prompts import persona
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.errors import NotInstalledError, SempkgAgentError, UsageError
from sempkg_agent.evaluation.files import reporting_write_errors
from sempkg_agent.evaluation.golden import Case
from sempkg_agent.evaluation.report import Setup
from sempkg_agent.evaluation.scoring import Outcome, error_outcome, score
from sempkg_agent.evaluation.targets import Target, TargetResolver
from sempkg_agent.retrieval.selection import warm_up

CALLER = "evaluation"

# A run is resumed only if these are as they were. Keys, budgets and timeouts may change in between.
_ANSWER_SETTINGS = {
    *("embedding_model", "rerank_model", "max_findings", "default_query_limit", "mcp_allowed_tools"),
    *("api_base", "model_is_local", "mcp_extra_args"),
    *("temperature", "max_tokens", "context_tokens", "max_iterations", "mode"),
    *("verify_citations", "verify_lines", "unverified_policy"),
}

log = logging.getLogger(__name__)


class Journal:
    """An append-only file of finished cases, which lets an interrupted run resume."""

    def __init__(self, file: Path, setup: Setup) -> None:
        """Read the journal, or create it. That proves that the folder can be written, before anything is spent."""
        self.file, self._setup = file, setup.digest
        self.resumed: dict[str, Outcome] = {}
        """What an earlier run finished with the same corpus, model and settings."""
        self.stale = 0
        with reporting_write_errors(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a+b") as lines:
                lines.seek(0)
                for text in lines:
                    self._load_line(text)

    def add(self, outcome: Outcome) -> None:
        # The line end comes first, so that a line which a crash cut short spoils no other.
        with reporting_write_errors(self.file), self.file.open("ab") as lines:
            lines.write(f"\n{_JournalLine(format=1, setup=self._setup, outcome=outcome).model_dump_json()}".encode())

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)

    def _load_line(self, text: bytes) -> None:
        with suppress(ValidationError):  # its case is asked again
            line = _JournalLine.model_validate_json(text)
            if line.setup == self._setup:
                self.resumed[line.outcome.id] = line.outcome
            else:
                self.stale += 1


def setup_of(assistant: Assistant, model: str | None) -> Setup:
    """Describe what a run would evaluate. Raises `UsageError` for an unknown model or an empty corpus."""
    offered, corpus, settings = assistant.models(), assistant.corpus(), assistant.settings
    if model and model not in (names := [each.id for each in offered.models]):
        raise UsageError(f"{model} is not in the catalog ({', '.join(names)}). Set SEMPKG_AGENT_MODEL to evaluate it.")
    if not corpus.bundles:  # they are needed even where an MCP backend retrieves
        raise UsageError("The workspace has no bundles to check answers against. Add one, or name another with -C.")
    configuration = settings.model_dump_json(include=_ANSWER_SETTINGS) + persona(settings)
    configuration += settings.mcp_command.get_secret_value() if settings.mcp_command else ""  # a dump masks it
    return Setup(
        release=version("sempkg-agent"),
        model=model or offered.default,
        corpus_digest=corpus.digest,
        bundles=[f"{bundle.name}@{bundle.version}" for bundle in corpus.bundles],
        settings_digest=hashlib.sha256(configuration.encode()).hexdigest(),
    )


class Run:
    """One pass over a set, resumed from the journal. However it ends, `outcomes` holds what was finished."""

    def __init__(self, assistant: Assistant, cases: Mapping[str, Case], model: str, journal: Journal) -> None:
        self._assistant, self._cases, self._model, self._journal = assistant, cases, model, journal
        self._targets = TargetResolver(assistant.snapshot.corpus)
        self._finished = {name: each for name, each in journal.resumed.items() if cases.get(name) == each.case}
        self.warnings: list[str] = []

    @property
    def outcomes(self) -> list[Outcome]:
        """The finished cases, in the order of the set."""
        return [self._finished[name] for name in self._cases if name in self._finished]

    async def finish(self, concurrency: int, progress: Callable[[int], None]) -> None:
        """Evaluate the remaining cases, then close the assistant. `progress` is told how many cases are finished."""
        waiting = iter([name for name in self._cases if name not in self._finished])
        workers = []
        try:
            await asyncio.to_thread(self._warm)
            workers = [asyncio.create_task(self._work(waiting, progress)) for _ in range(concurrency)]
            await asyncio.gather(*workers)
        finally:
            await asyncio.gather(*(worker for worker in workers if worker.cancel()), return_exceptions=True)
            await self._assistant.aclose()

    def _warm(self) -> None:
        """Load the encoders, so that this is no part of the first questions' latency."""
        encoders = self._assistant.encoders
        warm_up(encoders)
        self.warnings = [*self._assistant.corpus().warnings, *encoders.warnings]

    async def _work(self, waiting: Iterator[str], progress: Callable[[int], None]) -> None:
        for name in waiting:
            outcome = self._finished[name] = await self._evaluate(name, self._cases[name])
            if outcome.verdict in ("passed", "failed"):  # the others are tried again
                self._journal.add(outcome)
            progress(len(self._finished))

    async def _evaluate(self, name: str, case: Case) -> Outcome:
        if case.todo:
            return Outcome(id=name, case=case, verdict="skipped")
        try:
            target = await asyncio.to_thread(self._targets.resolve, case)
        except (NotInstalledError, UsageError) as error:
            return Outcome(id=name, case=case, verdict="skipped", faults=(str(error),))
        if target.faults and not (target.spans or case.facts):  # nothing is left by which it could fail
            return Outcome(id=name, case=case, verdict="skipped", faults=tuple(target.faults))
        try:
            return await self._ask(name, case, target)
        except SempkgAgentError as error:
            return error_outcome(name, case, target, str(error))
        except Exception as error:  # one case must not end the run
            log.debug("Case %s failed", name, exc_info=True)
            return error_outcome(name, case, target, f"The question could not be answered ({type(error).__name__}).")

    async def _ask(self, name: str, case: Case, target: Target) -> Outcome:
        request = case.request.model_copy(update={"model": self._model})
        answer = await self._assistant.ask(request, caller=CALLER, ephemeral=True)
        if answer.usage.model == LOCAL != self._model:  # a quotation stood in, and must not count for the model
            why = " ".join(answer.result.warnings) if answer.result else ""
            return error_outcome(name, case, target, f"The model gave no answer. {why}", answer.usage)
        return await asyncio.to_thread(score, name, case, target, answer)


class _JournalLine(BaseModel):
    format: Literal[1]
    setup: str
    outcome: Outcome
