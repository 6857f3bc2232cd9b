"""An equipment record as a flat list of fields, each with its name, value and unit."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sempkg_agent.bundles.readers.records import pointer_to
from sempkg_agent.lookup.concepts import LEVELS, SIDES, THRESHOLD_TERMS, concepts_of, known_unit, split_unit

Record = dict[str, Any]

MAX_NAME_CHARS = 120

# What the schema allows in each member of a section. One that is left out is a field too, whose value is unknown:
# otherwise a question about it would get the nearest field that is there.
_SCHEMA_KEYS = {
    "thresholds": ("nominal", "alert", "trip", "low_alert", "low_trip", "high_alert", "high_trip"),
    "failure_patterns": ("symptoms", "mtbf_months"),
    "maintenance_procedures": ("interval_months", "duration_min", "parts"),
}
_TITLE_KEYS = ("mode", "action", "name", "title", "label")  # the key that names a member of a list
_BLANKS = {"", "-", "n/a", "null", "tbd", "unknown", "nan", "inf", "-inf"}
_UNNAMED_SECTIONS = {"structured_data", "equipment", *_SCHEMA_KEYS}  # sections that add nothing to a field's name

_MILDER_AND_WORSE = [(milder, "trip") for milder in ("nominal", "alert", "low_alert", "high_alert")]
_MILDER_AND_WORSE.append(("nominal", "alert"))
_HARMFUL_WHEN_HIGH = {"temperature", "vibration", "current", "noise"}  # a lone limit on a pressure may be either

# What the schema's keys mean beyond their words.
_IMPLIED_WORDS = {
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
    """One value of a record, with its path, name and unit."""

    keys: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """What it is called, from the outside in: `bearing temp`, `alert`."""
    value: Any = None
    """A number, a text, a list of those, or None if the record does not say."""
    unit: str = ""
    side: str | None = None
    """`low` or `high`, for a limit whose key does not say which."""
    context: str = ""
    """The texts beside it, in a member of a list."""
    confidence: float = 1.0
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
    def text_with_unit(self) -> str:
        return f"{self.text} {self.unit}".strip()

    @property
    def is_title(self) -> bool:
        return self.keys[-1] in _TITLE_KEYS and len(self.keys) > 1 and self.keys[-2].isdigit()

    @cached_property
    def name_concepts(self) -> frozenset[str]:
        """The concepts in its name, and the quantity that its unit measures."""
        unit = known_unit(self.unit)
        return concepts_of(self.name) | {*([unit[1]] if unit else []), *([self.side] if self.side else [])}

    @cached_property
    def implied_concepts(self) -> frozenset[str]:
        """What else a question may call it."""
        key = self.keys[-1]
        meanings = [
            _IMPLIED_WORDS.get(key, ""),
            self.unit.replace("min", "minute"),
            "count" if is_number(self.value) else "",
        ]
        meanings += ["who" if key.endswith("_by") else "", "date" if key.endswith("_at") else ""]
        meanings += ["size" if self.name_concepts & {"volume", "length", "diameter"} else ""]
        return concepts_of(" ".join(meanings))

    @cached_property
    def threshold(self) -> frozenset[str]:
        """Which of a signal's thresholds it is, such as `low`, `alert` and `limit`. Empty for any other field."""
        threshold = concepts_of(self.names[-1]) & THRESHOLD_TERMS | ({self.side} if self.side else set())
        return threshold | {"limit"} if threshold - {"nominal"} else threshold


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def fields_of(record: Record) -> Iterator[Field]:
    """Flatten `record` into its fields, in order."""
    return _walk_mapping(record, Field(confidence=_parse_confidence(record.get("confidence_score"), 1.0)))


def _walk(value: Any, parent: Field) -> Iterator[Field]:
    if isinstance(value, dict) and value:
        yield from _walk_mapping(value, parent)
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        for position, member in enumerate(value):
            yield from _walk(member, replace(parent, keys=(*parent.keys, str(position))))
    elif parent.names:
        is_blank = value in ([], {}) or str(value).strip().lower() in _BLANKS or value is None
        is_words = isinstance(value, bool) or (isinstance(value, str) and any(map(str.isalpha, value)))
        yield replace(parent, value=None if is_blank else value, unit="" if is_words else parent.unit)


def _walk_mapping(mapping: Record, parent: Field) -> Iterator[Field]:
    section = parent.keys[-2] if len(parent.keys) > 1 else ""
    texts = {key: value for key, value in mapping.items() if isinstance(value, str)}
    in_list = bool(parent.keys) and parent.keys[-1].isdigit() and "timestamp" not in mapping
    title = next((key for key in (*_TITLE_KEYS, *texts) if key in texts and key != "unit"), None) if in_list else None
    parent = replace(
        parent,
        unit=texts.get("unit", parent.unit),
        confidence=_parse_confidence(mapping.get("confidence"), parent.confidence),
    )
    for key, value in (dict.fromkeys(_SCHEMA_KEYS.get(section, ())) | mapping).items():
        name, unit = split_unit(key)
        titles = [texts[title].replace("_", " ")] if title and key != title else []
        member = replace(
            parent,
            keys=(*parent.keys, key),
            names=(*parent.names, *titles, *([] if key in _UNNAMED_SECTIONS else [name or key])),
            unit="" if key == "confidence" else unit or parent.unit or ("rpm" if "rpm" in name.split() else ""),
            side=_infer_side(key, mapping, parent),
            context=" ".join(texts.values()) if in_list else parent.context,
        )
        yield from _walk(value, member)


def _infer_side(key: str, thresholds: Record, signal: Field) -> str | None:
    """Infer whether a threshold is a `low` or a `high` limit.

    A plain `alert` or `trip` is a low limit if things get worse as the signal falls. None if nothing tells.
    """
    threshold = concepts_of(key)
    if not threshold & (LEVELS - {"nominal"}) or threshold & SIDES or not threshold <= THRESHOLD_TERMS:
        return None
    values = {name: value for name, each in thresholds.items() if (value := _parse_number(each)) is not None}
    for milder, worse in (("nominal", key), *_MILDER_AND_WORSE):
        if milder in values and worse in values and values[milder] != values[worse]:
            return "low" if values[worse] < values[milder] else "high"
    return "high" if signal.name_concepts & _HARMFUL_WHEN_HIGH else None


def _parse_confidence(raw: Any, default: float) -> float:
    confidence = _parse_number(raw)
    return confidence if confidence is not None and 0 <= confidence <= 1 else default


def _parse_number(value: Any) -> float | None:
    """Return `value` as a number, or None. Exports often give numbers as text."""
    try:
        return float(str(value))
    except ValueError:
        return None
