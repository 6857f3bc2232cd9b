"""Limits on the size of a request and on the number of concurrent requests."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sempkg_agent.server.auth.middleware import ADMIN_PREFIX, is_public
from sempkg_agent.server.middleware import error_response

MAX_BODY_BYTES = 1 << 20  # four times the longest question with every character escaped
MAX_BODY_BYTES_AT = {"/v1/check": 20 << 20}  # some 400,000 lines of code
BODY_SECONDS = 30
RETRY_SECONDS = 1
TOO_BUSY = "The service is too busy. Try again in a moment, or raise SEMPKG_AGENT_MAX_CONCURRENT_REQUESTS."


class LimitsMiddleware:
    """Enforces the body and concurrency limits.

    It reads `body` into the request's state, so that every transport refuses alike and a slow sender holds no slot.
    """

    def __init__(self, app: ASGIApp, max_concurrent: int) -> None:
        self._app = app
        self._slots = asyncio.Semaphore(max_concurrent)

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
        receive = _replay_body(request.state.body, receive)
        if _is_exempt(scope["method"], scope["path"]):
            return await self._app(scope, receive, send)
        if self._slots.locked():
            refusal = error_response(429, TOO_BUSY, {"Retry-After": str(RETRY_SECONDS)}, code="busy")
            return await refusal(scope, receive, send)
        async with self._slots:
            return await self._app(scope, receive, send)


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
