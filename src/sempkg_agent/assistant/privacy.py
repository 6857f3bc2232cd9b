"""Keeping `local_only` bundles from a hosted model.

The model is not told to leave them alone: its scope, and so its evidence and its tools, simply lacks them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sempkg_agent.bundles.names import UNVERSIONED
from sempkg_agent.contract.answers import LOCAL, Clarification, Result
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.scope import S_co, ScopeOf, Searchable
from sempkg_agent.state.history import Turn


class Privacy:
    """Filters a turn's scope, cards and history down to what its model may see."""

    def __init__(self, corpus: Corpus, *, is_hosted: bool) -> None:
        """`is_hosted` says whether the turn has a model that runs elsewhere."""
        self._private = _private_labels(corpus)
        self._is_hosted = is_hosted
        self._withheld = self._private if is_hosted else frozenset()

    def withheld_from(self, scope: ScopeOf[Searchable]) -> list[str]:
        """Return the labels in `scope` that the model may not read."""
        return [label for label in scope.labels if label in self._withheld]

    def reason_to_quote(self, scope: ScopeOf[Searchable], quoted: Result) -> str | None:
        """Say why the model cannot answer, if the question is held to, names or is answered from a withheld bundle."""
        about = self.withheld_from(scope)
        if not scope.is_comparing and about != scope.labels:
            named = {index.bundle.label for index in scope.indexes if index.bundle.name in scope.named}
            read = {each.label for each in quoted.findings or quoted.related[:1]}
            about = [label for label in about if label in named | read]
        if not about:
            return None
        return f"This answer is quoted, since {_subject_and_verb(about)} local_only and never sent to a hosted model."

    def visible_scope(self, scope: ScopeOf[S_co]) -> ScopeOf[S_co]:
        """Return `scope` without the withheld bundles, and without the warnings that name them."""
        return replace(
            scope,
            indexes=tuple(index for index in scope.indexes if index.bundle.label not in self._withheld),
            warnings=tuple(warning for warning in scope.warnings if not self._names_withheld(warning)),
        )

    def visible_cards(self, cards: Mapping[str, str]) -> dict[str, str]:
        return {label: card for label, card in cards.items() if label not in self._withheld}

    def visible_turns(self, history: Sequence[Turn]) -> list[Turn]:
        return [turn for turn in history if not (self._is_hosted and self._used_private(turn))]

    def warnings(self, scope: ScopeOf[Searchable], result: Result | Clarification) -> list[str]:
        """Return what the asker should know and the model was not told."""
        warnings = list(filter(self._names_withheld, scope.warnings))
        if (withheld := self.withheld_from(scope)) and not (isinstance(result, Result) and result.findings):
            warnings.append(
                f"{_subject_and_verb(withheld)} local_only, so the model did not search there. Ask by name for a quote."
            )
        return warnings

    def with_provenance(self, turn: Turn, scope: ScopeOf[Searchable], history: Sequence[Turn]) -> Turn:
        """Return `turn` with the bundles whose text it may hold, for later turns to be filtered by."""
        by_model = turn.answer.usage.model != LOCAL
        if turn.answer.result and not by_model:
            read = turn.answer.result.packages_searched
        else:  # a model may repeat what an earlier turn found, and a question back may tell of its evidence
            earlier = {label for each in self.visible_turns(history) for label in _read_by(each) or ()}
            read = sorted(earlier | set(scope.labels) - self._withheld)
        turn = turn.model_copy(update={"read": read})
        if by_model and not self._is_hosted:  # a local model may repeat anything that it was shown, cards included
            is_private = bool(self._private) or any(each.is_private for each in history)
        else:
            is_private = self._used_private(turn)
        return turn.model_copy(update={"is_private": is_private})

    def _names_withheld(self, warning: str) -> bool:
        return any(label in warning for label in self._withheld)

    def _used_private(self, turn: Turn) -> bool:
        """Whether it may hold text of a bundle that was private then, or is now."""
        read = _read_by(turn)
        return turn.is_private or (bool(self._private) if read is None else not self._private.isdisjoint(read))


def _private_labels(corpus: Corpus) -> frozenset[str]:
    """Return the labels of the `local_only` bundles.

    An MCP server may list a package without its version, and that may be the private one.
    """
    marked = [bundle for bundle in corpus.info.bundles if bundle.local_only]
    unversioned = {f"{b.name}@{UNVERSIONED}" for b in marked} - {f"{b.name}@{b.version}" for b in corpus.info.bundles}
    return frozenset(f"{bundle.name}@{bundle.version}" for bundle in marked) | unversioned


def _read_by(turn: Turn) -> list[str] | None:
    """Return the bundles that `turn` read, or None if it may have been any."""
    if turn.read is not None:
        return turn.read
    return turn.answer.result.packages_searched if turn.answer.result else turn.picked or None


def _subject_and_verb(labels: Sequence[str]) -> str:
    return f"{', '.join(labels)} {'are' if len(labels) > 1 else 'is'}"
