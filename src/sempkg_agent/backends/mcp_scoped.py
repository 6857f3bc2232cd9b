"""One turn's view of an outside server."""

import asyncio
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from sempkg_agent.answering.extractive import quoted
from sempkg_agent.answering.telling import Account, tell
from sempkg_agent.backends.base import DIFF, Arguments, Output
from sempkg_agent.backends.mcp_evidence import CANDIDATES, answering
from sempkg_agent.backends.pool import BackendError
from sempkg_agent.backends.sempkg_output import UNSEARCHABLE, Listed
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.texts import is_own_text
from sempkg_agent.contract.answers import SIDES, Finding, Result
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.retrieval.evidence import Exhibit
from sempkg_agent.retrieval.intent import subject_of
from sempkg_agent.retrieval.scope import ScopeOf, asked_for, inventory, settle
from sempkg_agent.tools import TOOL_NAMES, ToolError
from sempkg_agent.tools.output import capped

if TYPE_CHECKING:
    from sempkg_agent.backends.mcp import Offer, Outside

MAX_SEPARATE_SEARCHES = 8  # beyond so many packages, one search is made and the hits from other versions are dropped
NO_CHANGES = (
    "Through an MCP server, a quoted answer can show what each version says on one subject, but cannot list the "
    "changes. Run `sempkg-agent diff` on the server's workspace for those."
)


class ScopedOutside:
    edition: Hashable = None

    def __init__(self, backend: "Outside", offer: "Offer", scope: ScopeOf[Listed]) -> None:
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

    async def evidence(self, question: str, count: int) -> list[Exhibit]:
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
        old, new = (settle(self.scope.packages, arguments["package"], arguments[side]).indexes[0] for side in SIDES)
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
        return tell(Account(passages=passages), self.scope, inventory(self._offer.packages), warnings, max_findings)

    def _chosen(self, package: str | None, version: str | None) -> Sequence[Listed]:
        """Those in scope that a call's arguments pick."""
        chosen = settle(self.scope.packages, package, version).indexes
        return self.scope.indexes if self.scope.is_comparing and not asked_for(package, version)[1] else chosen

    async def _query(self, packages: Sequence[Listed], query: str, limit: int) -> list[Exhibit]:
        is_everything = len(packages) == len(self.cards) > 1 and not self.scope.is_comparing
        targets = [None] if is_everything or len(packages) > MAX_SEPARATE_SEARCHES else packages
        arguments, labels = {"query": query, "limit": limit}, {each.label for each in packages}
        outputs = await asyncio.gather(*(self._backend.call_on(each, "query", arguments) for each in targets))
        for target, output in zip(targets, outputs, strict=True):
            if target and output.text.startswith(UNSEARCHABLE):
                self._unsearched.append(f"The MCP server has no index of {target.label}, so it was not searched.")
        by_rank = dict.fromkeys(chain(*zip_longest(*(output.exhibits for output in outputs))))
        return [exhibit for exhibit in by_rank if exhibit and exhibit.label in labels][:limit]
