"""What the lock needs from the database, kept in memory so that no request waits for a database that is down."""

import asyncio
import logging
import math
import secrets
import time

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.errors import StateError
from sempkg_agent.state.auth_marker import AuthMarker
from sempkg_agent.state.tokens import Tokens, digest

READ_SECONDS = 2
STALE_SECONDS = 4  # an older copy is read again before it is used, so that a revocation takes under 5 s
PATIENCE_SECONDS = 1  # a database that takes longer is not waited for

log = logging.getLogger(__name__)


class TokenCache:
    def __init__(self, assistant: Assistant) -> None:
        self.cookie_secret = secrets.token_hex(32)
        """This process's own, until the shared one has been read."""
        self.digests: dict[str, str | None] = {}
        """Of the named tokens, by name. A revoked one has none."""
        self._database, self._mark = assistant.database, AuthMarker(assistant.settings)
        self._names: dict[str, str] = {}
        self._reading: asyncio.Task[None] | None = None
        self._began = self._as_of = -math.inf  # when the latest reading began, and the latest that has ended
        self._has_secret = self._has_failed = False

    async def watch(self) -> None:
        """Until cancelled. Even an idle replica must know of a revocation before an outage begins."""
        while True:
            await self._read_soon()
            await asyncio.sleep(READ_SECONDS)

    @property
    def is_cut_off(self) -> bool:
        """Whether the database is down, or too slow to wait for."""
        is_reading = self._reading and not self._reading.done()
        return self._has_failed or bool(is_reading and time.monotonic() > self._began + PATIENCE_SECONDS)

    async def is_locked(self) -> bool:
        if not self._mark.is_locked:
            await self.catch_up()
        return self._mark.is_locked

    def name_of(self, token: str) -> str | None:
        return self._names.get(digest(token))

    async def catch_up(self, max_age: float = STALE_SECONDS) -> None:
        """Only the first reading is waited for to its end: before it, nothing at all is known."""
        wanted = time.monotonic() - max_age
        while self._as_of <= wanted:
            reading, is_first = self._read_soon(), self._as_of == -math.inf
            if self.is_cut_off and not is_first:
                return
            await asyncio.wait([reading], timeout=None if is_first else PATIENCE_SECONDS)
            if reading.done():
                reading.result()

    def _read_soon(self) -> asyncio.Task[None]:
        """However many want it, one reading runs at a time."""
        if not self._reading or self._reading.done():
            self._began, self._reading = time.monotonic(), asyncio.create_task(self._read())
        return self._reading

    async def _read(self) -> None:
        try:
            await self._read_tokens()
            if not self._has_secret:
                self.cookie_secret, self._has_secret = await self._database.secret("cookies"), True
        except StateError as error:
            if not self._has_failed:
                log.warning("Tokens and logins are judged by what was last read. %s", error)
            self._has_failed = True
        else:
            self._has_failed = False
        self._as_of = self._began

    async def _read_tokens(self) -> None:
        digests = await Tokens(self._database).digests()
        if digests and not self.digests and not self._mark.set():
            log.warning("The workspace is read-only. Set SEMPKG_AGENT_LOCKED=true, or a start in an outage is open.")
        self.digests, self._names = digests, {held: name for name, held in digests.items() if held}
