"""A cache of what authentication needs from the database, so that no request waits for one that is down."""

import asyncio
import logging
import math
import secrets
import time

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.errors import StateError
from sempkg_agent.state.auth_marker import AuthMarker
from sempkg_agent.state.logouts import Logouts
from sempkg_agent.state.tokens import Tokens, digest

READ_SECONDS = 2
STALE_SECONDS = 4  # an older copy is read again before it is used, so that a revocation takes under 5 s
DATABASE_TIMEOUT_SECONDS = 1  # a database that takes longer is not waited for

log = logging.getLogger(__name__)


class TokenCache:
    """Holds the named tokens' digests, the ended logins and the cookie secret in memory."""

    def __init__(self, assistant: Assistant) -> None:
        self.cookie_secret = secrets.token_hex(32)
        """This process's own, until the shared one has been read."""
        self.digests: dict[str, str | None] = {}
        """Of the named tokens, by name. A revoked one has none."""
        self.logouts = Logouts(assistant.database)
        self._database, self._marker = assistant.database, AuthMarker(assistant.settings)
        self._names: dict[str, str] = {}
        self._read_task: asyncio.Task[None] | None = None
        self._started_at = self._as_of = -math.inf  # when the latest read began, and the latest that has ended
        self._has_secret = self._has_failed = False

    async def watch(self) -> None:
        """Reload the cache at intervals until cancelled.

        Even an idle replica must know of a revocation before an outage begins.
        """
        while True:
            await self._start_read()
            await asyncio.sleep(READ_SECONDS)

    @property
    def is_database_down(self) -> bool:
        """Whether the database is down, or too slow to wait for."""
        is_reading = self._read_task and not self._read_task.done()
        return self._has_failed or bool(is_reading and time.monotonic() > self._started_at + DATABASE_TIMEOUT_SECONDS)

    async def is_locked(self) -> bool:
        """Return whether the service requires authentication."""
        if not self._marker.is_locked:
            await self.ensure_fresh()
        return self._marker.is_locked

    def name_of(self, token: str) -> str | None:
        return self._names.get(digest(token))

    async def ensure_fresh(self, max_age: float = STALE_SECONDS) -> None:
        """Reload the cache if it is older than `max_age` seconds.

        Only the first read is waited for to its end: before it, nothing at all is known.
        """
        cutoff = time.monotonic() - max_age
        while self._as_of <= cutoff:
            task, is_first = self._start_read(), self._as_of == -math.inf
            if self.is_database_down and not is_first:
                return
            await asyncio.wait([task], timeout=None if is_first else DATABASE_TIMEOUT_SECONDS)
            if task.done():
                task.result()

    def _start_read(self) -> asyncio.Task[None]:
        """Start a read unless one is running, and return its task."""
        if not self._read_task or self._read_task.done():
            self._started_at, self._read_task = time.monotonic(), asyncio.create_task(self._read())
        return self._read_task

    async def _read(self) -> None:
        try:
            await self._read_tokens()
            await self.logouts.sync()
            if not self._has_secret:
                self.cookie_secret, self._has_secret = await self._database.secret("cookies"), True
        except StateError as error:
            if not self._has_failed:
                log.warning("Tokens and logins are judged by what was last read. %s", error)
            self._has_failed = True
        else:
            self._has_failed = False
        self._as_of = self._started_at

    async def _read_tokens(self) -> None:
        digests = await Tokens(self._database).digests()
        if digests and not self.digests and not self._marker.set():
            log.warning("The workspace is read-only. Set SEMPKG_AGENT_LOCKED=true, or a start in an outage is open.")
        self.digests, self._names = digests, {hashed: name for name, hashed in digests.items() if hashed}
