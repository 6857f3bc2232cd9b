"""Making the workspace match `corpus.toml`."""

import shutil
import sqlite3
from dataclasses import replace

from sempkg_agent.bundles.corpus_file import Entry
from sempkg_agent.bundles.names import Key, parse_version, same_version
from sempkg_agent.bundles.sources.fetched import AlreadyBuiltError
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.curator.builder import Builder
from sempkg_agent.curator.reports import Failure, SyncReport, record_status
from sempkg_agent.errors import SempkgAgentError, WorkspaceError

_LOST_MARKER = "corpus-was-lost"


def sync(builder: Builder, *, prune: bool) -> SyncReport:
    """Build the bundles that changed and remove unlisted ones.

    Each is replaced on its own, so a failing source holds up no other.
    """
    workspace, report = builder.workspace, SyncReport()
    entries, sempkg_bundles = workspace.corpus_file().entries, workspace.sempkg_bundles()
    unlisted = [key for key in workspace.managed_keys() if key not in entries]
    if unlisted and not prune and _is_wholesale(unlisted, workspace):
        raise WorkspaceError(
            f"corpus.toml no longer lists {', '.join(map('@'.join, unlisted))}, so nothing was changed. "
            "Restore the file, or run `sempkg-agent sync --prune` to delete them."
        )
    usable = {bundle.label for bundle in workspace.open_bundles()[0]}
    errors: dict[str, str | None] = {}
    for key, entry in entries.items():
        label, scratch = "@".join(key), builder.scratch / "sync"
        errors[label] = None
        scratch.mkdir()
        try:
            if key in sempkg_bundles:
                errors[label] = f"sempkg installed it too. Delete its entry from corpus.toml, or {sempkg_bundles[key]}."
            else:
                _update(replace(builder, scratch=scratch), entry, label in usable, report)
        except SempkgAgentError as error:
            errors[label] = str(error)
        except (OSError, sqlite3.OperationalError) as error:
            errors[label] = f"Could not build it: {error}. Check the free space and permissions."
        if reason := errors[label]:
            report.failed.append(Failure(bundle=label, reason=reason, kept=label in usable))
        shutil.rmtree(scratch)
    for key in unlisted:
        workspace.swap(key, None)
        report.removed.append("@".join(key))
    (workspace.data / _LOST_MARKER).unlink(missing_ok=True)
    record_status(workspace, errors)
    return report


def remember_unlisted(workspace: Workspace) -> None:
    """Note that `corpus.toml` lists none of the bundles, before an `add` makes it look whole again."""
    if workspace.managed_keys() and not workspace.corpus_file().entries:
        (workspace.data / _LOST_MARKER).touch()


def _is_wholesale(unlisted: list[Key], workspace: Workspace) -> bool:
    """Whether the file was emptied or lost, or drops several packages that are most of those installed."""
    listed = {name for name, _ in workspace.corpus_file().entries}
    dropped, installed = {name for name, _ in unlisted} - listed, {name for name, _ in workspace.managed_keys()}
    return not listed or (workspace.data / _LOST_MARKER).exists() or len(dropped) > max(1, len(installed) / 2)


def _update(builder: Builder, entry: Entry, is_usable: bool, report: SyncReport) -> None:
    label, was_there = "@".join(entry.key), builder.workspace.bundle_dir(entry.key).exists()
    try:
        fetched = builder.fetch(entry, builder.installed_revision(entry) if is_usable else None)
    except AlreadyBuiltError:
        report.unchanged.append(label)
        return
    folder, built = builder.build(fetched, entry)
    builder.workspace.swap(entry.key, folder)
    (report.rebuilt if was_there else report.added).append(label)
    if (
        parse_version(entry.version)
        and parse_version(fetched.version)
        and not same_version(entry.version, fetched.version)
    ):
        report.warnings.append(f"{label} holds release {fetched.version}. To change release, edit its source too.")
    report.warnings.extend(f"{label}: {note}" for note in built.notes)
    if built.skipped:
        report.skipped[label] = built.skipped
