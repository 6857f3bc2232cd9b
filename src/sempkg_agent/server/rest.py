"""The REST routes. Each only translates."""

import asyncio

from fastapi import APIRouter, HTTPException, Request
from sse_starlette import EventSourceResponse

from sempkg_agent.assistant import Assistant
from sempkg_agent.contract import Answer, AskRequest, Catalog, CorpusInfo, Message, SearchRequest, SearchResponse
from sempkg_agent.server.streaming import respond


class Health(Message, frozen=True):
    status: str = "ok"
    model: str


class Config(Message, frozen=True):
    mode: str
    title: str
    subtitle: str
    default_model: str
    verify_citations: bool
    installed: str


def routes(assistant: Assistant) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def health() -> Health:
        """Whether the service is up."""
        return Health(model=assistant.models().default)

    @router.get("/v1/models")
    async def models() -> Catalog:
        """The models that a request may choose."""
        return assistant.models()

    @router.get("/v1/config")
    def config() -> Config:
        """What a client shows about this service."""
        settings = assistant.settings
        return Config(
            mode=settings.mode,
            title=settings.ui_title,
            subtitle=settings.ui_subtitle,
            default_model=assistant.models().default,
            verify_citations=settings.verify_citations,
            installed=assistant.toolbox().list_packages(),
        )

    @router.get("/v1/corpus")
    async def corpus() -> CorpusInfo:
        """What is installed."""
        return assistant.corpus()

    @router.post("/v1/search")
    async def search(request: SearchRequest) -> SearchResponse:
        """The passages that best match a query."""
        return await assistant.search(request)

    @router.post("/v1/ask")
    async def ask(request: AskRequest, client: Request) -> Answer:
        """A cited answer."""
        answer, left = asyncio.create_task(assistant.ask(request)), asyncio.ensure_future(client.receive())
        try:
            await asyncio.wait([answer, left], return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise HTTPException(499, "The client left.")
            return answer.result()
        finally:
            answer.cancel()
            left.cancel()

    @router.post("/v1/ask/stream", response_class=EventSourceResponse)
    async def ask_stream(request: AskRequest) -> EventSourceResponse:
        """A cited answer, as server-sent events."""
        return await respond(assistant.stream(request))

    return router
