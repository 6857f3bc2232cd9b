"""The rate limiter (GCRA): a minute's allowance of requests for each caller, which refills evenly.

One number holds it: the time at which the allowance is full again. A request moves that time on by its share of a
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
class Decision:
    """The outcome of one request: when the allowance is full again, and how long to wait."""

    full_at: int
    wait: int
    """Microseconds until a request would be allowed; 0 if this one was."""


def clock() -> int:
    """Return the time in microseconds since 1970."""
    return time.time_ns() // 1_000


def decide(full_at: int, now: int, per_minute: int) -> Decision:
    """Decide whether a request at `now` is allowed."""
    after = max(full_at, now) + MINUTE // per_minute
    wait = max(after - now - MINUTE, 0)
    return Decision(full_at if wait else after, wait)


def acquire(connection: Connection, name: str, per_minute: int) -> Decision:
    """Decide on one request by what all replicas have allowed, and count it if it is."""
    is_caller = rates.c.name == name
    insert_if_absent(connection, rates, {"name": name, "rested_at": 0})
    full_at = connection.scalar(select(rates.c.rested_at).where(is_caller).with_for_update())
    decision = decide(full_at or 0, clock(), per_minute)
    if not decision.wait:
        connection.execute(rates.update().where(is_caller).values(rested_at=decision.full_at))
    return decision


def delete_idle(connection: Connection) -> None:
    """Delete the rows of callers whose allowance has been full for a minute."""
    delete_unlocked(connection, rates, rates.c.rested_at < clock() - MINUTE)
