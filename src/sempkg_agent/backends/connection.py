"""One connection to an MCP server: its address, its lifetime, and the requests that it can send."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp_types import TextContent, Tool

from sempkg_agent.command_lines import split_command
from sempkg_agent.errors import UsageError
from sempkg_agent.settings import PREFIX

MAX_TOOL_PAGES = 100

T = TypeVar("T")
Request = Callable[[Client], Awaitable[T]]

# Endings of our own variables that a child does not inherit: secrets, and what would make it start children in turn.
_SECRET_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET", "STATE_DB", "MCP_COMMAND", "KB_MCP")


@dataclass(frozen=True)
class Target:
    """The URL or command line of an MCP server."""

    setting: str
    """The variable that names the server. Messages quote this, since the address may hold a password."""
    address: str | tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, setting: str, text: str, *more_arguments: str) -> "Target":
        """Parse a URL, or a command line with a shell's quoting. No shell runs it. A URL ignores `more_arguments`."""
        text = text.strip()
        if text.lower().startswith(("http://", "https://")):
            return cls(PREFIX + setting, text)
        is_program = os.path.isfile(text)  # noqa: PTH113 (Path raises on long names)
        words = [text] if is_program else split_command(text, PREFIX + setting)
        if not words:
            raise UsageError(f"{PREFIX}{setting} is blank. Give it a URL or a command, or unset it.")
        return cls(PREFIX + setting, (*words, *more_arguments))

    def client(self) -> Client:
        """Return a client that is not yet connected.

        It speaks the protocols that have a handshake and `ping`, as the original does.
        """
        if isinstance(self.address, str):
            return Client(self.address, mode="legacy", cache=None, validate_tool_results=False)
        command, *arguments = self.address
        child = StdioServerParameters(command=command, args=arguments, env=_child_environment())
        transport = stdio_client(child, errlog=sys.__stderr__ or sys.stderr)
        return Client(transport, mode="legacy", cache=None, validate_tool_results=False)


class Failure(StrEnum):
    """Why a connection failed, in our words: the text of an exception may hold secrets."""

    NO_START = "could not be started or reached"
    SLOW_START = "did not start in time"
    DIED = "closed the connection"
    HUNG = "did not answer in time"


class ConnectionLostError(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


@dataclass(frozen=True)
class Reply:
    """The result of a tool call."""

    text: str
    is_error: bool = False
    """The original `sempkg mcp` never sets this: its errors are ordinary text."""
    structured: Any = None
    meta: dict[str, Any] | None = None


class Connection:
    """A connection that serves one request at a time.

    The original does the same, and a second request would wait behind a hung first. The SDK must be closed by the task
    that opened it, so a task of its own does both.
    """

    def __init__(self, target: Target, startup_s: float) -> None:
        self.failure: Failure | None = None
        self.retired = asyncio.Event()
        self._start_finished = asyncio.Event()
        self._client: Client | None = None
        self._in_use = asyncio.Lock()
        self._starting = anyio.CancelScope(deadline=anyio.current_time() + startup_s)
        self.owner = asyncio.create_task(self._run(target))

    async def opened(self) -> bool:
        """Wait for the start to end, and return whether it succeeded."""
        await self._start_finished.wait()
        return not self.retired.is_set()

    def retire(self, failure: Failure | None = None) -> None:
        """Close, once the request in flight has finished."""
        if not self.retired.is_set():
            self.failure = failure
            self.retired.set()
            self._start_finished.set()
            if not self._client:
                self._starting.cancel()

    async def send(self, request: Request[T], timeout_s: float) -> T:
        """Run `request` and return its result. Raises `ConnectionLostError` if the server does not answer."""
        async with self._in_use:
            if not self._client:
                raise ConnectionLostError(self.failure or Failure.DIED)
            try:
                async with asyncio.timeout(timeout_s):
                    return await request(self._client)
            except TimeoutError:
                failure = Failure.HUNG
            except (ConnectionClosedError, SessionNotFoundError):
                failure = Failure.DIED
            self.retire(failure)
            raise ConnectionLostError(failure)

    async def _run(self, target: Target) -> None:
        try:
            # However the SDK reports a broken transport, the outcome is the failure below.
            with suppress(Exception), self._starting:
                async with target.client() as client:
                    self._starting.deadline = float("inf")
                    self._client = client
                    self._start_finished.set()
                    await self.retired.wait()
                    async with self._in_use:
                        self._client = None
        finally:
            unopened = Failure.SLOW_START if self._starting.cancel_called else Failure.NO_START
            self.retire(Failure.DIED if self._start_finished.is_set() else unopened)
            self._client = None


async def ping(client: Client) -> None:
    with suppress(_RefusedError):
        await _raising_refusal(client.session.send_ping())  # a server that refuses is alive too


async def call_tool(name: str, arguments: dict[str, Any], client: Client) -> Reply:
    """Call a tool. A refusal by the server comes back as an error reply."""
    try:
        result = await _raising_refusal(client.call_tool(name, arguments))
    except _RefusedError as refusal:
        return Reply(str(refusal), is_error=True)
    text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
    return Reply(text, result.is_error, result.structured_content, result.meta)


async def list_tools(client: Client) -> list[Tool] | None:
    """Return the server's tools, or None if it refuses."""
    tools: list[Tool] = []
    cursor = None
    try:
        for _ in range(MAX_TOOL_PAGES):
            page = await _raising_refusal(client.list_tools(cursor=cursor))
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
    except _RefusedError:
        return None
    return tools


class _RefusedError(Exception):
    """The server answered, but not with a result."""


async def _raising_refusal(response: Awaitable[T]) -> T:
    try:
        return await response
    except (ConnectionClosedError, SessionNotFoundError):
        raise
    except MCPError as error:
        raise _RefusedError(error.error.message) from None
    except ValueError:
        raise _RefusedError("The request or its reply is not valid MCP.") from None


def _child_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().startswith(PREFIX) and name.upper().endswith(_SECRET_SUFFIXES))
    }
