"""The chat page: its files, and the routes under `/v1/page/` that render for it and for nothing else."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.assistant.starters import Starters
from sempkg_agent.contract.base import Label, Title
from sempkg_agent.contract.excerpts import SourceRequest
from sempkg_agent.server.page import files, rendering
from sempkg_agent.server.page.messages import AnswerText, Draft, Lines, Rendered


def routes(assistant: Assistant) -> APIRouter:
    router, starters = APIRouter(include_in_schema=False), Starters(assistant)

    @router.api_route("/", methods=["GET", "HEAD"])
    def page(request: Request) -> Response:
        return files.page_response(assistant.settings, request)

    @router.get("/assets/{name}")
    def asset(name: str, request: Request) -> Response:
        return files.asset_response(name, request)

    @router.get("/v1/page/starters")
    async def starters_of(package: Title, version: Label | None = None) -> list[str]:
        return await starters.of(package, version)

    @router.get("/v1/page/outside")
    async def outside() -> str | None:
        return await assistant.call_tool("list_packages") if (await assistant.health()).pool else None

    @router.post("/v1/page/draft")
    def draft(draft: Draft) -> Rendered:
        return rendering.render_draft(draft.text)

    @router.post("/v1/page/answer")
    async def answer(answer: AnswerText) -> Rendered:
        return await rendering.render_text(assistant, answer)

    @router.get("/v1/page/file")
    async def file(request: Annotated[SourceRequest, Query()]) -> Lines:
        return await rendering.render_whole_file(assistant, request)

    return router
