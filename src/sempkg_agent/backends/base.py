"""Where evidence comes from: the built-in tools or an outside server. Answerers see no difference."""

import json
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any, Protocol, TypeVar

from sempkg_agent.backends.recent import Recent
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.contract.excerpts import SearchRequest, SearchResponse
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.scope import Packages, S_co, ScopeOf, Searchable
from sempkg_agent.tools import TOOL_NAMES, Toolbox, ToolError

TOOL_CACHE_CHARS = 8_000_000  # some 500 of the largest results
DIFF = "diff_versions"

Arguments = Mapping[str, Any]
S = TypeVar("S", bound=Searchable)


@dataclass(frozen=True)
class Output:
    """What a tool gave, and the lines of files in it."""

    text: str
    exhibits: Sequence[Evidence] = ()


class Installed(Protocol[S_co]):
    @property
    def packages(self) -> Packages[S_co]: ...


class ScopedBackend(Protocol):
    """What one turn can read. No argument reaches beyond its scope."""

    tool_names: Sequence[str]
    cards: Mapping[str, str]
    """What each installed `name@version` is for."""
    cache_key: Hashable
    """Changes when the same corpus would give other results."""

    @property
    def scope(self) -> ScopeOf[Searchable]: ...

    @property
    def warnings(self) -> list[str]: ...

    async def evidence(self, question: str, count: int) -> list[Evidence]: ...

    async def call(self, tool: str, arguments: Arguments) -> Output:
        """Raises `ToolError` for what its caller can mend."""

    async def confirm(self, finding: Finding) -> Finding:
        """A `seen` finding as `exact`, if its lines can be read again and are the same."""

    async def quote(self, question: str, max_findings: int) -> Result: ...


class Backend(Protocol[S]):
    """One state of a corpus, with what is cached of it."""

    async def installed(self) -> Installed[S]: ...

    async def library(self, scope: ScopeOf[S]) -> ScopedBackend: ...

    async def search(self, request: SearchRequest) -> SearchResponse: ...

    async def call(self, tool: str, arguments: Arguments) -> Output:
        """In whichever scope the arguments choose."""


class ToolCache:
    """Belongs to one backend, and so to one digest. A call that raises leaves nothing in it."""

    def __init__(self) -> None:
        self._outputs: Recent[Output] = Recent(TOOL_CACHE_CHARS)

    async def call(
        self, tool: str, arguments: Arguments, circumstances: Hashable, run: Callable[[Arguments], Awaitable[Output]]
    ) -> Output:
        arguments = normalised(tool, arguments)
        key = tool, json.dumps(arguments), circumstances
        if (output := self._outputs.get(key)) is None:
            output = await run(arguments)
            self._outputs.put(key, output, 2 * len(output.text))  # its exhibits hold the text again
        return output


def normalised(tool: str, arguments: Arguments) -> dict[str, Any]:
    """Every parameter, in order, with its default filled in and no space around it."""
    if tool not in TOOL_NAMES:
        raise ToolError(f"There is no tool {tool!r}. Use one of: {', '.join(TOOL_NAMES)}.")
    try:
        bound = signature(getattr(Toolbox, tool)).bind(None, **arguments)
    except TypeError as error:
        raise ToolError(f"The arguments do not fit {tool}: {error}.") from None
    bound.apply_defaults()
    _, *given = bound.arguments.items()
    return {name: value.strip() if isinstance(value, str) else value for name, value in given}
