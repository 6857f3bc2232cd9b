"""How large a request may be, and how many are worked on at once."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sempkg_agent.server.auth.middleware import ADMIN, is_open
from sempkg_agent.server.middleware import refusal

MAX_BODY_BYTES = 1 << 20  # four times the longest question with every character escaped
BODY_SECONDS = 30
RETRY_SECONDS = 1
TOO_BUSY = "The service is too busy. Try again in a moment, or raise SEMPKG_AGENT_MAX_CONCURRENT_REQUESTS."


class Limits:
    """Reads `body` into the request's state, so that every transport refuses alike and a slow sender holds no place."""

    def __init__(self, app: ASGIApp, most_at_once: int) -> None:
        self._app = app
        self._places = asyncio.Semaphore(most_at_once)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            request.state.body = await _body(request)
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        except ClientDisconnect:
            return None
        receive = _replaying(request.state.body, receive)
        if _never_waits(scope["method"], scope["path"]):
            return await self._app(scope, receive, send)
        if self._places.locked():
            return await refusal(429, TOO_BUSY, {"Retry-After": str(RETRY_SECONDS)})(scope, receive, send)
        async with self._places:
            return await self._app(scope, receive, send)


def _never_waits(method: str, path: str) -> bool:
    """An operator needs these most when the service is full, and no stranger may fill it."""
    return is_open(method, path) or path == "/metrics" or path.startswith(ADMIN)


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"The request is too large. Keep it under {MAX_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The request did not arrive within {BODY_SECONDS} s. Send it again.") from None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
