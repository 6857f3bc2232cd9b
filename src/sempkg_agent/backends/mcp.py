"""An MCP server as a backend: the original `sempkg mcp`, or our own `mcp`. Each call is held to one version."""

import asyncio
import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest

from sempkg_agent import work_queue
from sempkg_agent.backends.attachment import Attachment
from sempkg_agent.backends.base import DIFF, Arguments, Retrieved, ToolCache, ms_since, normalised
from sempkg_agent.backends.connection import Reply, Target
from sempkg_agent.backends.pool import BackendError, Pool, Timeouts
from sempkg_agent.backends.sempkg_output import (
    ERROR_PREFIXES,
    NOT_INDEXED_PREFIXES,
    ListedPackage,
    by_package,
    parse_excerpts,
    parse_hits,
    parse_packages,
)
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.names import UNVERSIONED
from sempkg_agent.bundles.texts import is_own_text
from sempkg_agent.command_lines import split_command
from sempkg_agent.contract.answers import SIDES, Finding
from sempkg_agent.contract.excerpts import Hit, SearchRequest, SearchResponse
from sempkg_agent.diff.evidence import ChangeSummary
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.question import Question, parse_search
from sempkg_agent.retrieval.scope import Packages, ScopeOf, asked_for, resolve_scope
from sempkg_agent.retrieval.selection import select_hits
from sempkg_agent.settings import PREFIX, Settings
from sempkg_agent.tools import TOOL_NAMES, ToolError
from sempkg_agent.tools.output import Output, capped, evidence_output, joined, plain

VERSIONED_TOOLS = ("query", "search_code", "read_code", "read_symbol")  # the original's others reject `name@version`
REQUIRED_TOOLS = ("list_packages", "query")

CANDIDATES = 10
MAX_SEPARATE_SEARCHES = 8  # beyond so many packages, one search is made and the hits from other versions are dropped
NO_CHANGES = (
    "Through an MCP server, a quoted answer can show what each version says on one subject, but cannot list the "
    "changes. Run `sempkg-agent diff` on the server's workspace for those."
)


def pool_for(settings: Settings, command: str) -> Pool:
    """Create the pool for `MCP_COMMAND`.

    As with the original, the command is the program, and we add `mcp -C WORKSPACE`, unless it has `mcp` already.
    """
    extra = split_command(settings.mcp_extra_args, f"{PREFIX}MCP_EXTRA_ARGS")
    is_whole = "mcp" in Target.parse("MCP_COMMAND", command).address[1:]
    ours = () if is_whole else ("mcp", "-C", str(settings.mcp_workspace.resolve()))
    target = Target.parse("MCP_COMMAND", command, *ours, *extra)
    return Pool(target, settings.mcp_pool_size, Timeouts(startup=settings.mcp_startup_timeout))


@dataclass(frozen=True)
class Capabilities:
    """The packages and tools that a server has."""

    listing: str
    packages: Packages[ListedPackage]
    parameters: Mapping[str, frozenset[str]]
    """Of each of its tools."""
    is_ours: bool

    @property
    def cards(self) -> dict[str, str]:
        return {each.label: each.description for each in chain(*self.packages.values())}


class McpBackend:
    """Retrieves through a pool of MCP connections. The pool outlives a refresh; what is cached here does not."""

    def __init__(self, pool: Pool, encoders: Encoders, settings: Settings) -> None:
        self.encoders = encoders
        self.query_limit = settings.default_query_limit
        self._pool = pool
        self._capabilities: Capabilities | None = None
        self._cache = ToolCache()

    async def scoped(self, scope: ScopeOf[ListedPackage]) -> "ScopedMcpBackend":
        return ScopedMcpBackend(self, await self.installed(), scope)

    async def search(self, request: SearchRequest) -> SearchResponse:
        started = time.perf_counter()
        scope = resolve_scope((await self.installed()).packages, request.package, request.version, request.query)
        backend = await self.scoped(scope)
        found = await backend.evidence(parse_search(request.query, scope), request.limit)
        hits = [Hit(**dict(each.as_seen()), score=round(1 / rank, 4)) for rank, each in enumerate(found, 1)]
        return SearchResponse(hits=hits, elapsed_ms=ms_since(started), warnings=[*scope.warnings, *backend.warnings])

    async def call(self, tool: str, arguments: Arguments) -> Output:
        given = normalised(tool, arguments)
        if tool == "list_packages":
            return plain((await self.installed()).listing)
        if tool == DIFF:
            return await self.diff(arguments)
        scope = resolve_scope(
            (await self.installed()).packages, given["package"], given["version"], given.get("query", "")
        )
        return await (await self.scoped(scope)).call(tool, arguments)

    async def call_on(self, package: ListedPackage | None, tool: str, arguments: Arguments) -> Output:
        """Run a tool on that version of `package` alone, or on whatever the server searches by default."""
        capabilities = await self.installed()
        if tool not in capabilities.parameters:
            raise ToolError(f"The server behind this one has no {tool}. Use `query`.")
        pinned = _version_arguments(capabilities, package, tool) if package else {}

        async def run(given: Arguments) -> Output:
            taken = {
                name: value
                for name, value in given.items()
                if name in capabilities.parameters[tool] and value is not None
            }
            reply = await self._reply(tool, taken | pinned)
            if capabilities.is_ours:
                return plain(reply.text, Attachment.of(reply.meta).evidence)
            if package and tool != "query":
                return plain(reply.text, await asyncio.to_thread(parse_excerpts, reply.text, tool, package))
            return plain(reply.text, await asyncio.to_thread(parse_hits, reply.text))

        return await self._cache.call(tool, {**arguments, "package": None, "version": None}, package, run)

    async def diff(self, arguments: Arguments) -> Output:
        if DIFF not in (await self.installed()).parameters:
            raise ToolError(f"The server behind this one has no {DIFF}. Use `query` on each version.")

        async def run(given: Arguments) -> Output:
            reply = await self._reply(DIFF, {name: value for name, value in given.items() if value is not None})
            return plain(reply.text, Attachment.of(reply.meta).evidence)

        return await self._cache.call(DIFF, arguments, None, run)

    async def installed(self) -> Capabilities:
        """Return the server's capabilities. They are cached only once whole, so the next call retries a failure."""
        if self._capabilities:
            return self._capabilities
        parameters = {
            tool.name: frozenset(tool.input_schema.get("properties", ())) for tool in await self._pool.tools()
        }
        if missing := [name for name in REQUIRED_TOOLS if name not in parameters]:
            raise BackendError(f"The MCP server has no {missing[0]}. Check {PREFIX}MCP_COMMAND and MCP_ALLOWED_TOOLS.")
        try:
            reply = await self._reply("list_packages", {})
        except ToolError:
            raise BackendError("The MCP server could not list its packages. Try again, or check its log.") from None
        is_ours = "version" in parameters["query"]
        listed = Attachment.of(reply.meta).packages if is_ours else parse_packages(reply.text)
        capabilities = Capabilities(reply.text, by_package(listed), parameters, is_ours)
        self._capabilities = capabilities if capabilities.packages else None
        return capabilities

    async def _reply(self, tool: str, arguments: Arguments) -> Reply:
        reply = await self._pool.call(tool, dict(arguments))
        if reply.is_error or reply.text.startswith(ERROR_PREFIXES):
            raise ToolError(reply.text)
        return reply


class ScopedMcpBackend:
    """An `McpBackend` restricted to one turn's scope."""

    cache_key: Hashable = None

    def __init__(self, backend: McpBackend, capabilities: Capabilities, scope: ScopeOf[ListedPackage]) -> None:
        self._backend = backend
        self._capabilities = capabilities
        self._unsearched: list[str] = []
        self.scope = scope
        self.tool_names: Sequence[str] = [name for name in TOOL_NAMES if name in capabilities.parameters]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self._unsearched))

    async def answers(self, question: Question[ListedPackage]) -> Retrieved:
        hits, encoders = await self.evidence(question, CANDIDATES), self._backend.encoders
        return Retrieved(await work_queue.run(select_hits, question, hits, encoders), encoders.warnings)

    async def changes(self, question: Question[ListedPackage]) -> ChangeSummary:
        """Retrieve what each version says. Listing changes takes whole files, which only the server has."""
        encoders, passages = self._backend.encoders, []
        hits = [] if question.intent.is_overview else await self.evidence(question, 2 * CANDIDATES)
        for label in self.scope.labels:
            chosen = await work_queue.run(select_hits, question, [h for h in hits if h.label == label], encoders)
            passages += [await self.confirm(each.as_seen()) for each in chosen]
        return ChangeSummary(passages=passages, warnings=[*encoders.warnings, NO_CHANGES])

    async def evidence(self, question: Question[ListedPackage], count: int) -> list[Evidence]:
        try:
            return await self._query(self.scope.indexes, question.text, count)
        except ToolError:
            raise BackendError("The MCP server's search failed. Try again, or check its log.") from None

    async def call(self, tool: str, arguments: Arguments) -> Output:
        try:
            if tool == DIFF:
                return await self._diff(arguments)
            chosen = self._select_packages(arguments.get("package"), arguments.get("version"))
            if tool == "list_packages":
                return capped(joined(f"{each.label} {each.description}" for each in chosen))
            if tool == "query":
                found = await self._query(
                    chosen, arguments["query"], arguments.get("limit") or self._backend.query_limit
                )
                return capped(joined(map(evidence_output, found), "\n\n")) or plain("No results.")
            if len(chosen) != 1 and self.scope.is_comparing:
                raise ToolError(f"Give a `version`, one of: {', '.join(each.version for each in chosen)}.")
            if len(chosen) != 1:
                raise ToolError(f"Give a `package`, one of: {', '.join(each.name for each in chosen)}.")
            return capped(await self._backend.call_on(chosen[0], tool, arguments))
        except SempkgAgentError as error:
            raise ToolError(capped(plain(str(error))).text) from None

    async def confirm(self, finding: Finding) -> Finding:
        """Mark `finding` as `exact` if its lines read the same again. Only our own server gives lines by number."""
        start, end, lines = finding.start_line, finding.end_line, Document(finding.file, "", finding.snippet)
        if self._capabilities.is_ours and is_own_text(lines, 1, len(lines.lines)):
            place = {"package": finding.label, "file": finding.file, "start_line": start, "end_line": end}
            with suppress(ToolError):
                again = (await self.call("read_docs", place)).evidence
                if any((e.file, e.start, e.end, e.text) == (finding.file, start, end, finding.snippet) for e in again):
                    return finding.model_copy(update={"check": "exact"})
        return finding

    async def _diff(self, arguments: Arguments) -> Output:
        old, new = (
            resolve_scope(self.scope.packages, arguments["package"], arguments[side]).indexes[0] for side in SIDES
        )
        return await self._backend.diff({**arguments, "package": old.spelling, "old": old.version, "new": new.version})

    def _select_packages(self, package: str | None, version: str | None) -> Sequence[ListedPackage]:
        """Return the packages in scope that a call's arguments select."""
        chosen = resolve_scope(self.scope.packages, package, version).indexes
        return self.scope.indexes if self.scope.is_comparing and not asked_for(package, version)[1] else chosen

    async def _query(self, packages: Sequence[ListedPackage], query: str, limit: int) -> list[Evidence]:
        is_everything = len(packages) == len(self._capabilities.cards) > 1 and not self.scope.is_comparing
        targets = [None] if is_everything or len(packages) > MAX_SEPARATE_SEARCHES else packages
        arguments, labels = {"query": query, "limit": limit}, {each.label for each in packages}
        outputs = await asyncio.gather(*(self._backend.call_on(each, "query", arguments) for each in targets))
        for target, output in zip(targets, outputs, strict=True):
            if target and output.text.startswith(NOT_INDEXED_PREFIXES):
                self._unsearched.append(f"The MCP server has no index of {target.label}, so it was not searched.")
        by_rank = dict.fromkeys(chain(*zip_longest(*(output.evidence for output in outputs))))
        return [hit for hit in by_rank if hit and hit.label in labels][:limit]


def _version_arguments(capabilities: Capabilities, package: ListedPackage, tool: str) -> dict[str, str]:
    """Return the arguments that hold `tool` to this version of `package`."""
    if capabilities.is_ours:
        return {"package": package.spelling, "version": package.version}
    if tool in VERSIONED_TOOLS and package.version != UNVERSIONED:
        return {"package": f"{package.spelling}@{package.version}"}
    if tool != "query" and len(capabilities.packages[package.name]) > 1:
        raise ToolError(f"{tool} cannot be held to {package.label} here. Use {', '.join(VERSIONED_TOOLS)}.")
    return {"package": package.spelling}
