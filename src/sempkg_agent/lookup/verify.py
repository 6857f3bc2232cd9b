"""Verifying a model's answer to a lookup: its values must be at the source that it cites."""

import re
from collections.abc import Sequence
from decimal import Decimal

from pydantic import BaseModel
from pydantic import Field as Bounds

from sempkg_agent.bundles.readers.records import keys_of
from sempkg_agent.lookup.features import stems_of
from sempkg_agent.lookup.fields import Field, is_number, words_of
from sempkg_agent.lookup.outcome import Outcome, found, unknown, unsure
from sempkg_agent.lookup.records import ocr_mark
from sempkg_agent.lookup.units import known_unit
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.terms import normalized

# A source that takes in more would vouch for nearly any number.
MAX_CITED_FIELDS = 12
MAX_CITED_LINES = 12

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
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
    claim: Claim, question: str, fields: Sequence[Field], passages: Sequence[Passage], names: Sequence[str]
) -> Outcome:
    """Return `claim` as an outcome if its source supports it, and "unknown" if not.

    `names` are the machine's own, whose digits an answer may repeat.
    """
    if not claim.source or stems_of(claim.answer) == {"unknown"}:
        return unsure()
    answer, source = claim.answer, claim.source.strip().removeprefix("#")
    for tag in " ".join(names).split():
        if _VALUE.search(tag) and any(map(str.isalpha, tag)):
            answer = answer.replace(tag, "")
    given = stems_of(" ".join([question, *names]))
    if source.startswith("/"):
        if stated := _stated_fields(claim.answer, answer, given, _fields_at(source, fields)):
            label = f"{stated[0].name}: " if claim.answer.lower().startswith("unknown") else ""
            return found(label + claim.answer, stated[0].pointer if len(stated) == 1 else source, claim.confidence)
        if empty := next((field for field in fields if field.pointer == source and field.value is None), None):
            return unknown(f"the record has no value for {empty.name}")
    elif cited := _cited_lines(source, passages):
        text, mark = cited
        if _is_supported(answer, given, text, ""):
            return found(mark + claim.answer, source, claim.confidence)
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


def _stated_fields(full_answer: str, answer: str, given: frozenset[str], cited: Sequence[Field]) -> list[Field]:
    """Return those of `cited` whose values the answer gives, if it gives no other."""
    cited = [field for field in cited if not _is_mislabelled(answer, field, cited)]
    if alone := [field for field in cited if _states_field(full_answer, answer, given, field)]:
        return alone[:1]
    stated = [field for field in cited if _values(field.text) & _values(answer)]
    text, names = "; ".join(field.text_with_unit for field in stated), " ".join(field.name for field in stated)
    return stated if len(stated) > 1 and _is_supported(answer, given, text, names) else []


def _is_mislabelled(answer: str, field: Field, cited: Sequence[Field]) -> bool:
    """Whether the clause with its value names another cited field, as when alert and trip are swapped."""
    clauses = [stems_of(each) for each in re.split(r";|, | and ", answer) if _values(each) & _values(field.text)]
    own = stems_of(field.names[-1])
    others = [name for other in cited if is_number(other.value) and (name := stems_of(other.names[-1]))]
    return bool(clauses) and all(not own <= clause and any(name <= clause for name in others) for clause in clauses)


def _states_field(full_answer: str, answer: str, given: frozenset[str], field: Field) -> bool:
    if is_number(field.value):
        is_stated = bool(_values(field.text) & _values(answer))
        return is_stated and _has_no_other_value(answer, field.text_with_unit, field.name)
    if isinstance(field.value, bool):
        truths = {_TRUTHS[word] for word in words_of(answer) if word in _TRUTHS}
        return truths == {field.value} and _has_no_other_value(answer, "", field.name)
    return _is_supported(full_answer if field.text in full_answer else answer, given, field.text_with_unit, field.name)


def _is_supported(answer: str, given: frozenset[str], text: str, name: str) -> bool:
    """Whether `text` supports `answer`.

    Unless it gives a number from `text`, or all of its words, what follows the answer's label must take from `text`
    every word that is not `given`.
    """
    if not _has_no_other_value(answer, text, name):
        return False
    value = answer.split(": ", 1)[-1]
    figures = {each for each in _values(value) & _values(text) if isinstance(each, Decimal)}
    if figures and (not name or _VALUE.fullmatch(text)):
        return True
    in_value, in_source = (stems_of(each) or frozenset(words_of(each)) for each in (value, text))
    beyond_name = in_value - stems_of(name)
    is_part = bool(beyond_name & in_source) and beyond_name - given <= in_source
    return is_part or (bool(in_value & in_source) and in_source <= in_value | stems_of(answer))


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
            quantities.add((Decimal(match["number"].replace(",", "")), unit.symbol if unit else None))
    return quantities


def _cited_lines(source: str, passages: Sequence[Passage]) -> tuple[str, str] | None:
    """Return the lines that `source` cites and their OCR mark, or None unless the model was shown them all."""
    if not (cited := _LINES.fullmatch(source)):
        return None
    start, end = int(cited["start"]), int(cited["end"] or cited["start"])
    shown = [passage for passage in passages if passage.file == cited["file"]]
    if not 0 <= end - start < MAX_CITED_LINES:
        return None
    if not all(any(each.start <= line <= each.end for each in shown) for line in range(start, end + 1)):
        return None
    return shown[0].bundle.document(cited["file"]).excerpt(start, end), ocr_mark(shown[0], start)
