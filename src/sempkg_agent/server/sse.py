"""Stream a turn's events as server-sent events."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any

from sse_starlette import EventSourceResponse
from starlette.background import BackgroundTask

from sempkg_agent.contract.answers import Answer
from sempkg_agent.contract.events import Event, Finished
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.server import metrics
from sempkg_agent.server.errors import report_failure
from sempkg_agent.server.logs import report_error

PING_SECONDS = 5

Frame = dict[str, Any]
MoreFields = Callable[[Answer], Awaitable[Frame]]


async def respond(events: AsyncGenerator[Event, None], more: MoreFields | None = None) -> EventSourceResponse:
    """Return a response that streams `events`. `more` gives further fields for the frame that holds the answer.

    The first event is awaited here, so that a refusal still gets its own HTTP status.
    """
    first = await anext(events)

    async def close() -> None:
        await events.aclose()

    data = (json.dumps(frame) async for frame in _all_frames(first, events, more))
    return EventSourceResponse(data, ping=PING_SECONDS, sep="\n", background=BackgroundTask(close))


async def _all_frames(first: Event, events: AsyncIterator[Event], more: MoreFields | None) -> AsyncIterator[Frame]:
    yield first.model_dump()
    try:
        async for event in events:
            for frame in await _frames(event, more):
                yield frame
    except SempkgAgentError as error:
        failure = report_failure(error)
        yield {"type": "error", "message": str(error), "code": failure.code, "retry_after": failure.retry_seconds}
    except Exception as error:  # noqa: BLE001 - the status is sent already, and the text may hold a secret
        yield {"type": "error", "message": report_error(error)}
    yield {"type": "done"}


async def _frames(event: Event, more: MoreFields | None) -> list[Frame]:
    if not isinstance(event, Finished):
        return [event.model_dump()]
    metrics.record_answer(event.answer, "rest")
    answer = event.answer.model_dump()
    shared = {name: value for name, value in answer.items() if name not in ("kind", "result", "clarification")}
    if result := answer["result"]:
        last = {"type": "final", "result": result, "answer": result["answer"] or result["summary"]}
    else:
        last = {"type": "clarification", **answer["clarification"]}
    return [{"type": "usage", **answer["usage"]}, last | shared | (await more(event.answer) if more else {})]
