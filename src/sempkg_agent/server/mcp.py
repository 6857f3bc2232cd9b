"""The MCP server, with `ask` and the retrieval tools, and its HTTP transport. It only translates."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import wraps
from importlib.metadata import version as installed_version
from inspect import getdoc
from typing import Annotated, Any, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field, ValidationError
from starlette.types import ASGIApp

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.backends.attachment import Attachment
from sempkg_agent.backends.base import Installed
from sempkg_agent.backends.sempkg_output import ListedPackage
from sempkg_agent.contract.answers import AskRequest
from sempkg_agent.errors import SempkgAgentError, describe_invalid
from sempkg_agent.retrieval.scope import Searchable
from sempkg_agent.server import metrics
from sempkg_agent.server.mcp_check import check_tool
from sempkg_agent.server.mcp_lean import lean_tools
from sempkg_agent.server.mcp_tools import CHECK, exposed_tools, is_allowed
from sempkg_agent.server.routes import lookup
from sempkg_agent.tools.base import Package, Version
from sempkg_agent.tools.toolbox import tool_signatures

_INSTRUCTIONS = (
    "The code and documentation of pinned package versions. `ask` gives a cited answer; the other tools search and "
    "read. Pass the `version` that the user's project uses: no other version will then be shown."
)
_LEAN_INSTRUCTIONS = (
    "Code and docs of the project's dependencies. `package` is a name, for the version in use, or name@version."
)
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)

T = TypeVar("T")
Hook = Callable[[], Awaitable[None]]
CompareTo = Annotated[
    str | None, Field(description="Another version of the package, to ask what differs between them.")
]


class _Server(MCPServer):
    """A server that runs `before_call` ahead of each tool."""

    before_call: Hook | None = None

    async def call_tool(self, *arguments: Any, **named: Any) -> Any:
        if self.before_call:
            with _as_tool_errors():
                await self.before_call()
        return await super().call_tool(*arguments, **named)


def create_server(assistant: Assistant, before_call: Hook | None = None, *, is_local: bool = False) -> MCPServer:
    """Build an MCP server with `ask` and the tools that `MCP_ALLOWED_TOOLS` selects.

    Only one that `is_local`, on its client's standard input, may read the disk.
    """
    server = _empty_server(assistant, _INSTRUCTIONS, before_call)

    @server.tool(annotations=_READ_ONLY, structured_output=False)
    async def ask(
        context: Context[Any, Any],
        prompt: str,
        package: Package = None,
        version: Version = None,
        session_id: str | None = None,
        max_findings: int | None = None,
        model: str | None = None,
        compare_to: CompareTo = None,
    ) -> CallToolResult:
        """Answer a question in Markdown, citing the lines that the answer rests on.

        To ask a follow-up, pass the same `session_id` again: the one that came back, or one of your own.
        """
        with _as_tool_errors():
            request = AskRequest(
                prompt=prompt,
                package=package,
                version=version,
                compare_to=compare_to,
                session_id=session_id,
                max_findings=max_findings,
                model=model,
            )
            answer = await assistant.ask(request, caller=_caller(context))
        metrics.record_answer(answer, "mcp")
        texts = [TextContent(type="text", text=text) for text in (answer.markdown, f"session_id: {answer.session_id}")]
        return CallToolResult(content=[*texts], structured_content=answer.model_dump(mode="json"))

    for name in exposed_tools(assistant.settings):
        tool = _backend_tool(assistant, name)
        server.add_tool(tool, description=getdoc(tool), annotations=_READ_ONLY, structured_output=False)
    if is_allowed(CHECK, assistant.settings):
        check = _with_tool_errors(check_tool(assistant, is_local=is_local))
        server.add_tool(check, CHECK, annotations=_READ_ONLY, structured_output=False)
    if is_allowed(lookup.TOOL_NAME, assistant.settings):
        lookup.add_tool(server, assistant, _caller)
    return server


def create_lean_server(assistant: Assistant, before_call: Hook) -> MCPServer:
    """Build an MCP server with `ask` and those of the lean tools that `MCP_ALLOWED_TOOLS` selects."""
    exposed_tools(assistant.settings)  # which refuses an unknown name
    server = _empty_server(assistant, _LEAN_INSTRUCTIONS, before_call)
    for tool in lean_tools(assistant):
        if tool.__name__ == "ask" or is_allowed(tool.__name__, assistant.settings):
            server.add_tool(_with_tool_errors(tool), annotations=_READ_ONLY, structured_output=False)
    return server


def _empty_server(assistant: Assistant, instructions: str, before_call: Hook | None) -> MCPServer:
    version, log_level = installed_version("sempkg-agent"), assistant.settings.log_level
    server = _Server("sempkg-agent", instructions=instructions, version=version, log_level=log_level)
    server.before_call = before_call
    return server


def _with_tool_errors(tool: Callable[..., Awaitable[T]]) -> Callable[..., Awaitable[T]]:
    @wraps(tool)
    async def call(**arguments: object) -> T:
        with _as_tool_errors():
            return await tool(**arguments)

    return call


def _caller(context: Context[Any, Any]) -> str:
    """Return the caller's id. On standard input there is no HTTP request, and only one caller."""
    request = context.request_context.request
    return str(request.state.caller) if request else ""


def _backend_tool(assistant: Assistant, name: str) -> Callable[..., Awaitable[CallToolResult]]:
    """Return the tool as the SDK wants it, with the signature of the built-in one."""

    @wraps(tool_signatures()[name])
    async def call(**arguments: object) -> CallToolResult:
        backend = assistant.snapshot.backend
        with _as_tool_errors():
            output = await backend.call(name, arguments)
            packages = _list_packages(await backend.installed()) if name == "list_packages" else []
        meta = Attachment(evidence=output.evidence, packages=packages).as_meta()
        return CallToolResult(content=[TextContent(type="text", text=output.text)], _meta=meta)

    return call


def _list_packages(installed: Installed[Searchable]) -> list[ListedPackage]:
    cards = installed.cards
    return [
        ListedPackage(name, each.bundle.version, cards[each.bundle.label], is_default=each is versions[-1])
        for name, versions in installed.packages.items()
        for each in versions
    ]


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """Re-raise our errors as `ToolError`, the only class whose text the SDK shows to clients."""
    try:
        yield
    except ValidationError as error:
        raise ToolError(describe_invalid(error.errors())) from None
    except SempkgAgentError as error:
        raise ToolError(str(error)) from None


@asynccontextmanager
async def transport(assistant: Assistant) -> AsyncIterator[ASGIApp]:
    """Yield the ASGI app that serves MCP over streamable HTTP.

    It is stateless: no session grows in memory, outlives its token or is lost in a restart.
    """
    server = await asyncio.to_thread(create_server, assistant)
    checked_already = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # by `OriginMiddleware`
    server.streamable_http_app(stateless_http=True, transport_security=checked_already)
    async with server.session_manager.run():
        yield server.session_manager.handle_request
