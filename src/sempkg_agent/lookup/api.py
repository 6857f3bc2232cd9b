"""`answer_kb_question`, the door for Python."""

import asyncio
import logging
from contextlib import suppress

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.lookup.outcome import Outcome, not_available
from sempkg_agent.lookup.records import index_provider
from sempkg_agent.lookup.service import LookupService, cause_of
from sempkg_agent.settings import Settings, load_settings

log = logging.getLogger(__name__)

_desks: dict[asyncio.AbstractEventLoop, list[tuple[Settings, LookupService]]] = {}


async def answer_kb_question(cell_id: int | str, question: str) -> Outcome:
    """One fact from a cell's equipment record, as a dict of `answer`, `source` and `confidence`.

    It never raises, returns within `SEMPKG_AGENT_LOOKUP_TIMEOUT`, and records nothing. `source` is None whenever there
    is no value. docs/lookup.md lists the answers that then stand in its place.
    """
    try:
        settings = load_settings()
        shelf = index_provider(Workspace(settings.mcp_workspace))
        return await _desk(settings).answer(cell_id, question, shelf)
    except Exception as error:  # noqa: BLE001 (the caller's loop must go on)
        log.warning("The lookup could not begin. %s", cause_of(error))
        return not_available(cell_id)


def _desk(settings: Settings) -> LookupService:
    """Connections belong to one event loop, and end with it."""
    for loop in list(_desks):
        if loop.is_closed():
            _desks.pop(loop, None)
    desks = _desks.setdefault(asyncio.get_running_loop(), [])
    if not any(known == settings for known, _ in desks):
        desks.append((settings, LookupService(settings)))
    return next(desk for known, desk in desks if known == settings)


# The libraries take seconds to load. That is better spent at import than out of the first call's deadline.
with suppress(SempkgAgentError):
    LookupService(load_settings()).load()
