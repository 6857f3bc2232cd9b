"""Render for the page. The parsers are imported on first use and off the event loop, as many servers show no page."""

import asyncio
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import LOCAL, Answer
from sempkg_agent.contract.excerpts import SourceRequest
from sempkg_agent.server.page.messages import AnswerText, Lines, Rendered


def render_draft(text: str) -> Rendered:
    from sempkg_agent.server.page.answers import draft_html

    return Rendered(html=draft_html(text))


async def render_text(assistant: Assistant, answer: AnswerText) -> Rendered:
    await _import_parsers()
    from sempkg_agent.server.page.evidence import render_answer

    return await render_answer(answer, assistant)


async def render_whole_file(assistant: Assistant, request: SourceRequest) -> Lines:
    await _import_parsers()
    from sempkg_agent.server.page.evidence import render_file

    return await asyncio.to_thread(render_file, await assistant.source(request))


async def rendering_fields(assistant: Assistant, answer: Answer) -> dict[str, Any]:
    """Return what the page needs in a stream's last frame to show it. An answer past the page's limits gets nothing."""
    if not (result := answer.result):
        return {}
    parts = {"findings": result.findings, "related": result.related, "unsupported": result.unsupported}
    try:
        text = AnswerText.model_validate({"text": result.answer, "is_quoted": answer.usage.model == LOCAL, **parts})
    except ValidationError:
        return {}
    return {"rendering": (await render_text(assistant, text)).model_dump()}


async def _import_parsers() -> None:
    await asyncio.to_thread(import_module, "sempkg_agent.server.page.evidence")
