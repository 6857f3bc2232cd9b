"""Slowing down whoever guesses at a token. Counted in memory, so that no stranger can make the database write."""

import math
import time

from cachetools import LRUCache
from starlette.exceptions import HTTPException

from sempkg_agent.state.tokens import digest

MAX_GUESSES = 10
GUESS_SECONDS = 60
MAX_CLIENTS = 10_000  # about 15 MB, if each has used all its guesses


class LoginThrottle:
    """Only different tokens count: a script that repeats a revoked one must not shut out its neighbours."""

    def __init__(self) -> None:
        self._wrong: LRUCache[str, dict[str, float]] = LRUCache(MAX_CLIENTS)
        """By client and digest, when each wrong token is forgiven."""

    def check(self, client: str) -> None:
        """Call it before comparing: if a right guess still got through, nothing would be slowed down."""
        if seconds := self.wait(client):
            detail = f"Too many wrong tokens came from this address. Try again in {seconds} s."
            raise HTTPException(429, detail, {"Retry-After": str(seconds)})

    def wait(self, client: str) -> int:
        recent = self._recent(client)
        return max(1, math.ceil(min(recent.values()) - time.monotonic())) if len(recent) >= MAX_GUESSES else 0

    def note(self, client: str, token: str) -> None:
        self._wrong[client] = {digest(token): time.monotonic() + GUESS_SECONDS} | self._recent(client)

    def _recent(self, client: str) -> dict[str, float]:
        now = time.monotonic()
        return {guess: until for guess, until in self._wrong.get(client, {}).items() if until > now}
