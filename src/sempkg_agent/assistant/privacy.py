"""Keeping `local_only` bundles from a hosted model.

The model is not told to leave them alone: its scope, and so its evidence and its tools, simply lacks them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sempkg_agent.assistant.cache import Emit, Outcome
from sempkg_agent.assistant.turn import Attempt, noting
from sempkg_agent.backends.base import Backend
from sempkg_agent.bundles.names import UNVERSIONED
from sempkg_agent.contract.answers import LOCAL, Result, Usage
from sempkg_agent.contract.events import Working
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.state.history import Turn


def private_labels(corpus: Corpus) -> frozenset[str]:
    """An outside server may list a package without its version, and that may be the private one."""
    marked = [bundle for bundle in corpus.info.bundles if bundle.local_only]
    unversioned = {f"{b.name}@{UNVERSIONED}" for b in marked} - {f"{b.name}@{b.version}" for b in corpus.info.bundles}
    return frozenset(f"{bundle.name}@{bundle.version}" for bundle in marked) | unversioned


def drew_on(turn: Turn, private: frozenset[str]) -> bool:
    """Whether it may hold text of a bundle that was private then, or is now."""
    read = read_by(turn)
    return turn.is_private or (bool(private) if read is None else not private.isdisjoint(read))


def read_by(turn: Turn) -> list[str] | None:
    """None if it may have been any bundle."""
    if turn.read is not None:
        return turn.read
    return turn.answer.result.packages_searched if turn.answer.result else turn.picked or None


@dataclass(frozen=True)
class Screened:
    """An attempt that quotes if the question is about a private bundle, and otherwise goes on without them."""

    attempt: Attempt
    backend: Backend[Any]
    private: frozenset[str]

    async def run(self, emit: Emit) -> Outcome:
        attempt, scope = self.attempt, self.attempt.library.scope
        if in_scope := [label for label in scope.labels if label in self.private]:
            quoted = await attempt.quote()
            if about := self._about(in_scope, quoted):
                emit(Working(model=LOCAL, session_id=""))
                why = f"This answer is quoted, since {_are(about)} local_only and never sent to a hosted model."
                return Outcome(noting(quoted, [why]), Usage())
        telling = [warning for warning in scope.warnings if any(label in warning for label in self.private)]
        public = replace(
            scope,
            indexes=tuple(index for index in scope.indexes if index.bundle.label not in self.private),
            warnings=tuple(warning for warning in scope.warnings if warning not in telling),
        )
        library = await self.backend.library(public)
        library.cards = {label: card for label, card in library.cards.items() if label not in self.private}
        outcome = await replace(attempt, library=library).run(emit)
        if in_scope and not (isinstance(outcome.said, Result) and outcome.said.findings):
            telling.append(f"{_are(in_scope)} local_only, so the model did not search there. Ask by name for a quote.")
        return replace(outcome, said=noting(outcome.said, telling))

    def _about(self, in_scope: list[str], quoted: Result) -> list[str]:
        """The private bundles that the question is held to, names, or is answered from."""
        scope = self.attempt.library.scope
        if scope.is_comparing or in_scope == scope.labels:
            return in_scope
        named = {index.bundle.label for index in scope.indexes if index.bundle.name in scope.named}
        return [label for label in in_scope if label in named or any(f.label == label for f in quoted.findings)]


def _are(labels: Iterable[str]) -> str:
    first, *others = labels
    return f"{', '.join([first, *others])} {'are' if others else 'is'}"
