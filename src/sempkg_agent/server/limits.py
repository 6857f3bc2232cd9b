"""Limits on the size of a request and on the number of concurrent requests, and each request's way into the queue."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.excerpts import SearchRequest
from sempkg_agent.errors import BusyError
from sempkg_agent.server.auth.middleware import ADMIN_PREFIX, is_public
from sempkg_agent.server.auth.proxies import client_network
from sempkg_agent.server.errors import failure_response
from sempkg_agent.server.middleware import error_response

MAX_BODY_BYTES = 1 << 20  # four times the longest question with every character escaped
MAX_BODY_BYTES_AT = {"/v1/check": 20 << 20}  # some 400,000 lines of code
BODY_SECONDS = 30
RETRY_SECONDS = 1
HELD_PER_FREE_SLOT = 4  # so one caller gets four fifths of the slots that the others leave
TOO_BUSY = "The service is too busy. Try again in a moment, or raise SEMPKG_AGENT_MAX_CONCURRENT_REQUESTS."

RPC_ROUTES = ("/mcp", "/mcp/", "/a2a", "/")
_QUEUED_ROUTES = (
    *("/v1/ask", "/v1/ask/stream", "/v1/lookup", "/v1/diff", "/v1/check", "/v1/page/starters", "/v1/admin/gaps"),
)


class Slots:
    """A limit on concurrent requests, which no one caller can use up."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._held: Counter[str] = Counter()

    @contextmanager
    def hold(self, caller: str) -> Iterator[None]:
        """Hold a slot, or raise `BusyError`."""
        if self._held[caller] >= HELD_PER_FREE_SLOT * (self._count - self._held.total()):
            raise BusyError(TOO_BUSY, RETRY_SECONDS)
        self._held[caller] += 1
        try:
            yield
        finally:
            self._held -= Counter([caller])


class LimitsMiddleware:
    """Enforces the body and concurrency limits, and tells the queue whose work a request is.

    It reads `body` into the request's state, so that every transport refuses alike and a slow sender holds no slot.
    Requests that may wait in the queue have slots of their own, so that they leave those of cheap reads free.
    """

    def __init__(self, app: ASGIApp, assistant: Assistant) -> None:
        self._app, self._queue = app, assistant.queue
        self._heavy_slots = Slots(assistant.settings.max_concurrent_requests)
        self._cheap_slots = Slots(assistant.settings.max_concurrent_requests)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            request.state.body = await _read_body(request)
        except HTTPException as error:
            return await error_response(error.status_code, error.detail)(scope, receive, send)
        except ClientDisconnect:
            return None
        caller, may_queue = caller_or_address(request), _may_queue(request)
        with self._queue.serving(caller), ExitStack() as held:
            try:
                if not _is_exempt(request.method, scope["path"]):
                    held.enter_context((self._heavy_slots if may_queue else self._cheap_slots).hold(caller))
            except BusyError as error:
                return await failure_response(error)(scope, receive, send)
            if may_queue and scope["path"] not in RPC_ROUTES:  # there the protocol says what a disconnection means
                return await self._serve_while_connected(request, send)
            return await self._app(scope, _replay_body(request.state.body, receive), send)

    async def _serve_while_connected(self, request: Request, send: Send) -> None:
        """Serve a request, and cancel it if its client leaves before the reply begins. A stream sees to the rest."""
        has_replied = False

        async def send_reply(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        disconnect = asyncio.ensure_future(request.receive())
        receive = _replay_body(request.state.body, lambda: asyncio.shield(disconnect))
        serving = asyncio.ensure_future(self._app(request.scope, receive, send_reply))
        try:
            await asyncio.wait([serving, disconnect], return_when=asyncio.FIRST_COMPLETED)
            if has_replied or serving.done():
                await serving
        finally:
            disconnect.cancel()
            if serving.cancel():
                await asyncio.wait([serving])


def caller_or_address(request: Request) -> str:
    """Return who a request takes turns as: its caller or, with neither a name nor a cookie, its address."""
    return getattr(request.state, "caller", "") or f"address:{client_network(request)}"


def _may_queue(request: Request) -> bool:
    """Return whether a request may wait in the queue."""
    path = request.scope["path"]
    if path != "/v1/search":
        return path in _QUEUED_ROUTES or (request.method == "POST" and path in RPC_ROUTES)
    try:
        return SearchRequest.model_validate_json(request.state.body).deep
    except ValidationError:  # the route's own parser takes more, such as UTF-16
        return True


def _is_exempt(method: str, path: str) -> bool:
    """Return whether a request is exempt from the concurrency limit.

    An operator needs these most when the service is full, and no unauthenticated client may fill it.
    """
    return is_public(method, path) or path == "/metrics" or path.startswith(ADMIN_PREFIX)


async def _read_body(request: Request) -> bytes:
    limit = MAX_BODY_BYTES_AT.get(request.scope["path"], MAX_BODY_BYTES)
    too_large = HTTPException(413, f"The request is too large. Keep it under {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The request did not arrive within {BODY_SECONDS} s. Send it again.") from None
    return bytes(body)


def _replay_body(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that delivers the already read `body` first."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
