"""What the service does unasked: following the other replicas, refreshing at intervals, and forgetting."""

import asyncio
import logging
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.service import Refreshed
from sempkg_agent.errors import SempkgAgentError, StateError
from sempkg_agent.lazy_imports import QUIET_SECONDS
from sempkg_agent.retrieval.encoders import OFF
from sempkg_agent.server import metrics
from sempkg_agent.settings import Settings
from sempkg_agent.state.expiry import forget_expired, forget_old
from sempkg_agent.state.spend import settle_overdue

FOLLOW_SECONDS = 1.0  # how late a replica hears of a refresh; each look reads one row
FORGET_SECONDS = 3_600.0
RETRY_SECONDS = 60.0  # after a chore that failed

log = logging.getLogger(__name__)

_LOWEST_PRIORITY = 19


class BackgroundEmbedding:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Begin again, on the workspace as it is now. What an earlier run computed is kept."""
        self.stop()
        if self._settings.embedding_model.lower() == OFF:
            return
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sempkg_agent", "-C", self._settings.mcp_workspace, "embed"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self._process.pid, _LOWEST_PRIORITY)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None


class BackgroundTasks:
    def __init__(self, assistant: Assistant, embedding: BackgroundEmbedding) -> None:
        self._assistant, self._embedding = assistant, embedding
        self._was_down = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = asyncio.create_task(self._run())
        try:
            yield
        finally:
            chores.cancel()
            await asyncio.wait([chores])

    async def refresh(self) -> Refreshed:
        """One that the operator asks for. It also gives an embedding that failed another try."""
        try:
            report = await self._assistant.refresh()
        except SempkgAgentError as error:
            _count_failure(error)
            raise
        _count(report)
        self._embedding.start()
        return report

    async def _run(self) -> None:
        await asyncio.sleep(QUIET_SECONDS)
        async with asyncio.TaskGroup() as group:
            group.create_task(_repeat(self._follow, FOLLOW_SECONDS))
            group.create_task(_repeat(self._forget, FORGET_SECONDS))
            if interval := self._assistant.settings.refresh_interval:
                await asyncio.sleep(interval)
                await _repeat(lambda: self._refreshed(self._assistant.refresher.look()), interval)

    async def _follow(self) -> None:
        """It is also how an idle replica finds out that the database has gone or is back, and tells what it spent."""
        try:
            await settle_overdue(self._assistant.database)
            await self._refreshed(self._assistant.refresher.follow(self._assistant.database))
        except StateError as error:
            self._note_database(error)
        else:
            self._note_database(None)

    def _note_database(self, error: StateError | None) -> None:
        if error and not self._was_down:
            log.warning("%s", error)
        elif self._was_down and not error:
            log.info("The state database is back.")
        self._was_down = bool(error)
        metrics.DATABASE_UP.set(not error)

    async def _refreshed(self, refresh: Awaitable[Refreshed | None]) -> None:
        try:
            if report := await refresh:
                _count(report)
                if report.digest != report.previous_digest:
                    self._embedding.start()
        except StateError:
            raise
        except SempkgAgentError as error:
            _count_failure(error)

    async def _forget(self) -> None:
        database, days = self._assistant.database, self._assistant.settings.retention_days
        await database.transact(forget_expired)
        if days and (count := await forget_old(database, days)):
            log.info("Conversations deleted after %d days: %d.", days, count)


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    """Until cancelled."""
    while True:
        pause = RETRY_SECONDS
        try:
            await chore()
            pause = seconds
        except StateError as error:
            log.warning("A chore must wait. %s", error)
        except Exception:
            log.exception("A chore failed, and will be tried again.")
        await asyncio.sleep(pause)


def _count(report: Refreshed) -> None:
    metrics.REFRESHES.labels("partial" if report.failed else "ok").inc()
    log.info("Refreshed: %s", report.model_dump_json(include={"digest", "added", "changed", "removed", "failed"}))


def _count_failure(error: SempkgAgentError) -> None:
    metrics.REFRESHES.labels("failed").inc()
    log.warning("The refresh failed. %s", error)
