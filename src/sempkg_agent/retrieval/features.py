"""What the ranker knows about each candidate. Nothing here has a weight: `training/train.py` learns them.

Any change to a feature needs that command to be run again.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sempkg_agent.bundles.code.languages import only_declares
from sempkg_agent.contract.excerpts import Kind
from sempkg_agent.retrieval.candidates import REMOVAL_WORDS, Candidate
from sempkg_agent.retrieval.chunking import HEADING_SEPARATOR
from sempkg_agent.retrieval.dense import DenseQuery
from sempkg_agent.retrieval.index import DEFINES
from sempkg_agent.retrieval.network import Array
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, segments, terms, tokens, whole

OPENING_TOKENS = 24  # about a title and a first sentence
PEERS = 8  # the best candidates, with which each one is compared
REMEMBERED_PASSAGES = 4_096

Features = dict[str, Array]
"""For each feature's name, its value for each candidate."""

_EXAMPLE = re.compile(r"```|>>> |::\n|code-block::|@example|^ *\$ ", re.MULTILINE)
_DOCUMENTATION = re.compile(r'"""|/\*\*|^ *(?:///|//!) ', re.MULTILINE)
_PARAMETERS = re.compile(r":param |@param |Args:|Parameters\n|:keyword ")
_DEFINITION = re.compile(r"^ *(?:export |pub |public |async )*(?:def|class|function|func|fn|interface) ", re.MULTILINE)
_IMPORT = re.compile(r"^ *(?:import|from|use|#include) |require\(", re.MULTILINE)
_LINK = re.compile(r"\]\(|https?://|:(?:ref|doc):")
_CODE = re.compile(r"[A-Za-z]{1,8}[-_]?\d+\w*")  # of a part or a fault
_ITEM_BREAK = re.compile(r"\n\s*(?:\n|[-*+] )")
_CODE_SPAN = re.compile(r"`~?\.?([\w.-]+)")


class _Content(NamedTuple):
    """What can be read from a passage without the question."""

    terms: Counter[str]
    pairs: frozenset[tuple[str, str]]
    """Terms that follow each other."""
    title: frozenset[str]
    heading: frozenset[str]
    """The terms of the title's last step."""
    name: str
    identifiers: frozenset[str]
    traits: dict[str, float]


def candidate_features(query: Query, dense: DenseQuery | None, candidates: Sequence[Candidate]) -> Features:
    """Describe the candidates: what each is, how well it matches, and how far the others agree with it."""
    passages = [each.passage for each in candidates]
    contents = [_content(p.file, p.kind, p.title, p.words or p.text) for p in passages]
    features: dict[str, ArrayLike] = {name: [c.traits[name] for c in contents] for name in contents[0].traits}
    lexical, semantic = _lexical(query, candidates, contents), _semantic(dense, candidates)
    relevance = lexical["bm25"] + 2 * semantic["maxsim_softmax"] / max(semantic["maxsim_softmax"].max(), 1e-6)
    features |= lexical | semantic | _agreement(query, candidates, contents, relevance)
    of_question = {
        "is_about_code": query.intent.is_about_code,
        "is_about_tests": query.intent.is_about_tests,
        "is_error": query.intent.is_error,
        "misses_name": bool(query.intent.missing_name),
        "is_follow_up": bool(query.question.follow_up),
        "names_code": bool(query.question.names),
        "question_terms": math.log1p(len(query.idf)),
        "unseen_share": query.share(lambda term: not query.frequency(term)),
        "corpus_size": math.log1p(sum(index.size for index in query.scope.indexes)),
        "docs_share": np.mean([p.kind == "docs" for p in passages]),
        "vectors_share": semantic["has_vectors"].mean(),
    }
    features |= {name: np.full(len(candidates), value) for name, value in of_question.items()}
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


@lru_cache(REMEMBERED_PASSAGES)
def _content(file: str, kind: Kind, title: str, text: str) -> _Content:
    sequence, words, lines = terms(text), tokens(text), text.count("\n") + 1
    steps = title.split(HEADING_SEPARATOR if kind == "docs" else ".")
    code_words = {*filter(looks_like_code, words), *_CODE_SPAN.findall(text), *steps[-1:] * (kind == "code")}
    role, path = role_of(file, kind), file.lower()
    traits = {
        **{f"role_{each.name.lower()}": role is each for each in Role},
        "length": math.log1p(len(text)),
        "prose_share": sum(map(is_stop_word, words)) / (len(words) or 1),
        "code_share": len(code_words) / (len(words) or 1),
        "has_example": bool(_EXAMPLE.search(text)),
        "has_documentation": bool(_DOCUMENTATION.search(text)),
        "has_parameters": bool(_PARAMETERS.search(text)),
        "has_definition": bool(_DEFINITION.search(text)),
        "import_share": len(_IMPORT.findall(text)) / lines,
        "link_share": min(len(_LINK.findall(text)) / lines, 1),
        "is_deprecated": "deprecat" in text.lower(),
        "is_private": kind == "code" and any(step[:1] in "_#" and step[-2:] != "__" for step in steps if step),
        "is_constructor": steps[-1] in ("__init__", "constructor", "new", "initialize"),
        "is_untitled": not title,
        "title_depth": min(len(steps), 4),
        "path_depth": min(path.count("/"), 4),
        "is_readme": "readme" in path,
        "is_declaration": only_declares(file),
        "is_private_file": bool(re.search(r"(?:^|/)(?:_[a-z]|internal/|compat|v\d+/)", path)),
    }
    identifiers = frozenset(whole(segments(word)[-1]) for word in code_words) - {""}
    title_terms, heading_terms = frozenset(terms(title)), frozenset(terms(steps[-1]))
    return _Content(
        Counter(sequence),
        frozenset(pairwise(sequence)),
        title_terms,
        heading_terms,
        whole(steps[-1]),
        identifiers,
        traits,
    )


def _lexical(query: Query, candidates: Sequence[Candidate], contents: Sequence[_Content]) -> Features:
    """Describe how each candidate matches the question's words."""
    idf, total = query.idf, sum(query.idf.values()) or 1
    known = sum(weight for term, weight in idf.items() if query.frequency(term)) or 1
    pairs = set(pairwise(terms(" ".join(query.question.words))))
    named = {whole(segments(word)[-1]) for word in query.identifiers}
    bm25 = np.array([each.bm25 for each in candidates])
    held = np.array([sum(w for term, w in idf.items() if term in c.terms or term in c.title) for c in contents])
    latest = {term: idf[term] for term in terms(query.question.follow_up) if term in idf} or idf
    rarest = max((term for term in idf if query.frequency(term)), key=idf.__getitem__, default="")
    codes = {whole(word) for word in query.words if _CODE.fullmatch(word)}
    sequence = terms(query.text)
    features = {
        "latest_coverage": [
            sum(w for t, w in latest.items() if t in c.terms) / (sum(latest.values()) or 1) for c in contents
        ],
        "holds_rarest": [rarest in c.terms for c in contents],
        "lacks_code": [not codes <= c.terms.keys() for c in contents],
        "longest_phrase": [math.log1p(_longest_phrase(sequence, c.pairs)) for c in contents],
        "tells_removal": [_tells_removal(each.passage.text, query.intent.missing_name) for each in candidates],
        "bm25": bm25 / (bm25.max() or 1),
        "bm25_per_weight": bm25 / total,
        "bm25_rank": np.log1p([each.bm25_rank for each in candidates]),
        "coverage": held / total,
        "known_coverage": held / known,
        "coverage_behind": (held.max() - held) / total,
        "repeated_coverage": [sum(w for term, w in idf.items() if c.terms[term] > 1) / total for c in contents],
        "title_coverage": [sum(w for term, w in idf.items() if term in c.title) / total for c in contents],
        "heading_asked": [len(c.heading & idf.keys()) / (len(c.heading) or 1) for c in contents],
        "phrase_share": [len(pairs & c.pairs) / (len(pairs) or 1) for c in contents],
        "phrases": [math.log1p(len(pairs & c.pairs)) for c in contents],
        "is_named": [c.name in named for c in contents],
        "holds_names": [len(named & c.terms.keys()) / (len(named) or 1) for c in contents],
        "name_mentions": [math.log1p(query.frequency(c.name)) for c in contents],
        "name_definitions": [math.log1p(query.frequency(c.name, DEFINES)) for c in contents],
    }
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def _longest_phrase(sequence: list[str], pairs: frozenset[tuple[str, str]]) -> int:
    """Return the most pairs in a row that a question shares with a passage. Many make a pasted message."""
    return max(
        (len(list(run)) for is_held, run in groupby(pairwise(sequence), pairs.__contains__) if is_held), default=0
    )


def _tells_removal(text: str, name: str) -> bool:
    """Whether a paragraph or a list item has both `name` and a word of removal."""
    items = (set(terms(item)) for item in _ITEM_BREAK.split(text) if name in item)
    return bool(name) and any(whole(name) in item and not item.isdisjoint(terms(REMOVAL_WORDS)) for item in items)


def _semantic(dense: DenseQuery | None, candidates: Sequence[Candidate]) -> Features:
    """Describe how each candidate matches by vectors. One that has none gets zeros.

    Values are relative to the other candidates, so that they carry over to an embedder with another scale.
    """
    rows = [row for row, each in enumerate(candidates) if dense and dense.has(each.index, each.chunk)]
    measures = ("maxsim", "opening_maxsim", "lasting_maxsim", "cosine", "peer_cosine")
    names = ["has_vectors", "maxsim_softmax", *measures, *(f"{m}_behind" for m in measures), "maxsim_rank"]
    names += ["raw_maxsim", "raw_cosine", "raw_weakest"]  # only for confidence, and only of the default embedder
    features = {name: np.zeros(len(candidates), np.float32) for name in names}
    if not dense or not rows:
        return features
    embedded, weights = [candidates[row] for row in rows], dense.question.weights
    similarities = [dense.similarities(each.index, each.chunk) for each in embedded]
    directions = np.stack([dense.stores[each.index].direction(each.chunk) for each in embedded])
    maxsim = np.array([weights @ each.max(axis=1) for each in similarities])
    values = (
        maxsim,
        np.array([weights @ each[:, :OPENING_TOKENS].max(axis=1) for each in similarities]),
        np.array([weights @ np.sort(each, axis=1)[:, -3:].mean(axis=1) for each in similarities]),
        directions @ dense.question.direction,
        directions @ directions[np.argsort(-maxsim)[:PEERS]].mean(axis=0),
    )
    for name, value in zip(measures, values, strict=True):
        standard = (value - value.mean()) / (value.std() + 1e-3)
        features[name][rows], features[f"{name}_behind"][rows] = standard, standard.max() - standard
    features["has_vectors"][rows] = 1
    features["raw_maxsim"][rows], features["raw_cosine"][rows] = maxsim, values[3]
    best = np.stack([each.max(axis=1) for each in similarities])
    features["raw_weakest"][rows] = (weights * (best.max() - best)).max(axis=1) / weights.max()
    features["maxsim_rank"][rows] = np.log1p(np.argsort(np.argsort(-maxsim)))
    features["maxsim_softmax"][rows] = np.exp(-features["maxsim_behind"][rows])
    return features


def _agreement(
    query: Query, candidates: Sequence[Candidate], contents: Sequence[_Content], relevance: Array
) -> Features:
    """Describe how far the other candidates point the same way: to its file, its section, or its identifiers."""
    relevance = relevance / (relevance.max() or 1)
    peers = np.argsort(-relevance, kind="stable")[:PEERS].tolist()
    by_chunk = {(each.index, each.chunk): points for each, points in zip(candidates, relevance, strict=True)}
    votes: defaultdict[str, float] = defaultdict(float)
    for row in peers:
        for identifier in contents[row].identifiers:
            votes[identifier] += relevance[row]
    relative_idf = {name: query.idf_of(name) / query.idf_of("") for name in votes}
    shared = [
        sorted(
            (votes[name] - relevance[row] * (row in peers)) * relative_idf[name]
            for name in c.identifiers & votes.keys()
        )
        for row, c in enumerate(contents)
    ]
    features = {
        "file_support": _of_others([each.passage.home for each in candidates], relevance),
        "section_support": _of_others([(each.passage.home, each.passage.title) for each in candidates], relevance),
        "name_support": _of_others([c.name or row for row, c in enumerate(contents)], relevance),
        "before": [by_chunk.get((each.index, each.chunk - 1), 0) for each in candidates],
        "after": [by_chunk.get((each.index, each.chunk + 1), 0) for each in candidates],
        "shared_identifier": [sum(each[-1:]) for each in shared],
        "shared_identifiers": [sum(each[-3:]) for each in shared],
        "name_votes": [
            sum(relevance[p] for p in peers if p != row and c.name in contents[p].identifiers)
            for row, c in enumerate(contents)
        ],
    }
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def _of_others(groups: Sequence[Hashable], relevance: Array) -> list[float]:
    """Return, for each candidate, how relevant the others of its group are."""
    totals: defaultdict[Hashable, float] = defaultdict(float)
    for group, points in zip(groups, (squares := (relevance**2).tolist()), strict=True):
        totals[group] += points
    return [math.log1p(max(totals[group] - points, 0)) for group, points in zip(groups, squares, strict=True)]
