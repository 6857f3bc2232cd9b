"""An equipment record as a flat list of fields, each with its name, value and unit."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sempkg_agent.bundles.readers.records import pointer_to
from sempkg_agent.lookup.concepts import GRADING, LEVELS, SIDES, concepts_of, known_unit, split_unit

Record = dict[str, Any]

MAX_NAME_CHARS = 120

# What the schema allows in each member of a section. One that is left out is a field too, whose value is unknown:
# otherwise a question about it would get the nearest field that is there.
_EXPECTED = {
    "thresholds": ("nominal", "alert", "trip", "low_alert", "low_trip", "high_alert", "high_trip"),
    "failure_patterns": ("symptoms", "mtbf_months"),
    "maintenance_procedures": ("interval_months", "duration_min", "parts"),
}
_TITLES = ("mode", "action", "name", "title", "label")  # the key that names a member of a list
_BLANKS = {"", "-", "n/a", "null", "tbd", "unknown", "nan", "inf", "-inf"}
_UNSAID = {"structured_data", "equipment", *_EXPECTED}  # sections that add nothing to a field's name

_MILDER_AND_WORSE = [(milder, "trip") for milder in ("nominal", "alert", "low_alert", "high_alert")]
_MILDER_AND_WORSE.append(("nominal", "alert"))
_HARMFUL_WHEN_HIGH = {"temperature", "vibration", "current", "noise"}  # a lone limit on a pressure may be either

# What the schema's keys mean beyond their words.
_MEANINGS = {
    "mode": "failure cause type",
    "action": "maintenance procedure",
    "mtbf_months": "failure interval nominal",
    "interval_months": "maintenance procedure service",
    "duration_min": "maintenance procedure service",
    "parts": "maintenance procedure service material order type",
    "manufacturer": "who supplier name",
    "supplier": "who",
    "model": "name",
    "service_description": "purpose",
    "rpm_nominal": "motor shaft",
    "motor_power_kw": "drive",
    "last_calibrated_by": "limit",
    "calibrated_by": "limit last",
    "timestamp": "last",
    "source": "limit alert trip",
    "confidence": "limit alert trip",
}


@dataclass(frozen=True)
class Field:
    keys: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """What it is called, from the outside in: `bearing temp`, `alert`."""
    value: Any = None
    """A number, a text, a list of those, or None if the record does not say."""
    unit: str = ""
    side: str | None = None
    """`low` or `high`, for a limit whose key does not say which."""
    remarks: str = ""
    """The texts beside it, in a member of a list."""
    trust: float = 1.0
    """The record's own confidence in it."""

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
    def stated(self) -> str:
        return f"{self.text} {self.unit}".strip()

    @property
    def is_title(self) -> bool:
        return self.keys[-1] in _TITLES and len(self.keys) > 1 and self.keys[-2].isdigit()

    @cached_property
    def named(self) -> frozenset[str]:
        """The concepts in its name, and the quantity that its unit measures."""
        unit = known_unit(self.unit)
        return concepts_of(self.name) | {*([unit[1]] if unit else []), *([self.side] if self.side else [])}

    @cached_property
    def implied(self) -> frozenset[str]:
        """What else a question may call it."""
        key = self.keys[-1]
        meanings = [
            _MEANINGS.get(key, ""),
            self.unit.replace("min", "minute"),
            "count" if is_number(self.value) else "",
        ]
        meanings += ["who" if key.endswith("_by") else "", "date" if key.endswith("_at") else ""]
        meanings += ["size" if self.named & {"volume", "length", "diameter"} else ""]
        return concepts_of(" ".join(meanings))

    @cached_property
    def grade(self) -> frozenset[str]:
        """Which of a signal's thresholds it is, such as `low`, `alert` and `limit`. Empty for any other field."""
        grade = concepts_of(self.names[-1]) & GRADING | ({self.side} if self.side else set())
        return grade | {"limit"} if grade - {"nominal"} else grade


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def fields_of(record: Record) -> Iterator[Field]:
    return _members(record, Field(trust=_trust(record.get("confidence_score"), 1.0)))


def _walk(value: Any, place: Field) -> Iterator[Field]:
    if isinstance(value, dict) and value:
        yield from _members(value, place)
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        for position, member in enumerate(value):
            yield from _walk(member, replace(place, keys=(*place.keys, str(position))))
    elif place.names:
        is_blank = value in ([], {}) or str(value).strip().lower() in _BLANKS or value is None
        is_words = isinstance(value, bool) or (isinstance(value, str) and any(map(str.isalpha, value)))
        yield replace(place, value=None if is_blank else value, unit="" if is_words else place.unit)


def _members(mapping: Record, place: Field) -> Iterator[Field]:
    section = place.keys[-2] if len(place.keys) > 1 else ""
    texts = {key: value for key, value in mapping.items() if isinstance(value, str)}
    in_list = bool(place.keys) and place.keys[-1].isdigit() and "timestamp" not in mapping
    title = next((key for key in (*_TITLES, *texts) if key in texts and key != "unit"), None) if in_list else None
    place = replace(place, unit=texts.get("unit", place.unit), trust=_trust(mapping.get("confidence"), place.trust))
    for key, value in (dict.fromkeys(_EXPECTED.get(section, ())) | mapping).items():
        name, unit = split_unit(key)
        titles = [texts[title].replace("_", " ")] if title and key != title else []
        member = replace(
            place,
            keys=(*place.keys, key),
            names=(*place.names, *titles, *([] if key in _UNSAID else [name or key])),
            unit="" if key == "confidence" else unit or place.unit or ("rpm" if "rpm" in name.split() else ""),
            side=_side(key, mapping, place),
            remarks=" ".join(texts.values()) if in_list else place.remarks,
        )
        yield from _walk(value, member)


def _side(key: str, thresholds: Record, signal: Field) -> str | None:
    """A plain `alert` or `trip` is a low limit if things get worse as the signal falls. None if nothing tells."""
    grade = concepts_of(key)
    if not grade & (LEVELS - {"nominal"}) or grade & SIDES or not grade <= GRADING:
        return None
    values = {name: value for name, each in thresholds.items() if (value := _number(each)) is not None}
    for milder, worse in (("nominal", key), *_MILDER_AND_WORSE):
        if milder in values and worse in values and values[milder] != values[worse]:
            return "low" if values[worse] < values[milder] else "high"
    return "high" if signal.named & _HARMFUL_WHEN_HIGH else None


def _trust(stated: Any, otherwise: float) -> float:
    trust = _number(stated)
    return trust if trust is not None and 0 <= trust <= 1 else otherwise


def _number(value: Any) -> float | None:
    """Exports often give numbers as text."""
    try:
        return float(str(value))
    except ValueError:
        return None
