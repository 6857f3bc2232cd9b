"""An outside server as a backend: its children, its packages, and calls that are held to one version."""

import asyncio
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass

from sempkg_agent.backends.base import DIFF, Arguments, Output, ToolCache, normalised
from sempkg_agent.backends.local import ms_since
from sempkg_agent.backends.mcp_scoped import ScopedOutside
from sempkg_agent.backends.pool import BackendError, Patience, Pool
from sempkg_agent.backends.sempkg_output import FAILURES, Listed, excerpts_in, hits_in, packages_in
from sempkg_agent.backends.target import Target
from sempkg_agent.bundles.names import UNVERSIONED
from sempkg_agent.contract.excerpts import Hit, SearchRequest, SearchResponse
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import exhibits_in
from sempkg_agent.retrieval.scope import Packages, ScopeOf, settle
from sempkg_agent.settings import PREFIX, Settings
from sempkg_agent.tools import ToolError

VERSIONED_TOOLS = ("query", "search_code", "read_code", "read_symbol")  # the original's others reject `name@version`
NEEDED_TOOLS = ("list_packages", "query")


def pool_for(settings: Settings, command: str) -> Pool:
    """As with the original, the command is the program, and we add `mcp -C WORKSPACE`, unless it has `mcp` already."""
    try:
        extra = shlex.split(settings.mcp_extra_args)
    except ValueError:
        raise UsageError(f"{PREFIX}MCP_EXTRA_ARGS has a quote that is never closed. Close it.") from None
    is_whole = "mcp" in Target.parse("MCP_COMMAND", command).address[1:]
    ours = () if is_whole else ("mcp", "-C", str(settings.mcp_workspace.resolve()))
    target = Target.parse("MCP_COMMAND", command, *ours, *extra)
    return Pool(target, settings.mcp_pool_size, Patience(startup=settings.mcp_startup_timeout))


@dataclass(frozen=True)
class Offer:
    """What a server has."""

    listing: str
    packages: Packages[Listed]
    parameters: Mapping[str, frozenset[str]]
    """Of each of its tools."""

    @property
    def is_ours(self) -> bool:
        return "version" in self.parameters["query"]


class Outside:
    """The pool outlives a refresh; what is learnt and cached here does not."""

    def __init__(self, pool: Pool, encoders: Encoders, settings: Settings) -> None:
        self.encoders = encoders
        self.query_limit = settings.default_query_limit
        self._pool = pool
        self._offer: Offer | None = None
        self._cache = ToolCache()

    async def library(self, scope: ScopeOf[Listed]) -> ScopedOutside:
        return ScopedOutside(self, await self.installed(), scope)

    async def search(self, request: SearchRequest) -> SearchResponse:
        started = time.perf_counter()
        library = await self.library(
            settle((await self.installed()).packages, request.package, request.version, request.query)
        )
        found = await library.evidence(request.query, request.limit)
        hits = [Hit(**dict(each.as_seen()), score=round(1 / rank, 4)) for rank, each in enumerate(found, 1)]
        return SearchResponse(hits=hits, elapsed_ms=ms_since(started), warnings=library.warnings)

    async def call(self, tool: str, arguments: Arguments) -> Output:
        given = normalised(tool, arguments)
        if tool == "list_packages":
            return Output((await self.installed()).listing)
        if tool == DIFF:
            return await self.diff(arguments)
        scope = settle((await self.installed()).packages, given["package"], given["version"], given.get("query", ""))
        return await (await self.library(scope)).call(tool, arguments)

    async def call_on(self, package: Listed | None, tool: str, arguments: Arguments) -> Output:
        """On that version alone, or on whatever the server searches by default."""
        offer = await self.installed()
        if tool not in offer.parameters:
            raise ToolError(f"The server behind this one has no {tool}. Use `query`.")
        pinned = _pinned(offer, package, tool) if package else {}

        async def run(given: Arguments) -> Output:
            taken = {
                name: value for name, value in given.items() if name in offer.parameters[tool] and value is not None
            }
            text = await self._text(tool, taken | pinned)
            if offer.is_ours:
                return Output(text, await asyncio.to_thread(exhibits_in, text))
            if package and tool != "query":
                return Output(text, await asyncio.to_thread(excerpts_in, text, tool, package))
            return Output(text, await asyncio.to_thread(hits_in, text))

        return await self._cache.call(tool, {**arguments, "package": None, "version": None}, package, run)

    async def diff(self, arguments: Arguments) -> Output:
        if DIFF not in (await self.installed()).parameters:
            raise ToolError(f"The server behind this one has no {DIFF}. Use `query` on each version.")

        async def run(given: Arguments) -> Output:
            text = await self._text(DIFF, {name: value for name, value in given.items() if value is not None})
            return Output(text, await asyncio.to_thread(exhibits_in, text))

        return await self._cache.call(DIFF, arguments, None, run)

    async def installed(self) -> Offer:
        """Kept only once it is whole, so that a failure is tried again by the next call."""
        if self._offer:
            return self._offer
        parameters = {
            tool.name: frozenset(tool.input_schema.get("properties", ())) for tool in await self._pool.tools()
        }
        if missing := [name for name in NEEDED_TOOLS if name not in parameters]:
            raise BackendError(f"The MCP server has no {missing[0]}. Check {PREFIX}MCP_COMMAND and MCP_ALLOWED_TOOLS.")
        try:
            listing = await self._text("list_packages", {})
        except ToolError:
            raise BackendError("The MCP server could not list its packages. Try again, or check its log.") from None
        offer = Offer(listing, packages_in(listing), parameters)
        self._offer = offer if offer.packages else None
        return offer

    async def _text(self, tool: str, arguments: Arguments) -> str:
        reply = await self._pool.call(tool, dict(arguments))
        if reply.is_error or reply.text.startswith(FAILURES):
            raise ToolError(reply.text)
        return reply.text


def _pinned(offer: Offer, package: Listed, tool: str) -> dict[str, str]:
    """The arguments that hold `tool` to this version of `package`."""
    if offer.is_ours:
        return {"package": package.spelling, "version": package.version}
    if tool in VERSIONED_TOOLS and package.version != UNVERSIONED:
        return {"package": f"{package.spelling}@{package.version}"}
    if tool != "query" and len(offer.packages[package.name]) > 1:
        raise ToolError(f"{tool} cannot be held to {package.label} here. Use {', '.join(VERSIONED_TOOLS)}.")
    return {"package": package.spelling}
