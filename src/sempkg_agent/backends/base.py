"""The interface of a backend, and the cache of tool results. Answerers see no difference between backends."""

import time
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache

from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import Excerpt, SearchRequest, SearchResponse
from sempkg_agent.diff.evidence import ChangeSummary
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.question import Question
from sempkg_agent.retrieval.scope import Packages, S_co, ScopeOf, Searchable
from sempkg_agent.tools import TOOL_NAMES, Output, Toolbox, ToolError

TOOL_CACHE_CHARS = 8_000_000  # some 500 of the largest results
ENTRY_CHARS = 1_000  # what an entry counts for beyond its text, so that tiny ones cannot pile up
DIFF = "diff_versions"

Arguments = Mapping[str, Any]
S = TypeVar("S", bound=Searchable)


@dataclass(frozen=True)
class Retrieved:
    """The passages that answer a question, best first. None means that the corpus does not answer it."""

    evidence: Sequence[Evidence]
    warnings: Sequence[str] = ()
    related: Sequence[Excerpt] = ()
    confidence: float | None = None


class Installed(Protocol[S_co]):
    """The packages that a backend can search."""

    @property
    def packages(self) -> Packages[S_co]: ...

    @property
    def cards(self) -> Mapping[str, str]:
        """What each installed `name@version` is for."""


class ScopedBackend(Protocol[S]):
    """What one turn can read. No argument reaches beyond its scope."""

    tool_names: Sequence[str]
    cache_key: Hashable
    """Changes when the same corpus would give other results."""

    @property
    def scope(self) -> ScopeOf[S]: ...

    @property
    def warnings(self) -> list[str]:
        """What may make its results incomplete."""

    async def evidence(self, question: Question[S], count: int) -> list[Evidence]:
        """Retrieve the best passages, for a model to judge."""

    async def answers(self, question: Question[S]) -> Retrieved:
        """Retrieve only the passages that answer."""

    async def changes(self, question: Question[S]) -> ChangeSummary:
        """Retrieve what answers a question across two versions."""

    async def call(self, tool: str, arguments: Arguments) -> Output:
        """Run a tool. Raises `ToolError` for what its caller can correct."""

    async def confirm(self, finding: Finding) -> Finding:
        """Return a `seen` finding as `exact`, if its lines can be read again."""


class Backend(Protocol[S]):
    """A source of evidence over one state of a corpus, with its caches."""

    async def installed(self) -> Installed[S]: ...

    async def scoped(self, scope: ScopeOf[S]) -> ScopedBackend[S]: ...

    async def search(self, request: SearchRequest) -> SearchResponse: ...

    async def call(self, tool: str, arguments: Arguments) -> Output:
        """Run a tool in whichever scope the arguments choose."""


class ToolCache:
    """An LRU cache of tool results for one backend, and so for one digest. A call that raises leaves nothing in it."""

    def __init__(self) -> None:
        self._outputs: LRUCache[Hashable, Output] = LRUCache(TOOL_CACHE_CHARS, getsizeof=_size)

    async def call(
        self, tool: str, arguments: Arguments, context: Hashable, run: Callable[[Arguments], Awaitable[Output]]
    ) -> Output:
        """Return the cached result, or `run` the tool. `context` is all else that the result depends on."""
        arguments = normalised(tool, arguments)
        key = tool, digest_of(arguments), context
        if (output := self._outputs.get(key)) is None:
            output = await run(arguments)
            if _size(output) <= self._outputs.maxsize:
                self._outputs[key] = output
        return output


def normalised(tool: str, arguments: Arguments) -> dict[str, Any]:
    """Return every argument of `tool`, in order, with defaults filled in and strings stripped."""
    if tool not in TOOL_NAMES:
        raise ToolError(f"There is no tool {tool!r}. Use one of: {', '.join(TOOL_NAMES)}.")
    try:
        bound = signature(getattr(Toolbox, tool)).bind(None, **arguments)
    except TypeError as error:
        raise ToolError(f"The arguments do not fit {tool}: {error}.") from None
    bound.apply_defaults()
    _, *given = bound.arguments.items()
    return {name: value.strip() if isinstance(value, str) else value for name, value in given}


def ms_since(started: float) -> float:
    return round(1000 * (time.perf_counter() - started), 3)


def _size(output: Output) -> int:
    return ENTRY_CHARS + 3 * len(output)  # its parts, their evidence and its whole text
