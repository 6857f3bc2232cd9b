"""Signs that a question is about something the corpus does not hold, however well some passage matches its words.

A reranker cannot tell a setting that exists from a similar one that does not. The index can: it never saw the second.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sempkg_agent.bundles.names import normal_name, parse_version
from sempkg_agent.retrieval.index import PATH, Passage
from sempkg_agent.retrieval.question import Query
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, segments, terms, tokens, whole

# What each doubt takes off the reranker's logit.
DECISIVE = math.inf
UNKNOWN_NAME = 3.5  # it may be a misspelling, or the user's own
ABSENT_NAME = 3.0  # the corpus knows it, but the best passages do not
QUOTED = -8.0  # the opposite of a doubt

QUOTED_WORDS = 4  # so many words in a row, shared with a passage, are a message that the user pasted

_ABOUT_A_RELEASE = re.compile(
    r"\b(?:new|chang\w+|remov\w+|dropp\w+|deprecat\w+|added|introduc\w+|releas\w+|came|com(?:es?|ing)|will)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Doubt:
    weight: float
    reason: str | None = None
    """For the user, if it is worth telling."""


def doubts(query: Query, leaders: Sequence[Passage]) -> list[Doubt]:
    """What the question names that the scope, or its best passages, lack."""
    found = list(_later_releases(query))
    if any(_is_quoted(query, passage) for passage in leaders):
        return found or [Doubt(QUOTED)]
    is_pasted = "\n" in query.text
    return found if is_pasted else [*found, *_missing_names(query, leaders)]  # pasted text is full of the user's names


def _later_releases(query: Query) -> Iterator[Doubt]:
    installed = {index.bundle.name: parse_version(index.bundle.version) for index in query.scope.indexes}
    for name, release in query.scope.absent_releases:
        asked, have = parse_version(release.removesuffix(".x")), installed[name]
        if asked and have and asked > have and _ABOUT_A_RELEASE.search(query.text):
            yield Doubt(DECISIVE, f"What {name} {release} brings cannot be read from an earlier release.")


def _missing_names(query: Query, leaders: Sequence[Passage]) -> Iterator[Doubt]:
    packages = {index.bundle.name for index in query.scope.indexes}
    held = set(terms(" ".join(f"{passage.file} {passage.title} {passage.text}" for passage in leaders)))
    for word in dict.fromkeys(query.words):
        is_add_on = "-" in word and any(normal_name(word).startswith(f"{package}-") for package in packages)
        is_name = is_add_on or looks_like_code(word) or _is_proper_noun(word, query.text)
        if not is_name or normal_name(word) in packages:
            continue
        parts = terms(word) if is_add_on else [whole(part) for part in segments(word) if len(part) > 1]
        parts = [part for part in parts if part and part not in packages]
        if not all(query.frequency(part) or query.frequency(part, PATH) for part in parts):
            # An add-on, a CONSTANT or a TypeName is the subject; a lower_case name is as often the user's.
            is_subject = is_add_on or (looks_like_code(word) and not word.islower())
            yield Doubt(DECISIVE if is_subject else UNKNOWN_NAME, f"Nothing that was searched mentions {word}.")
        elif not held.issuperset(parts):
            yield Doubt(ABSENT_NAME)


def _is_proper_noun(word: str, text: str) -> bool:
    return word[0].isupper() and not re.search(rf"(?:^|[.?!:] +)\W?{re.escape(word)}", text)


def _is_quoted(query: Query, passage: Passage) -> bool:
    asked, said = tokens(query.text.lower()), f" {' '.join(tokens(passage.text.lower()))} "
    runs = (asked[start : start + QUOTED_WORDS] for start in range(len(asked) - QUOTED_WORDS + 1))
    return any(f" {' '.join(run)} " in said for run in runs if not (is_stop_word(run[0]) or is_stop_word(run[-1])))
