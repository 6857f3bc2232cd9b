"""The request and response models of the page's own routes."""

from typing import Annotated, Literal

from pydantic import Field

from sempkg_agent.contract.answers import MAX_FINDINGS, Finding
from sempkg_agent.contract.base import Message
from sempkg_agent.contract.excerpts import Excerpt

MAX_ANSWER_CHARS = 200_000  # some 50,000 tokens; the page shows anything longer as plain text
MAX_NAMES, MAX_NAME_CHARS = 200, 200  # and so it does an answer with more unsupported names

State = Literal["current", "changed", "gone", "unread"]


class Draft(Message, frozen=True):
    text: str = Field(max_length=MAX_ANSWER_CHARS)


class AnswerText(Draft, frozen=True):
    findings: list[Finding] = Field(max_length=MAX_FINDINGS)
    related: list[Excerpt] = Field([], max_length=MAX_FINDINGS)
    unsupported: list[Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS)]] = Field([], max_length=MAX_NAMES)
    is_quoted: bool = False
    """Whether it was written without a model."""


class Lines(Message, frozen=True):
    """Consecutive lines, each as HTML."""

    first_line: int
    lines: list[str]


class Card(Lines, frozen=True):
    """One finding. Unless its bundle is `current`, it shows the snippet alone."""

    state: State
    total_lines: int = 0
    """Of the file, if it can be shown whole."""
    prose: str | None = None


class Rendered(Message, frozen=True):
    html: str
    cards: list[Card] = []
    related: list[str] = []
    """The HTML of each related passage."""
