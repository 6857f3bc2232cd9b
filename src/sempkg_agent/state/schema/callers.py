"""Who may ask, and what they have spent."""

from sqlalchemy import BigInteger, Column, DateTime, Index, String, Table, Text

from sempkg_agent.state.schema.common import metadata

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
