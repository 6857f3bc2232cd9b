"""The results of the curator's operations, and the stored status of each sync. Bundles are named as `name@version`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sempkg_agent import filesystem
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.walk import Skipped
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.service import BundleInfo


@dataclass(frozen=True)
class Added:
    """What `add` did."""

    bundle: BundleInfo
    skipped: list[Skipped]
    notes: list[str]


class Packed(BaseModel, frozen=True):
    """What `pack` wrote."""

    bundle: str
    file: Path
    sha256: str
    signature: Path | None


class Embedded(BaseModel, frozen=True):
    """What `embed` did."""

    model: str
    computed: dict[str, int]
    """For each bundle, how many vectors were not known already."""
    warnings: list[str]


class Failure(BaseModel, frozen=True):
    """A bundle that could not be synced."""

    bundle: str
    """Or a project's source, if one of its lock files could not be read."""
    reason: str
    kept: bool
    """Whether its last good build is still served."""


class SyncReport(BaseModel):
    """What `sync` or `add_project` did."""

    added: list[str] = []
    rebuilt: list[str] = []
    unchanged: list[str] = []
    removed: list[str] = []
    failed: list[Failure] = []
    warnings: list[str] = []
    skipped: dict[str, list[Skipped]] = {}
    """The files left out of each bundle that was built."""
    lock_files: list[str] = []
    """Those that were read, by their paths from the workspace."""


class SyncStatus(BaseModel, frozen=True):
    """The outcome of one bundle's syncs. Times are UTC, as in a manifest."""

    checked_at: str
    synced_at: str | None = None
    """When it last matched its source."""
    error: str | None = None
    """Why the last attempt failed, if it did."""


def read_status(workspace: Workspace) -> dict[str, SyncStatus]:
    """Return the stored status of each bundle, or none if the file is missing or invalid."""
    try:
        return _StatusFile.model_validate_json(workspace.status_path.read_bytes()).bundles
    except (OSError, ValidationError):
        return {}


def record_status(workspace: Workspace, errors: dict[str, str | None]) -> None:
    """Store the outcome of these bundles' syncs, and drop those no longer listed.

    Call inside `Workspace.write_lock`.
    """
    statuses, now = read_status(workspace), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for label, error in errors.items():
        before = statuses[label].synced_at if label in statuses else None
        redacted = error and without_credentials(error)
        statuses[label] = SyncStatus(checked_at=now, synced_at=before if error else now, error=redacted)
    listed = [*map("@".join, workspace.entries()), *workspace.corpus_file().projects]
    file, temporary = workspace.status_path, workspace.status_path.with_suffix(".new")
    if kept := {label: statuses[label] for label in listed if label in statuses}:
        temporary.write_text(_StatusFile(bundles=kept).model_dump_json(indent=2), "utf-8")
        filesystem.replace(temporary, file)
    else:
        file.unlink(missing_ok=True)


class _StatusFile(BaseModel):
    format: int = 1
    bundles: dict[str, SyncStatus] = {}
