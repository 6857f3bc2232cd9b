"""The fast tier: BM25 over code-aware fields, then what is known about files."""

from collections import Counter
from collections.abc import Iterator

from sempkg_agent.contract import Kind
from sempkg_agent.retrieval.index import Candidate, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.roles import Role
from sempkg_agent.retrieval.scope import Scope

CANDIDATES = 100
ROLE_WEIGHTS = {Role.MAIN: 1.0, Role.TEST: 0.55, Role.EXAMPLE: 0.55, Role.HISTORY: 0.55, Role.DERIVED: 0.4}
NAMED_PACKAGE_WEIGHT = 1.5
SAME_FILE_DECAY = 0.6


def search(query: Query, limit: int, kind: Kind | None = None) -> list[Passage]:
    """The best passages in the query's scope."""
    if not query.rarity:
        return list(_literal_matches(query.text, query.scope, limit))[:limit]
    candidates = [
        _weighted(candidate, query)
        for index in query.scope.indexes
        for candidate in index.candidates(query.weights(index), max(CANDIDATES, 3 * limit), kind)
    ]
    return [candidate.source.passage(candidate) for candidate in _spread(candidates)[:limit]]


def _weighted(candidate: Candidate, query: Query) -> Candidate:
    weight = ROLE_WEIGHTS[candidate.role]
    if candidate.source.bundle.name in query.scope.named:
        weight *= NAMED_PACKAGE_WEIGHT
    return candidate._replace(score=candidate.score * weight)


def _spread(candidates: list[Candidate]) -> list[Candidate]:
    """Best first, with each further chunk of a file counting for less."""
    seen: Counter[tuple[object, str]] = Counter()
    spread = []
    for candidate in sorted(candidates, key=lambda found: -found.score):
        file = candidate.source, candidate.file
        spread.append(candidate._replace(score=candidate.score * SAME_FILE_DECAY ** seen[file]))
        seen[file] += 1
    return sorted(spread, key=lambda found: -found.score)


def _literal_matches(text: str, scope: Scope, limit: int) -> Iterator[Passage]:
    """For a query of punctuation alone, such as `?.`, which no index holds: its first line in each file."""
    for index in scope.indexes:
        for path in index.bundle.texts.containing(text, limit):
            document = index.bundle.document(path)
            line = document.text.count("\n", 0, document.text.find(text)) + 1
            yield Passage(index.bundle, path, line, line, document.kind, "", document.excerpt(line, line), 1.0)
