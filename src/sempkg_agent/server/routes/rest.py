"""The REST routes. Each only translates."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query
from sse_starlette import EventSourceResponse

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import Answer, AskRequest
from sempkg_agent.contract.base import Message
from sempkg_agent.contract.changes import Comparison, DiffRequest
from sempkg_agent.contract.checks import CheckReport, CheckRequest
from sempkg_agent.contract.excerpts import SearchRequest, SearchResponse, Source, SourceRequest
from sempkg_agent.contract.service import Catalog, CorpusInfo
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.server import metrics
from sempkg_agent.server.auth.middleware import Caller
from sempkg_agent.server.page.rendering import rendering_fields
from sempkg_agent.server.sse import respond


class Config(Message, frozen=True):
    mode: str
    title: str
    subtitle: str
    default_model: str
    verify_citations: bool
    installed: str


def routes(assistant: Assistant) -> APIRouter:
    router = APIRouter()
    _add_read_routes(router, assistant)
    _add_ask_routes(router, assistant)
    return router


def _add_read_routes(router: APIRouter, assistant: Assistant) -> None:
    @router.get("/v1/models")
    async def models() -> Catalog:
        """The models that a request may choose."""
        return assistant.models()

    @router.get("/v1/config")
    async def config() -> Config:
        """What a client shows about this service."""
        settings = assistant.settings
        try:
            installed = await assistant.call_tool("list_packages")
        except SempkgAgentError as error:  # a client can still start while an MCP backend is down
            installed = str(error)
        return Config(
            mode=settings.mode,
            title=settings.ui_title,
            subtitle=settings.ui_subtitle,
            default_model=assistant.models().default,
            verify_citations=settings.verify_citations,
            installed=installed,
        )

    @router.get("/v1/corpus")
    async def corpus() -> CorpusInfo:
        """What is installed."""
        return assistant.corpus()

    @router.get("/v1/source")
    async def source(request: Annotated[SourceRequest, Query()]) -> Source:
        """Lines of one file. 409 if its bundle has changed since `digest`."""
        return await assistant.source(request)

    @router.post("/v1/search")
    async def search(request: SearchRequest) -> SearchResponse:
        """The passages that best match a query."""
        return await assistant.search(request)

    @router.post("/v1/diff")
    async def diff(request: DiffRequest) -> Comparison:
        """What changed between two versions of a package, breaking changes first."""
        return await assistant.diff(request)

    @router.post("/v1/check")
    async def check(request: CheckRequest) -> CheckReport:
        """The lines of the files sent that an upgrade touches. They are not stored."""
        return await assistant.check(request)


def _add_ask_routes(router: APIRouter, assistant: Assistant) -> None:
    @router.post("/v1/ask")
    async def ask(request: AskRequest, caller: Caller) -> Answer:
        """A cited answer."""
        answer = await assistant.ask(request, caller=caller)
        metrics.record_answer(answer, "rest")
        return answer

    @router.post("/v1/ask/stream", response_class=EventSourceResponse)
    async def ask_stream(
        request: AskRequest, caller: Caller, sempkg_page: Annotated[bool, Header(include_in_schema=False)] = False
    ) -> EventSourceResponse:
        """A cited answer, as server-sent events."""
        more = partial(rendering_fields, assistant) if sempkg_page else None
        return await respond(assistant.stream(request, caller=caller), more)
