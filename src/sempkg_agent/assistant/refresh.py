"""Refreshing the snapshot: syncing the workspace in a child process, and keeping in step with the other replicas."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from sempkg_agent.answering.llm.prompts import persona
from sempkg_agent.assistant.snapshot import SnapshotFactory
from sempkg_agent.bundles.fingerprint import stamp_of
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.service import BundleSync, Refreshed, SyncInfo
from sempkg_agent.errors import SempkgAgentError, StateError, WorkspaceError
from sempkg_agent.retrieval.corpus import Corpus

if TYPE_CHECKING:
    from sempkg_agent.state.database import Database

RETRY_SECONDS = 60.0  # until an announced refresh that failed here is tried again

_CHILD_SCRIPT = f"import sys, {__name__} as refresh; print(refresh.sync(sys.argv[1]).model_dump_json())"


class Refresher:
    """Holds the current snapshot, and replaces it on each refresh."""

    def __init__(
        self,
        workspace: Workspace,
        snapshots: SnapshotFactory,
        restart: Callable[[], Awaitable[None]],
        progress: Progress,
    ) -> None:
        """Load the first snapshot. `restart` makes whatever else reads the workspace read it again."""
        self._workspace, self._snapshots, self._restart = workspace, snapshots, restart
        self._marker_file = workspace.data / "refresh.json"
        self._applied_token = self._read_marker()  # before the corpus is read, which is then at least that new
        self._loaded = stamp_of(workspace.status_path)
        system_prompt = persona(snapshots.settings)
        self.snapshot = snapshots.create(Corpus.load(workspace, progress), system_prompt)
        self._must_announce = False
        self._failed = "", 0.0  # the token of a refresh, and when to try it again
        self._lock = asyncio.Lock()
        self._refreshed_at: datetime | None = None
        self._error: str | None = None

    async def refresh_all(self, database: "Database") -> Refreshed:
        """Announce a refresh to the replicas, then refresh. That way all sync at once, even if this one dies."""
        from sempkg_agent.state.refresh_signal import announce_refresh

        async with self._lock:
            try:
                _, token = await database.transact(announce_refresh)
            except StateError as error:
                self._must_announce, report = True, await self._refresh(self._applied_token)
                late = [f"Other replicas will follow once the database is back. {error}"] if database.is_server else []
                return report.model_copy(update={"warnings": [*report.warnings, *late]})
            return await self._refresh(token)

    async def poll(self) -> Refreshed:
        """Refresh this replica. The others are told later, and only if the corpus changed."""
        async with self._lock:
            report = await self._refresh(self._applied_token)
            self._must_announce |= report.digest != report.previous_digest
            return report

    async def reload(self) -> bool:
        """Take up what another process has added, removed or synced, without syncing. Returns whether there was any."""
        async with self._lock:
            if (stamp := stamp_of(self._workspace.status_path)) == self._loaded:
                return False
            corpus = await asyncio.to_thread(Corpus.load, self._workspace, reusing=self.snapshot.corpus)
            self.snapshot, self._loaded = self._snapshots.create(corpus, persona(self._snapshots.settings)), stamp
            return True

    async def follow(self, database: "Database") -> Refreshed | None:
        """Pass on a refresh of which the others have not heard, and catch up with one of theirs."""
        from sempkg_agent.state.refresh_signal import announce_refresh, latest_refresh

        async with self._lock:
            if not self._must_announce:
                before = token = await database.transact(latest_refresh)
            else:
                before, token = await database.transact(announce_refresh)
                self._must_announce = False
            if before not in ("", self._applied_token):
                failed, retry_at = self._failed
                return None if token == failed and time.monotonic() < retry_at else await self._refresh(token)
            if token not in ("", self._applied_token):
                await self._mark_applied(token)
            return None

    def status(self) -> SyncInfo:
        """Report the last refresh, and each bundle's last sync."""
        from sempkg_agent.curator.reports import read_status

        bundles = [BundleSync(bundle=label, **dict(each)) for label, each in read_status(self._workspace).items()]
        return SyncInfo(refreshed_at=self._refreshed_at, error=self._error, bundles=bundles)

    async def _refresh(self, token: str) -> Refreshed:
        try:
            system_prompt = await asyncio.to_thread(persona, self._snapshots.settings)
            corpus, report = await _sync_corpus(self.snapshot.corpus, self._workspace)
            await self._restart()
            await asyncio.to_thread(self._snapshots.encoders.retry)
        except SempkgAgentError as error:
            self._error, self._failed = without_credentials(str(error)), (token, time.monotonic() + RETRY_SECONDS)
            raise
        self.snapshot = self._snapshots.create(corpus, system_prompt)
        self._refreshed_at, self._error = datetime.now(UTC), None
        if token != self._applied_token:
            await self._mark_applied(token)
        return report

    async def _mark_applied(self, token: str) -> None:
        self._applied_token = token
        with suppress(OSError):  # a marker that is lost or torn costs one needless sync at the next start
            await asyncio.to_thread(
                self._marker_file.write_text, _RefreshMarker(token=token).model_dump_json(), "utf-8"
            )

    def _read_marker(self) -> str:
        try:
            return _RefreshMarker.model_validate_json(self._marker_file.read_bytes()).token
        except (OSError, ValidationError):
            return ""


class SyncResult(BaseModel, frozen=True):
    """What the child process reports of its sync."""

    error: str | None = None
    failed: dict[str, str] = {}
    warnings: list[str] = []


def sync(root: str) -> SyncResult:
    """Sync the workspace at `root` and build its indexes. This is the child process's entry point."""
    from sempkg_agent.curator import Curator

    try:
        report = Curator(root).sync()
        Corpus.load(Workspace(Path(root)))  # indexes what sempkg installed, which no sync builds
    except SempkgAgentError as error:
        return SyncResult(error=str(error))
    return SyncResult(failed={failure.bundle: failure.reason for failure in report.failed}, warnings=report.warnings)


class _RefreshMarker(BaseModel, frozen=True):
    """`.sempkg/refresh.json`: the last announced refresh that this workspace took part in."""

    format: int = 1
    token: str = ""


async def _sync_corpus(old: Corpus, workspace: Workspace) -> tuple[Corpus, Refreshed]:
    """Sync the workspace, and return the new corpus with a report of what changed."""
    has_sources = old.packages or workspace.corpus_path.exists()
    synced = await _sync_in_child(workspace) if has_sources else SyncResult()
    if synced.error:
        raise WorkspaceError(f"{synced.error} The corpus in use stays as it was.")
    corpus = await asyncio.to_thread(Corpus.load, workspace, reusing=old)
    return corpus, _refresh_report(old, corpus, synced)


async def _sync_in_child(workspace: Workspace) -> SyncResult:
    """Run `sync` in a child process, which competes for no interpreter lock, returns its memory and can be stopped."""
    pipe, devnull = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    command = (sys.executable, "-P", "-X", "utf8", "-c", _CHILD_SCRIPT, workspace.root)
    child = await asyncio.create_subprocess_exec(*command, stdin=devnull, stdout=pipe, stderr=devnull)
    try:
        output, _ = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.terminate()
        await child.wait()
    if child.returncode:
        return SyncResult(error=f"The sync ended with status {child.returncode}. Run `sempkg-agent sync` to see why.")
    return SyncResult.model_validate_json(output.splitlines()[-1])


def _refresh_report(old: Corpus, new: Corpus, synced: SyncResult) -> Refreshed:
    before, after = ({each.bundle.label: each.bundle.fingerprint for each in corpus.indexes} for corpus in (old, new))
    return Refreshed(
        digest=new.info.digest,
        previous_digest=old.info.digest,
        added=[label for label in after if label not in before],
        changed=[label for label in after if label in before and before[label] != after[label]],
        removed=[label for label in before if label not in after],
        unchanged=[label for label in after if before.get(label) == after[label]],
        failed=synced.failed,
        warnings=[*synced.warnings, *new.info.warnings],
    )
