"""Units of measure, as keys and texts spell them."""

import re
import unicodedata
from typing import NamedTuple

UNITS = {
    "temperature": dict.fromkeys(("c", "degc", "deg c", "celsius"), "°C")
    | dict.fromkeys(("f", "degf", "deg f", "fahrenheit"), "°F"),
    "pressure": {"bar": "bar", "barg": "barg", "mbar": "mbar", "pa": "Pa", "kpa": "kPa", "mpa": "MPa", "psi": "psi"},
    "vibration": {"mm s": "mm/s", "in s": "in/s"},
    "speed": {"rpm": "rpm", "m s": "m/s", "m min": "m/min"},
    "flow": {"m3 h": "m3/h", "m3h": "m3/h", "l min": "L/min", "lpm": "L/min", "l s": "L/s", "t h": "t/h", "gpm": "gpm"},
    "current": {"a": "A", "amps": "A", "ma": "mA"},
    "voltage": {"v": "V", "kv": "kV", "volts": "V"},
    "power": {"w": "W", "kw": "kW", "mw": "MW", "hp": "hp", "kva": "kVA"},
    "torque": {"nm": "Nm", "n m": "Nm", "knm": "kNm", "ft lb": "ft-lb", "lb ft": "ft-lb"},
    "force": {"kn": "kN"},
    "volume": {"l": "L", "litres": "L", "liters": "L", "ml": "mL", "m3": "m3"},
    "weight": {"g": "g", "grams": "g", "kg": "kg", "t": "t", "tonnes": "t", "lb": "lb"},
    "length": {"um": "µm", "mm": "mm", "cm": "cm", "m": "m"},
    "noise": {"db": "dB", "dba": "dB(A)"},
    "frequency": {"hz": "Hz"},
    "percent": {"pct": "%", "percent": "%"},
    "time": {"ms": "ms", "s": "s", "seconds": "s", "min": "min", "minutes": "min", "h": "h", "hours": "h", "hrs": "h"}
    | {name: name for name in ("days", "weeks", "months", "years")},
}
"""For each quantity, how a key may end and the unit that this stands for."""


class Unit(NamedTuple):
    symbol: str
    quantity: str


_SPELLINGS = {ending: Unit(symbol, quantity) for quantity, units in UNITS.items() for ending, symbol in units.items()}
_IN_MINUTES = ("duration", "time", "interval")  # after any other word, `min` may be a minimum


def split_unit(words: list[str]) -> tuple[list[str], str]:
    """Split a key's words into name and unit: `bearing temp c` gives `bearing temp` and `°C`. The unit may be empty."""
    for size in (3, 2, 1):
        name, ending = words[:-size], words[-size:]
        unit = _SPELLINGS.get(" ".join(ending)) or _SPELLINGS.get("".join(ending))
        if name and unit and (ending != ["min"] or any(word.endswith(_IN_MINUTES) for word in name)):
            return name, unit.symbol
    return words, ""


def known_unit(written: str) -> Unit | None:
    """Return the unit that `written` stands for, or None if it is unknown."""
    letters = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", written).lower().replace("%", "pct"))
    spelling = " ".join(letters).replace("μ", "u")
    return (_SPELLINGS.get(spelling) or _SPELLINGS.get(spelling + "s")) if spelling else None
