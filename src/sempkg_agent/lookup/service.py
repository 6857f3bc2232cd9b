"""Running one lookup, from a cell and a question to an outcome, within a deadline and without ever raising."""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from sempkg_agent import work_queue
from sempkg_agent.answering.llm.catalog import ANTHROPIC, catalog, is_openrouter, is_withheld
from sempkg_agent.answering.llm.models import Models
from sempkg_agent.answering.llm.tokens import Meter
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.contract.lookup import MAX_LOOKUP_CHARS
from sempkg_agent.errors import BusyError, NotInstalledError, SempkgAgentError
from sempkg_agent.lookup.llm import INSTRUCTIONS, build_prompt, parse_claim
from sempkg_agent.lookup.loading import load_matcher
from sempkg_agent.lookup.matching import BY_SPELLING, answer_without_model
from sempkg_agent.lookup.outcome import Outcome, failed, not_available, unknown
from sempkg_agent.lookup.records import OPEN_CELLS, IndexProvider, KnowledgeBase, bundle_name, from_bundle, from_reply
from sempkg_agent.lookup.verify import verify_claim
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.settings import Settings

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider
    from sempkg_agent.backends.pool import Pool

MAX_TOKENS = 1_024
PROMPT_TOKENS = 8_000  # a usual record takes under half; more would cost time that the deadline does not have
SONNET_AT_OPENROUTER, SONNET_AT_ANTHROPIC = "anthropic/claude-sonnet-5.5", f"{ANTHROPIC}claude-sonnet-5-5"
SPELLING_SHARE = 0.25  # of the time allowed, kept for answering by spelling if the encoders are late
WARMING_SECONDS = 120  # enough to download the encoders
KB_CONNECTIONS = 2  # so that one hung call does not hold up the next lookup

log = logging.getLogger(__name__)


@dataclass
class _Lookup:
    cell_id: str
    question: str
    fallback: Outcome
    started: float = field(default_factory=time.monotonic)


class LookupService:
    """Answers lookups. It keeps what is slow to make, such as connections, and no lookup affects another."""

    def __init__(self, settings: Settings, encoders: Encoders) -> None:
        self.model = lookup_model(settings)
        self._encoders = encoders
        self._settings = settings
        self._models = Models(settings.model_copy(update={"max_retries": 0}))
        self.pool: Pool | None = None
        """The connections to `KB_MCP`, once they have been needed."""
        self._loading = threading.Lock()
        self._running: set[asyncio.Task[Outcome]] = set()
        self._from_bundle = lru_cache(maxsize=OPEN_CELLS)(from_bundle)

    async def answer(
        self, cell_id: int | str, question: str, indexes: IndexProvider, meter: Meter | None = None
    ) -> Outcome:
        """Return the outcome of one lookup within `LOOKUP_TIMEOUT`.

        `meter` is told of the model request, and may refuse it.
        """
        lookup = _Lookup(str(cell_id).strip(), question, not_available(cell_id))
        # In a task of its own, not even slow cleaning up can hold the caller past the deadline.
        work = asyncio.create_task(self._run(lookup, indexes, meter))
        self._running.add(work)
        work.add_done_callback(self._running.discard)
        try:
            await asyncio.wait([work], timeout=self._settings.lookup_timeout)
            if work.done() and not work.cancelled():
                return work.result()
            log.warning("The lookup in cell %r ran out of time. See SEMPKG_AGENT_LOOKUP_TIMEOUT.", lookup.cell_id)
            return lookup.fallback
        finally:
            work.cancel()

    def load(self) -> None:
        """Load the libraries that these settings need. Nothing is started or sent."""
        self._models.load(self.model)
        self._load_pool()

    async def warm(self) -> None:
        """Load the libraries and the encoders, and connect to the record server, so that no deadline pays for it.

        A failure shows in the next lookup.
        """
        with suppress(SempkgAgentError):
            await asyncio.to_thread(self.load)
            if self.pool:
                await self.pool.tools()
        if self.model == LOCAL:
            with suppress(TimeoutError):
                await asyncio.wait_for(load_matcher(self._encoders), WARMING_SECONDS)

    async def aclose(self) -> None:
        if self._running:
            await asyncio.wait(self._running)
        if self.pool:
            await self.pool.aclose()

    async def _run(self, lookup: _Lookup, indexes: IndexProvider, meter: Meter | None) -> Outcome:
        try:
            kb = await self._load_knowledge_base(lookup.cell_id, indexes)
            await asyncio.to_thread(lambda: kb.fields)
            lookup.fallback = failed()
            if not 0 < len(lookup.question.strip()) <= MAX_LOOKUP_CHARS:
                return unknown(f"ask a question of 1 to {MAX_LOOKUP_CHARS:,} characters")
            is_private = kb.index and is_withheld(kb.index.bundle, self._settings)
            if not is_private and (provider := await asyncio.to_thread(self._models.load, self.model)):
                return await self._answer_with_model(provider, lookup.question, kb, meter)
            return await self._answer_without_model(lookup, kb)
        except Exception as error:  # noqa: BLE001 (the caller's loop must go on)
            log.warning("The lookup in cell %r failed. %s", lookup.cell_id, describe_error(error))
            return lookup.fallback

    async def _load_knowledge_base(self, cell_id: str, indexes: IndexProvider) -> KnowledgeBase:
        is_number = cell_id.isascii() and cell_id.removeprefix("-").isdigit()
        if pool := await asyncio.to_thread(self._load_pool):
            reply = await pool.call("get_equipment_kb", {"cell_id": int(cell_id) if is_number else cell_id})
            if reply.is_error:
                raise NotInstalledError(
                    "get_equipment_kb reported an error. Check the cell's id and that server's log."
                )
            return await asyncio.to_thread(from_reply, reply.text, reply.structured)
        if index := await asyncio.to_thread(indexes, bundle_name(cell_id)):
            return await asyncio.to_thread(self._from_bundle, index, cell_id)
        raise NotInstalledError("It has no bundle. Add its record with `--name cell-<id>`, or set SEMPKG_AGENT_KB_MCP.")

    async def _answer_without_model(self, lookup: _Lookup, kb: KnowledgeBase) -> Outcome:
        seconds = lookup.started + (1 - SPELLING_SHARE) * self._settings.lookup_timeout - time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                matcher = await load_matcher(self._encoders)
                return await work_queue.run(answer_without_model, lookup.question, kb, matcher)
        except (TimeoutError, BusyError):
            log.warning("The encoders were late or busy, so the lookup in cell %r went by spelling.", lookup.cell_id)
        return await asyncio.to_thread(answer_without_model, lookup.question, kb, BY_SPELLING)

    async def _answer_with_model(
        self, provider: "Provider", question: str, kb: KnowledgeBase, meter: Meter | None
    ) -> Outcome:
        from sempkg_agent.answering.llm.completion import complete

        passages = await asyncio.to_thread(kb.search_manuals, question)
        budget = min(PROMPT_TOKENS, await provider.find_window() - 2 * MAX_TOKENS)
        prompt = await asyncio.to_thread(build_prompt, question, kb.fields, passages, budget)
        reply = await complete(provider, INSTRUCTIONS, prompt, MAX_TOKENS, meter)
        return await asyncio.to_thread(
            lambda: verify_claim(parse_claim(reply), question, kb.fields, passages, kb.names)
        )

    def _load_pool(self) -> "Pool | None":
        with self._loading:
            if self._settings.kb_mcp and not self.pool:
                from sempkg_agent.backends.connection import Target
                from sempkg_agent.backends.pool import Pool, Timeouts

                target = Target.parse("KB_MCP", self._settings.kb_mcp.get_secret_value())
                self.pool = Pool(target, KB_CONNECTIONS, Timeouts(call=self._settings.lookup_timeout))
            return self.pool


def lookup_model(settings: Settings) -> str:
    """Return the model for lookups: `LOOKUP_MODEL`, else a Sonnet where there is one, else `MODEL`.

    It is `local` if no model is in use.
    """
    chosen = settings.lookup_model or ""
    if catalog(settings).default == LOCAL or chosen.lower() == "off":
        return LOCAL
    if settings.model.startswith(ANTHROPIC):
        return ANTHROPIC + chosen.removeprefix(ANTHROPIC) if chosen else SONNET_AT_ANTHROPIC
    return chosen or (SONNET_AT_OPENROUTER if is_openrouter(settings) else settings.model)


def describe_error(error: Exception) -> str:
    """Describe `error` for the log. Only our own errors are sure to hold no secret."""
    if isinstance(error, SempkgAgentError):
        return str(error)
    return f"The cause: {type(error).__name__}."
