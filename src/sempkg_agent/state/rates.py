"""A minute's allowance of requests for each caller, which refills evenly.

One number holds it: the time at which the allowance is whole again. A request moves that time on by its share of a
minute, and is refused if it would then lie more than a minute ahead. Times are microseconds since 1970.
"""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, select

from sempkg_agent.state.database import insert_if_absent
from sempkg_agent.state.expiry import delete_unlocked
from sempkg_agent.state.schema.callers import rates

SECOND = 10**6
MINUTE = 60 * SECOND


@dataclass(frozen=True)
class Verdict:
    rested_at: int
    wait: int
    """Until a request would be admitted; 0 if this one was."""


def clock() -> int:
    return time.time_ns() // 1_000


def judge(rested_at: int, now: int, per_minute: int) -> Verdict:
    after = max(rested_at, now) + MINUTE // per_minute
    wait = max(after - now - MINUTE, 0)
    return Verdict(rested_at if wait else after, wait)


def take(connection: Connection, name: str, per_minute: int) -> Verdict:
    """Judge one request by what all replicas have admitted."""
    is_meant = rates.c.name == name
    insert_if_absent(connection, rates, {"name": name, "rested_at": 0})
    rested_at = connection.scalar(select(rates.c.rested_at).where(is_meant).with_for_update())
    verdict = judge(rested_at or 0, clock(), per_minute)
    if not verdict.wait:
        connection.execute(rates.update().where(is_meant).values(rested_at=verdict.rested_at))
    return verdict


def forget_rested(connection: Connection) -> None:
    delete_unlocked(connection, rates, rates.c.rested_at < clock() - MINUTE)
