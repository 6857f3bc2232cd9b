"""`check` as an MCP tool."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.checks import CheckRequest
from sempkg_agent.tools.output import MAX_RESULT_CHARS, capped, plain

Files = Annotated[dict[str, str], Field(description="Each file's text by its path.")]
Paths = Annotated[list[str] | None, Field(description="Files or folders on this machine.")]


def check_tool(assistant: Assistant, *, is_local: bool) -> Callable[..., Awaitable[str]]:
    """Return the tool. Over a network it has no parameter that names the disk."""

    async def check(package: str, old: str, new: str, files: Files) -> str:
        """Find the lines of your Python, JavaScript or TypeScript that an upgrade from `old` to `new` breaks."""
        return await check_as_text(assistant, package, old, new, files, [], MAX_RESULT_CHARS)

    async def check_here(package: str, old: str, new: str, paths: Paths = None, files: Files | None = None) -> str:
        return await check_as_text(assistant, package, old, new, files or {}, paths or [], MAX_RESULT_CHARS)

    check_here.__doc__ = check.__doc__
    return check_here if is_local else check


async def check_as_text(
    assistant: Assistant, package: str, old: str, new: str, files: dict[str, str], paths: list[str], max_chars: int
) -> str:
    """Check `files` and what lies at `paths`, and return the report with the gravest changes first."""
    from sempkg_agent.check.files import read_sources
    from sempkg_agent.check.formats import as_lines

    sources = await asyncio.to_thread(read_sources, map(Path, paths))
    report = await assistant.check(CheckRequest(package=package, old=old, new=new, files=sources.texts | files))
    lines = as_lines(report.model_copy(update={"warnings": [*sources.warnings, *report.warnings]}))
    return capped(plain("\n".join(lines)), max_chars, "Check fewer files at a time.").text
