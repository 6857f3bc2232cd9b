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
from sempkg_agent.server.auth.token_cache import DATABASE_TIMEOUT_SECONDS, TokenCache
from sempkg_agent.server.limits import RPC_ROUTES
from sempkg_agent.state import rates
from sempkg_agent.state.tokens import digest

_COUNTED_ROUTES = ("/v1/ask", "/v1/ask/stream", "/v1/search", "/v1/lookup", "/v1/diff", "/v1/check")
_COUNTED_METHODS = ("tools/call", "SendMessage", "SendStreamingMessage", "message/send", "message/stream")
_RPC_ERROR = 429  # outside the range that JSON-RPC and its protocols reserve


class RateLimitMiddleware:
    """Answers 429 to a caller who is over the limit.

    The database counts for all replicas. Each also counts for itself, and goes by that when it gets no reply.
    """

    def __init__(self, app: ASGIApp, assistant: Assistant, token_cache: TokenCache) -> None:
        self._app, self._database, self._token_cache = app, assistant.database, token_cache
        self._per_minute = assistant.settings.caller_requests_per_minute or 0
        self._full_at: dict[str, int] = {}
        self._pruned_at = 0
        self._pending: set[asyncio.Task[rates.Decision | None]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if self._per_minute and scope["type"] == "http" and _is_counted(request := Request(scope)):
            identity = request.state.identity
            # A cookie can be dropped, so those without a name are told apart by address.
            if wait := await self._acquire(digest(identity.caller if identity.is_named else client_network(request))):
                app = self._too_many_requests(request, math.ceil(wait / rates.SECOND))
        await app(scope, receive, send)

    async def _acquire(self, name: str) -> int:
        """Count one request, and return the microseconds to wait, or 0 if it is allowed."""
        should_prune = self._prune()
        local = rates.decide(self._full_at.get(name, 0), rates.clock(), self._per_minute)
        self._full_at[name] = local.full_at
        if local.wait or self._token_cache.is_database_down:
            return local.wait
        task = asyncio.create_task(self._acquire_shared(name, should_prune))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        await asyncio.wait([task], timeout=DATABASE_TIMEOUT_SECONDS)
        if not (shared := task.done() and task.result()):
            return 0
        self._full_at[name] = shared.full_at if shared.wait else max(shared.full_at, local.full_at)
        return shared.wait

    async def _acquire_shared(self, name: str, should_prune: bool) -> rates.Decision | None:
        with suppress(StateError):
            if should_prune:
                await self._database.transact(rates.delete_idle)
            return await self._database.transact(lambda connection: rates.acquire(connection, name, self._per_minute))
        return None

    def _prune(self) -> bool:
        """Once a minute, drop the callers whose allowance is full. Return whether that was now."""
        now = rates.clock()
        if now < self._pruned_at + rates.MINUTE:
            return False
        self._pruned_at, self._full_at = now, {name: time for name, time in self._full_at.items() if time > now}
        return True

    def _too_many_requests(self, request: Request, seconds: int) -> JSONResponse:
        who = "You have" if request.state.identity.is_named else "This address has"
        detail = (
            f"{who} reached the limit of {self._per_minute:,} a minute for questions and searches. "
            f"Try again in {seconds} s, or raise SEMPKG_AGENT_CALLER_REQUESTS_PER_MINUTE."
        )
        # An MCP client shows the message only if it comes as JSON-RPC.
        as_rpc = {"jsonrpc": "2.0", "id": None, "error": {"code": _RPC_ERROR, "message": detail}}
        body = {"detail": detail, "code": "rate_limit"} | (as_rpc if request.scope["path"] in RPC_ROUTES else {})
        return JSONResponse(body, 429, {"Retry-After": str(seconds)})


def _is_counted(request: Request) -> bool:
    """Return whether a request counts against the limit.

    A handshake or a poll of a task is free. What cannot be read here counts, as an SDK might still read it.
    """
    path = request.scope["path"]
    if not (request.method == "POST" and path in RPC_ROUTES):
        return path in _COUNTED_ROUTES
    try:
        call = from_json(request.state.body)
    except ValueError:
        return True
    return not isinstance(call, dict) or call.get("method") in _COUNTED_METHODS
