"""Helpers that the ASGI middleware shares."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

log = logging.getLogger(__name__)


def error_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None, *, code: str | None = None
) -> JSONResponse:
    """Return a JSON error response in FastAPI's shape. `code` tells apart the failures that share a status."""
    return JSONResponse({"detail": detail} | ({"code": code} if code else {}), status, headers)


class Guard:
    """Base for middleware that passes a request on unless `check` raises `HTTPException`. It never reads the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def check(self, request: Request) -> None:
        raise NotImplementedError

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            try:
                await self.check(Request(scope, receive))
            except HTTPException as error:
                if error.status_code == HTTPStatus.FORBIDDEN:  # by a setting, which the page does not name
                    log.warning("%s", error.detail)
                app = error_response(error.status_code, error.detail, error.headers)
        await app(scope, receive, send)
