"""What the curator says that it did. Bundles are named as `name@version`."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from sempkg_agent.bundles.walk import Skipped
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
    bundle: str
    reason: str
    kept: bool
    """Whether its last good build is still served."""


class SyncReport(BaseModel):
    """What `sync` did."""

    added: list[str] = []
    rebuilt: list[str] = []
    unchanged: list[str] = []
    removed: list[str] = []
    failed: list[Failure] = []
    warnings: list[str] = []
    skipped: dict[str, list[Skipped]] = {}
    """The files left out of each bundle that was built."""


class SyncStatus(BaseModel, frozen=True):
    """How one bundle fared. Times are UTC, as in a manifest."""

    checked_at: str
    synced_at: str | None = None
    """When it last matched its source."""
    error: str | None = None
    """Why the last attempt failed, if it did."""
