"""The tools of `mcp --tools lean`: six of the full list, with few parameters and short replies, for coding agents."""

from collections.abc import Awaitable, Callable
from typing import Any

from sempkg_agent.answering.markdown import render
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import Answer, AskRequest
from sempkg_agent.contract.excerpts import Excerpt, SearchRequest
from sempkg_agent.server.mcp_check import check_as_text
from sempkg_agent.tools.output import NOTE_CHARS, Output, capped, take_within

MAX_FINDINGS = 3
MAX_HITS = 5
MAX_HIT_CHARS = 500
MAX_REPLY_CHARS = 4_000


def lean_tools(assistant: Assistant) -> list[Callable[..., Awaitable[str]]]:
    """Return the tools. Their docstrings are what a model reads; an empty string stands for what is not given."""

    async def read(tool: str, **arguments: Any) -> str:
        output = await assistant.snapshot.backend.call(tool, {name: value or None for name, value in arguments.items()})
        return _shortened(output)

    async def ask(prompt: str, package: str = "", compare_to: str = "", session_id: str = "") -> str:
        """Answer a question with cited lines. `compare_to` is another version. Pass `session_id` back to follow up."""
        given = {"package": package or None, "compare_to": compare_to or None, "session_id": session_id or None}
        return _brief(await assistant.ask(AskRequest(prompt=prompt, max_findings=MAX_FINDINGS, **given)))

    async def query(query: str, package: str = "") -> str:
        """Search code and docs, by a question or by identifiers."""
        found = await assistant.search(SearchRequest(query=query, package=package or None, limit=MAX_HITS, deep=True))
        notes = [f"Note: {warning}" for warning in found.warnings]
        return "\n\n".join([*notes, *(map(_opening, found.hits) if found.hits else ["No results. Try other words."])])

    async def read_symbol(symbol: str, package: str = "") -> str:
        """Read a definition by the name that its users write, such as pydantic.Field or z.object."""
        return await read("read_symbol", symbol=symbol or " ", package=package)

    async def read_docs(file: str, package: str = "", start_line: int = 0, end_line: int = 0) -> str:
        """Read lines of any file that a result names."""
        return await read("read_docs", file=file or " ", package=package, start_line=start_line, end_line=end_line)

    async def list_packages() -> str:
        """List the packages. Each one's default version comes first."""
        packages = (await assistant.snapshot.backend.installed()).packages
        lines = (f"{name} {', '.join(e.bundle.version for e in reversed(each))}" for name, each in packages.items())
        return "\n".join(lines) or "No packages are installed."

    async def check(package: str, old: str, new: str, paths: list[str]) -> str:
        """Find the lines in these files or folders that an upgrade of the package breaks."""
        return await check_as_text(assistant, package, old, new, {}, paths, MAX_REPLY_CHARS)

    return [ask, query, read_symbol, read_docs, list_packages, check]


def _brief(answer: Answer) -> str:
    """Return the answer with each source once, and of further passages only their places."""
    result, parts = answer.result, [answer.markdown]
    if result:
        findings = [each.model_copy(update={"url": None}) for each in result.findings]
        parts = [render(result.model_copy(update={"findings": findings, "related": []}), lists_sources=False)]
        if result.related:
            parts.append(f"See also: {'; '.join(each.citation for each in result.related)}")
    return "\n\n".join([*parts, f"session_id: {answer.session_id}"])


def _shortened(output: Output) -> str:
    """Return as much of a result as fits, under a heading that names just those lines."""
    if len(output) <= MAX_REPLY_CHARS or not output.evidence:
        return capped(output, MAX_REPLY_CHARS).text
    first, budget = output.evidence[0], MAX_REPLY_CHARS - NOTE_CHARS
    end = first.start + max(len(take_within(first.rendered().split("\n")[1:], "\n", budget)), 1) - 1
    shown = first.narrowed(first.start, end).rendered()[: MAX_REPLY_CHARS - NOTE_CHARS // 4]
    return f"{shown}\n[Cut. Go on with read_docs from line {end + 1}.]"


def _opening(hit: Excerpt) -> str:
    lines = hit.snippet.split("\n")
    shown = take_within(lines, "\n", MAX_HIT_CHARS) or [lines[0][:MAX_HIT_CHARS]]
    about = "; ".join(filter(None, (hit.symbol, hit.locator)))
    return "\n".join([hit.citation + (about and f" ({about})"), *shown, *(["[…]"] if shown != lines else [])])
