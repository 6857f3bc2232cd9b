"""Making the workspace match `corpus.toml` and the lock files of its projects."""

from collections.abc import Collection, Iterator

from sempkg_agent.bundles.corpus_file import REPO
from sempkg_agent.bundles.locked import Locked, write_locked
from sempkg_agent.bundles.names import Key, first_few, parse_version, same_version
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.command_lines import join_command
from sempkg_agent.curator.batch import Failed, Installed, Outcome, Unchanged, Wanted, update_all
from sempkg_agent.curator.builder import Builder
from sempkg_agent.curator.projects import Plan, plan_project
from sempkg_agent.curator.reports import Failure, SyncReport, record_status
from sempkg_agent.errors import WorkspaceError

MAX_NAMED = 20

_LOST_MARKER = "corpus-was-lost"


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
    listed, usable = workspace.entries(), {(each.name, each.version) for each in workspace.open_bundles()[0]}
    wanted = {key: Wanted(listed[key]) for key in tables}
    for key, dependency in (each for plan in plans for each in plan.dependencies.items()):
        if key not in corpus.entries:
            entry = listed[key].model_copy(update={"source": dependency.source})  # which may hold credentials
            wanted.setdefault(key, Wanted(entry, dependency.lock))

    outcomes = update_all(builder, wanted, usable)

    failed = {name for (name, _), outcome in outcomes.items() if isinstance(outcome, Failed)}
    write_locked(workspace.data, before | {plan.project.source: plan.record(before, failed) for plan in plans})
    dropped = listed_before.keys() - workspace.entries().keys()
    removed = sorted({*unlisted, *dropped.intersection(workspace.managed_keys())})
    for key in removed:
        workspace.swap(key, None)

    report = _report(plans, outcomes, usable, removed)
    errors = {"@".join(key): each.reason if isinstance(each, Failed) else None for key, each in outcomes.items()}
    record_status(workspace, errors | {plan.project.source: " ".join(plan.errors) or None for plan in plans})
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


def _report(plans: list[Plan], outcomes: dict[Key, Outcome], usable: Collection[Key], removed: list[Key]) -> SyncReport:
    report = SyncReport(removed=list(map("@".join, removed)))
    for key, outcome in outcomes.items():
        label, notes = "@".join(key), list[str]()
        match outcome:
            case Failed(reason):
                report.failed.append(Failure(bundle=label, reason=reason, kept=key in usable))
            case Unchanged(warning):
                report.unchanged.append(label)
                notes = [warning] if warning else []
            case Installed(job, built, is_new):
                (report.added if is_new else report.rebuilt).append(label)
                report.skipped |= {label: built.report.skipped} if built.report.skipped else {}
                report.warnings += _other_release(key, job.fetched.version)
                notes = built.report.notes
        report.warnings += [f"{label}: {note}" for note in notes]
    for plan in plans:
        report.lock_files += plan.lock_files
        report.failed += [Failure(bundle=plan.project.source, reason=each, kept=False) for each in plan.errors]
        installed = [each for key in plan.dependencies if isinstance(each := outcomes.get(key), Installed)]
        report.warnings += [*plan.notes, *_manual_advice(plan, installed), *_link_caveat(installed)]
    return report


def _other_release(key: Key, released: str) -> Iterator[str]:
    if parse_version(key[1]) and parse_version(released) and not same_version(key[1], released):
        yield f"{'@'.join(key)} holds release {released}. To change release, edit its source too."


def _manual_advice(plan: Plan, built: list[Installed]) -> Iterator[str]:
    bare = {each.job.entry.name for each in built if each.built.lacks_manual and each.job.fetched.upstream}
    if names := first_few(sorted(bare), MAX_NAMED):
        command = join_command(["sempkg-agent", "add", plan.project.source, "--docs", REPO])
        yield f"These ship no manual beyond a README: {names}. To take it from each one's repository: {command}"


def _link_caveat(built: list[Installed]) -> Iterator[str]:
    if any(each.job.fetched.release and each.job.fetched.card.source_url for each in built):
        yield "Links assume how each repository spells its tags. A [[bundle]] with a source_url sets another address."
