"""The events that a turn streams while it runs."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from sempkg_agent.contract.answers import Answer
from sempkg_agent.contract.base import Message


def _one_line(max_chars: int) -> AfterValidator:
    """Return a validator that puts text on one line of at most `max_chars` characters."""

    def shorten(text: str) -> str:
        line = text[: max_chars + 1].replace("\n", " ⏎ ")
        return line if len(line) <= max_chars else f"{line[: max_chars - 1]}…"

    return AfterValidator(shorten)


Preview = Annotated[str, _one_line(2_000)]
ShortPreview = Annotated[str, _one_line(600)]


class Working(Message, frozen=True):
    """The first event of a turn, sent once its scope is settled."""

    type: Literal["status"] = "status"
    state: Literal["working"] = "working"
    model: str
    session_id: str


class Reasoning(Message, frozen=True):
    """What the model thought or said on its way to the answer."""

    type: Literal["reasoning"] = "reasoning"
    text: Preview


class ToolCall(Message, frozen=True):
    """A tool has started."""

    type: Literal["tool_call"] = "tool_call"
    id: str
    """Shared with its result: calls run side by side, and end in any order."""
    name: str
    input: ShortPreview


class ToolResult(Message, frozen=True):
    """A tool has ended."""

    type: Literal["tool_result"] = "tool_result"
    id: str
    name: str
    output: Preview


class ToolFailure(Message, frozen=True):
    """A tool has refused. The model is told why, and goes on."""

    type: Literal["tool_error"] = "tool_error"
    id: str
    name: str
    error: Preview


class AnswerDelta(Message, frozen=True):
    """More of the draft. Its references are not checked yet: the finished answer replaces it."""

    type: Literal["answer_delta"] = "answer_delta"
    text: str


class AnswerReset(Message, frozen=True):
    """The draft so far is withdrawn."""

    type: Literal["answer_reset"] = "answer_reset"
    reason: Literal["correction"] | None = None
    """`correction` if the draft failed its check, and the model is asked to mend it."""


class Finished(Message, frozen=True):
    """The last event of a turn."""

    type: Literal["finished"] = "finished"
    answer: Answer


Event = Working | Reasoning | ToolCall | ToolResult | ToolFailure | AnswerDelta | AnswerReset | Finished
