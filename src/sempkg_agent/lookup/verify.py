"""A model's answer stands only if its values are at the place that it cites."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from pydantic import BaseModel
from pydantic import Field as Bounds

from sempkg_agent.bundles.readers.records import keys_of
from sempkg_agent.lookup.concepts import FILLERS, GRADING, LEVELS, concepts_of, known_unit
from sempkg_agent.lookup.fields import Field, is_number
from sempkg_agent.lookup.matching import contradicts
from sempkg_agent.lookup.outcome import Outcome, found, unknown
from sempkg_agent.lookup.question import Question
from sempkg_agent.retrieval.index import Passage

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


def checked(
    claim: Claim, question: Question, fields: Sequence[Field], passages: Sequence[Passage], names: Sequence[str]
) -> Outcome:
    """`names` are the machine's own, whose digits an answer may repeat."""
    if "unknown" in claim.answer.lower() or not claim.source:
        return unknown()
    answer, source = claim.answer, claim.source.strip().removeprefix("#")
    for tag in " ".join(names).split():
        if _VALUE.search(tag) and any(map(str.isalpha, tag)):
            answer = answer.replace(tag, "")
    if source.startswith("/"):
        cited = [field for field in _at(source, fields) if not (field.grade and contradicts(field, question))]
        if stated := _stated_fields(claim.answer, answer, question, cited):
            return found(claim.answer, stated[0].pointer if len(stated) == 1 else source, claim.confidence)
    elif (text := _cited_lines(source, passages)) and _stands_in(answer, question, text, ""):
        return found(claim.answer, source, claim.confidence)
    return unknown("the value that the model gave is not at its source")


def _at(pointer: str, fields: Sequence[Field]) -> list[Field]:
    """The fields with a value at or below `pointer`. A member of a list of plain values counts as the list."""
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


def _stated_fields(whole: str, answer: str, question: Question, cited: Sequence[Field]) -> list[Field]:
    """Those of `cited` whose values the answer gives, if it gives no other."""
    if alone := [field for field in cited if _gives(whole, answer, question, field)]:
        return alone[:1]
    stated = [field for field in cited if _values(field.text) & _values(answer)]
    if any(_is_mislabelled(answer, field) for field in stated):
        return []
    text, names = "; ".join(field.stated for field in stated), " ".join(field.name for field in stated)
    return stated if len(stated) > 1 and _stands_in(answer, question, text, names) else []


def _is_mislabelled(answer: str, field: Field) -> bool:
    """Whether the clause that gives its value calls it by another level, as when alert and trip are swapped."""
    clauses = [clause for clause in re.split(r";|, | and ", answer) if _values(clause) & _values(field.text)]
    labels = [concepts_of(clause) & LEVELS for clause in clauses]
    return bool(field.grade & LEVELS) and all(label and not label & field.grade for label in labels)


def _gives(whole: str, answer: str, question: Question, field: Field) -> bool:
    if is_number(field.value):
        said = concepts_of(answer) & GRADING - question.grade - {"limit"}
        is_mislabelled = bool(field.grade and said and not said & field.grade)
        is_there = bool(_values(field.text) & _values(answer)) and not is_mislabelled
        return is_there and _has_no_other_value(answer, field.stated, field.name)
    return _stands_in(whole if field.text in whole else answer, question, field.stated, field.name)


def _stands_in(answer: str, question: Question, text: str, name: str) -> bool:
    """An answer with no figure from `text` must take from it every word that it adds to the question."""
    if not _has_no_other_value(answer, text, name):
        return False
    said, there = concepts_of(answer), concepts_of(text)
    added = said - question.asked - question.machine - concepts_of(name) - FILLERS
    figures = {value for value in _values(answer) & _values(text) if not name and isinstance(value, Decimal)}
    return bool(figures) or (bool(said & there) and (added <= there or there <= said))


def _has_no_other_value(answer: str, text: str, name: str) -> bool:
    """Every number and code is in `text` or the field's name, and no number has changed its unit."""
    there = _measures(f"{text} ; {name}")
    for value, unit in _measures(answer):
        units = {each for same, each in there if same == value}
        if not units or (unit and unit not in units and None not in units):
            return False
    return True


def _values(text: str) -> set[Decimal | str]:
    return {value for value, _ in _measures(text)}


def _measures(text: str) -> set[tuple[Decimal | str, str | None]]:
    measures: set[tuple[Decimal | str, str | None]] = set()
    for match in _VALUE.finditer(unicodedata.normalize("NFKC", text).replace("−", "-")):
        if code := match["date"] or match["code"]:
            measures.add((code.lower(), None))
        elif match["number"].strip("-"):
            unit = None if match["unit"] == "a" else known_unit(match["unit"] or "")
            measures.add((Decimal(match["number"].replace(",", "")), unit[0] if unit else None))
    return measures


def _cited_lines(source: str, passages: Sequence[Passage]) -> str | None:
    """Only lines that the model was shown."""
    if not (cited := _LINES.fullmatch(source)):
        return None
    start, end = int(cited["start"]), int(cited["end"] or cited["start"])
    shown = [passage for passage in passages if passage.file == cited["file"]]
    if not 0 <= end - start < MAX_CITED_LINES:
        return None
    if not all(any(each.start <= line <= each.end for each in shown) for line in range(start, end + 1)):
        return None
    return shown[0].bundle.document(cited["file"]).excerpt(start, end)
