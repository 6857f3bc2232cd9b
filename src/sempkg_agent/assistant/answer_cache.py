"""Whole answers: kept for the next asker, and shared with those who ask while they are being written."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, replace

from sempkg_agent.answering.recent import Recent
from sempkg_agent.contract.answers import Clarification, Result, Usage
from sempkg_agent.contract.events import Event, Working
from sempkg_agent.errors import BudgetError
from sempkg_agent.retrieval.terms import looks_like_code

ANSWER_CACHE_CHARS = 16_000_000  # a few thousand answers

Emit = Callable[[Event], None]


@dataclass(frozen=True)
class Outcome:
    said: Result | Clarification
    usage: Usage

    def second_hand(self) -> "Outcome":
        return replace(self, usage=Usage(model=self.usage.model, cached=True))


Work = Callable[[Emit], Coroutine[None, None, Outcome]]


class AnswerCache:
    def __init__(self) -> None:
        self._kept: Recent[Outcome] = Recent(ANSWER_CACHE_CHARS)
        self._running: dict[Hashable, _Shared] = {}

    async def answer(self, key: Hashable, work: Work, emit: Emit) -> Outcome:
        """Runs `work` only if nobody else has or does."""
        if kept := self._kept.get(key):
            emit(Working(model=kept.usage.model, session_id=""))
            return kept.second_hand()
        if (shared := self._running.get(key)) and shared.is_wanted:
            try:
                return (await shared.watch(emit)).second_hand()
            except BudgetError:  # perhaps only that of the first asker's conversation
                return await work(emit)
        shared = self._running[key] = _Shared(work)
        shared.task.add_done_callback(lambda _: self._finish(key, shared))
        return await shared.watch(emit)

    def _finish(self, key: Hashable, shared: "_Shared") -> None:
        if self._running.get(key) is shared:
            del self._running[key]
        if not (shared.task.cancelled() or shared.task.exception()):
            outcome = shared.task.result()
            if isinstance(outcome.said, Result) and outcome.said.status != "incomplete":
                self._kept.put(key, outcome, len(outcome.said.model_dump_json()))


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
