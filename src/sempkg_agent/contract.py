"""What every transport speaks: requests, findings, answers and the events of a turn.

Line numbers are 1-based and inclusive throughout.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

MAX_QUESTION_CHARS = 20_000  # room for a question with a long traceback pasted in
MAX_HITS = 100
MAX_FINDINGS = 50
MAX_COMMENT_CHARS = 4_000
MAX_LISTED = 200
LOCAL = "local"  # stands where a model's name would, for the quoting answerer


def _checked_question(text: str) -> str:
    if not text:
        raise ValueError("it is empty; say what you want to know")
    if len(text) > MAX_QUESTION_CHARS:
        raise ValueError(f"it has {len(text):,} characters; shorten it to {MAX_QUESTION_CHARS:,}")
    return text


def _one_line(most: int) -> AfterValidator:
    def shortened(text: str) -> str:
        line = text[: most + 1].replace("\n", " ⏎ ")
        return line if len(line) <= most else f"{line[: most - 1]}…"

    return AfterValidator(shortened)


Preview = Annotated[str, _one_line(2_000)]
ShortPreview = Annotated[str, _one_line(600)]
Question = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_checked_question)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Rating = Literal["up", "down"]
Kind = Literal["code", "docs", "symbol", "other"]
Check = Literal["exact", "relocated", "seen", "failed"]
Status = Literal["answered", "not_found", "incomplete"]


class Message(BaseModel, frozen=True, use_attribute_docstrings=True):
    """Base of everything that crosses a transport."""


class SearchRequest(Message, frozen=True):
    """A search for passages, without an answer."""

    query: Question
    package: Label | None = None
    """`name` or `name@version`. Default: every package."""
    version: Label | None = None
    """Default: each package's newest stable version."""
    limit: int = Field(10, ge=1, le=MAX_HITS)
    deep: bool = False
    """Rerank with the cross-encoder: slower, and better on questions in plain words."""


class AskRequest(Message, frozen=True):
    """One question."""

    prompt: Question
    package: Label | None = None
    """`name` or `name@version`. Default: what the prompt names, else every package."""
    version: Label | None = None
    """Default: what the prompt names, else each package's newest stable version."""
    session_id: Label | None = None
    """The conversation to continue, or to begin under this name. Default: a new one."""
    max_findings: int | None = Field(None, ge=1, le=MAX_FINDINGS)
    model: Label | None = None
    """One from the catalog; any other means the default."""


class SourceRequest(Message, frozen=True):
    """Lines of one file; by default, all."""

    package: Title
    version: Label | None = None
    file: str = Field(max_length=4_096)
    start_line: int | None = Field(None, ge=1)
    end_line: int | None = Field(None, ge=1)
    """Beyond the file's end means its end."""
    digest: Label | None = None
    """A finding's. The request is refused if the bundle has changed since."""


class FeedbackRequest(Message, frozen=True):
    """A vote on an answer. It replaces the one before."""

    answer_id: Label
    rating: Rating | None
    """Null takes the vote back, with its comment."""
    comment: str | None = Field(None, max_length=MAX_COMMENT_CHARS)


class RenameRequest(Message, frozen=True):
    """A conversation's new title."""

    title: Title


class Excerpt(Message, frozen=True):
    """Some lines of one file of one bundle."""

    package: str
    version: str
    file: str
    """Relative to the root of the bundle's source."""
    start_line: int
    end_line: int
    kind: Kind
    symbol: str | None = None
    """The enclosing symbol, or the path of headings."""
    snippet: str
    url: str | None = None
    """A link to these lines upstream."""
    locator: str | None = None
    """A PDF page, a notebook cell or a JSON pointer."""

    @property
    def citation(self) -> str:
        """`package@version path:lines`."""
        lines = self.start_line if self.start_line == self.end_line else f"{self.start_line}-{self.end_line}"
        return f"{self.package}@{self.version} {self.file}:{lines}"


class Source(Excerpt, frozen=True):
    """Lines that were asked for by their place."""

    digest: str
    language: str
    total_lines: int


class Hit(Excerpt, frozen=True):
    """A passage that a search found."""

    score: float
    """Comparable only within one search."""


class SearchResponse(Message, frozen=True):
    """Hits, best first."""

    hits: list[Hit]
    elapsed_ms: float
    warnings: list[str] = []


class Finding(Excerpt, frozen=True):
    """Lines that an answer rests on."""

    explanation: str = ""
    digest: str
    """Of the bundle, as it was when the lines were read."""
    check: Check
    verified: bool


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


class Clarification(Message, frozen=True):
    """A question back to the user."""

    kind: Literal["clarification"] = "clarification"
    question: str
    rationale: str = ""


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


class BundleInfo(Message, frozen=True):
    """One version of one package."""

    name: str
    version: str
    digest: str
    default: bool
    """Whether this version answers when none is asked for."""
    description: str | None
    answers: list[str]
    starters: list[str]
    files: int
    symbols: int
    source_url: str | None
    built_at: str


class CorpusInfo(Message, frozen=True):
    """Everything that is installed."""

    digest: str
    bundles: list[BundleInfo]
    warnings: list[str] = []


class Refreshed(Message, frozen=True):
    """How the corpus now served differs from the one before. Bundles are named as `name@version`."""

    digest: str
    previous_digest: str
    added: list[str]
    changed: list[str]
    removed: list[str]
    unchanged: list[str]
    failed: dict[str, str]
    """Why each bundle that could not be synced was not. Its last good build is still served."""
    warnings: list[str]


class PoolStatus(Message, frozen=True):
    """The connections to an outside MCP server."""

    size: int
    ready: int
    busy: int
    restarts: int
    last_fault: str | None
    last_fault_at: datetime | None


class Health(Message, frozen=True):
    """`degraded` while the database is down or a pool has no connection ready."""

    status: Literal["ok", "degraded"]
    model: str
    corpus_digest: str
    database: Literal["ok", "slow", "down"]
    pool: PoolStatus | None = None
    """To `MCP_COMMAND`."""
    kb_pool: PoolStatus | None = None
    """To `KB_MCP`."""


class ModelInfo(Message, frozen=True):
    """A model that a request may choose."""

    id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
    label: str = ""
    tier: str = "default"
    """`cheap`, `medium`, `high` or `default`."""
    note: str = ""


class Catalog(Message, frozen=True):
    """The models on offer. With none configured, `local` stands for the quoting answerer."""

    default: str
    models: list[ModelInfo]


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


class Finished(Message, frozen=True):
    """The last event of a turn."""

    type: Literal["finished"] = "finished"
    answer: Answer


Event = Working | Reasoning | ToolCall | ToolResult | ToolFailure | AnswerDelta | AnswerReset | Finished
