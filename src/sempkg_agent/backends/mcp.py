"""An outside server as a backend: its children, its packages, and calls that are held to one version."""

import asyncio
import shlex
import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from sempkg_agent.answering.extractive import ChangeSummary, quoted, tell
from sempkg_agent.backends.base import DIFF, Arguments, Output, ToolCache, normalised
from sempkg_agent.backends.connection import Target
from sempkg_agent.backends.local import ms_since
from sempkg_agent.backends.mcp_evidence import CANDIDATES, answering
from sempkg_agent.backends.pool import BackendError, Timeouts, Pool
from sempkg_agent.backends.sempkg_output import FAILURES, UNSEARCHABLE, Listed, excerpts_in, hits_in, packages_in
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.names import UNVERSIONED
from sempkg_agent.bundles.texts import is_own_text
from sempkg_agent.contract.answers import SIDES, Finding, Result
from sempkg_agent.contract.excerpts import Hit, SearchRequest, SearchResponse
from sempkg_agent.errors import SempkgAgentError, UsageError
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence, exhibits_in
from sempkg_agent.retrieval.intent import subject_of
from sempkg_agent.retrieval.scope import Packages, ScopeOf, asked_for, inventory, resolve_scope
from sempkg_agent.settings import PREFIX, Settings
from sempkg_agent.tools import TOOL_NAMES, ToolError
from sempkg_agent.tools.output import capped

if TYPE_CHECKING:
    pass

VERSIONED_TOOLS = ("query", "search_code", "read_code", "read_symbol")  # the original's others reject `name@version`
NEEDED_TOOLS = ("list_packages", "query")

MAX_SEPARATE_SEARCHES = 8  # beyond so many packages, one search is made and the hits from other versions are dropped
NO_CHANGES = (
    "Through an MCP server, a quoted answer can show what each version says on one subject, but cannot list the "
    "changes. Run `sempkg-agent diff` on the server's workspace for those."
)


def pool_for(settings: Settings, command: str) -> Pool:
    """As with the original, the command is the program, and we add `mcp -C WORKSPACE`, unless it has `mcp` already."""
    try:
        extra = shlex.split(settings.mcp_extra_args)
    except ValueError:
        raise UsageError(f"{PREFIX}MCP_EXTRA_ARGS has a quote that is never closed. Close it.") from None
    is_whole = "mcp" in Target.parse("MCP_COMMAND", command).address[1:]
    ours = () if is_whole else ("mcp", "-C", str(settings.mcp_workspace.resolve()))
    target = Target.parse("MCP_COMMAND", command, *ours, *extra)
    return Pool(target, settings.mcp_pool_size, Timeouts(startup=settings.mcp_startup_timeout))


@dataclass(frozen=True)
class Capabilities:
    """What a server has."""

    listing: str
    packages: Packages[Listed]
    parameters: Mapping[str, frozenset[str]]
    """Of each of its tools."""

    @property
    def is_ours(self) -> bool:
        return "version" in self.parameters["query"]


class McpBackend:
    """The pool outlives a refresh; what is learnt and cached here does not."""

    def __init__(self, pool: Pool, encoders: Encoders, settings: Settings) -> None:
        self.encoders = encoders
        self.query_limit = settings.default_query_limit
        self._pool = pool
        self._offer: Capabilities | None = None
        self._cache = ToolCache()

    async def library(self, scope: ScopeOf[Listed]) -> "ScopedMcpBackend":
        return ScopedMcpBackend(self, await self.installed(), scope)

    async def search(self, request: SearchRequest) -> SearchResponse:
        started = time.perf_counter()
        library = await self.library(
            resolve_scope((await self.installed()).packages, request.package, request.version, request.query)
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
        scope = resolve_scope((await self.installed()).packages, given["package"], given["version"], given.get("query", ""))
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

    async def installed(self) -> Capabilities:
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
        offer = Capabilities(listing, packages_in(listing), parameters)
        self._offer = offer if offer.packages else None
        return offer

    async def _text(self, tool: str, arguments: Arguments) -> str:
        reply = await self._pool.call(tool, dict(arguments))
        if reply.is_error or reply.text.startswith(FAILURES):
            raise ToolError(reply.text)
        return reply.text


def _pinned(offer: Capabilities, package: Listed, tool: str) -> dict[str, str]:
    """The arguments that hold `tool` to this version of `package`."""
    if offer.is_ours:
        return {"package": package.spelling, "version": package.version}
    if tool in VERSIONED_TOOLS and package.version != UNVERSIONED:
        return {"package": f"{package.spelling}@{package.version}"}
    if tool != "query" and len(offer.packages[package.name]) > 1:
        raise ToolError(f"{tool} cannot be held to {package.label} here. Use {', '.join(VERSIONED_TOOLS)}.")
    return {"package": package.spelling}


class ScopedMcpBackend:
    cache_key: Hashable = None

    def __init__(self, backend: "McpBackend", offer: "Capabilities", scope: ScopeOf[Listed]) -> None:
        self._backend = backend
        self._offer = offer
        self._unsearched: list[str] = []
        self.scope = scope
        self.tool_names: Sequence[str] = [name for name in TOOL_NAMES if name in offer.parameters]
        self.cards: Mapping[str, str] = {each.label: each.description for each in chain(*offer.packages.values())}

    @property
    def warnings(self) -> list[str]:
        cut = ["The MCP server listed only some of its packages."] if "\n[Cut" in self._offer.listing else []
        return [*self.scope.warnings, *cut, *dict.fromkeys(self._unsearched)]

    async def evidence(self, question: str, count: int) -> list[Evidence]:
        subject = self.scope.is_comparing and subject_of(question, self.scope).text
        try:
            return await self._query(self.scope.indexes, subject or self.scope.topic(question), count)
        except ToolError:
            raise BackendError("The MCP server's search failed. Try again, or check its log.") from None

    async def call(self, tool: str, arguments: Arguments) -> Output:
        try:
            if tool == DIFF:
                return await self._diff(arguments)
            chosen = self._chosen(arguments.get("package"), arguments.get("version"))
            if tool == "list_packages":
                return Output(capped("\n".join(f"{each.label} {each.description}" for each in chosen)))
            if tool == "query":
                found = await self._query(
                    chosen, arguments["query"], arguments.get("limit") or self._backend.query_limit
                )
                return Output(capped("\n\n".join(each.rendered() for each in found)) or "No results.", found)
            if len(chosen) != 1 and self.scope.is_comparing:
                raise ToolError(f"Give a `version`, one of: {', '.join(each.version for each in chosen)}.")
            if len(chosen) != 1:
                raise ToolError(f"Give a `package`, one of: {', '.join(each.name for each in chosen)}.")
            output = await self._backend.call_on(chosen[0], tool, arguments)
            return Output(capped(output.text), output.exhibits)
        except SempkgAgentError as error:
            raise ToolError(capped(str(error))) from None

    async def confirm(self, finding: Finding) -> Finding:
        """Only our own server gives lines by their numbers."""
        start, end, lines = finding.start_line, finding.end_line, Document(finding.file, "", finding.snippet)
        if self._offer.is_ours and is_own_text(lines, 1, len(lines.lines)):
            place = {"package": finding.label, "file": finding.file, "start_line": start, "end_line": end}
            with suppress(ToolError):
                again = (await self.call("read_docs", place)).exhibits
                if any((e.file, e.start, e.end, e.text) == (finding.file, start, end, finding.snippet) for e in again):
                    return finding.model_copy(update={"check": "exact"})
        return finding

    async def quote(self, question: str, max_findings: int) -> Result:
        if self.scope.is_comparing:
            return await self._quote_across(question, max_findings)
        found = await self.evidence(question, CANDIDATES)
        chosen = await asyncio.to_thread(answering, self.scope.topic(question), found, self._backend.encoders)
        findings = [await self.confirm(exhibit.as_seen()) for exhibit in chosen[:max_findings]]
        warnings = [*self.warnings, *self._backend.encoders.warnings]
        return quoted(findings, [""] * len(findings), self.scope.labels, inventory(self._offer.packages), warnings)

    async def _diff(self, arguments: Arguments) -> Output:
        old, new = (resolve_scope(self.scope.packages, arguments["package"], arguments[side]).indexes[0] for side in SIDES)
        return await self._backend.diff({**arguments, "package": old.spelling, "old": old.version, "new": new.version})

    async def _quote_across(self, question: str, max_findings: int) -> Result:
        """The changes are worked out from whole files, which are the server's. What each side says can be quoted."""
        encoders, passages = self._backend.encoders, []
        if subject := subject_of(question, self.scope).text:
            found = await self.evidence(question, 2 * CANDIDATES)
            for label in self.scope.labels:
                chosen = await asyncio.to_thread(answering, subject, [e for e in found if e.label == label], encoders)
                passages += [await self.confirm(exhibit.as_seen()) for exhibit in chosen]
        warnings = [*self.warnings, *encoders.warnings, NO_CHANGES]
        return tell(ChangeSummary(passages=passages), self.scope, inventory(self._offer.packages), warnings, max_findings)

    def _chosen(self, package: str | None, version: str | None) -> Sequence[Listed]:
        """Those in scope that a call's arguments pick."""
        chosen = resolve_scope(self.scope.packages, package, version).indexes
        return self.scope.indexes if self.scope.is_comparing and not asked_for(package, version)[1] else chosen

    async def _query(self, packages: Sequence[Listed], query: str, limit: int) -> list[Evidence]:
        is_everything = len(packages) == len(self.cards) > 1 and not self.scope.is_comparing
        targets = [None] if is_everything or len(packages) > MAX_SEPARATE_SEARCHES else packages
        arguments, labels = {"query": query, "limit": limit}, {each.label for each in packages}
        outputs = await asyncio.gather(*(self._backend.call_on(each, "query", arguments) for each in targets))
        for target, output in zip(targets, outputs, strict=True):
            if target and output.text.startswith(UNSEARCHABLE):
                self._unsearched.append(f"The MCP server has no index of {target.label}, so it was not searched.")
        by_rank = dict.fromkeys(chain(*zip_longest(*(output.exhibits for output in outputs))))
        return [exhibit for exhibit in by_rank if exhibit and exhibit.label in labels][:limit]
