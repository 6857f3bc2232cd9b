"""The snapshot in use, kept in step with the workspace and with the other replicas."""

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
from sempkg_agent.assistant.snapshot import Snapshots
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.service import BundleSync, Refreshed, SyncInfo
from sempkg_agent.errors import SempkgAgentError, StateError, WorkspaceError
from sempkg_agent.retrieval.corpus import Corpus

if TYPE_CHECKING:
    from sempkg_agent.state.database import Database

RETRY_SECONDS = 60.0  # until an announced refresh that failed here is tried again

_CHILD = f"import sys, {__name__} as refreshing; print(refreshing.sync(sys.argv[1]).model_dump_json())"


class _Followed(BaseModel, frozen=True):
    """`.sempkg/refresh.json`: the last announced refresh that this workspace took part in."""

    format: int = 1
    token: str = ""


class Refresher:
    def __init__(
        self, workspace: Workspace, snapshots: Snapshots, restart: Callable[[], Awaitable[None]], progress: Progress
    ) -> None:
        """`restart` makes whatever else reads the workspace read it again."""
        self._workspace, self._snapshots, self._restart = workspace, snapshots, restart
        self._note = workspace.data / "refresh.json"
        self._followed = self._noted()  # before the corpus is read, which is then at least that new
        system_prompt = persona(snapshots.settings)
        self.snapshot = snapshots.of(Corpus.load(workspace, progress), system_prompt)
        self._owes_news = False
        self._failed = "", 0.0  # the token of a refresh, and when to try it again
        self._turn = asyncio.Lock()
        self._refreshed_at: datetime | None = None
        self._error: str | None = None

    async def lead(self, database: "Database") -> Refreshed:
        """Tell the replicas first, so that all sync at once, and even if this one dies meanwhile."""
        from sempkg_agent.state.refresh_signal import announce_refresh

        async with self._turn:
            try:
                _, token = await database.transact(announce_refresh)
            except StateError as error:
                self._owes_news, report = True, await self._refresh(self._followed)
                late = [f"Other replicas will follow once the database is back. {error}"] if database.is_server else []
                return report.model_copy(update={"warnings": [*report.warnings, *late]})
            return await self._refresh(token)

    async def look(self) -> Refreshed:
        """A refresh that concerns the replicas only if it finds a change."""
        async with self._turn:
            report = await self._refresh(self._followed)
            self._owes_news |= report.digest != report.previous_digest
            return report

    async def follow(self, database: "Database") -> Refreshed | None:
        """Pass on a refresh of which the others have not heard, and catch up with one of theirs."""
        from sempkg_agent.state.refresh_signal import announce_refresh, latest_refresh

        async with self._turn:
            if not self._owes_news:
                before = token = await database.transact(latest_refresh)
            else:
                before, token = await database.transact(announce_refresh)
                self._owes_news = False
            if before not in ("", self._followed):
                failed, retry_at = self._failed
                return None if token == failed and time.monotonic() < retry_at else await self._refresh(token)
            if token not in ("", self._followed):
                await self._caught_up(token)
            return None

    def status(self) -> SyncInfo:
        from sempkg_agent.curator.reports import read_status

        bundles = [BundleSync(bundle=label, **dict(each)) for label, each in read_status(self._workspace).items()]
        return SyncInfo(refreshed_at=self._refreshed_at, error=self._error, bundles=bundles)

    async def _refresh(self, token: str) -> Refreshed:
        try:
            system_prompt = await asyncio.to_thread(persona, self._snapshots.settings)
            corpus, report = await synced_corpus(self.snapshot.corpus, self._workspace)
            await self._restart()
            await asyncio.to_thread(self._snapshots.encoders.retry)
        except SempkgAgentError as error:
            self._error, self._failed = without_credentials(str(error)), (token, time.monotonic() + RETRY_SECONDS)
            raise
        self.snapshot = self._snapshots.of(corpus, system_prompt)
        self._refreshed_at, self._error = datetime.now(UTC), None
        if token != self._followed:
            await self._caught_up(token)
        return report

    async def _caught_up(self, token: str) -> None:
        self._followed = token
        with suppress(OSError):  # a note that is lost or torn costs one needless sync at the next start
            await asyncio.to_thread(self._note.write_text, _Followed(token=token).model_dump_json(), "utf-8")

    def _noted(self) -> str:
        try:
            return _Followed.model_validate_json(self._note.read_bytes()).token
        except (OSError, ValidationError):
            return ""


class Synced(BaseModel, frozen=True):
    """What the child reports."""

    error: str | None = None
    failed: dict[str, str] = {}
    warnings: list[str] = []


async def synced_corpus(old: Corpus, workspace: Workspace) -> tuple[Corpus, Refreshed]:
    has_sources = old.packages or workspace.corpus_path.exists()
    synced = await _sync_apart(workspace) if has_sources else Synced()
    if synced.error:
        raise WorkspaceError(f"{synced.error} The corpus in use stays as it was.")
    corpus = await asyncio.to_thread(Corpus.load, workspace, reusing=old)
    return corpus, _difference(old, corpus, synced)


def sync(root: str) -> Synced:
    from sempkg_agent.curator import Curator

    try:
        report = Curator(root).sync()
        Corpus.load(Workspace(Path(root)))  # indexes what sempkg installed, which no sync builds
    except SempkgAgentError as error:
        return Synced(error=str(error))
    return Synced(failed={failure.bundle: failure.reason for failure in report.failed}, warnings=report.warnings)


async def _sync_apart(workspace: Workspace) -> Synced:
    """In a process of its own, a build competes for no interpreter lock, returns its memory, and can be stopped."""
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    command = (sys.executable, "-P", "-X", "utf8", "-c", _CHILD, workspace.root)
    child = await asyncio.create_subprocess_exec(*command, stdin=nothing, stdout=pipe, stderr=nothing)
    try:
        output, _ = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.terminate()
        await child.wait()
    if child.returncode:
        return Synced(error=f"The sync ended with status {child.returncode}. Run `sempkg-agent sync` to see why.")
    return Synced.model_validate_json(output.splitlines()[-1])


def _difference(old: Corpus, new: Corpus, synced: Synced) -> Refreshed:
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
