"""Making the workspace match `corpus.toml` and the lock files of its projects."""

import shlex
import sqlite3
import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from sempkg_agent.bundles.corpus_file import REPO, Entry, Project
from sempkg_agent.bundles.locked import Locked, write_locked
from sempkg_agent.bundles.names import Key, first_few, parse_version, same_version
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sources.fetched import AlreadyBuiltError, Lock
from sempkg_agent.bundles.workers import parallel_map
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.curator.builder import Builder, Built, Job
from sempkg_agent.curator.projects import Plan, plan_project
from sempkg_agent.curator.reports import Failure, SyncReport, record_status
from sempkg_agent.errors import SempkgAgentError, WorkspaceError

PARALLEL_FETCHES = 8
MAX_NAMED = 20

_LOST_MARKER = "corpus-was-lost"

T = TypeVar("T")


def sync(builder: Builder, *, prune: bool) -> SyncReport:
    """Build the bundles that changed and remove unlisted ones.

    Each is replaced on its own, so a failing source holds up no other.
    """
    workspace, corpus = builder.workspace, builder.workspace.corpus_file()
    plans = [plan_project(project, workspace.root) for project in corpus.projects.values()]
    for plan in () if prune else plans:
        if not (plan.defaults or plan.errors) and workspace.locked(corpus).get(plan.project.source, Locked()).releases:
            plan.errors.append("Its lock files pin nothing any more. Restore them, or run `sempkg-agent sync --prune`.")
    listed = {*workspace.entries(), *(key for plan in plans for key in plan.dependencies)}
    unlisted = [key for key in workspace.managed_keys() if key not in listed]
    if unlisted and not prune and _is_wholesale(unlisted, listed, workspace):
        raise WorkspaceError(
            f"corpus.toml no longer lists {', '.join(map('@'.join, unlisted))}, so nothing was changed. "
            "Restore the file, or run `sempkg-agent sync --prune` to delete them."
        )
    report = update(builder, plans, corpus.entries.keys(), unlisted)
    (workspace.data / _LOST_MARKER).unlink(missing_ok=True)
    return report


def update(
    builder: Builder, plans: list[Plan], tables: Collection[Key] = (), unlisted: Collection[Key] = ()
) -> SyncReport:
    """Bring the projects of `plans` and the `[[bundle]]` tables `tables` up to date, and delete `unlisted`."""
    workspace, corpus = builder.workspace, builder.workspace.corpus_file()
    before, listed_before = workspace.locked(corpus), workspace.entries()
    # What was locked before stays listed, and so served, until its successor is built.
    write_locked(workspace.data, before | {plan.project.source: plan.record(before, None) for plan in plans})
    listed = workspace.entries()
    wanted: dict[Key, tuple[Entry, Lock | None]] = {key: (listed[key], None) for key in tables}
    for plan in plans:
        for key, dependency in plan.dependencies.items():
            if key not in corpus.entries:
                wanted.setdefault(key, (listed[key].model_copy(update={"source": dependency.source}), dependency.lock))

    report = SyncReport(warnings=[note for plan in plans for note in plan.notes])
    report.lock_files = [path for plan in plans for path in plan.lock_files]
    errors, bare = _build_changed(builder, wanted, report)

    failed = {name for (name, _), error in errors.items() if error}
    write_locked(workspace.data, before | {plan.project.source: plan.record(before, failed) for plan in plans})
    dropped = listed_before.keys() - workspace.entries().keys()
    for key in sorted({*unlisted, *dropped.intersection(workspace.managed_keys())}):
        workspace.swap(key, None)
        report.removed.append("@".join(key))
    for plan in plans:
        report.failed += [Failure(bundle=plan.project.source, reason=each, kept=False) for each in plan.errors]
        report.warnings += _manual_advice(plan.project, [key for key in bare if key in plan.dependencies])
    statuses = {plan.project.source: " ".join(plan.errors) or None for plan in plans}
    record_status(workspace, {"@".join(key): error for key, error in errors.items()} | statuses)
    return report


def remember_unlisted(workspace: Workspace) -> None:
    """Note that `corpus.toml` lists none of the bundles, before an `add` makes it look whole again."""
    corpus = workspace.corpus_file()
    if workspace.managed_keys() and not (corpus.entries or corpus.projects):
        (workspace.data / _LOST_MARKER).touch()


def _is_wholesale(unlisted: list[Key], listed: Collection[Key], workspace: Workspace) -> bool:
    """Whether the file was emptied or lost, or drops several packages that are most of those installed."""
    dropped = {name for name, _ in unlisted} - {name for name, _ in listed}
    installed = {name for name, _ in workspace.managed_keys()}
    return not listed or (workspace.data / _LOST_MARKER).exists() or len(dropped) > max(1, len(installed) / 2)


def _build_changed(
    builder: Builder, wanted: dict[Key, tuple[Entry, Lock | None]], report: SyncReport
) -> tuple[dict[Key, str | None], list[Key]]:
    """Fetch, build and install what changed. Returns each bundle's error or None, and those built with no manual."""
    workspace, progress = builder.workspace, builder.progress
    usable = {(bundle.name, bundle.version) for bundle in workspace.open_bundles()[0]}
    fetched = _fetch_all(builder, wanted, usable)
    errors = {key: outcome if isinstance(outcome, str) else None for key, outcome in fetched.items()}
    unchanged = {"@".join(key): each for key, each in fetched.items() if isinstance(each, AlreadyBuiltError)}
    report.unchanged = list(unchanged)
    report.warnings += [f"{label}: {each}" for label, each in unchanged.items() if each.args]

    sizes = {key: _size(job) for key, job in fetched.items() if isinstance(job, Job)}
    jobs = [job for key in sorted(sizes, key=lambda key: -sizes[key]) if isinstance(job := fetched[key], Job)]
    build = partial(_build, progress=progress if len(jobs) == 1 else silent)
    bare = []
    if len(jobs) > 1:
        progress("Building", 0, len(jobs))
    for done, (job, built) in enumerate(
        zip(jobs, parallel_map(build, jobs, lambda job: sizes[job.entry.key]), strict=True), 1
    ):
        key = job.entry.key
        errors[key] = built if isinstance(built, str) else _attempt(partial(_install, workspace, job, built, report))
        bare += [key] * (isinstance(built, Built) and built.lacks_manual and bool(job.fetched.upstream))
        if len(jobs) > 1:
            progress(f"{'Failed' if errors[key] else 'Built'} {'@'.join(key)}", done, len(jobs))
    report.added.sort()
    report.rebuilt.sort()
    report.failed += [
        Failure(bundle="@".join(key), reason=error, kept=key in usable) for key, error in errors.items() if error
    ]
    return errors, sorted(bare)


def _fetch_all(
    builder: Builder, wanted: dict[Key, tuple[Entry, Lock | None]], usable: Collection[Key]
) -> dict[Key, Job | str | AlreadyBuiltError]:
    """Fetch several sources at a time. For each, return its job, or why it failed, or that it is unchanged."""
    sempkg_bundles, turn = builder.workspace.sempkg_bundles(), threading.Lock()

    def progress(step: str, done: int, total: int | None) -> None:
        with turn:
            builder.progress(step, done, total)

    def fetch(key: Key) -> Job | str | AlreadyBuiltError:
        entry, lock = wanted[key]
        if key in sempkg_bundles:
            clash = f"sempkg installed it too. Delete its entry from corpus.toml, or {sempkg_bundles[key]}."
            return AlreadyBuiltError() if lock else clash
        try:
            return _attempt(partial(replace(builder, progress=progress).job_if_changed, entry, lock, key in usable))
        except AlreadyBuiltError as unchanged:
            return unchanged

    with ThreadPool(PARALLEL_FETCHES) as pool:  # unlike an executor, it does not wait for its threads on Ctrl-C
        return dict(zip(wanted, pool.imap(fetch, wanted), strict=True))


def _size(job: Job) -> int:
    root = job.fetched.root
    files = [root] if root.is_file() or job.fetched.is_working_copy else root.rglob("*")
    return sum(file.lstat().st_size for file in (*files, *job.manual.files.values()))


def _build(job: Job, progress: Progress) -> Built | str:
    return _attempt(partial(job.build, progress))


def _attempt(step: Callable[[], T]) -> T | str:
    """Return what `step` does, or why it failed."""
    try:
        return step()
    except SempkgAgentError as error:
        return str(error)
    except (OSError, sqlite3.OperationalError) as error:
        return f"Could not build it: {error}. Check the free space and permissions."


def _install(workspace: Workspace, job: Job, built: Built, report: SyncReport) -> None:
    entry, released = job.entry, job.fetched.version
    label, was_there = "@".join(entry.key), workspace.bundle_dir(entry.key).exists()
    workspace.swap(entry.key, built.folder)
    (report.rebuilt if was_there else report.added).append(label)
    if parse_version(entry.version) and parse_version(released) and not same_version(entry.version, released):
        report.warnings.append(f"{label} holds release {released}. To change release, edit its source too.")
    report.warnings.extend(f"{label}: {note}" for note in built.report.notes)
    if built.report.skipped:
        report.skipped[label] = built.report.skipped


def _manual_advice(project: Project, bare: list[Key]) -> list[str]:
    names = first_few(list(dict.fromkeys(name for name, _ in bare)), MAX_NAMED)
    command = shlex.join(["sempkg-agent", "add", project.source, "--docs", REPO])
    return [f"These ship no manual beyond a README: {names}. To take it from each one's repository: {command}"] * bool(
        bare
    )
