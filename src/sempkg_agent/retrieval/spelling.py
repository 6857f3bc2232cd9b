"""Correcting the misspelt words of a question: those that neither the corpus nor an English dictionary has."""

import re
from itertools import islice

from sempkg_agent.retrieval.index import BODY
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.terms import english, is_english, is_stop_word, whole

MAX_CORRECTIONS = 4  # any more unknown words are pasted text or another language
SAMPLE_PASSAGES = 5

_WORD = re.compile(r"(?<![A-Z])[A-Z]{4,24}(?![A-Za-z'’])|(?:[A-Z]|(?<![A-Za-z])[a-z])[a-z]{3,24}(?![a-z'’])")


def corrected(query: Query) -> tuple[Query, list[str]]:
    """Return the query with its spelling corrected, and a warning that says how."""
    if query.is_foreign or not (fixes := _corrections(query)):
        return query, []
    text = _WORD.sub(lambda word: fixes.get(word[0], word[0]), query.text)
    listed = ", ".join(f"“{meant}” for “{word}”" for word, meant in fixes.items())
    return Query(query.question.reworded(text)), [f"Searched with {listed}."]


def _corrections(query: Query) -> dict[str, str]:
    """Return each misspelt word, or part of an identifier, with the word one slip away that the corpus uses most."""
    words = dict.fromkeys(word for word in _WORD.findall(" ".join(query.words)) if not is_stop_word(word))
    unknown = (word for word in words if not query.frequency(whole(word)) and not is_english(word))
    found = ((word, _likeliest(word.lower(), query)) for word in islice(unknown, MAX_CORRECTIONS))
    return {word: _cased_as(word, meant) for word, meant in found if meant}


def _likeliest(word: str, query: Query) -> str | None:
    """Return the corpus's commonest word that is one edit away and has the same first letter."""
    edits = sorted(edit for edit in english().edit_distance_1(word) if edit[0] == word[0] and _WORD.fullmatch(edit))
    counts = {edit: count for edit in edits if (count := query.frequency(whole(edit)))}
    return next((edit for edit in sorted(counts, key=lambda edit: -counts[edit]) if _is_a_word(edit, query)), None)


def _is_a_word(word: str, query: Query) -> bool:
    """Whether English or the corpus has this very word. The index has only stems, which many misspellings share."""
    return is_english(word) or any(
        word in map(str.lower, _WORD.findall(index.passage_at(match.address, 0).text))
        for index in query.scope.indexes
        for match in index.matches({(BODY, whole(word)): 1.0}, SAMPLE_PASSAGES)
    )


def _cased_as(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model[0].isupper() else word
