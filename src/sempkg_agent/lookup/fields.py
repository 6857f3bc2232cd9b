"""An equipment record as a flat list of fields, each with its name, value and unit."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sempkg_agent.bundles.readers.records import pointer_to
from sempkg_agent.lookup.units import known_unit, split_unit
from sempkg_agent.retrieval.terms import normalized

Record = dict[str, Any]

MAX_NAME_CHARS = 120

_WORD = re.compile(r"[A-Z]?\d+(?:\.\d+)?|[A-Z]+(?![a-z])|(?<![^\W_])m\d+|[A-Z]?[^\W\dA-Z_]+")
_BLANKS = {"", "-", "n/a", "null", "tbd", "unknown", "nan", "inf", "-inf"}

# The keys to which docs/reference/lookup.md gives a meaning.
_NAMING_KEYS = ("cell_name", "equipment_type", "model")
_TITLE_KEYS = ("mode", "action", "name", "title", "label")
_UNIT_KEYS = ("unit", "units", "uom")
_UNNAMED_SECTIONS = {"structured_data", "equipment", "thresholds", "failure_patterns", "maintenance_procedures"}
_MILDER_AND_WORSE = [
    *((milder, "trip") for milder in ("nominal", "alert", "low_alert", "high_alert")),
    ("nominal", "alert"),
]


@dataclass(frozen=True)
class Field:
    """One value of a record, with its path, name and unit."""

    keys: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """What it is called, from the outside in: `bearing temp`, `alert`."""
    value: Any = None
    """A number, a text, a list of those, or None if the record does not say."""
    unit: str = ""
    side: str = ""
    """`low` or `high`, for a limit whose key does not say which."""
    context: str = ""
    """The texts beside it, in a member of a list or of a section."""
    is_title: bool = False
    """Whether it names the member of a list that it is in."""

    @property
    def pointer(self) -> str:
        return pointer_to(self.keys)

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    @property
    def text(self) -> str:
        values = self.value if isinstance(self.value, list) else [self.value]
        return ", ".join(each if isinstance(each, str) else json.dumps(each) for each in values)

    @property
    def text_with_unit(self) -> str:
        return f"{self.text} {self.unit}".strip()


def words_of(text: str) -> list[str]:
    """Split a text, or a key in any style, into lower-case words."""
    return [word.lower() for word in _WORD.findall(normalized(text))]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def machine_names(record: Record) -> list[str]:
    """Return the names that `record` gives its machine."""
    return [name[:MAX_NAME_CHARS] for key in _NAMING_KEYS if isinstance(name := record.get(key), str)]


def fields_of(record: Record) -> Iterator[Field]:
    """Flatten `record` into its fields, in order."""
    return _walk_mapping(record, Field())


def _walk(value: Any, parent: Field) -> Iterator[Field]:
    if isinstance(value, dict) and value:
        yield from _walk_mapping(value, parent)
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        for position, member in enumerate(value):
            yield from _walk(member, replace(parent, keys=(*parent.keys, str(position))))
    elif parent.names:
        is_blank = value in ([], {}) or str(value).strip().lower() in _BLANKS or value is None
        yield replace(parent, value=None if is_blank else value, unit="" if _is_words(value) else parent.unit)


def _walk_mapping(mapping: Record, parent: Field) -> Iterator[Field]:
    unit_key = next((key for key in mapping if key.lower() in _UNIT_KEYS and isinstance(mapping[key], str)), None)
    texts = {key: value for key, value in mapping.items() if isinstance(value, str) and key != unit_key}
    in_list = bool(parent.keys) and parent.keys[-1].isdigit()
    title = _title_key(texts) if in_list else None
    titles = [texts[title].replace("_", " ")] if title else []
    is_quantity = bool(parent.names or titles) and any(key.lower() == "value" for key in mapping)
    unit = mapping[unit_key] if unit_key else parent.unit
    words = [text for text in texts.values() if parse_number(text) is None and text.strip().lower() not in _BLANKS]
    context = " ".join(words) if words and (in_list or len(parent.keys) > 2) else parent.context
    stems = Counter(tuple(key[:-1]) for key in map(words_of, mapping) if key and len(key[-1]) <= 2)
    for key, value in mapping.items():
        if is_quantity and key == unit_key:
            continue
        name, own_unit = _name_and_unit(key, value, stems, mapping[unit_key] if unit_key else "")
        is_unnamed = key in _UNNAMED_SECTIONS or (is_quantity and key.lower() == "value")
        names = (*parent.names, *([] if key == title else titles), *([] if is_unnamed else [name]))
        field_unit = "" if key == "confidence" else own_unit or unit
        member = Field((*parent.keys, key), names, None, field_unit, _infer_side(key, mapping), context, key == title)
        yield from _walk(value, member)


def _title_key(texts: dict[str, str]) -> str | None:
    """Return the key that names a member of a list: one of the usual ones, or else that of its first text."""
    keys = {key.lower(): key for key, text in texts.items() if text.strip()}
    return next((keys[key] for key in (*_TITLE_KEYS, *keys) if key in keys), None)


def _name_and_unit(key: str, value: Any, stems: Counter[tuple[str, ...]], unit_beside: str) -> tuple[str, str]:
    """Return a key in plain words, and the unit that it ends in.

    A last letter is no unit where it tells twins apart (`fan_a`, `fan_b`), or where another unit stands beside it.
    """
    words = words_of(key)
    name, unit = split_unit(words)
    if unit and len(words) - len(name) == len(words[-1]) == 1:
        beside = known_unit(unit_beside)
        if stems[tuple(name)] > 1 or _is_words(value) or (beside and beside.symbol != unit):
            name, unit = words, ""
    return " ".join(name) or key, unit or ("rpm" if "rpm" in name else "")


def _is_words(value: Any) -> bool:
    return isinstance(value, bool) or (isinstance(value, str) and any(map(str.isalpha, value)))


def _infer_side(key: str, limits: Record) -> str:
    """Infer whether a plain `alert` or `trip` is a `low` or a `high` limit, by which way things get worse."""
    if key not in ("alert", "trip"):
        return ""
    values = {name: value for name, each in limits.items() if (value := parse_number(each)) is not None}
    for milder, worse in (("nominal", key), *_MILDER_AND_WORSE):
        if milder in values and worse in values and values[milder] != values[worse]:
            return "low" if values[worse] < values[milder] else "high"
    return ""


def parse_number(value: Any) -> float | None:
    """Return `value` as a number, or None. Exports often give numbers as text."""
    try:
        return float(str(value))
    except ValueError:
        return None
