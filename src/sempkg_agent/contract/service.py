"""Models for the corpus, sync status, health and the model catalog."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import StringConstraints

from sempkg_agent.contract.base import Message


class BundleInfo(Message, frozen=True):
    """One version of one package."""

    name: str
    version: str
    digest: str
    default: bool
    """Whether this version answers when none is asked for."""
    description: str | None
    answers: list[str]
    starters: list[str]
    files: int
    symbols: int
    source_url: str | None
    built_at: str
    local_only: bool = False
    """Whether it is kept from hosted models."""
    locked: bool = False
    """Whether a project's lock file pins this version."""


class CorpusInfo(Message, frozen=True):
    """Everything that is installed."""

    digest: str
    bundles: list[BundleInfo]
    warnings: list[str] = []


class Refreshed(Message, frozen=True):
    """How the corpus now served differs from the one before. Bundles are named as `name@version`."""

    digest: str
    previous_digest: str
    added: list[str]
    changed: list[str]
    removed: list[str]
    unchanged: list[str]
    failed: dict[str, str]
    """Why each bundle that could not be synced was not. Its last good build is still served."""
    warnings: list[str]


class BundleSync(Message, frozen=True):
    """How the syncs of one bundle have fared. Times are UTC."""

    bundle: str
    """As `name@version`."""
    checked_at: str
    synced_at: str | None
    """When it last matched its source."""
    error: str | None
    """Why the last attempt failed, if it did."""


class SyncInfo(Message, frozen=True):
    """How up to date this replica is."""

    refreshed_at: datetime | None
    """When this process last finished a refresh."""
    error: str | None
    """Why its last refresh failed as a whole, if it did."""
    bundles: list[BundleSync]


class PoolStatus(Message, frozen=True):
    """The connections to an outside MCP server."""

    size: int
    ready: int
    busy: int
    restarts: int
    last_fault: str | None
    last_fault_at: datetime | None


class Health(Message, frozen=True):
    """`degraded` while the database is down or a pool has no connection ready."""

    status: Literal["ok", "degraded"]
    model: str
    corpus_digest: str
    database: Literal["ok", "slow", "down"]
    database_error: str | None = None
    """Why it is down, and what to do."""
    pool: PoolStatus | None = None
    """To `MCP_COMMAND`."""
    kb_pool: PoolStatus | None = None
    """To `KB_MCP`."""


class ModelInfo(Message, frozen=True):
    """A model that a request may choose."""

    id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
    label: str = ""
    tier: str = "default"
    """`cheap`, `medium`, `high` or `default`."""
    note: str = ""


class Catalog(Message, frozen=True):
    """The models on offer. With none configured, `local` stands for the quoting answerer."""

    default: str
    models: list[ModelInfo]
