"""The lookup over REST and MCP. Both only translate."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.lookup import CellId, LookupAnswer, LookupQuestion, LookupRequest
from sempkg_agent.server.auth.middleware import Caller

if TYPE_CHECKING:
    from mcp.server import MCPServer

TOOL_NAME = "ask_kb_builder"


def routes(assistant: Assistant) -> APIRouter:
    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        warming = asyncio.create_task(assistant.lookups.service.warm())
        yield
        warming.cancel()
        await assistant.lookups.service.aclose()

    router = APIRouter(lifespan=lifespan)

    @router.post("/v1/lookup")
    async def lookup(request: LookupRequest, caller: Caller) -> LookupAnswer:
        """One fact from an equipment record. A valid request always gets status 200."""
        return await assistant.lookup(request, caller=caller)

    return router


def add_tool(server: "MCPServer", assistant: Assistant, caller_of: Callable[[Any], str]) -> None:
    """Register the lookup tool on an MCP server."""
    # Imported here, or the SDK's loading would delay the server's first reply.
    from mcp.server.mcpserver import Context
    from mcp.types import ToolAnnotations

    @server.tool(TOOL_NAME, annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    async def ask_kb_builder(context: Context[Any, Any], cell_id: CellId, question: LookupQuestion) -> str:
        """Look up one fact in a cell's equipment record, such as a limit, a torque or a service interval.

        Returns JSON with `answer`, `source` and `confidence`. A null source means that no value was found.
        """
        request = LookupRequest(cell_id=cell_id, question=question)
        return (await assistant.lookup(request, caller=caller_of(context))).model_dump_json()
