"""Models for a caller's conversation history and feedback."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from sempkg_agent.contract.answers import Answer, AskRequest
from sempkg_agent.contract.base import Label, Message, Title

MAX_COMMENT_CHARS = 4_000
MAX_LISTED = 200
Rating = Literal["up", "down"]


class FeedbackRequest(Message, frozen=True):
    """A vote on an answer. It replaces the one before."""

    answer_id: Label
    rating: Rating | None
    """Null takes the vote back, with its comment."""
    comment: str | None = Field(None, max_length=MAX_COMMENT_CHARS)


class RenameRequest(Message, frozen=True):
    """A conversation's new title."""

    title: Title


class PastTurn(Message, frozen=True):
    """A question, with its answer as it was given and the vote on it."""

    request: AskRequest
    answer: Answer
    created_at: datetime
    rating: Rating | None = None
    comment: str | None = None


class ConversationInfo(Message, frozen=True):
    """A conversation as a list shows it."""

    session_id: str
    title: str
    created_at: datetime
    updated_at: datetime


class Conversation(ConversationInfo, frozen=True):
    """A whole conversation, oldest turn first."""

    turns: list[PastTurn]


class ConversationList(Message, frozen=True):
    """One page of conversations, the last used first."""

    sessions: list[ConversationInfo]
    total: int
    """How many match, on all pages."""
