"""The tools and `ask` over MCP, for any transport. It only translates."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.metadata import version as installed_version
from inspect import getdoc

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import ValidationError

from sempkg_agent.assistant import Assistant
from sempkg_agent.contract import AskRequest
from sempkg_agent.errors import SempkgAgentError, UsageError, describe_invalid
from sempkg_agent.retrieval.tools import TOOL_NAMES
from sempkg_agent.retrieval.tools.definition import Package, Version
from sempkg_agent.server import lookup

_INSTRUCTIONS = (
    "The code and documentation of pinned package versions. `ask` gives a cited answer; the other tools search and "
    "read. Pass the `version` that the user's project uses: no other version will then be shown."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def create_server(assistant: Assistant) -> MCPServer:
    """`ask`, and the tools that `MCP_ALLOWED_TOOLS` selects."""
    allowed = assistant.settings.mcp_allowed_tools or TOOL_NAMES
    if unknown := set(allowed).difference(TOOL_NAMES, ["ask", lookup.TOOL_NAME]):
        raise UsageError(f"SEMPKG_AGENT_MCP_ALLOWED_TOOLS names no tool {min(unknown)!r}. Use {', '.join(TOOL_NAMES)}.")
    server = MCPServer(
        "sempkg-agent",
        instructions=_INSTRUCTIONS,
        version=installed_version("sempkg-agent"),
        log_level=assistant.settings.log_level,
    )

    @server.tool(structured_output=False)
    async def ask(prompt: str, package: Package = None, version: Version = None, session_id: str | None = None) -> str:
        """Answer a question in Markdown, citing the lines that the answer rests on."""
        with _reported():
            request = AskRequest(prompt=prompt, package=package, version=version, session_id=session_id)
            return (await assistant.ask(request)).markdown

    for name in TOOL_NAMES:
        if name in allowed:
            tool = _on_current_corpus(assistant, name)
            server.add_tool(tool, description=getdoc(tool), annotations=_READS, structured_output=False)
    if lookup.TOOL_NAME in allowed or not assistant.settings.mcp_allowed_tools:
        lookup.add_tool(server, assistant)
    return server


def _on_current_corpus(assistant: Assistant, name: str) -> Callable[..., str]:
    @wraps(assistant.toolbox().functions()[name])
    def call(**arguments: object) -> str:
        with _reported():
            return assistant.toolbox().functions()[name](**arguments)

    return call


@contextmanager
def _reported() -> Iterator[None]:
    """The SDK shows clients the text of its own error class only."""
    try:
        yield
    except ValidationError as error:
        raise ToolError(describe_invalid(error.errors())) from None
    except SempkgAgentError as error:
        raise ToolError(str(error)) from None
