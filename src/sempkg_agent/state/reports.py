"""Reading across all conversations, for the operator. Nothing here writes, or says who asked."""

from collections.abc import Collection
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Date, and_, func, or_, select

from sempkg_agent.state.history import Turn
from sempkg_agent.state.schema.callers import charges
from sempkg_agent.state.schema.history import turns
from sempkg_agent.state.spend import NANO
from sempkg_agent.state.times import utc

SHOWN_CHARS = 500  # of a question or a comment


class Asked(NamedTuple):
    id: int
    at: datetime
    question: str
    status: str
    rating: str | None
    comment: str | None


class Voted(NamedTuple):
    turn: Turn
    rating: str
    comment: str | None


def unhelpful_turns(connection: Connection, since: datetime, limit: int) -> list[Asked]:
    """Those voted down, and those refused unless the refusal was voted up. Newest first."""
    refused = and_(turns.c.status == "not_found", turns.c.rating.is_(None))
    question, comment = (func.substr(column, 1, SHOWN_CHARS) for column in (turns.c.question, turns.c.comment))
    query = (
        select(turns.c.id, turns.c.created_at, question, turns.c.status, turns.c.rating, comment)
        .where(turns.c.created_at >= since, or_(refused, turns.c.rating == "down"))
        .order_by(turns.c.created_at.desc(), turns.c.id.desc())
        .limit(limit)
    )
    return [Asked(key, utc(at), *rest) for key, at, *rest in connection.execute(query)]


def whole_turns(connection: Connection, ids: Collection[int]) -> dict[int, Turn]:
    rows = connection.execute(select(turns.c.id, turns.c.content).where(turns.c.id.in_(ids)))
    return {key: Turn.model_validate_json(content) for key, content in rows}


def voted_turns(connection: Connection, limit: int) -> list[Voted]:
    """The latest vote first."""
    latest = select(turns.c.content, turns.c.rating, turns.c.comment).where(turns.c.rating.is_not(None))
    rows = connection.execute(latest.order_by(turns.c.rated_at.desc(), turns.c.id.desc()).limit(limit))
    return [Voted(Turn.model_validate_json(content), rating, comment) for content, rating, comment in rows]


def daily_turns(connection: Connection, since: datetime) -> list[tuple[date, str, str | None, int]]:
    """How many turns there were of each day, status and rating."""
    day = _day(connection, turns.c.created_at)
    kinds = day, turns.c.status, turns.c.rating
    rows = connection.execute(select(*kinds, func.count()).where(turns.c.created_at >= since).group_by(*kinds))
    return [(when, status, rating, count) for when, status, rating, count in rows]


def daily_spend(connection: Connection, since: datetime) -> dict[date, float | None]:
    """In dollars, and None for a day with a request of unknown price."""
    day = _day(connection, charges.c.created_at)
    sums = select(day, func.sum(charges.c.nano_usd), func.count() - func.count(charges.c.nano_usd))
    rows = connection.execute(sums.where(charges.c.created_at >= since).group_by(day))
    return {when: None if unpriced else int(nanos or 0) / NANO for when, nanos, unpriced in rows}


def _day(connection: Connection, time: ColumnElement[Any]) -> ColumnElement[date]:
    """SQLite holds UTC as it was given; PostgreSQL would count days in the zone of the connection."""
    in_utc = time if connection.dialect.name == "sqlite" else func.timezone("UTC", time)
    return func.date(in_utc, type_=Date).label("day")
