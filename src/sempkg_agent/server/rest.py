"""The REST routes. Each only translates."""

from fastapi import APIRouter

from sempkg_agent.assistant import Assistant
from sempkg_agent.contract import Answer, AskRequest, CorpusInfo, Message, SearchRequest, SearchResponse


class Health(Message, frozen=True):
    status: str = "ok"
    model: str


def routes(assistant: Assistant) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def health() -> Health:
        """Whether the service is up."""
        return Health(model="local")

    @router.get("/v1/corpus")
    async def corpus() -> CorpusInfo:
        """What is installed."""
        return assistant.corpus()

    @router.post("/v1/search")
    async def search(request: SearchRequest) -> SearchResponse:
        """The passages that best match a query."""
        return await assistant.search(request)

    @router.post("/v1/ask")
    async def ask(request: AskRequest) -> Answer:
        """A cited answer."""
        return await assistant.ask(request)

    return router
