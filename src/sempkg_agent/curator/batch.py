"""Bringing many bundles up to date at once: sources are fetched in threads, and built in worker processes."""

import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import NamedTuple, TypeVar

from sempkg_agent.bundles.corpus_file import Entry
from sempkg_agent.bundles.names import Key
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sources.fetched import AlreadyBuiltError, Lock
from sempkg_agent.bundles.workers import parallel_map
from sempkg_agent.curator.builder import Builder, Built, Job
from sempkg_agent.errors import SempkgAgentError

PARALLEL_FETCHES = 8

T = TypeVar("T")


class Wanted(NamedTuple):
    """A bundle to have, and what a project's lock file says of it."""

    entry: Entry
    lock: Lock | None = None


class Failed(NamedTuple):
    reason: str


class Unchanged(NamedTuple):
    warning: str = ""


class Installed(NamedTuple):
    job: Job
    built: Built
    is_new: bool


Outcome = Installed | Unchanged | Failed


def update_all(builder: Builder, wanted: Mapping[Key, Wanted], usable: Collection[Key]) -> dict[Key, Outcome]:
    """Build and install each bundle that is not `usable` or has changed. One that fails holds up no other."""
    fetched = _fetch_all(builder, wanted, usable)
    installed = dict(_build_all(builder, [job for job in fetched.values() if isinstance(job, Job)]))
    return {key: installed[key] if isinstance(each, Job) else each for key, each in fetched.items()}


def _fetch_all(
    builder: Builder, wanted: Mapping[Key, Wanted], usable: Collection[Key]
) -> dict[Key, Job | Unchanged | Failed]:
    sempkg_bundles, turn = builder.workspace.sempkg_bundles(), threading.Lock()

    def progress(step: str, done: int, total: int | None) -> None:
        with turn:
            builder.progress(step, done, total)

    def fetch(key: Key) -> Job | Unchanged | Failed:
        entry, lock = wanted[key]
        if key in sempkg_bundles:
            clash = f"sempkg installed it too. Delete its entry from corpus.toml, or {sempkg_bundles[key]}."
            return Unchanged() if lock else Failed(clash)
        try:
            return _attempt(lambda: replace(builder, progress=progress).job_if_changed(entry, lock, key in usable))
        except AlreadyBuiltError as unchanged:
            return Unchanged(str(unchanged))

    with ThreadPool(PARALLEL_FETCHES) as pool:  # unlike an executor, it does not wait for its threads on Ctrl-C
        return dict(zip(wanted, pool.imap(fetch, wanted), strict=True))


def _build_all(builder: Builder, jobs: list[Job]) -> Iterator[tuple[Key, Installed | Failed]]:
    """Build the largest first, and install each as it is done. A lone one shows its own progress."""
    sizes = {job.entry.key: _size(job) for job in jobs}
    jobs = sorted(jobs, key=lambda job: -sizes[job.entry.key])
    of_each, of_all = (silent, builder.progress) if len(jobs) > 1 else (builder.progress, silent)
    of_all("Building", 0, len(jobs))
    results = parallel_map(partial(_build, progress=of_each), jobs, lambda job: sizes[job.entry.key])
    for done, (job, built) in enumerate(zip(jobs, results, strict=True), 1):
        outcome = built if isinstance(built, Failed) else _attempt(partial(_install, builder, job, built))
        of_all(f"{'Failed' if isinstance(outcome, Failed) else 'Built'} {'@'.join(job.entry.key)}", done, len(jobs))
        yield job.entry.key, outcome


def _size(job: Job) -> int:
    """Return the bytes that were downloaded. A working copy is not walked a second time."""
    root = job.fetched.root
    files = [root] if root.is_file() or job.fetched.is_working_copy else root.rglob("*")
    return sum(file.lstat().st_size for file in (*files, *job.manual.files.values()))


def _build(job: Job, progress: Progress) -> Built | Failed:
    return _attempt(lambda: job.build(progress))


def _install(builder: Builder, job: Job, built: Built) -> Installed:
    is_new = not builder.workspace.bundle_dir(job.entry.key).exists()
    builder.workspace.swap(job.entry.key, built.folder)
    return Installed(job, built, is_new)


def _attempt(step: Callable[[], T]) -> T | Failed:
    try:
        return step()
    except SempkgAgentError as error:
        return Failed(str(error))
    except (OSError, sqlite3.OperationalError) as error:
        return Failed(f"Could not build it: {error}. Check the free space and permissions.")
