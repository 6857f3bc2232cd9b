"""Models for a lookup's request and answer."""

from typing import Annotated

from pydantic import StrictInt, StringConstraints

from sempkg_agent.contract.base import Message

MAX_LOOKUP_CHARS = 2_000

CellId = StrictInt | Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
LookupQuestion = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LOOKUP_CHARS)]


class LookupRequest(Message, frozen=True):
    """A question about one value of an equipment record."""

    cell_id: CellId
    question: LookupQuestion


class LookupAnswer(Message, frozen=True):
    """The value with its source, or why there is none."""

    answer: str
    source: str | None
    """A JSON pointer into the record, or `file:first-last`. Null when there is no value."""
    confidence: float
