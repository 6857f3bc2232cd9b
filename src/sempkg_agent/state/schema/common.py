"""The metadata and column types that all tables share, and conversions for their values."""

from datetime import UTC, datetime

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()
SERIAL = BigInteger().with_variant(Integer, "sqlite")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL's text cannot hold, with a space."""
    return text.replace("\0", " ")


def utc(time: datetime) -> datetime:
    """Return a stored time in UTC. SQLite keeps no zone, and PostgreSQL answers in its own."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
