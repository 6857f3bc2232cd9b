"""A client for other people's MCP servers, which may die or hang at any moment."""

from sempkg_agent.answering.mcp_client.connection import Fault, Reply
from sempkg_agent.answering.mcp_client.pool import BackendError, Patience, Pool, PoolHealth
from sempkg_agent.answering.mcp_client.target import Target

__all__ = ["BackendError", "Fault", "Patience", "Pool", "PoolHealth", "Reply", "Target"]
