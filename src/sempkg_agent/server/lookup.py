"""The lookup over REST and MCP. Both only translate."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from sempkg_agent.answering.lookup.messages import CellId, LookupAnswer, LookupQuestion, LookupRequest
from sempkg_agent.assistant import Assistant

TOOL_NAME = "ask_kb_builder"


def routes(assistant: Assistant) -> APIRouter:
    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        warming = asyncio.create_task(assistant.lookups.desk.warm())
        yield
        warming.cancel()
        await assistant.lookups.desk.aclose()

    router = APIRouter(lifespan=lifespan)

    @router.post("/v1/lookup")
    async def lookup(request: LookupRequest) -> LookupAnswer:
        """One fact from an equipment record. A valid request always gets status 200."""
        return await assistant.lookup(request)

    return router


def add_tool(server: MCPServer, assistant: Assistant) -> None:
    @server.tool(TOOL_NAME, annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    async def ask_kb_builder(cell_id: CellId, question: LookupQuestion) -> str:
        """Look up one fact in a cell's equipment record, such as a limit, a torque or a service interval.

        Returns JSON with `answer`, `source` and `confidence`. A null source means that no value was found.
        """
        return (await assistant.lookup(LookupRequest(cell_id=cell_id, question=question))).model_dump_json()
