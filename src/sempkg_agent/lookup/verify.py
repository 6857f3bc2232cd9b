"""Verifying a model's answer to a lookup: its values must be at the source that it cites."""

import re
from collections.abc import Sequence
from decimal import Decimal

from pydantic import BaseModel
from pydantic import Field as Bounds

from sempkg_agent.bundles.readers.records import keys_of
from sempkg_agent.lookup.concepts import FILLERS, LEVELS, THRESHOLD_TERMS, concepts_of, known_unit
from sempkg_agent.lookup.fields import Field, is_number
from sempkg_agent.lookup.matching import contradicts
from sempkg_agent.lookup.outcome import Outcome, found, unknown
from sempkg_agent.lookup.question import Question
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.terms import normalized

# A source that takes in more would vouch for nearly any number.
MAX_CITED_FIELDS = 12
MAX_CITED_LINES = 12

_LINES = re.compile(r"(?P<file>.+):(?P<start>\d{1,9})(?:[-–](?P<end>\d{1,9}))?")
# A date, a number with the unit after it, or a code such as M8 or 6309-C3.
_VALUE = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)|(?P<number>(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?)(?![\d]|-[^\W\d]\d)"
    r"(?: ?(?:deg(?:rees?)? )?(?P<unit>%|°? ?[^\W\d_]+\d?(?:[/·][^\W\d_]+)?))?|(?P<code>\w*\d\w*)"
)


class Claim(BaseModel, frozen=True, strict=True):
    """The JSON that the model is asked for."""

    answer: str = Bounds(min_length=1)
    source: str | None
    confidence: float = Bounds(ge=0, le=1)


def verify_claim(
    claim: Claim, question: Question, fields: Sequence[Field], passages: Sequence[Passage], names: Sequence[str]
) -> Outcome:
    """Return `claim` as an outcome if its source supports it, and "unknown" if not.

    `names` are the machine's own, whose digits an answer may repeat.
    """
    if "unknown" in claim.answer.lower() or not claim.source:
        return unknown()
    answer, source = claim.answer, claim.source.strip().removeprefix("#")
    for tag in " ".join(names).split():
        if _VALUE.search(tag) and any(map(str.isalpha, tag)):
            answer = answer.replace(tag, "")
    if source.startswith("/"):
        cited = [
            field for field in _fields_at(source, fields) if not (field.threshold and contradicts(field, question))
        ]
        if stated := _stated_fields(claim.answer, answer, question, cited):
            return found(claim.answer, stated[0].pointer if len(stated) == 1 else source, claim.confidence)
    elif (text := _cited_lines(source, passages)) and _is_supported(answer, question, text, ""):
        return found(claim.answer, source, claim.confidence)
    return unknown("the value that the model gave is not at its source")


def _fields_at(pointer: str, fields: Sequence[Field]) -> list[Field]:
    """Return the fields with a value at or below `pointer`. A member of a list of plain values counts as the list."""
    keys = tuple(keys_of(pointer))
    below = [field for field in fields if field.value is not None and field.keys[: len(keys)] == keys]
    lists = [field for field in fields if isinstance(field.value, list) and field.keys == keys[:-1]]
    members = [
        Field(keys, field.names, value, field.unit)
        for field in lists
        for position, value in enumerate(field.value)
        if str(position) == keys[-1]
    ]
    return below + members if len(below) <= MAX_CITED_FIELDS else []


def _stated_fields(full_answer: str, answer: str, question: Question, cited: Sequence[Field]) -> list[Field]:
    """Return those of `cited` whose values the answer gives, if it gives no other."""
    if alone := [field for field in cited if _states_field(full_answer, answer, question, field)]:
        return alone[:1]
    stated = [field for field in cited if _values(field.text) & _values(answer)]
    if any(_is_mislabelled(answer, field) for field in stated):
        return []
    text, names = "; ".join(field.text_with_unit for field in stated), " ".join(field.name for field in stated)
    return stated if len(stated) > 1 and _is_supported(answer, question, text, names) else []


def _is_mislabelled(answer: str, field: Field) -> bool:
    """Whether the clause that gives its value calls it by another level, as when alert and trip are swapped."""
    clauses = [clause for clause in re.split(r";|, | and ", answer) if _values(clause) & _values(field.text)]
    labels = [concepts_of(clause) & LEVELS for clause in clauses]
    return bool(field.threshold & LEVELS) and all(label and not label & field.threshold for label in labels)


def _states_field(full_answer: str, answer: str, question: Question, field: Field) -> bool:
    if is_number(field.value):
        in_answer = concepts_of(answer) & THRESHOLD_TERMS - question.threshold - {"limit"}
        is_mislabelled = bool(field.threshold and in_answer and not in_answer & field.threshold)
        is_stated = bool(_values(field.text) & _values(answer)) and not is_mislabelled
        return is_stated and _has_no_other_value(answer, field.text_with_unit, field.name)
    return _is_supported(
        full_answer if field.text in full_answer else answer, question, field.text_with_unit, field.name
    )


def _is_supported(answer: str, question: Question, text: str, name: str) -> bool:
    """Whether `text` supports `answer`.

    An answer with no number from `text` must take from it every word that it adds to the question.
    """
    if not _has_no_other_value(answer, text, name):
        return False
    in_answer, in_source = concepts_of(answer), concepts_of(text)
    added = in_answer - question.concept_set - question.machine - concepts_of(name) - FILLERS
    numbers = {value for value in _values(answer) & _values(text) if not name and isinstance(value, Decimal)}
    return bool(numbers) or (bool(in_answer & in_source) and (added <= in_source or in_source <= in_answer))


def _has_no_other_value(answer: str, text: str, name: str) -> bool:
    """Whether every number and code is in `text` or the field's name, and no number has changed its unit."""
    in_source = _quantities(f"{text} ; {name}")
    for value, unit in _quantities(answer):
        units = {each for same, each in in_source if same == value}
        if not units or (unit and unit not in units and None not in units):
            return False
    return True


def _values(text: str) -> set[Decimal | str]:
    return {value for value, _ in _quantities(text)}


def _quantities(text: str) -> set[tuple[Decimal | str, str | None]]:
    quantities: set[tuple[Decimal | str, str | None]] = set()
    for match in _VALUE.finditer(normalized(text).replace("−", "-")):
        if code := match["date"] or match["code"]:
            quantities.add((code.lower(), None))
        elif match["number"].strip("-"):
            unit = None if match["unit"] == "a" else known_unit(match["unit"] or "")
            quantities.add((Decimal(match["number"].replace(",", "")), unit[0] if unit else None))
    return quantities


def _cited_lines(source: str, passages: Sequence[Passage]) -> str | None:
    """Return the text of the lines that `source` cites, or None unless the model was shown them all."""
    if not (cited := _LINES.fullmatch(source)):
        return None
    start, end = int(cited["start"]), int(cited["end"] or cited["start"])
    shown = [passage for passage in passages if passage.file == cited["file"]]
    if not 0 <= end - start < MAX_CITED_LINES:
        return None
    if not all(any(each.start <= line <= each.end for each in shown) for line in range(start, end + 1)):
        return None
    return shown[0].bundle.document(cited["file"]).excerpt(start, end)
