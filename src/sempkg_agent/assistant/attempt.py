"""Making an answer: explained by a model within the budgets, or else quoted."""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, cast

from sempkg_agent.assistant.cache import Emit, Outcome
from sempkg_agent.backends.base import Library
from sempkg_agent.contract.answers import LOCAL, Clarification, Result
from sempkg_agent.contract.events import Working
from sempkg_agent.errors import BudgetError, ModelError, StateError
from sempkg_agent.settings import Settings
from sempkg_agent.state.spend import Ledger

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider

FIRST_REQUEST_TOKENS = 6_000  # reserved before the evidence is known, with as much again for each earlier turn

Said = TypeVar("Said", bound=Result | Clarification)

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # where no log is kept, the answer's own warning says it once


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
    library: Library
    voice: str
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
        await agent.brief(self.voice, question.earlier, question.prompt, question.wanted)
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
