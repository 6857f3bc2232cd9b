"""The result of a lookup: the same three keys, whatever happens."""

from collections.abc import Sequence
from typing import TypedDict

from sempkg_agent.bundles.decoding import storable

MAX_ANSWER_CHARS = 299


class Outcome(TypedDict):
    answer: str
    source: str | None
    confidence: float


def found(answer: str, source: str, confidence: float) -> Outcome:
    """Return the outcome for a value that was found at `source`."""
    return {"answer": storable(answer), "source": storable(source), "confidence": round(confidence, 2)}


def unknown(reason: str) -> Outcome:
    """Return the outcome for a record that was read but does not answer."""
    return _without_value(shorten(f"unknown: {reason}"))


def unsure(nearest: Sequence[str] = ()) -> Outcome:
    """Return the outcome for a fact that was not found, though the record may hold it. `nearest` names fields."""
    hint = f". The nearest fields are: {'; '.join(nearest)}" if nearest else ""
    return unknown(f"could not tell whether the record holds this{hint}")


def not_available(cell_id: object) -> Outcome:
    """Return the outcome for a cell whose record could not be read."""
    return _without_value(f"KB not available for cell {cell_id}")


def failed() -> Outcome:
    """Return the outcome for an error or a timeout after the record was read."""
    return _without_value("KB query failed — information unavailable")


def shorten(text: str, max_chars: int = MAX_ANSWER_CHARS) -> str:
    """Put `text` on one line and truncate it between words: half a number would be a wrong number."""
    text = " ".join(text.split())
    return text if len(text) <= max_chars else text[: max_chars - 1].rpartition(" ")[0] + " …"


def _without_value(answer: str) -> Outcome:
    return {"answer": storable(answer), "source": None, "confidence": 0.0}
