"""The service's periodic tasks: following other replicas' refreshes, refreshing, and deleting expired data."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.assistant.embedding import BackgroundEmbedding
from sempkg_agent.contract.service import Refreshed
from sempkg_agent.errors import SempkgAgentError, StateError
from sempkg_agent.lazy_imports import QUIET_SECONDS
from sempkg_agent.server import metrics
from sempkg_agent.state.expiry import delete_expired, delete_old_conversations
from sempkg_agent.state.spend import settle_overdue

FOLLOW_SECONDS = 1.0  # how late a replica hears of a refresh; each poll reads one row
PRUNE_SECONDS = 3_600.0
RETRY_SECONDS = 60.0  # after a task that failed

log = logging.getLogger(__name__)


class BackgroundTasks:
    """Runs the periodic tasks, and records the outcome of every refresh."""

    def __init__(self, assistant: Assistant, embedding: BackgroundEmbedding) -> None:
        self._assistant, self._embedding = assistant, embedding
        self._was_down = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run the periodic tasks for as long as the context is open."""
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def refresh(self) -> Refreshed:
        """Refresh at the operator's request, and restart embedding, so that one that failed is retried."""
        try:
            report = await self._assistant.refresh()
        except SempkgAgentError as error:
            _record_refresh_failure(error)
            raise
        _record_refresh(report)
        self._embedding.start()
        return report

    async def _run(self) -> None:
        await asyncio.sleep(QUIET_SECONDS)
        async with asyncio.TaskGroup() as group:
            group.create_task(_repeat(self._follow, FOLLOW_SECONDS))
            group.create_task(_repeat(self._prune, PRUNE_SECONDS))
            if interval := self._assistant.settings.refresh_interval:
                await asyncio.sleep(interval)
                await _repeat(lambda: self._await_refresh(self._assistant.refresher.poll()), interval)

    async def _follow(self) -> None:
        """Pick up another replica's refresh.

        This is also how an idle replica finds out that the database has gone or is back, and writes its overdue spend.
        """
        try:
            await settle_overdue(self._assistant.database)
            await self._await_refresh(self._assistant.refresher.follow(self._assistant.database))
        except StateError as error:
            self._record_database_status(error)
        else:
            self._record_database_status(None)

    def _record_database_status(self, error: StateError | None) -> None:
        if error and not self._was_down:
            log.warning("%s", error)
        elif self._was_down and not error:
            log.info("The state database is back.")
        self._was_down = bool(error)
        metrics.DATABASE_UP.set(not error)

    async def _await_refresh(self, refresh: Awaitable[Refreshed | None]) -> None:
        """Await and record a refresh, and restart embedding if the corpus changed."""
        try:
            if report := await refresh:
                _record_refresh(report)
                if report.digest != report.previous_digest:
                    self._embedding.start()
        except StateError:
            raise
        except SempkgAgentError as error:
            _record_refresh_failure(error)

    async def _prune(self) -> None:
        database, days = self._assistant.database, self._assistant.settings.retention_days
        await database.transact(delete_expired)
        if days and (count := await delete_old_conversations(database, days)):
            log.info("Conversations deleted after %d days: %d.", days, count)


async def _repeat(job: Callable[[], Awaitable[None]], seconds: float) -> None:
    """Run `job` every `seconds` until cancelled. After a failure, wait `RETRY_SECONDS` instead."""
    while True:
        pause = RETRY_SECONDS
        try:
            await job()
            pause = seconds
        except StateError as error:
            log.warning("A background task must wait. %s", error)
        except Exception:
            log.exception("A background task failed, and will be tried again.")
        await asyncio.sleep(pause)


def _record_refresh(report: Refreshed) -> None:
    metrics.REFRESHES.labels("partial" if report.failed else "ok").inc()
    log.info("Refreshed: %s", report.model_dump_json(include={"digest", "added", "changed", "removed", "failed"}))


def _record_refresh_failure(error: SempkgAgentError) -> None:
    metrics.REFRESHES.labels("failed").inc()
    log.warning("The refresh failed. %s", error)
