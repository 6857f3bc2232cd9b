"""The queue for heavy work on the processor: bounded, fair between callers, and apart from cheap reads.

Code that ranks or compares calls `run` where it would call `asyncio.to_thread`. The server says whose work that is,
with `WorkQueue.serving`. Anywhere else, as in the library and the CLI, `run` is just a thread and refuses nothing.
"""

import asyncio
import math
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, ParamSpec, TypeVar

from cachetools import LRUCache

from sempkg_agent.errors import BusyError

# One job already spreads its encoding over the cores. More only cover its Python, and contend with cheap reads.
WORKERS_PER_CALLER = 2 if (os.cpu_count() or 1) <= 4 else 4
WORKERS = WORKERS_PER_CALLER + 1  # so that one caller's slow jobs cannot hold them all
MIN_ROOM = 8  # places, however slow the jobs have been
RETURNING_ROOM = 2  # times the room, for a request that has waited as it was told to
FIRST_PACE = 0.05  # seconds for each job, until some have been timed
PACE_JOBS = 32  # about so many of the latest make up the pace
OUTLIER = 10  # times the pace, the most that one job counts for: it may have waited for a model to download
MAX_RETRY_SECONDS = 60
REMEMBERED_CALLERS, REMEMBERED_REFUSALS = 1_024, 128

P = ParamSpec("P")
T = TypeVar("T")
Outcome = Literal["started", "refused", "dropped"]


async def run(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run heavy work in a thread, in its caller's turn. If cancelled while it waits, it never runs.

    Raises `BusyError` if the queue is full, unless within `admitted`.
    """
    with admitted():
        if ticket := _ticket.get():
            return await ticket.queue.submit(ticket, partial(function, *args, **kwargs))
        return await asyncio.to_thread(function, *args, **kwargs)


@contextmanager
def admitted() -> Iterator[None]:
    """Take a place in the queue, or raise `BusyError`. No `run` within the block is then refused."""
    if not (ticket := _ticket.get()) or ticket.is_admitted:
        yield
        return
    place = ticket.queue.admit(ticket.caller)
    token = _ticket.set(place)
    try:
        yield
    finally:
        ticket.queue.release(place)
        _ticket.reset(token)


@dataclass(frozen=True, eq=False)
class _Ticket:
    queue: "WorkQueue"
    caller: str
    is_admitted: bool = False


_ticket: ContextVar[_Ticket | None] = ContextVar("ticket", default=None)


@dataclass(frozen=True, eq=False)
class _Job:
    call: Callable[[], Any]
    started: "asyncio.Future[asyncio.Future[Any]]" = field(default_factory=asyncio.Future)
    queued_at: float = field(default_factory=time.perf_counter)


class WorkQueue:
    """Runs jobs on a few threads of its own, taking one from each caller in turn. It belongs to one event loop."""

    def __init__(self, max_wait: float) -> None:
        """A request is refused if it could expect to wait more than `max_wait` seconds."""
        self.listener: Callable[[Outcome, float], None] = lambda _outcome, _seconds: None
        """Is told what became of some work, and for how many seconds it had waited."""
        self._max_wait = max_wait
        self._threads = ThreadPoolExecutor(WORKERS, "queue")
        self._lines: dict[str, deque[_Job]] = {}  # in the order of their next turns
        self._expected: set[_Ticket] = set()  # admitted, with their first job still to come
        self._running: Counter[str] = Counter()
        self._pace = FIRST_PACE
        self._retries = _Retries()

    @property
    def depth(self) -> int:
        """How many jobs wait for a thread."""
        return sum(map(len, self._lines.values()))

    @property
    def running(self) -> int:
        return self._running.total()

    @contextmanager
    def serving(self, caller: str) -> Iterator[None]:
        """Queue the heavy work of this block, and of the tasks that it starts, as `caller`'s."""
        token = _ticket.set(_Ticket(self, caller))
        try:
            yield
        finally:
            _ticket.reset(token)

    def admit(self, caller: str) -> _Ticket:
        """Return a place for one more of `caller`'s requests, or raise `BusyError`.

        Only the jobs that would run before it count, so a flood fills the queue for its own caller alone. A refused
        request gets more room when it is back on time; or else those just answered would take every place that frees.
        """
        places = Counter(each.caller for each in self._expected)
        places.update({name: len(line) for name, line in self._lines.items()})
        ahead = sum(min(count, places[caller] + 1) for count in places.values())
        room = max(MIN_ROOM, self._max_wait / self._pace) * (RETURNING_ROOM if self._retries.redeem(caller) else 1)
        if ahead >= room:
            seconds = self._retries.schedule(caller, ahead * self._pace, self._pace)
            self.listener("refused", 0)
            raise BusyError(f"The service is busy with other questions. Try again in {seconds} s.", seconds)
        self._expected.add(ticket := _Ticket(self, caller, is_admitted=True))
        return ticket

    def release(self, ticket: _Ticket) -> None:
        """Stop keeping a place for `ticket`'s first job."""
        self._expected.discard(ticket)

    async def submit(self, ticket: _Ticket, call: Callable[[], T]) -> T:
        """Wait for the turn of `ticket`'s caller, and return what `call` does."""
        self.release(ticket)
        job = _Job(partial(copy_context().run, call))
        self._lines.setdefault(ticket.caller, deque()).append(job)
        self._dispatch()
        try:
            result: T = await asyncio.shield(await job.started)  # a thread cannot be stopped, so it stays counted
            return result
        finally:
            if job.started.cancelled():
                self._remove(ticket.caller, job)
                self.listener("dropped", time.perf_counter() - job.queued_at)
                self._dispatch()

    def _dispatch(self) -> None:
        while self.running < WORKERS and (caller := next(filter(self._is_ready, self._lines), None)) is not None:
            self._lines[caller] = self._lines.pop(caller)  # to the back
            self._remove(caller, job := self._lines[caller][0])
            self._running[caller] += 1
            work = asyncio.wrap_future(self._threads.submit(job.call))
            work.add_done_callback(partial(self._finish, caller, now := time.perf_counter()))
            job.started.set_result(work)
            self.listener("started", now - job.queued_at)

    def _is_ready(self, caller: str) -> bool:
        return self._running[caller] < WORKERS_PER_CALLER and not self._lines[caller][0].started.cancelled()

    def _remove(self, caller: str, job: _Job) -> None:
        self._lines[caller].remove(job)
        if not self._lines[caller]:
            del self._lines[caller]

    def _finish(self, caller: str, started_at: float, work: "asyncio.Future[Any]") -> None:
        work.exception()  # its caller raises it, if still there
        seconds = min((time.perf_counter() - started_at) / self.running, OUTLIER * self._pace)
        self._pace += (seconds - self._pace) / PACE_JOBS
        self._running -= Counter([caller])
        self._dispatch()


class _Retries:
    """The times at which refused requests were told to come back."""

    def __init__(self) -> None:
        self._times: LRUCache[str, deque[float]] = LRUCache(REMEMBERED_CALLERS)
        self._latest = -math.inf

    def schedule(self, caller: str, wait: float, pace: float) -> int:
        """Return the seconds until a retry: at least `wait`, and a job's time after the last caller who was refused."""
        now, times = time.perf_counter(), self._times.setdefault(caller, deque(maxlen=REMEMBERED_REFUSALS))
        seconds = min(max(wait, self._latest + pace - now), MAX_RETRY_SECONDS)
        if not times:  # a caller who tries again and again puts off nobody further
            self._latest = now + seconds
        times.append(now + math.ceil(seconds))
        return math.ceil(seconds)

    def redeem(self, caller: str) -> bool:
        """Use up one of `caller`'s retries, and return whether one was due."""
        if not (times := self._times.get(caller)) or min(times) > time.perf_counter():
            return False
        times.remove(min(times))
        return True
