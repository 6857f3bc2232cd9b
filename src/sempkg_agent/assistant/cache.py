"""The answer cache: it stores whole answers, and lets concurrent askers of one question share a single run."""

import asyncio
import hashlib
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from sempkg_agent.contract.answers import Clarification, Result, Usage
from sempkg_agent.contract.events import Event, Working
from sempkg_agent.errors import BudgetError, BusyError, StateError
from sempkg_agent.retrieval.terms import looks_like_code

if TYPE_CHECKING:
    from sempkg_agent.state.database import Database

Emit = Callable[[Event], None]


@dataclass(frozen=True)
class Outcome:
    """A turn's result and what it cost."""

    result: Result | Clarification
    usage: Usage

    def as_cached(self) -> "Outcome":
        return replace(self, usage=Usage(model=self.usage.model, cached=True))


Work = Callable[[Emit], Coroutine[None, None, Outcome]]


class _CacheEntry(BaseModel, frozen=True, defer_build=True):
    format: int = 1
    result: Result
    model: str


class AnswerCache:
    """Keeps answers in the state database, for every replica. While that is down, each question is a new one."""

    def __init__(self, database: "Callable[[], Database]", fingerprint: Callable[[], object]) -> None:
        """`fingerprint` gives all that shapes an answer besides its key. Both are told apart by their `repr`."""
        self._database = database
        self._fingerprint = fingerprint
        self._running: dict[Hashable, _SharedRun] = {}

    async def answer(self, key: Hashable, work: Work, emit: Emit) -> Outcome:
        """Return the outcome for `key`. Run `work` only if no replica has, and nobody in this process is running it."""
        if (shared := self._running.get(key)) and shared.has_subscribers:
            try:
                return (await shared.subscribe(emit)).as_cached()
            except (BudgetError, BusyError):  # perhaps only for the first asker
                return await work(emit)
        shared = self._running[key] = _SharedRun(partial(self._get_or_compute, key, work))
        shared.task.add_done_callback(lambda _: self._finish(key, shared))
        return await shared.subscribe(emit)

    async def _get_or_compute(self, key: Hashable, work: Work, emit: Emit) -> Outcome:
        from sempkg_agent.state.answer_cache import cache_answer, cached_answer

        transact = self._database().transact
        with suppress(StateError, ValidationError):
            if content := await transact(partial(cached_answer, key=self._digest(key))):
                entry = _CacheEntry.model_validate_json(content)
                emit(Working(model=entry.model, session_id=""))
                return Outcome(entry.result, Usage(model=entry.model, cached=True))
        outcome = await work(emit)
        if isinstance(outcome.result, Result) and outcome.result.status != "incomplete":
            content = _CacheEntry(result=outcome.result, model=outcome.usage.model).model_dump_json()
            with suppress(StateError):
                await transact(partial(cache_answer, key=self._digest(key), content=content))
        return outcome

    def _digest(self, key: Hashable) -> str:
        return hashlib.sha256(ascii((self._fingerprint(), key)).encode()).hexdigest()

    def _finish(self, key: Hashable, shared: "_SharedRun") -> None:
        if self._running.get(key) is shared:
            del self._running[key]
        if not shared.task.cancelled():
            shared.task.exception()  # its subscribers have raised it, if any were left


class _SharedRun:
    """One run, which goes on while it has subscribers. A late one is first sent the events so far."""

    def __init__(self, work: Work) -> None:
        self._events: list[Event] = []
        self._subscribers: list[Emit] = []
        self.task = asyncio.create_task(work(self._broadcast))

    @property
    def has_subscribers(self) -> bool:
        return bool(self._subscribers)

    async def subscribe(self, emit: Emit) -> Outcome:
        for event in self._events:
            emit(event)
        self._subscribers.append(emit)
        try:
            return await asyncio.shield(self.task)
        finally:
            self._subscribers.remove(emit)
            if not self._subscribers and self.task.cancel():
                await asyncio.wait([self.task])  # until it has recorded its spend

    def _broadcast(self, event: Event) -> None:
        self._events.append(event)
        for emit in self._subscribers:
            emit(event)


def normalize_question(question: str) -> str:
    """Normalise `question` for the cache key.

    Spacing, a closing mark and the case of plain words do not change a question. The case of an identifier may.
    """
    return " ".join(word if looks_like_code(word) else word.casefold() for word in question.rstrip("?.! ").split())
