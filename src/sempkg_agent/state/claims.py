"""Claims on turns in progress, by which a turn that is sent to several replicas is answered by one."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select

from sempkg_agent.errors import StateError
from sempkg_agent.state.database import Database, insert_if_absent
from sempkg_agent.state.history import Turn, recorded_turn
from sempkg_agent.state.schema.replicas import claims

POLL_SECONDS = 0.25
RENEWAL_SECONDS = 5
ABANDONED = timedelta(seconds=20)  # a claim that is taken too soon costs a second answer, but none is recorded twice


class Claim:
    """One request's attempt to be the one that answers a turn."""

    def __init__(self, database: Database, answer_id: str) -> None:
        self._database, self._answer_id, self._holder = database, answer_id, secrets.token_hex(16)
        self._is_for_turn = claims.c.answer_id == answer_id
        self._is_ours = self._is_for_turn & (claims.c.holder == self._holder)

    @asynccontextmanager
    async def held(self, on_wait: Callable[[], None]) -> AsyncIterator[Turn | None]:
        """Give the turn if it has been recorded. Otherwise give None, and keep others from answering it meanwhile.

        `on_wait` is called if another request holds the claim. Without a database nothing is waited for.
        """
        try:
            recorded = await self._acquire(on_wait)
        except StateError:
            yield None
            return
        except asyncio.CancelledError:
            await self._release()  # the transaction was finished all the same
            raise
        renewing = asyncio.create_task(self._renew())
        try:
            yield recorded
        finally:
            renewing.cancel()
            await self._release()

    async def _acquire(self, on_wait: Callable[[], None]) -> Turn | None:
        recorded, must_wait = await self._database.transact(self._try)
        if must_wait:
            on_wait()
        while must_wait:
            await asyncio.sleep(POLL_SECONDS)
            recorded, must_wait = await self._database.transact(self._try)
        return recorded

    async def _release(self) -> None:
        with suppress(StateError):  # it will count as abandoned
            await self._database.transact(lambda c: c.execute(claims.delete().where(self._is_ours)).rowcount)

    def _try(self, connection: Connection) -> tuple[Turn | None, bool]:
        """Take the claim if it is free. Return the recorded turn, and whether to wait for another holder."""
        now = datetime.now(UTC)
        connection.execute(claims.delete().where(self._is_for_turn, claims.c.written_at < now - ABANDONED))
        insert_if_absent(connection, claims, {"answer_id": self._answer_id, "holder": self._holder, "written_at": now})
        is_ours = bool(connection.scalar(select(claims.c.holder).where(self._is_ours)))
        recorded = recorded_turn(connection, self._answer_id)  # read last: a holder records before it lets go
        return recorded, not (recorded or is_ours)

    async def _renew(self) -> None:
        renewal = claims.update().where(self._is_ours)
        while True:
            await asyncio.sleep(RENEWAL_SECONDS)
            with suppress(StateError):
                await self._database.transact(
                    lambda c: c.execute(renewal.values(written_at=datetime.now(UTC))).rowcount
                )
