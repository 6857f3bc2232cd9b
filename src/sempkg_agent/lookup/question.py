"""Parsing a lookup's question into concepts, nouns and the threshold that it asks for."""

import re
from dataclasses import dataclass

from sempkg_agent.lookup.concepts import ACTIONS, FILLERS, KINDS, LEVELS, THRESHOLD_TERMS, concept, words_of
from sempkg_agent.lookup.fields import MAX_NAME_CHARS, Record
from sempkg_agent.lookup.glossary import PHRASES

_BEFORE_A_NOUN = {"the", "a", "an", "this", "that", "its", "our", "of", "for", "on", "in", "at", "what", "which"}
_QUESTION_WORDS = {"what", "which", "when", "where", "how"}
# What stands after these words is not what is asked for, as in "warn before it trips" and "the trip, not the alarm".
_EXCLUDED_CLAUSE = re.compile(r"\b(?:before|after|once|not|than|instead of) (?:(?!but\b)\w+ ?){1,4}")
_NAMING_KEYS = ("cell_name", "equipment_type", "model")


@dataclass(frozen=True)
class Question:
    text: str
    words: frozenset[str]
    concepts: tuple[str | None, ...]
    """Word by word, with None for each that means nothing."""
    nouns: frozenset[str]
    """The concepts that stand where the name of a thing would."""
    machine: frozenset[str]
    """What the machine as a whole is called, such as `pump`. It goes without saying."""
    threshold: frozenset[str]
    """Which threshold it asks for. With both `alert` and `trip`, either fits."""

    @property
    def concept_set(self) -> frozenset[str]:
        return frozenset(filter(None, self.concepts))

    def qualifiers(self, of: frozenset[str]) -> frozenset[str]:
        """Return the concepts directly before any in `of`: `suction` in "suction pressure"."""
        return frozenset(
            before for before, word in zip(self.concepts, self.concepts[1:], strict=False) if before and word in of
        )


def parse_question(text: str, record: Record) -> Question:
    """Parse `text` as a question about the machine that `record` describes."""
    phrased = " , ".join(" ".join(words_of(clause)) for clause in re.split(r"[,;:?!]|\.\s", text) if clause.strip())
    machine = set()
    for name in machine_names(record):
        phrased, noun = _without_name(phrased, name)
        machine.add(concept(noun))
    for phrase, meaning in PHRASES.items():
        phrased = re.sub(phrase, meaning, phrased.strip())
    words = phrased.split()
    concepts = tuple(None if word == "," else concept(word) for word in words)
    return Question(
        text,
        frozenset(words_of(text)),
        concepts,
        _nouns(words, concepts),
        frozenset(filter(None, machine)) - KINDS,
        _asked_threshold(words),
    )


def machine_names(record: Record) -> list[str]:
    """Return the names that `record` gives its machine."""
    return [name[:MAX_NAME_CHARS] for key in _NAMING_KEYS if isinstance(name := record.get(key), str)]


def _without_name(question: str, name: str) -> tuple[str, str]:
    """Return the question with "P-7 cooling water pump" cut to "pump", and that noun. "Cooling water" alone stays."""
    tags = [word for word in name.split() if re.search(r"\d", word)]
    for tag in tags:
        if not tag.isdigit():
            question = re.sub(rf"\b{re.escape(' '.join(words_of(tag)))}\b", "", question)
    *before, noun = words_of(" ".join(word for word in name.split() if word not in tags)) or [""]
    if before:
        question = re.sub(rf"\b(?:(?:{'|'.join(map(re.escape, before))}) ){{1,9}}(?={re.escape(noun)}\b)", "", question)
    return question, noun


def _nouns(words: list[str], concepts: tuple[str | None, ...]) -> frozenset[str]:
    nouns, in_phrase = set(), False
    for word, meaning in zip(words, concepts, strict=True):
        if meaning and in_phrase:
            nouns.add(meaning)
        in_phrase = word in _BEFORE_A_NOUN or (in_phrase and meaning is not None)
    return frozenset(nouns - FILLERS - ACTIONS)


def _asked_threshold(words: list[str]) -> frozenset[str]:
    """Return the threshold terms that the question asks for.

    A level that is only mentioned does not count: "It is in alarm. Where does it trip?" is about the trip.
    """
    clauses = " ".join(words).split(",")
    asking = [clause for clause in clauses if _QUESTION_WORDS.intersection(clause.split())]
    texts = (_EXCLUDED_CLAUSE.sub("", " , ".join(each)) for each in (asking, clauses))
    named = [LEVELS.intersection(map(concept, text.split())) for text in (*texts, " ".join(words))]
    levels = next(filter(None, named), frozenset())
    others = (THRESHOLD_TERMS - LEVELS).intersection(map(concept, words))
    return (levels - {"nominal"} or levels) | others  # "normally trips" is about the trip
