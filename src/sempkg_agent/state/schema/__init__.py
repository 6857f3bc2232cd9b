"""The tables as they are today, in types that SQLite and PostgreSQL share. `migrations/` says how they came to be."""

from sempkg_agent.state.schema import callers, history, replicas
from sempkg_agent.state.schema.common import metadata

__all__ = ["REVISION", "callers", "history", "metadata", "replicas"]

REVISION = "0006"
