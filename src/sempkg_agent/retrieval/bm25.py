"""The fast tier: BM25 over code-aware fields, then what is known about each file.

docs/design/ranking.md describes the weights.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import islice
from operator import itemgetter

from sempkg_agent.contract.excerpts import Kind
from sempkg_agent.retrieval.index import Index, Match, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.roles import Role
from sempkg_agent.retrieval.scope import Scope

MATCHES = 100  # chunks taken from each index

ROLE_WEIGHTS = {
    Role.CODE: 1.0,
    Role.DOCS: 1.0,
    Role.DATA: 0.75,
    Role.TEST: 0.55,
    Role.EXAMPLE: 0.55,
    Role.HISTORY: 0.55,
    Role.DERIVED: 0.4,
}
DOCS_WHEN_ASKED_FOR_CODE = 0.6
TESTS_WHEN_ASKED_FOR = 0.9
NAMED_PACKAGE_WEIGHT = 2.0

# A file that matches in many places is about the subject: its other chunks vouch for it, each less than the last.
SUPPORT_WEIGHT = 0.2
SUPPORT_DECAY = 0.7
SAME_FILE_DECAY = 0.6  # but they make way for other files


def search(query: Query, limit: int, kind: Kind | None = None, *, decay: float = SAME_FILE_DECAY) -> list[Passage]:
    """Return the best passages in the query's scope."""
    if not query.idf:
        return list(islice(_literal_matches(query.text, query.scope, kind), limit))
    scored = (
        (score, index, match)
        for index in query.scope.indexes
        for weight, matches in _best_files(query, index, limit, kind)
        for score, match in zip(decayed((each.score * weight for each in matches), decay), matches, strict=True)
    )
    return [index.passage_at(match.address, score) for score, index, match in nlargest(limit, scored, itemgetter(0))]


def prior(query: Query, package: str, role: Role) -> float:
    """Return how likely a file is to be what the query wants, before reading it."""
    weight = ROLE_WEIGHTS[role]
    if role is Role.DOCS and query.intent.is_about_code:
        weight = DOCS_WHEN_ASKED_FOR_CODE
    elif role is Role.TEST and query.intent.is_about_tests:
        weight = TESTS_WHEN_ASKED_FOR
    return weight * (NAMED_PACKAGE_WEIGHT if package in query.scope.named else 1)


def decayed(scores: Iterable[float], decay: float) -> list[float]:
    """Discount the scores of one file's passages, best first, so that each counts for less than the one before."""
    return [score * decay**rank for rank, score in enumerate(scores)]


def _best_files(query: Query, index: Index, limit: int, kind: Kind | None) -> list[tuple[float, list[Match]]]:
    """Return the `limit` best files, each as its weight and its matches. No other can hold a top passage."""
    by_file: defaultdict[int, list[Match]] = defaultdict(list)
    for match in index.matches(query.weights(index), max(MATCHES, 3 * limit), kind):
        by_file[match.file].append(match)
    priors: dict[int, float] = {role: prior(query, index.bundle.name, role) for role in Role}
    files = [(priors[matches[0].role] * (1 + _support(*matches)), matches) for matches in by_file.values()]
    return nlargest(limit, files, key=lambda file: file[0] * file[1][0].score)


def _support(best: Match, *others: Match) -> float:
    return SUPPORT_WEIGHT * sum(decayed((each.score for each in others), SUPPORT_DECAY)) / best.score if others else 0


def _literal_matches(text: str, scope: Scope, kind: Kind | None) -> Iterator[Passage]:
    """Yield each file's first line with `text`. It serves a query such as `?.`, which no index holds."""
    for index in scope.indexes:
        for path in index.bundle.texts.containing(text, len(index.bundle.texts.paths)):
            document = index.bundle.document(path)
            if kind and document.kind != kind:
                continue
            line = document.text.count("\n", 0, document.text.find(text)) + 1
            yield Passage(index.bundle, path, line, line, document.kind, "", document.excerpt(line, line), 1.0)
