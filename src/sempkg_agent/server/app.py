"""Putting the app together."""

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
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.server import errors, page
from sempkg_agent.server.auth import middleware
from sempkg_agent.server.auth.identity import Identities
from sempkg_agent.server.auth.origins import KnownOrigins
from sempkg_agent.server.auth.rate_limit import Rates
from sempkg_agent.server.auth.token_cache import TokenCache
from sempkg_agent.server.background import BackgroundEmbedding
from sempkg_agent.server.deferred import Deferred
from sempkg_agent.server.limits import Limits
from sempkg_agent.server.mcp_tools import exposed_tools
from sempkg_agent.server.request_log import RequestLog
from sempkg_agent.server.routes import gaps, login, lookup, operations, reference, rest, sessions, shares

Transport = Literal["a2a", "rest", "chat", "mcp", "all"]

log = logging.getLogger(__name__)


def create_app(assistant: Assistant, transport: Transport = "all") -> FastAPI:
    """The routes of `transport` and the operator's. A request passes the layers in the order listed."""
    settings, token_cache, embedding = (
        assistant.settings,
        TokenCache(assistant),
        BackgroundEmbedding(assistant.settings),
    )
    identities = Identities(settings, token_cache)
    app = FastAPI(
        title="sempkg-agent",
        version=version("sempkg-agent"),
        middleware=[
            Middleware(RequestLog),
            Middleware(KnownOrigins, settings),
            Middleware(middleware.AuthMiddleware, identities),
            Middleware(Limits, settings.max_concurrent_requests),
            Middleware(Rates, assistant, token_cache),
        ],
        lifespan=lambda _: _running(assistant, token_cache, embedding, deferred),
        responses=errors.DOCUMENTED,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # a redirect would lose a proxy's sub-path
    )
    errors.install(app)
    deferred: list[Deferred] = []

    app.include_router(operations.routes(assistant, embedding))
    app.include_router(gaps.routes(assistant))
    if transport in ("rest", "chat", "all"):
        app.include_router(rest.routes(assistant))
        app.include_router(lookup.routes(assistant))
        app.include_router(sessions.routes(assistant))
        app.include_router(shares.routes(assistant))
        app.include_router(login.routes(identities, token_cache))
        app.include_router(reference.routes())
        app.include_router(page.routes(assistant))
    if transport in ("mcp", "all"):
        exposed_tools(settings)
        deferred.append(mcp := Deferred(assistant, "mcp", "sempkg_agent.server.mcp"))
        app.router.routes += [Route(path, mcp, methods=["POST"]) for path in ("/mcp", "/mcp/")]
    if transport in ("a2a", "all"):
        deferred.append(a2a := Deferred(assistant, "a2a", "sempkg_agent.server.a2a"))
        app.router.routes += [Route(path, a2a, methods=["POST"]) for path in ("/", "/a2a")]
        app.router.routes += [Route(path, a2a, methods=["GET"]) for path in middleware.CARDS]
    return app


@asynccontextmanager
async def _running(
    assistant: Assistant, token_cache: TokenCache, embedding: BackgroundEmbedding, deferred: list[Deferred]
) -> AsyncIterator[None]:
    await assistant.start()
    embedding.start()
    chores = _check_models(assistant), token_cache.watch(), *(each.run() for each in deferred)
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield
    finally:
        embedding.stop()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await assistant.aclose()


async def _check_models(assistant: Assistant) -> None:
    try:
        warnings = await assistant.check_models()
    except SempkgAgentError as error:
        warnings = [str(error)]
    for warning in warnings:
        log.warning("%s", warning)
