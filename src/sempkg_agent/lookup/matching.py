"""How well one field fits a question, and whether that is well enough to state its value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from sempkg_agent.bundles.readers.records import pointer_to
from sempkg_agent.lookup.concepts import ACTIONS, FILLERS, GRADING, KINDS, LEVELS, SIDES, concepts_of, words_of
from sempkg_agent.lookup.fields import MAX_NAME_CHARS, Field, is_number
from sempkg_agent.lookup.outcome import MAX_ANSWER_CHARS, Outcome, found, shortened, unknown
from sempkg_agent.lookup.question import Question
from sempkg_agent.retrieval.index import Passage

# A concept in a field's name counts 1. The others only order fields whose names fit equally well.
IMPLIED_WEIGHT = 0.7
REMARK_WEIGHT = 0.5
MACHINE_WEIGHT = 0.2
WRONG_SORT_PENALTY = 0.3  # a number for "which oil?", or a text for "how much oil?"

_ONLY_IF_ASKED = {"confidence", "source", "unit", "cell_id"}
_OF_THE_WHOLE_MACHINE = {"manufacturer", "model", "equipment_type", "installation_date", "serial_number"}

# Confidence is the record's own, times these. They order answers by their evidence and are not probabilities.
PER_UNEXPLAINED_WORD = 0.8
PER_UNMENTIONED_WORD = 0.9
SEVERAL_FIELDS = 0.6

CONFIDENCE = 0.5  # a line is not a field: nothing says that its figure is the one asked for

_FIGURE = re.compile(r"(?<![\w.-])-?\d")


def contradicts(field: Field, question: Question) -> bool:
    """Whether the field is another threshold than the one asked for: an alert is not a trip, nor low high."""
    asked = question.grade - (field.named - field.grade) - field.implied
    if not field.grade:
        return bool(asked & {"alert", "trip", "low"} - concepts_of(field.remarks))
    if asked >= SIDES or "nominal" in asked:
        asked -= SIDES | {"limit"}
    if not field.grade & LEVELS:
        asked -= {"limit"}
    if asked & field.grade & LEVELS:
        asked -= LEVELS
    return not asked <= field.grade


@dataclass(frozen=True)
class Match:
    field: Field
    question: Question

    @cached_property
    def shared(self) -> frozenset[str]:
        """The concepts of the question that the field's name accounts for."""
        return self.question.asked & (self.field.named | self.field.implied)

    @cached_property
    def remarked(self) -> frozenset[str]:
        """Those that only its value or its neighbours account for."""
        value = "" if is_number(self.field.value) or self.field.value is None else self.field.text
        return self.question.asked & concepts_of(f"{value} {self.field.remarks}") - self.shared

    @cached_property
    def unexplained(self) -> frozenset[str]:
        rest = self.question.asked - self.shared - self.remarked - self.question.machine - FILLERS - GRADING
        is_numbered = any(each[0].isdigit() for each in self.unmentioned)  # else a number is a reading, not a name
        return frozenset(each for each in rest if (is_numbered or not each[0].isdigit()) and each != "count")

    @cached_property
    def subject(self) -> frozenset[str]:
        """What the field is about, apart from the sort of value: `bearing` in `bearing_temp_c.alert`."""
        return concepts_of(self.field.name) - KINDS - GRADING - (FILLERS - self.shared) - self.question.machine

    @cached_property
    def unmentioned(self) -> frozenset[str]:
        return self.subject - self.question.asked

    @cached_property
    def score(self) -> float:
        telling = self.shared - GRADING.intersection(self.field.grade) - self.question.machine - {"count"}
        named = telling & self.field.named
        wants_number = bool(self.question.grade or self.question.asked & {"count", "size"})
        wrong_sort = bool(self.field.unit or is_number(self.field.value)) != wants_number
        return (
            len(named - FILLERS)
            + IMPLIED_WEIGHT * len(telling - named)
            + REMARK_WEIGHT * len((self.remarked - FILLERS - self.question.machine) | (named & FILLERS))
            + MACHINE_WEIGHT * len(self.question.machine & self.shared)
            - WRONG_SORT_PENALTY * (wrong_sort and not self.shared & KINDS)
        )

    @cached_property
    def closeness(self) -> tuple[bool, bool, int]:
        """Among equal scores: a threshold if one is asked for, and a field named in full and in the very words."""
        is_whole = bool(self.subject) and not self.unmentioned
        is_graded = bool(self.field.grade & self.question.grade - {"limit", "high"})
        spelt = self.question.words.intersection(words_of(self.field.name))
        return is_whole, is_graded, len(spelt) if is_whole and not self.field.grade else 0

    def is_possible(self) -> bool:
        """Whether it is the sort of value that is asked for, and has anything to do with the question."""
        key = self.field.keys[-1]
        if key in _ONLY_IF_ASKED and not concepts_of(key) <= self.question.asked:
            return False
        if not self.shared - self.question.machine - GRADING - {"count"}:
            return False
        is_count = (is_number(self.field.value) and not self.field.unit) or "count" in self.field.named
        if "count" in self.question.asked and not (is_count or self.field.grade or self.question.asked & KINDS):
            return False
        own = concepts_of(self.field.names[-1]) | self.field.implied
        if self.question.grade - {"nominal"} and not (self.field.grade or self.shared & own):
            return False  # how often a trip is tested is not where it trips
        foreign = self.unexplained | (frozenset() if self.field.is_title else self.remarked)
        asks_diagnosis = self.field.keys[-1] == "mode" and (len(self.remarked) > 1 or "cause" in self.shared)
        if foreign & (KINDS | ACTIONS) and not asks_diagnosis:
            return False
        return self.score > MACHINE_WEIGHT and (asks_diagnosis or not contradicts(self.field, self.question))

    def is_convincing(self) -> bool:
        """Words that the field leaves unexplained may be chatter, or may name something that the record lacks."""
        if not self.unexplained:
            return True
        if any(len(each) == 1 and each.isalpha() for each in self.unexplained):
            return False  # pump C is not pump A
        if self.field.is_title:
            return len(self.remarked) >= (2 if "cause" in self.shared else max(2, len(self.unexplained)))
        last = concepts_of(self.field.names[-1].rpartition(" ")[2])
        if not self.shared & (KINDS | last) - GRADING:
            return False  # "impeller colour" is not the impeller's material
        qualifiers = self.unexplained & self.question.qualifiers(self.shared - GRADING)
        things = qualifiers | (self.unexplained & self.question.nouns)
        if not self.subject or self.field.keys[-1] in _OF_THE_WHOLE_MACHINE:
            return not things  # the motor's maker is not the machine's
        if self.unmentioned and not self.subject & self.shared - ACTIONS and self.subject & ACTIONS:
            return False  # to replace bearings is not to replace the belt
        if not things or not self.unmentioned:
            return bool(self.subject & self.shared) or not things
        is_swap = qualifiers or len(things) == len(self.unmentioned) == 1  # suction pressure for discharge pressure
        return not is_swap and len(self.subject & self.shared) >= max(2, len(self.unmentioned))


def pick(question: Question, fields: Sequence[Field]) -> Outcome | None:
    """None if no field fits. One that fits but is empty gives "unknown"."""
    best = _best([match for field in fields if (match := Match(field, question)).is_possible()])
    best = [match for match in best if match.is_convincing()]
    if not best:
        return None
    held = _distinct([match for match in best if match.field.value is not None])
    if not held:
        return unknown(f"the record has no value for {best[0].field.name}")
    if len(held) == 1:
        field = held[0].field
        return found(shortened(_stated(field)), field.pointer, _confidence(held[0]))
    return _several(held)


def _best(matches: list[Match]) -> list[Match]:
    """All that share the first place."""
    ranks = [(round(match.score, 2), match.closeness) for match in matches]
    first = max(ranks, default=None)
    return [match for match, rank in zip(matches, ranks, strict=True) if rank == first]


def _distinct(matches: list[Match]) -> list[Match]:
    """A record says some things twice, such as its manufacturer."""
    distinct: dict[tuple[str, frozenset[str]], Match] = {}
    for match in matches:
        is_repeat = match.field.grade == {"nominal"} or not match.unmentioned or not match.field.unit
        distinct.setdefault((match.field.stated, match.field.grade if is_repeat else match.field.named), match)
    return list(distinct.values())


def _several(matches: list[Match]) -> Outcome:
    """The question leaves a choice, as "the vibration limit" does. It is the asker's to make."""
    fields = [match.field for match in matches]
    answer = " ".join("; ".join(map(_stated, fields)).split())
    if len(answer) > MAX_ANSWER_CHARS:
        return unknown(f"several fields fit; ask for one of: {'; '.join(field.name for field in fields)}")
    steps = zip(*(field.keys for field in fields), strict=False)
    source = pointer_to(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, steps))
    return found(answer, source, SEVERAL_FIELDS * min(map(_confidence, matches)))


def _stated(field: Field) -> str:
    side = " (low)" if field.side == "low" else ""
    return f"{shortened(field.name, MAX_NAME_CHARS)}{side}: {field.stated}"


def _confidence(match: Match) -> float:
    doubts = PER_UNEXPLAINED_WORD ** len(match.unexplained) * PER_UNMENTIONED_WORD ** len(match.unmentioned)
    return max(match.field.trust * doubts, 0.05)


def quote_line(question: Question, passages: Sequence[Passage]) -> Outcome | None:
    """None unless exactly one line fits."""
    wanted = question.asked - FILLERS - question.machine - {"count", "limit"}
    fitting = {
        text: source
        for passage in passages
        for text, source, heading in _lines(passage)
        if wanted & concepts_of(text) and wanted <= concepts_of(f"{heading} {text}")
    }
    if len(fitting) != 1:
        return None
    [(text, source)] = fitting.items()
    return found(text, source, CONFIDENCE)


def _lines(passage: Passage) -> Iterator[tuple[str, str, str]]:
    """Each line that could answer, with its source and the headings over it."""
    lines = passage.bundle.document(passage.file).lines
    header = ""
    for number in range(passage.start, passage.end + 1):
        text = " ".join(lines[number - 1].split())
        header = (header or text) if text.startswith("|") else ""
        quoted = f"{header} {text}" if header and header != text else text
        if _FIGURE.search(text) and not text.startswith("#") and len(quoted) <= MAX_ANSWER_CHARS:
            yield quoted, f"{passage.file}:{number}-{number}", passage.title
