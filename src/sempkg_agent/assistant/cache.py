"""Whole answers: kept for the next asker, and shared with those who ask while they are being written."""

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
from sempkg_agent.errors import BudgetError, StateError
from sempkg_agent.retrieval.terms import looks_like_code

if TYPE_CHECKING:
    from sempkg_agent.state.database import Database

Emit = Callable[[Event], None]


@dataclass(frozen=True)
class Outcome:
    result: Result | Clarification
    usage: Usage

    def second_hand(self) -> "Outcome":
        return replace(self, usage=Usage(model=self.usage.model, cached=True))


Work = Callable[[Emit], Coroutine[None, None, Outcome]]


class _Kept(BaseModel, frozen=True, defer_build=True):
    format: int = 1
    result: Result
    model: str


class AnswerCache:
    """Keeps answers in the state database, for every replica. While that is down, each question is a new one."""

    def __init__(self, database: "Callable[[], Database]", circumstances: Callable[[], object]) -> None:
        """`circumstances` gives all that shapes an answer besides its key. Both are told apart by their `repr`."""
        self._database = database
        self._circumstances = circumstances
        self._running: dict[Hashable, _Shared] = {}

    async def answer(self, key: Hashable, work: Work, emit: Emit) -> Outcome:
        """Runs `work` only if no replica has, and nobody in this process does."""
        if (shared := self._running.get(key)) and shared.is_wanted:
            try:
                return (await shared.watch(emit)).second_hand()
            except BudgetError:  # perhaps only that of the first asker's conversation
                return await work(emit)
        shared = self._running[key] = _Shared(partial(self._kept_or_made, key, work))
        shared.task.add_done_callback(lambda _: self._finish(key, shared))
        return await shared.watch(emit)

    async def _kept_or_made(self, key: Hashable, work: Work, emit: Emit) -> Outcome:
        from sempkg_agent.state.answer_cache import cache_answer, cached_answer

        transact = self._database().transact
        with suppress(StateError, ValidationError):
            if content := await transact(partial(cached_answer, key=self._digest(key))):
                kept = _Kept.model_validate_json(content)
                emit(Working(model=kept.model, session_id=""))
                return Outcome(kept.result, Usage(model=kept.model, cached=True))
        outcome = await work(emit)
        if isinstance(outcome.result, Result) and outcome.result.status != "incomplete":
            content = _Kept(result=outcome.result, model=outcome.usage.model).model_dump_json()
            with suppress(StateError):
                await transact(partial(cache_answer, key=self._digest(key), content=content))
        return outcome

    def _digest(self, key: Hashable) -> str:
        return hashlib.sha256(ascii((self._circumstances(), key)).encode()).hexdigest()

    def _finish(self, key: Hashable, shared: "_Shared") -> None:
        if self._running.get(key) is shared:
            del self._running[key]
        if not shared.task.cancelled():
            shared.task.exception()  # its watchers have raised it, if any were left


class _Shared:
    """One run. It goes on while anyone watches, and a latecomer is first told what has happened so far."""

    def __init__(self, work: Work) -> None:
        self._events: list[Event] = []
        self._watchers: list[Emit] = []
        self.task = asyncio.create_task(work(self._broadcast))

    @property
    def is_wanted(self) -> bool:
        return bool(self._watchers)

    async def watch(self, emit: Emit) -> Outcome:
        for event in self._events:
            emit(event)
        self._watchers.append(emit)
        try:
            return await asyncio.shield(self.task)
        finally:
            self._watchers.remove(emit)
            if not self._watchers and self.task.cancel():
                await asyncio.wait([self.task])  # until it has recorded its spend

    def _broadcast(self, event: Event) -> None:
        self._events.append(event)
        for emit in self._watchers:
            emit(event)


def normalised(question: str) -> str:
    """Spacing, a closing mark and the case of plain words do not change a question. The case of an identifier may."""
    return " ".join(word if looks_like_code(word) else word.casefold() for word in question.rstrip("?.! ").split())
