"""A pool of connections to one MCP server, which are pinged and replaced when they fail."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self, TypeVar

from mcp_types import Tool

from sempkg_agent.backends.connection import (
    Connection,
    ConnectionLostError,
    Failure,
    Reply,
    Request,
    Target,
    call_tool,
    list_tools,
    ping,
)
from sempkg_agent.errors import SempkgAgentError

T = TypeVar("T")

log = logging.getLogger(__name__)


class BackendError(SempkgAgentError):
    """An MCP server gave no answer."""


@dataclass(frozen=True)
class Timeouts:
    """A pool's timeouts and intervals, in seconds."""

    startup: float = 60
    call: float = 180  # the original needs about 100 s for a search
    ping: float = 5
    ping_every: float = 15
    first_backoff: float = 0.25
    longest_backoff: float = 30


@dataclass(frozen=True)
class PoolHealth:
    size: int
    ready: int
    """Connections that are open, the busy ones among them."""
    busy: int
    restarts: int
    """Connections that failed and were replaced. A refresh does not count."""
    last_fault: Failure | None
    last_fault_at: datetime | None


class Pool:
    """A connection pool that starts on first use, in the running event loop.

    Use it with `async with`, or end it with `aclose`.
    """

    def __init__(self, target: Target, size: int = 1, timeouts: Timeouts | None = None) -> None:
        self.target = target
        self.size = size
        self.timeouts = timeouts or Timeouts()
        self._restarts = 0
        self._last_fault: Failure | None = None
        self._last_fault_at: datetime | None = None
        self._supervisors: list[asyncio.Task[None]] = []
        self._requests: set[asyncio.Task[Any]] = set()
        self._connections: set[Connection] = set()
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()
        self._down: set[int] = set()  # the slots whose last start failed
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def start(self) -> None:
        """Begin to connect, without waiting."""
        if not self._running():
            self._idle, self._busy, self._down, self._changed = [], set(), set(), asyncio.Event()
            self._supervisors = [asyncio.create_task(self._supervise(slot)) for slot in range(self.size)]

    async def call(self, tool: str, arguments: dict[str, Any] | None = None) -> Reply:
        """Call a tool that is safe to call twice. Raises `BackendError` if the retry fails too."""
        return await self._request(partial(call_tool, tool, arguments or {}))

    async def tools(self) -> list[Tool]:
        """Return the tools that the server offers now."""
        tools = await self._request(list_tools)
        if tools is None:
            raise self._error("refused to list its tools")
        return tools

    async def restart(self) -> None:
        """Replace every connection. Calls in flight finish on the old ones, and no later call reaches those."""
        self._stop()
        self.start()
        with suppress(BackendError):  # `health` tells of it, and the supervisors go on trying
            self._release(await self._acquire())

    async def aclose(self) -> None:
        """Cancel the calls in flight, and wait until every child has ended."""
        tasks = [*self._supervisors, *self._requests, *(connection.owner for connection in self._connections)]
        self._stop()
        for in_flight in self._requests:
            in_flight.cancel()
        if running := [task for task in tasks if not task.done()]:
            await asyncio.wait(running)

    def health(self) -> PoolHealth:
        idle, busy = (sum(not each.retired.is_set() for each in group) for group in (self._idle, self._busy))
        return PoolHealth(self.size, idle + busy, busy, self._restarts, self._last_fault, self._last_fault_at)

    async def _request(self, request: Request[T]) -> T:
        self.start()
        with suppress(ConnectionLostError):
            return await self._send(await self._acquire(), request, self.timeouts.call)
        try:
            return await self._send(await self._acquire_pinged(), request, self.timeouts.call)
        except ConnectionLostError as lost:
            raise self._error(lost.failure) from None

    async def _acquire_pinged(self) -> Connection:
        """Acquire a connection that has just answered a ping.

        What ended one child may have ended them all, and the only retry must not be spent on finding that out.
        """
        for _ in range(self.size):
            with suppress(ConnectionLostError):
                await self._send(connection := await self._acquire(), ping, self.timeouts.ping)
                if connection in self._idle:
                    return self._claim(connection)
        return await self._acquire()

    async def _acquire(self) -> Connection:
        """Acquire an idle connection. Wait while connections are busy or starting, but not through an outage."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.timeouts.startup + self.timeouts.call):
                while True:
                    self._idle = [connection for connection in self._idle if not connection.retired.is_set()]
                    if self._idle:
                        return self._claim(self._idle[0])
                    if not self._running():
                        raise self._error("is being shut down")
                    if len(self._down) == self.size:
                        raise self._error(self._last_fault or Failure.NO_START)
                    await self._changed.wait()
        raise self._error("is too busy")

    def _claim(self, connection: Connection) -> Connection:
        self._idle.remove(connection)
        self._busy.add(connection)
        return connection

    def _release(self, connection: Connection) -> None:
        self._busy.discard(connection)
        if not connection.retired.is_set():
            self._idle.append(connection)
        self._notify_waiters()

    async def _send(self, connection: Connection, request: Request[T], timeout_s: float) -> T:
        """Send `request`, then release the connection.

        A caller may give up, but the child works on: it stays busy until it has answered or counts as hung.
        """

        async def send_and_release() -> T:
            try:
                return await connection.send(request, timeout_s)
            finally:
                self._release(connection)

        task = self._spawn(send_and_release())
        await asyncio.wait([task])
        if task.cancelled():
            raise self._error("is being shut down")
        return task.result()

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._requests.add(task)
        task.add_done_callback(self._requests.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # its caller may have left
        return task

    async def _supervise(self, slot: int) -> None:
        """Keep one connection open. One that had worked is replaced at once; failed starts wait ever longer."""
        backoff = self.timeouts.first_backoff
        while True:
            connection = Connection(self.target, self.timeouts.startup)
            self._connections = {connection, *(each for each in self._connections if not each.owner.done())}
            if opened := await connection.opened():
                self._down.discard(slot)
                backoff = self.timeouts.first_backoff
                self._release(connection)
                await self._watch(connection)
            self._restarts += 1
            self._last_fault, self._last_fault_at = connection.failure, datetime.now(UTC)
            log.warning("The MCP server of %s %s; connecting again.", self.target.setting, connection.failure)
            if not opened:
                self._down.add(slot)
                self._notify_waiters()
                await asyncio.sleep(backoff)
                backoff = min(2 * backoff, self.timeouts.longest_backoff)

    async def _watch(self, connection: Connection) -> None:
        """Ping `connection` while it is idle, and return when it has failed."""
        while not connection.retired.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(self.timeouts.ping_every):  # `wait_for` can swallow a cancellation
                    await connection.retired.wait()
            if connection in self._idle and not connection.retired.is_set():
                with suppress(ConnectionLostError):
                    await self._send(self._claim(connection), ping, self.timeouts.ping)

    def _stop(self) -> None:
        for supervisor in self._supervisors:
            supervisor.cancel()
        self._supervisors = []
        for connection in self._connections:
            connection.retire()
        self._notify_waiters()

    def _running(self) -> bool:
        return any(not supervisor.done() for supervisor in self._supervisors)

    def _notify_waiters(self) -> None:
        """Wake every task that waits for a connection."""
        self._changed.set()
        self._changed = asyncio.Event()

    def _error(self, what: str) -> BackendError:
        return BackendError(f"The MCP server {what}. Check {self.target.setting} and that server's log.")
