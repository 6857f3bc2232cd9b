"""Answering a lookup without a model: from the field that best matches the question, or from one line of a manual."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from sempkg_agent.bundles.readers.records import pointer_to
from sempkg_agent.lookup.concepts import ACTIONS, FILLERS, KINDS, LEVELS, SIDES, THRESHOLD_TERMS, concepts_of, words_of
from sempkg_agent.lookup.fields import MAX_NAME_CHARS, Field, is_number
from sempkg_agent.lookup.outcome import MAX_ANSWER_CHARS, Outcome, found, shorten, unknown
from sempkg_agent.lookup.question import Question
from sempkg_agent.retrieval.index import Passage

# A concept in a field's name counts 1. The others only order fields whose names fit equally well.
IMPLIED_WEIGHT = 0.7
CONTEXT_WEIGHT = 0.5
MACHINE_WEIGHT = 0.2
WRONG_TYPE_PENALTY = 0.3  # a number for "which oil?", or a text for "how much oil?"

_ONLY_IF_ASKED = {"confidence", "source", "unit", "cell_id"}
_OF_THE_WHOLE_MACHINE = {"manufacturer", "model", "equipment_type", "installation_date", "serial_number"}

# Confidence is the record's own, times these. They order answers by their evidence and are not probabilities.
UNEXPLAINED_WORD_FACTOR = 0.8
UNMENTIONED_WORD_FACTOR = 0.9
SEVERAL_FIELDS_FACTOR = 0.6

MANUAL_LINE_CONFIDENCE = 0.5  # a line is not a field: nothing says that its number is the one asked for

_NUMBER = re.compile(r"(?<![\w.-])-?\d")


def contradicts(field: Field, question: Question) -> bool:
    """Whether the field is another threshold than the one asked for: an alert is not a trip, nor low high."""
    asked = question.threshold - (field.name_concepts - field.threshold) - field.implied_concepts
    if not field.threshold:
        return bool(asked & {"alert", "trip", "low"} - concepts_of(field.context))
    if asked >= SIDES or "nominal" in asked:
        asked -= SIDES | {"limit"}
    if not field.threshold & LEVELS:
        asked -= {"limit"}
    if asked & field.threshold & LEVELS:
        asked -= LEVELS
    return not asked <= field.threshold


@dataclass(frozen=True)
class Match:
    """Scores how well one field matches a question."""

    field: Field
    question: Question

    @cached_property
    def shared(self) -> frozenset[str]:
        """The concepts of the question that the field's name accounts for."""
        return self.question.concept_set & (self.field.name_concepts | self.field.implied_concepts)

    @cached_property
    def context_matches(self) -> frozenset[str]:
        """The concepts of the question that only the field's value or its neighbours account for."""
        value = "" if is_number(self.field.value) or self.field.value is None else self.field.text
        return self.question.concept_set & concepts_of(f"{value} {self.field.context}") - self.shared

    @cached_property
    def unexplained(self) -> frozenset[str]:
        """The concepts of the question that nothing in the field accounts for."""
        rest = (
            self.question.concept_set
            - self.shared
            - self.context_matches
            - self.question.machine
            - FILLERS
            - THRESHOLD_TERMS
        )
        is_numbered = any(each[0].isdigit() for each in self.unmentioned)  # else a number is a reading, not a name
        return frozenset(each for each in rest if (is_numbered or not each[0].isdigit()) and each != "count")

    @cached_property
    def subject(self) -> frozenset[str]:
        """What the field is about, apart from the sort of value: `bearing` in `bearing_temp_c.alert`."""
        return concepts_of(self.field.name) - KINDS - THRESHOLD_TERMS - (FILLERS - self.shared) - self.question.machine

    @cached_property
    def unmentioned(self) -> frozenset[str]:
        """The concepts of the field's subject that the question lacks."""
        return self.subject - self.question.concept_set

    @cached_property
    def score(self) -> float:
        informative = (
            self.shared - THRESHOLD_TERMS.intersection(self.field.threshold) - self.question.machine - {"count"}
        )
        name_concepts = informative & self.field.name_concepts
        wants_number = bool(self.question.threshold or self.question.concept_set & {"count", "size"})
        wrong_type = bool(self.field.unit or is_number(self.field.value)) != wants_number
        return (
            len(name_concepts - FILLERS)
            + IMPLIED_WEIGHT * len(informative - name_concepts)
            + CONTEXT_WEIGHT * len((self.context_matches - FILLERS - self.question.machine) | (name_concepts & FILLERS))
            + MACHINE_WEIGHT * len(self.question.machine & self.shared)
            - WRONG_TYPE_PENALTY * (wrong_type and not self.shared & KINDS)
        )

    @cached_property
    def tie_breaker(self) -> tuple[bool, bool, int]:
        """Orders equal scores: a threshold if one is asked for, and a field named in full and in the very words."""
        is_whole = bool(self.subject) and not self.unmentioned
        is_asked_threshold = bool(self.field.threshold & self.question.threshold - {"limit", "high"})
        spelt = self.question.words.intersection(words_of(self.field.name))
        return is_whole, is_asked_threshold, len(spelt) if is_whole and not self.field.threshold else 0

    def is_candidate(self) -> bool:
        """Whether it is the sort of value that is asked for, and has anything to do with the question."""
        key = self.field.keys[-1]
        if key in _ONLY_IF_ASKED and not concepts_of(key) <= self.question.concept_set:
            return False
        if not self.shared - self.question.machine - THRESHOLD_TERMS - {"count"}:
            return False
        is_count = (is_number(self.field.value) and not self.field.unit) or "count" in self.field.name_concepts
        if "count" in self.question.concept_set and not (
            is_count or self.field.threshold or self.question.concept_set & KINDS
        ):
            return False
        own = concepts_of(self.field.names[-1]) | self.field.implied_concepts
        if self.question.threshold - {"nominal"} and not (self.field.threshold or self.shared & own):
            return False  # how often a trip is tested is not where it trips
        foreign = self.unexplained | (frozenset() if self.field.is_title else self.context_matches)
        asks_diagnosis = self.field.keys[-1] == "mode" and (len(self.context_matches) > 1 or "cause" in self.shared)
        if foreign & (KINDS | ACTIONS) and not asks_diagnosis:
            return False
        return self.score > MACHINE_WEIGHT and (asks_diagnosis or not contradicts(self.field, self.question))

    def is_confident(self) -> bool:
        """Whether the match is good enough to state the field's value.

        Words that the field leaves unexplained may be chatter, or may name something that the record lacks.
        """
        if not self.unexplained:
            return True
        if any(len(each) == 1 and each.isalpha() for each in self.unexplained):
            return False  # pump C is not pump A
        if self.field.is_title:
            return len(self.context_matches) >= (2 if "cause" in self.shared else max(2, len(self.unexplained)))
        last = concepts_of(self.field.names[-1].rpartition(" ")[2])
        if not self.shared & (KINDS | last) - THRESHOLD_TERMS:
            return False  # "impeller colour" is not the impeller's material
        qualifiers = self.unexplained & self.question.qualifiers(self.shared - THRESHOLD_TERMS)
        things = qualifiers | (self.unexplained & self.question.nouns)
        if not self.subject or self.field.keys[-1] in _OF_THE_WHOLE_MACHINE:
            return not things  # the motor's maker is not the machine's
        if self.unmentioned and not self.subject & self.shared - ACTIONS and self.subject & ACTIONS:
            return False  # to replace bearings is not to replace the belt
        if not things or not self.unmentioned:
            return bool(self.subject & self.shared) or not things
        is_swap = qualifiers or len(things) == len(self.unmentioned) == 1  # suction pressure for discharge pressure
        return not is_swap and len(self.subject & self.shared) >= max(2, len(self.unmentioned))


def answer_from_fields(question: Question, fields: Sequence[Field]) -> Outcome | None:
    """Answer from the best matching fields, or return None if none matches. An empty match gives "unknown"."""
    best = _top_ranked([match for field in fields if (match := Match(field, question)).is_candidate()])
    best = [match for match in best if match.is_confident()]
    if not best:
        return None
    populated = _deduplicate([match for match in best if match.field.value is not None])
    if not populated:
        return unknown(f"the record has no value for {best[0].field.name}")
    if len(populated) == 1:
        field = populated[0].field
        return found(shorten(_format_field(field)), field.pointer, _confidence(populated[0]))
    return _combined_answer(populated)


def answer_from_manuals(question: Question, passages: Sequence[Passage]) -> Outcome | None:
    """Quote the line of a manual that matches. Return None unless exactly one does."""
    required = question.concept_set - FILLERS - question.machine - {"count", "limit"}
    candidates = {
        text: source
        for passage in passages
        for text, source, heading in _candidate_lines(passage)
        if required & concepts_of(text) and required <= concepts_of(f"{heading} {text}")
    }
    if len(candidates) != 1:
        return None
    [(text, source)] = candidates.items()
    return found(text, source, MANUAL_LINE_CONFIDENCE)


def _top_ranked(matches: list[Match]) -> list[Match]:
    """Return all the matches that tie for first place."""
    ranks = [(round(match.score, 2), match.tie_breaker) for match in matches]
    first = max(ranks, default=None)
    return [match for match, rank in zip(matches, ranks, strict=True) if rank == first]


def _deduplicate(matches: list[Match]) -> list[Match]:
    """Drop the matches that repeat a value. A record says some things twice, such as its manufacturer."""
    distinct: dict[tuple[str, frozenset[str]], Match] = {}
    for match in matches:
        is_repeat = match.field.threshold == {"nominal"} or not match.unmentioned or not match.field.unit
        distinct.setdefault(
            (match.field.text_with_unit, match.field.threshold if is_repeat else match.field.name_concepts), match
        )
    return list(distinct.values())


def _combined_answer(matches: list[Match]) -> Outcome:
    """List every match of an ambiguous question, such as "the vibration limit", for the caller to choose from."""
    fields = [match.field for match in matches]
    answer = " ".join("; ".join(map(_format_field, fields)).split())
    if len(answer) > MAX_ANSWER_CHARS:
        return unknown(f"several fields fit; ask for one of: {'; '.join(field.name for field in fields)}")
    steps = zip(*(field.keys for field in fields), strict=False)
    source = pointer_to(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, steps))
    return found(answer, source, SEVERAL_FIELDS_FACTOR * min(map(_confidence, matches)))


def _format_field(field: Field) -> str:
    side = " (low)" if field.side == "low" else ""
    return f"{shorten(field.name, MAX_NAME_CHARS)}{side}: {field.text_with_unit}"


def _confidence(match: Match) -> float:
    discount = UNEXPLAINED_WORD_FACTOR ** len(match.unexplained) * UNMENTIONED_WORD_FACTOR ** len(match.unmentioned)
    return max(match.field.confidence * discount, 0.05)


def _candidate_lines(passage: Passage) -> Iterator[tuple[str, str, str]]:
    """Yield each line that could answer, with its source and the headings over it."""
    lines = passage.bundle.document(passage.file).lines
    header = ""
    for number in range(passage.start, passage.end + 1):
        text = " ".join(lines[number - 1].split())
        header = (header or text) if text.startswith("|") else ""
        quoted = f"{header} {text}" if header and header != text else text
        if _NUMBER.search(text) and not text.startswith("#") and len(quoted) <= MAX_ANSWER_CHARS:
            yield quoted, f"{passage.file}:{number}-{number}", passage.title
