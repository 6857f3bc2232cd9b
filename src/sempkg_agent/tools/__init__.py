"""The retrieval tools, defined once for the model agent and for MCP. docs/reference/tools.md describes them."""

from sempkg_agent.tools.base import ToolError
from sempkg_agent.tools.output import MAX_RESULT_CHARS, Output
from sempkg_agent.tools.toolbox import TOOL_NAMES, Toolbox

__all__ = ["MAX_RESULT_CHARS", "TOOL_NAMES", "Output", "ToolError", "Toolbox"]
