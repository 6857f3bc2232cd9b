"""The assistant as an A2A agent, in protocols 1.0 and 0.3."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from pydantic_core import from_json
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import request_response
from starlette.types import ASGIApp

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.server.a2a.card import agent_card, card_json
from sempkg_agent.server.a2a.executor import QUEUED_AS
from sempkg_agent.server.a2a.relay import CancellableExecutor, NewTaskMarker, PollingEventStream
from sempkg_agent.server.a2a.tasks import DatabaseTaskStore
from sempkg_agent.server.limits import caller_or_address
from sempkg_agent.server.sse import PING_SECONDS

INTERRUPTED_TASK_SECONDS = (
    0.1  # then a task that waits for a reply lives in the store alone, as any replica may resume it
)
_PARSE_ERROR = -32700


class _CallerContextBuilder(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["caller"] = request.state.caller
        context.state[QUEUED_AS] = caller_or_address(request)
        return context


@asynccontextmanager
async def transport(assistant: Assistant) -> AsyncIterator[ASGIApp]:
    """Yield the ASGI app for A2A, which answers GET with the agent card and POST as JSON-RPC."""
    tasks = DatabaseTaskStore(assistant.database)
    handler = DefaultRequestHandler(
        CancellableExecutor(assistant, tasks),
        tasks,
        agent_card(assistant.settings),
        request_context_builder=NewTaskMarker(),
        event_stream=PollingEventStream(tasks),
        interrupted_task_timeout=INTERRUPTED_TASK_SECONDS,
    )
    dispatcher = JsonRpcDispatcher(handler, context_builder=_CallerContextBuilder(), enable_v0_3_compat=True)

    async def respond(request: Request) -> Response:
        if request.method != "POST":
            return JSONResponse(card_json(assistant.settings, str(request.base_url)))
        try:
            from_json(await request.body(), allow_inf_nan=False)
        except ValueError as error:  # the SDK's own parser lets through what it then cannot write back
            problem = {"code": _PARSE_ERROR, "message": f"The request is not valid JSON: {error}."}
            return JSONResponse({"jsonrpc": "2.0", "id": None, "error": problem})
        response = await dispatcher.handle_requests(request)
        if not isinstance(response, EventSourceResponse):
            return Response(
                _restore_integers(bytes(response.body)), response.status_code, media_type="application/json"
            )
        frames: Any = response.body_iterator
        response.body_iterator = (frame | {"data": _restore_integers(frame["data"])} async for frame in frames)
        response.ping_interval = PING_SECONDS
        return response

    flushing = asyncio.create_task(tasks.flush_unsaved())
    try:
        yield request_response(respond)
    finally:
        flushing.cancel()
        await handler.aclose()


def _restore_integers(document: str | bytes) -> str:
    """Rewrite whole floats in a JSON document as integers.

    Protobuf knows only floats in a data part, and a typed client refuses `12.0` for a line number.
    """

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    return json.dumps(json.loads(document, parse_float=number))
