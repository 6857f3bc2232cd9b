"""Times as they come back from the database."""

from datetime import UTC, datetime


def utc(time: datetime) -> datetime:
    """SQLite keeps no zone, and PostgreSQL answers in its own."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
