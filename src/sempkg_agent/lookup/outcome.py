"""The three keys that every lookup returns."""

from typing import TypedDict

from sempkg_agent.bundles.decoding import storable

MAX_ANSWER_CHARS = 299


class Outcome(TypedDict):
    answer: str
    source: str | None
    confidence: float


def found(answer: str, source: str, confidence: float) -> Outcome:
    return {"answer": storable(answer), "source": storable(source), "confidence": round(confidence, 2)}


def unknown(why: str = "the record does not hold this") -> Outcome:
    return _nothing(shortened(f"unknown: {why}"))


def not_available(cell_id: object) -> Outcome:
    return _nothing(f"KB not available for cell {cell_id}")


def failed() -> Outcome:
    return _nothing("KB query failed — information unavailable")


def shortened(text: str, most: int = MAX_ANSWER_CHARS) -> str:
    """On one line, and cut between words: half a number would be a wrong number."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1].rpartition(" ")[0] + " …"


def _nothing(answer: str) -> Outcome:
    return {"answer": storable(answer), "source": None, "confidence": 0.0}
