"""Models for a question, and for its answer with the evidence."""

from typing import Annotated, Literal

from pydantic import Field

from sempkg_agent.contract.base import Label, Message, Question
from sempkg_agent.contract.excerpts import Excerpt

MAX_FINDINGS = 50
LOCAL = "local"  # stands where a model's name would, for the quoting answerer
Check = Literal["exact", "relocated", "seen", "failed"]
Status = Literal["answered", "not_found", "incomplete"]
Side = Literal["old", "new"]
SIDES: tuple[Side, Side] = ("old", "new")


class AskRequest(Message, frozen=True):
    """One question."""

    prompt: Question
    package: Label | None = None
    """`name` or `name@version`. Default: what the prompt names, else every package."""
    version: Label | None = None
    """Default: what the prompt names, else each package's locked version, else its newest stable one."""
    compare_to: Label | None = None
    """Another version of the same package, older or newer: the question is asked across the two."""
    session_id: Label | None = None
    """The conversation to continue, or to begin under this name. Default: a new one."""
    max_findings: int | None = Field(None, ge=1, le=MAX_FINDINGS)
    model: Label | None = None
    """One from the catalog; any other means the default."""
    turn_id: Annotated[Label, Field(min_length=8)] | None = None
    """A random id of the client's making, such as a UUID. Sent again with it, a question is answered only once."""
    follows: Label | None = None
    """The `answer_id` in this conversation that the question goes on from, or empty for none. Default: the latest."""


class Finding(Excerpt, frozen=True):
    """Lines that an answer rests on."""

    explanation: str = ""
    digest: str
    """Of the bundle, as it was when the lines were read."""
    check: Check
    verified: bool
    """Whether the lines are the file's own. It does not say that they answer the question."""
    side: Side | None = None
    """In a question across two versions, which of them the lines are from."""


class Result(Message, frozen=True):
    """An answer with its evidence."""

    kind: Literal["context_result"] = "context_result"
    status: Status
    summary: str
    answer: str
    """Markdown, in which `[n]` is the nth finding."""
    reasoning: str = ""
    packages_searched: list[str] = []
    findings: list[Finding] = []
    warnings: list[str] = []
    confidence: float | None = Field(None, ge=0, le=1)
    """The chance that the quoted passages answer the question. Null where it is not estimated."""
    related: list[Excerpt] = []
    """Best first. With `not_found`, the nearest passages, unless the question is off topic. With `answered`, further
    places to look."""
    unsupported: list[str] = []
    """The names and numbers in a model's answer that neither its evidence, the question nor the bundle holds."""


class Clarification(Message, frozen=True):
    """A question back to the user."""

    kind: Literal["clarification"] = "clarification"
    question: str
    rationale: str = ""
    warnings: list[str] = []


class Usage(Message, frozen=True):
    """What one turn cost."""

    model: str = LOCAL
    """`local` for the quoting answerer."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    """Null when the price is unknown."""
    requests: int = 0
    elapsed_ms: float = 0.0
    cached: bool = False


class Answer(Message, frozen=True):
    """The outcome of one turn: either `result` or `clarification` is set."""

    session_id: str
    answer_id: str
    kind: Literal["context_result", "clarification"]
    result: Result | None = None
    clarification: Clarification | None = None
    markdown: str
    """The outcome ready to show or paste, with its sources written out."""
    usage: Usage
    kept_scope: list[str] = []
    """The `package@version` labels that the next question keeps to unless it names others. Empty: all packages."""
    saved: bool = True
    """Whether the turn is in its conversation, and so can be followed, rated and shared."""
    replayed: bool = False
    """Whether this repeats the answer that its `turn_id` was given before. Nothing was spent on it again."""
