"""The rate limit on each caller's questions and searches. Nothing else counts."""

import asyncio
import math
from contextlib import suppress

from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.errors import StateError
from sempkg_agent.server.auth.proxies import client_network
from sempkg_agent.server.auth.token_cache import PATIENCE_SECONDS, TokenCache
from sempkg_agent.state import rates
from sempkg_agent.state.tokens import digest

_COUNTED_ROUTES = ("/v1/ask", "/v1/ask/stream", "/v1/search", "/v1/lookup", "/v1/diff")
_RPC_ROUTES = ("/mcp", "/mcp/", "/a2a", "/")
_COUNTED_METHODS = ("tools/call", "SendMessage", "SendStreamingMessage", "message/send", "message/stream")
_RPC_ERROR = 429  # outside the range that JSON-RPC and its protocols reserve


class Rates:
    """The database counts for all replicas. Each also counts for itself, and goes by that when it gets no reply."""

    def __init__(self, app: ASGIApp, assistant: Assistant, token_cache: TokenCache) -> None:
        self._app, self._database, self._token_cache = app, assistant.database, token_cache
        self._per_minute = assistant.settings.caller_requests_per_minute or 0
        self._rested_at: dict[str, int] = {}
        self._tidied_at = 0
        self._taking: set[asyncio.Task[rates.Verdict | None]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if self._per_minute and scope["type"] == "http" and _counts(request := Request(scope)):
            identity = request.state.identity
            # A cookie can be dropped, so those without a name are told apart by address.
            if wait := await self._wait(digest(identity.caller if identity.is_named else client_network(request))):
                app = self._refusal(request, math.ceil(wait / rates.SECOND))
        await app(scope, receive, send)

    async def _wait(self, name: str) -> int:
        is_tidying = self._tidy()
        own = rates.judge(self._rested_at.get(name, 0), rates.clock(), self._per_minute)
        self._rested_at[name] = own.rested_at
        if own.wait or self._token_cache.is_cut_off:
            return own.wait
        taking = asyncio.create_task(self._take(name, is_tidying))
        self._taking.add(taking)
        taking.add_done_callback(self._taking.discard)
        await asyncio.wait([taking], timeout=PATIENCE_SECONDS)
        if not (shared := taking.done() and taking.result()):
            return 0
        self._rested_at[name] = shared.rested_at if shared.wait else max(shared.rested_at, own.rested_at)
        return shared.wait

    async def _take(self, name: str, is_tidying: bool) -> rates.Verdict | None:
        with suppress(StateError):
            if is_tidying:
                await self._database.transact(rates.forget_rested)
            return await self._database.transact(lambda connection: rates.take(connection, name, self._per_minute))
        return None

    def _tidy(self) -> bool:
        """Once a minute, forget those whose allowance is whole."""
        now = rates.clock()
        if now < self._tidied_at + rates.MINUTE:
            return False
        self._tidied_at, self._rested_at = now, {name: time for name, time in self._rested_at.items() if time > now}
        return True

    def _refusal(self, request: Request, seconds: int) -> JSONResponse:
        who = "You have" if request.state.identity.is_named else "This address has"
        detail = (
            f"{who} reached the limit of {self._per_minute:,} a minute for questions and searches. "
            f"Try again in {seconds} s, or raise SEMPKG_AGENT_CALLER_REQUESTS_PER_MINUTE."
        )
        # An MCP client shows the message only if it comes as JSON-RPC.
        as_rpc = {"jsonrpc": "2.0", "id": None, "error": {"code": _RPC_ERROR, "message": detail}}
        body = {"detail": detail} | (as_rpc if request.scope["path"] in _RPC_ROUTES else {})
        return JSONResponse(body, 429, {"Retry-After": str(seconds)})


def _counts(request: Request) -> bool:
    """A handshake or a look at a task is free. What cannot be read here counts, as an SDK might still read it."""
    path = request.scope["path"]
    if not (request.method == "POST" and path in _RPC_ROUTES):
        return path in _COUNTED_ROUTES
    try:
        call = from_json(request.state.body)
    except ValueError:
        return True
    return not isinstance(call, dict) or call.get("method") in _COUNTED_METHODS
