"""The retrieval tools, defined once for the model agent and for MCP. docs/tools.md describes them."""

from sempkg_agent.retrieval.tools.definition import ToolError
from sempkg_agent.retrieval.tools.rendering import MAX_RESULT_CHARS, render_passages
from sempkg_agent.retrieval.tools.toolbox import TOOL_NAMES, Toolbox

__all__ = ["MAX_RESULT_CHARS", "TOOL_NAMES", "ToolError", "Toolbox", "render_passages"]
