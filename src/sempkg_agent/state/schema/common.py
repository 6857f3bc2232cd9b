"""What all tables share."""

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()
SERIAL = BigInteger().with_variant(Integer, "sqlite")


def storable(text: str) -> str:
    """PostgreSQL's text holds no NUL."""
    return text.replace("\0", " ")
