"""Normalising keys and questions to concepts, so that `bearing_temp_c` matches "how hot is the bearing"."""

import re
import unicodedata
from functools import lru_cache

from sempkg_agent.lookup import glossary
from sempkg_agent.retrieval.terms import is_stop_word, normalized, whole

_WORD = re.compile(r"[A-Z]?\d+(?:\.\d+)?|[A-Z]+(?![a-z])|(?<![^\W_])m\d+|[A-Z]?[^\W\dA-Z_]+")
_COMPOUND = re.compile(r"(?<=[a-z]{3})(?=(?:flow|speed|pressure)\b)")  # "airflow" is a flow
_TABLES = glossary.LEVELS, glossary.SIDES, glossary.QUANTITIES, glossary.ASPECTS, glossary.ACTIONS, glossary.OTHERS
_SPELLINGS = {word: name for table in _TABLES for name, others in table.items() for word in (name, *others.split())}
_STEMS = {whole(word): name for word, name in _SPELLINGS.items()}
_UNITS = {ending: (unit, quantity) for quantity, units in glossary.UNITS.items() for ending, unit in units.items()}

LEVELS = frozenset(glossary.LEVELS)
SIDES = frozenset(glossary.SIDES)
KINDS = frozenset({*glossary.QUANTITIES, *glossary.ASPECTS})
"""What sort of value is meant."""
ACTIONS = frozenset(glossary.ACTIONS)
THRESHOLD_TERMS = LEVELS | SIDES | {"limit"}
"""What tells one threshold of a signal from another."""


def words_of(text: str) -> list[str]:
    """Split `text` into lower-case words. `oilSystem` and `airflow` are two each."""
    return _COMPOUND.sub(" ", " ".join(_WORD.findall(normalized(text))).lower()).split()


@lru_cache(maxsize=1 << 14)
def concept(word: str) -> str | None:
    """Return the concept that `word` stands for, or None for a stop word."""
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    if is_stop_word(word) or word in ("s", "t", "per", "currently"):
        return None
    stem = whole(word) if word.isalpha() else word
    if stem not in _STEMS and len(stem) > 6:
        stem = stem.removeprefix("re")  # to rebalance is to balance
    return _STEMS.get(stem, stem)


@lru_cache(maxsize=1 << 12)
def concepts_of(text: str) -> frozenset[str]:
    words = " ".join(words_of(text))
    for phrase, short in glossary.ABBREVIATIONS.items():
        words = words.replace(phrase, short)
    return frozenset(filter(None, map(concept, words.split())))


FILLERS = concepts_of(glossary.FILLERS) - KINDS - THRESHOLD_TERMS - ACTIONS


def split_unit(key: str) -> tuple[str, str]:
    """Split a key into name and unit: `bearing_temp_c` gives `bearing temp` and `°C`. The unit may be empty."""
    words = words_of(key)
    for size in (3, 2, 1):
        name, ending = words[:-size], words[-size:]
        spelling = next((each for each in (" ".join(ending), "".join(ending)) if each in _UNITS), None)
        is_minimum = spelling == "min" and not concepts_of(key) & {"duration", "time", "interval"}
        if name and spelling and not is_minimum:
            return " ".join(name), _UNITS[spelling][0]
    return " ".join(words), ""


def known_unit(written: str) -> tuple[str, str] | None:
    """Return the usual spelling of a unit and the quantity that it measures, or None if it is unknown."""
    letters = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", written).lower().replace("%", "pct"))
    spelling = " ".join(letters).replace("μ", "u")
    return (_UNITS.get(spelling) or _UNITS.get(spelling + "s")) if spelling else None
