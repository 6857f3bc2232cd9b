"""Mapping work on a large source over a pool of worker processes.

The workers are plain children on pipes, which end when their parent does. `multiprocessing` would run the caller's own
script again in each, and both it and loky import from the current folder, which may be the very source being added.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")

BATCH_BYTES = 200_000  # about a tenth of a second's work
MIN_PARALLEL_BATCHES = 12  # with fewer, starting the workers takes as long as they save
MAX_WORKERS = 4  # the parent, which writes the results, cannot keep up with more

_CHILD = (sys.executable, "-P", "-c", f"import {__name__} as workers; workers.serve()")

_Pipes = tuple[IO[bytes], IO[bytes]]


def parallel_map(work: Callable[[T], R], items: Iterable[T], size: Callable[[T], int]) -> Iterator[R]:
    """Yield `map(work, items)` in order, with few items in memory. `work` must be a module-level function."""
    batches = _batches(items, size)
    first = list(islice(batches, MIN_PARALLEL_BATCHES))
    workers = min(os.cpu_count() or 1, MAX_WORKERS) if len(first) == MIN_PARALLEL_BATCHES else 1
    if workers == 1:
        yield from map(work, chain(*first, chain.from_iterable(batches)))
        return
    for batch, future in _submit_batches(work, chain(first, batches), workers):
        try:
            results = future.result()
        except (OSError, EOFError, pickle.UnpicklingError):
            results = list(map(work, batch))  # whatever ended the worker now shows here, as it would without workers
        yield from results


def serve() -> None:
    """Run a worker: read batches from standard input and write their results, until the pipe closes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble a reply
    while True:
        work, batch = pickle.load(sys.stdin.buffer)
        _send(list(map(work, batch)), replies)


def _batches(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch, filled = [], 0
    for item in items:
        batch.append(item)
        if (filled := filled + size(item)) >= BATCH_BYTES:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def _submit_batches(
    work: Callable[[T], R], batches: Iterable[list[T]], workers: int
) -> Iterator[tuple[list[T], Future[list[R]]]]:
    """Yield each batch with its future, once enough later ones have been submitted to keep every worker busy."""
    idle: SimpleQueue[_Pipes] = SimpleQueue()

    def call(batch: list[T]) -> list[R]:
        requests, replies = pipes = idle.get()
        try:
            _send((work, batch), requests)
            return cast("list[R]", pickle.load(replies))
        finally:
            idle.put(pipes)

    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(workers, "worker"))
        for _ in range(workers):
            idle.put(stack.enter_context(_worker()))
        pending: deque[tuple[list[T], Future[list[R]]]] = deque()
        for batch in batches:
            pending.append((batch, threads.submit(call, batch)))
            if len(pending) > 3 * workers:
                yield pending.popleft()
        yield from pending


@contextmanager
def _worker() -> Iterator[_Pipes]:
    with suppress(BrokenPipeError), Popen(_CHILD, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
        try:
            yield cast("_Pipes", (child.stdin, child.stdout))
        finally:
            child.kill()


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()
