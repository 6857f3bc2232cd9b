"""Models for answers that are shared by a link."""

from datetime import datetime
from typing import Literal

from sempkg_agent.contract.answers import Clarification, Result
from sempkg_agent.contract.base import Label, Message


class ShareRequest(Message, frozen=True):
    """One of the caller's own answers."""

    answer_id: Label


class Share(Message, frozen=True):
    """A link, as its owner sees it."""

    share_id: str
    answer_id: str
    session_id: str
    question: str
    shared_at: datetime


class ShareList(Message, frozen=True):
    """One page of links, the newest first."""

    shares: list[Share]
    total: int
    """How many there are, on all pages."""


class SharedTurn(Message, frozen=True):
    """What a link shows: either `result` or `clarification`, and no id that leads further."""

    question: str
    subject: str | None = None
    """The earlier question that it leans on, if it is a follow-up."""
    asked_at: datetime
    model: str
    kind: Literal["context_result", "clarification"]
    result: Result | None
    clarification: Clarification | None
    markdown: str
