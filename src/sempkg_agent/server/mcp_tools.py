"""The choice of retrieval tools for MCP. It imports no SDK, so `serve` can check the setting before it listens."""

from sempkg_agent.errors import UsageError
from sempkg_agent.server.routes import lookup
from sempkg_agent.settings import Settings
from sempkg_agent.tools import TOOL_NAMES

CHECK = "check"


def is_allowed(tool: str, settings: Settings) -> bool:
    return not settings.mcp_allowed_tools or tool in settings.mcp_allowed_tools


def exposed_tools(settings: Settings) -> list[str]:
    """Return the retrieval tools that `MCP_ALLOWED_TOOLS` allows. An unknown name raises `UsageError`."""
    allowed = settings.mcp_allowed_tools or TOOL_NAMES
    if unknown := set(allowed).difference(TOOL_NAMES, ["ask", CHECK, lookup.TOOL_NAME]):
        raise UsageError(f"SEMPKG_AGENT_MCP_ALLOWED_TOOLS names no tool {min(unknown)!r}. Use {', '.join(TOOL_NAMES)}.")
    return [name for name in TOOL_NAMES if name in allowed]
