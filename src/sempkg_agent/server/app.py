"""Putting the app together, and running it."""

import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from sempkg_agent.assistant import Assistant
from sempkg_agent.errors import NotInstalledError, SempkgAgentError, UsageError, describe_invalid
from sempkg_agent.server import rest

_STATUS = {NotInstalledError: 404, UsageError: 422}


def create_app(assistant: Assistant) -> FastAPI:
    app = FastAPI(title="sempkg-agent", version=version("sempkg-agent"), docs_url=None, redoc_url=None)
    app.include_router(rest.routes(assistant))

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
    uvicorn.Server(uvicorn.Config(create_app(assistant), log_level=assistant.settings.log_level.lower())).run(
        [listener]
    )
