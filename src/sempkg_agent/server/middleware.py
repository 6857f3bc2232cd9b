"""What the layers around the routes share."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


class Guard:
    """A layer that lets a request through unless `check` raises `HTTPException`. It never touches the body."""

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
                app = refusal(error.status_code, error.detail, error.headers)
        await app(scope, receive, send)
