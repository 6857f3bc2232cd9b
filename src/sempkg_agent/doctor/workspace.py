"""Check that the bundles are present, intact, up to date and indexed."""

from collections.abc import Iterator
from contextlib import suppress

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.corpus_file import Entry
from sempkg_agent.bundles.fingerprint import checksums_of
from sempkg_agent.bundles.manifest import is_ours
from sempkg_agent.bundles.names import first_few
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.secrets import find_secrets, is_credential_file
from sempkg_agent.bundles.walk import path_matcher
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.curator.reports import read_status
from sempkg_agent.doctor.report import Finding, fault_from_message
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.encoders import OFF
from sempkg_agent.retrieval.indexing import open_index
from sempkg_agent.settings import Settings

MAX_PATHS_SHOWN = 5


def check_workspace(settings: Settings) -> Iterator[Finding]:
    workspace = Workspace(settings.mcp_workspace)
    bundles, warnings = workspace.open_bundles()
    yield from map(fault_from_message, warnings)
    statuses, entries = read_status(workspace), workspace.entries()
    for bundle in bundles:
        if altered := _first_altered_file(bundle):
            yield Finding(
                "fault",
                f"{bundle.label} is damaged: {altered} is not what its manifest lists.",
                f"Restore {bundle.folder} from a backup, or delete it and run `sempkg-agent sync`.",
            )
        elif (status := statuses.get(bundle.label)) and status.synced_at:
            yield Finding("ok", f"{bundle.label} is whole, and last matched its source at {status.synced_at}.")
        else:
            yield Finding("ok", f"{bundle.label} opens.")
        yield from _check_secrets(bundle, entries.get((bundle.name, bundle.version)))
    listed = {*map("@".join, entries), *workspace.corpus_file().projects}
    for label, status in statuses.items():
        if status.error and label in listed:
            yield Finding(
                "fault",
                f"{label} failed to sync at {status.checked_at}. {status.error}",
                "Mend its source or its entry in corpus.toml, and run `sempkg-agent sync`.",
            )
    if not (bundles or warnings):
        is_needed = not (settings.mcp_command or settings.kb_mcp)
        fix = "Add one with `sempkg-agent add SOURCE`, or name the workspace with -C."
        yield Finding("fault" if is_needed else "note", f"There is no bundle in {workspace.root}.", fix)


def check_indexes(settings: Settings, progress: Progress) -> Iterator[Finding]:
    """Check each bundle's index.

    One that is missing, stale or damaged is built now, as the next start would otherwise do.
    """
    from sempkg_agent.retrieval.vectors import is_embedded

    workspace, bundles, indexes = Workspace(settings.mcp_workspace), list[Bundle](), []
    with suppress(WorkspaceError):  # the workspace's own check tells of it
        bundles = workspace.open_bundles()[0]
    for bundle in bundles:
        try:
            indexes.append(open_index(workspace.indexes, bundle, progress))
        except WorkspaceError as error:
            yield fault_from_message(str(error))
    if indexes:
        yield Finding("ok", f"Ready for {', '.join(index.bundle.label for index in indexes)}.")
    elif not bundles:
        yield Finding("note", "Not checked, as no bundle opens.")
    model = settings.embedding_model
    if model.lower() != OFF and (unembedded := [i.bundle.label for i in indexes if not is_embedded(i, model)]):
        yield Finding(
            "note", f"Nothing is found by meaning yet in {', '.join(unembedded)}.", "Run `sempkg-agent embed`."
        )


def _check_secrets(bundle: Bundle, entry: Entry | None) -> Iterator[Finding]:
    """Name the files with secrets in a bundle that an earlier release built, or that came ready-made."""
    is_allowed = path_matcher(entry.allow_secrets if entry else [])
    documents = (each for each in bundle.documents() if not is_allowed(each.path))
    if paths := [each.path for each in documents if is_credential_file(each.path) or any(find_secrets(each))]:
        yield Finding(
            "fault",
            f"{bundle.label} may hold secrets, in {first_few(paths, MAX_PATHS_SHOWN)}.",
            "Run `sempkg-agent sync` to rebuild it, and replace those secrets. If it came as a sembundle, tell its "
            "publisher. If they are harmless, list them under allow_secrets in corpus.toml.",
        )


def _first_altered_file(bundle: Bundle) -> str | None:
    """Return the first file that differs from the manifest. What sempkg installed is sempkg's to change."""
    if not is_ours(bundle.folder):
        return None
    found = checksums_of(bundle.folder)
    return next((path for path, checksum in bundle.manifest.checksums.items() if found.get(path) != checksum), None)
