"""Putting the app together, and running it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from sempkg_agent.assistant import Assistant
from sempkg_agent.errors import BudgetError, NotInstalledError, SempkgAgentError, UsageError, describe_invalid
from sempkg_agent.server import lookup, rest

_STATUS = {NotInstalledError: 404, UsageError: 422, BudgetError: 429}

log = logging.getLogger(__name__)


def create_app(assistant: Assistant) -> FastAPI:
    async def check_models() -> None:
        try:
            warnings = await assistant.check_models()
        except SempkgAgentError as error:
            warnings = [str(error)]
        for warning in warnings:
            log.warning("%s", warning)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        checking = asyncio.create_task(check_models())
        yield
        checking.cancel()

    app = FastAPI(
        lifespan=lifespan, title="sempkg-agent", version=version("sempkg-agent"), docs_url=None, redoc_url=None
    )
    app.include_router(rest.routes(assistant))
    app.include_router(lookup.routes(assistant))

    @app.exception_handler(SempkgAgentError)
    async def refused(_: Request, error: SempkgAgentError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, _STATUS.get(type(error), 503))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": describe_invalid(error.errors())}, 422)

    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SempkgAgentError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host."
        ) from None


def serve(assistant: Assistant, listener: socket.socket) -> None:
    """Run until interrupted."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("sempkg_agent").setLevel(assistant.settings.log_level)
    uvicorn.Server(uvicorn.Config(create_app(assistant), log_level=assistant.settings.log_level.lower())).run(
        [listener]
    )
