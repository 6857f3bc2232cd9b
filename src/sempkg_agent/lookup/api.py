"""`answer_kb_question`, the Python entry point for lookups."""

import asyncio
import logging
from contextlib import suppress
from functools import cache

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.lookup.outcome import Outcome, not_available
from sempkg_agent.lookup.records import index_provider
from sempkg_agent.lookup.service import LookupService, describe_error
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.settings import Settings, load_settings

log = logging.getLogger(__name__)

_services: dict[asyncio.AbstractEventLoop, list[tuple[Settings, LookupService]]] = {}


async def answer_kb_question(cell_id: int | str, question: str) -> Outcome:
    """Return one fact from a cell's equipment record, as a dict of `answer`, `source` and `confidence`.

    It never raises, returns within `SEMPKG_AGENT_LOOKUP_TIMEOUT`, and records nothing. `source` is None whenever there
    is no value. docs/reference/lookup.md lists the answers that then stand in its place.
    """
    try:
        settings = load_settings()
        indexes = index_provider(Workspace(settings.mcp_workspace))
        return await _service_for(settings).answer(cell_id, question, indexes)
    except Exception as error:  # noqa: BLE001 (the caller's loop must go on)
        log.warning("The lookup could not begin. %s", describe_error(error))
        return not_available(cell_id)


def _service_for(settings: Settings) -> LookupService:
    """Return the cached service for these settings and this event loop.

    Connections belong to one event loop, and end with it.
    """
    for loop in list(_services):
        if loop.is_closed():
            _services.pop(loop, None)
    services = _services.setdefault(asyncio.get_running_loop(), [])
    if not any(known == settings for known, _ in services):
        services.append((settings, LookupService(settings, _encoders(settings.rerank_model, settings.embedding_model))))
    return next(service for known, service in services if known == settings)


@cache
def _encoders(rerank_model: str, embedding_model: str) -> Encoders:
    """Return the encoders, which unlike connections serve every event loop."""
    return Encoders(rerank_model, embedding_model)


# The libraries take seconds to load. That is better spent at import than out of the first call's deadline.
with suppress(SempkgAgentError):
    LookupService(load_settings(), Encoders(OFF)).load()
