"""The tables of tokens, logouts, shares, rate limits and spend."""

from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, Index, String, Table, Text

from sempkg_agent.state.schema.common import metadata

# A revoked token keeps its row, which holds its name and keeps the service locked.
tokens = Table(
    "tokens",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("rotated_at", DateTime(timezone=True)),
    Column("revoked_at", DateTime(timezone=True)),
)

# The logins whose cookies admit no more. Nothing ends a copy of a cookie but this, so the rows stay.
logouts = Table(
    "logouts",
    metadata,
    Column("login", String(64), primary_key=True),
    Column("ended_at", DateTime(timezone=True), nullable=False),
    Index("logouts_by_time", "ended_at"),
)

shares = Table(
    "shares",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("answer_id", ForeignKey("turns.answer_id", ondelete="CASCADE"), nullable=False, unique=True),
    Column("created_at", DateTime(timezone=True), nullable=False),
)

# One row for each caller who has asked lately.
rates = Table(
    "rates",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("rested_at", BigInteger, nullable=False),  # microseconds since 1970: then the allowance is whole again
)

# One row for each model request. Spend outlives its conversation, hence no foreign key.
charges = Table(
    "charges",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("conversation", String(64), nullable=False),
    Column("owner", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("settled_at", DateTime(timezone=True)),  # until then, the amounts are those reserved
    Column("model", Text, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("nano_usd", BigInteger),  # null when the price is unknown
    Index("charges_by_time", "created_at"),
)

# Running totals, one row for each thing that may have a budget.
accounts = Table(
    "accounts",
    metadata,
    Column("name", String(128), primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("nano_usd", BigInteger, nullable=False),
)
