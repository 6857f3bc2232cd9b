"""What the processes of one deployment tell each other."""

from sqlalchemy import Column, String, Table, Text

from sempkg_agent.state.schema.common import metadata

secrets = Table(
    "secrets",
    metadata,
    Column("name", String(128), primary_key=True),
    Column("value", Text, nullable=False),
)
