"""Build the FastAPI app from its middleware, routes and transports."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Literal

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.routing import Route

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.assistant.embedding import BackgroundEmbedding
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.server import errors, page
from sempkg_agent.server.auth import middleware
from sempkg_agent.server.auth.identity import Authenticator
from sempkg_agent.server.auth.origins import OriginMiddleware
from sempkg_agent.server.auth.rate_limit import RateLimitMiddleware
from sempkg_agent.server.auth.token_cache import TokenCache
from sempkg_agent.server.deferred import LazyTransport
from sempkg_agent.server.limits import LimitsMiddleware
from sempkg_agent.server.mcp_tools import exposed_tools
from sempkg_agent.server.request_log import RequestLogMiddleware
from sempkg_agent.server.routes import gaps, login, lookup, operations, reference, rest, sessions, shares

Transport = Literal["a2a", "rest", "chat", "mcp", "all"]

log = logging.getLogger(__name__)


def create_app(assistant: Assistant, transport: Transport = "all") -> FastAPI:
    """Build the app with the routes of `transport` and the admin routes. Middleware runs in the order listed."""
    settings, token_cache, embedding = (
        assistant.settings,
        TokenCache(assistant),
        BackgroundEmbedding(assistant.settings),
    )
    authenticator = Authenticator(settings, token_cache)
    app = FastAPI(
        title="sempkg-agent",
        version=version("sempkg-agent"),
        middleware=[
            Middleware(RequestLogMiddleware),
            Middleware(OriginMiddleware, settings),
            Middleware(middleware.AuthMiddleware, authenticator),
            Middleware(LimitsMiddleware, assistant),
            Middleware(RateLimitMiddleware, assistant, token_cache),
        ],
        lifespan=lambda _: _lifespan(assistant, token_cache, embedding, lazy_transports),
        responses=errors.ERROR_RESPONSES,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # a redirect would lose a proxy's sub-path
    )
    errors.install(app)
    lazy_transports: list[LazyTransport] = []

    app.include_router(operations.routes(assistant, embedding))
    app.include_router(gaps.routes(assistant))
    if transport in ("rest", "chat", "all"):
        app.include_router(rest.routes(assistant))
        app.include_router(lookup.routes(assistant))
        app.include_router(sessions.routes(assistant))
        app.include_router(shares.routes(assistant))
        app.include_router(login.routes(authenticator, token_cache))
        app.include_router(reference.routes())
        app.include_router(page.routes(assistant))
    if transport in ("mcp", "all"):
        exposed_tools(settings)
        lazy_transports.append(mcp := LazyTransport(assistant, "mcp", "sempkg_agent.server.mcp"))
        app.router.routes += [Route(path, mcp, methods=["POST"]) for path in ("/mcp", "/mcp/")]
    if transport in ("a2a", "all"):
        lazy_transports.append(a2a := LazyTransport(assistant, "a2a", "sempkg_agent.server.a2a"))
        app.router.routes += [Route(path, a2a, methods=["POST"]) for path in ("/", "/a2a")]
        app.router.routes += [Route(path, a2a, methods=["GET"]) for path in middleware.CARD_PATHS]
    return app


@asynccontextmanager
async def _lifespan(
    assistant: Assistant, token_cache: TokenCache, embedding: BackgroundEmbedding, lazy_transports: list[LazyTransport]
) -> AsyncIterator[None]:
    await assistant.start()
    embedding.start()
    jobs = _check_models(assistant), token_cache.watch(), *(each.run() for each in lazy_transports)
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        embedding.stop()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await assistant.aclose()


async def _check_models(assistant: Assistant) -> None:
    """Log a warning for each problem with the configured models."""
    try:
        warnings = await assistant.check_models()
    except SempkgAgentError as error:
        warnings = [str(error)]
    for warning in warnings:
        log.warning("%s", warning)
