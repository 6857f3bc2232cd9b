"""What all tables share."""

from datetime import UTC, datetime

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()
SERIAL = BigInteger().with_variant(Integer, "sqlite")


def storable(text: str) -> str:
    """PostgreSQL's text holds no NUL."""
    return text.replace("\0", " ")


def utc(time: datetime) -> datetime:
    """SQLite keeps no zone, and PostgreSQL answers in its own."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
