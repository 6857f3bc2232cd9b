"""Queries across all conversations, for the operator's reports. Nothing here writes, or says who asked."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Date, Text, and_, case, func, or_, select

from sempkg_agent.state.history import Turn
from sempkg_agent.state.schema.callers import charges
from sempkg_agent.state.schema.common import utc
from sempkg_agent.state.schema.history import turns
from sempkg_agent.state.spend import NANO

SHOWN_CHARS = 500  # of a question or its subject
IDS_AT_ONCE = 5_000  # SQLite takes 32,766 parameters

_IS_UNHELPFUL = or_(and_(turns.c.status == "not_found", turns.c.rating.is_(None)), turns.c.rating == "down")


class Topic(NamedTuple):
    """What a question's wording leaves unsaid."""

    packages: str
    """The names that it was held to, space-separated."""
    subject: str | None


class QuestionRow(NamedTuple):
    id: int
    at: datetime
    question: str
    status: str
    rating: str | None
    comment: str | None


class VotedTurn(NamedTuple):
    turn: Turn
    rating: str
    comment: str | None


def unhelpful_questions(connection: Connection, since: datetime, limit: int) -> dict[int, tuple[Topic, str]]:
    """Return the unhelpful questions and their topics by their turn's id, newest first.

    They are those voted down, and those refused unless the refusal was voted up.
    """
    columns = turns.c.id, turns.c.packages, _shortened(turns.c.subject), _shortened(turns.c.question)
    query = select(*columns).where(turns.c.created_at >= since, _IS_UNHELPFUL)
    rows = connection.execute(query.order_by(turns.c.created_at.desc(), turns.c.id.desc()).limit(limit))
    return {key: (Topic(packages, subject), question) for key, packages, subject, question in rows}


def unhelpful_turns(connection: Connection, ids: Sequence[int]) -> dict[int, QuestionRow]:
    """Return the turns among `ids` that still exist and are still unhelpful."""
    columns = turns.c.created_at, _shortened(turns.c.question), turns.c.status, turns.c.rating, turns.c.comment
    query = select(turns.c.id, *columns).where(_IS_UNHELPFUL)
    return {
        key: QuestionRow(key, utc(at), *rest)
        for start in range(0, len(ids), IDS_AT_ONCE)
        for key, at, *rest in connection.execute(query.where(turns.c.id.in_(ids[start : start + IDS_AT_ONCE])))
    }


def whole_turns(connection: Connection, ids: Collection[int]) -> dict[int, Turn]:
    """Return the stored turns with these ids."""
    rows = connection.execute(select(turns.c.id, turns.c.content).where(turns.c.id.in_(ids)))
    return {key: Turn.model_validate_json(content) for key, content in rows}


def voted_turns(connection: Connection, limit: int) -> list[VotedTurn]:
    """Return the turns that have a vote, the latest vote first."""
    latest = select(turns.c.content, turns.c.rating, turns.c.comment).where(turns.c.rating.is_not(None))
    rows = connection.execute(latest.order_by(turns.c.rated_at.desc(), turns.c.id.desc()).limit(limit))
    return [VotedTurn(Turn.model_validate_json(content), rating, comment) for content, rating, comment in rows]


def daily_turns(connection: Connection, since: datetime) -> list[tuple[date, str, str | None, int]]:
    """Count the turns by day, status and rating."""
    day = _day(connection, turns.c.created_at)
    kinds = day, turns.c.status, turns.c.rating
    rows = connection.execute(select(*kinds, func.count()).where(turns.c.created_at >= since).group_by(*kinds))
    return [(when, status, rating, count) for when, status, rating, count in rows]


def daily_spend(connection: Connection, since: datetime) -> dict[date, float | None]:
    """Return each day's spend in dollars, or None for a day with a request of unknown price."""
    day = _day(connection, charges.c.created_at)
    sums = select(day, func.sum(charges.c.nano_usd), func.count() - func.count(charges.c.nano_usd))
    rows = connection.execute(sums.where(charges.c.created_at >= since).group_by(day))
    return {when: None if unpriced else int(nanos or 0) / NANO for when, nanos, unpriced in rows}


def _shortened(text: ColumnElement[Any]) -> ColumnElement[str]:
    start = func.substr(text, 1, SHOWN_CHARS - 1, type_=Text)
    return case((func.length(text) > SHOWN_CHARS, start + "…"), else_=text)


def _day(connection: Connection, time: ColumnElement[Any]) -> ColumnElement[date]:
    """Return the UTC date of `time`.

    SQLite holds UTC as it was given; PostgreSQL would count days in the zone of the connection.
    """
    in_utc = time if connection.dialect.name == "sqlite" else func.timezone("UTC", time)
    return func.date(in_utc, type_=Date).label("day")
