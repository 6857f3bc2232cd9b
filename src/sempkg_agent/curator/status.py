"""`.sempkg/sync.json`: when each bundle last matched its source, and what went wrong since."""

from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.curator.reports import SyncStatus

_FILE = "sync.json"


class _Statuses(BaseModel):
    format: int = 1
    bundles: dict[str, SyncStatus] = {}


def read_status(workspace: Workspace) -> dict[str, SyncStatus]:
    try:
        return _Statuses.model_validate_json((workspace.data / _FILE).read_bytes()).bundles
    except (OSError, ValidationError):
        return {}


def record_status(workspace: Workspace, errors: dict[str, str | None]) -> None:
    """Note how these bundles fared just now, and forget those no longer listed. Belongs inside `Workspace.writing`."""
    statuses, now = read_status(workspace), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for label, error in errors.items():
        before = statuses[label].synced_at if label in statuses else None
        shown = error and without_credentials(error)
        statuses[label] = SyncStatus(checked_at=now, synced_at=before if error else now, error=shown)
    listed = map("@".join, workspace.corpus_file().entries)
    file, draft = workspace.data / _FILE, workspace.data / f"{_FILE}.new"
    if kept := {label: statuses[label] for label in listed if label in statuses}:
        draft.write_text(_Statuses(bundles=kept).model_dump_json(indent=2), "utf-8")
        draft.replace(file)
    else:
        file.unlink(missing_ok=True)
