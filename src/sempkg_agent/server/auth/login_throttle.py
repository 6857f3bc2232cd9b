"""Throttle failed logins by client. They are counted in memory, so that no stranger can make the database write."""

import math
import time

from cachetools import LRUCache
from starlette.exceptions import HTTPException

from sempkg_agent.state.tokens import digest

MAX_FAILURES = 10
WINDOW_SECONDS = 60
MAX_CLIENTS = 10_000  # about 15 MB, if each has used all its attempts


class LoginThrottle:
    """Blocks a client that has sent too many wrong tokens.

    Only different tokens count: a script that repeats a revoked one must not shut out its neighbours.
    """

    def __init__(self) -> None:
        self._failures: LRUCache[str, dict[str, float]] = LRUCache(MAX_CLIENTS)
        """By client and digest, when each wrong token stops counting."""

    def check(self, client: str) -> None:
        """Raise a 429 if the client is throttled.

        Call it before comparing: if a right guess still got through, nothing would be slowed down.
        """
        if seconds := self.retry_after(client):
            detail = f"Too many wrong tokens came from this address. Try again in {seconds} s."
            raise HTTPException(429, detail, {"Retry-After": str(seconds)})

    def retry_after(self, client: str) -> int:
        """Return the seconds until the client may try again, or 0."""
        recent = self._recent(client)
        return max(1, math.ceil(min(recent.values()) - time.monotonic())) if len(recent) >= MAX_FAILURES else 0

    def record_failure(self, client: str, token: str) -> None:
        self._failures[client] = {digest(token): time.monotonic() + WINDOW_SECONDS} | self._recent(client)

    def _recent(self, client: str) -> dict[str, float]:
        now = time.monotonic()
        return {token_digest: until for token_digest, until in self._failures.get(client, {}).items() if until > now}
