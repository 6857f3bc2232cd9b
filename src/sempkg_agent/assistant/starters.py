"""Questions to begin with, for a bundle whose card names none. Each is found once, and only when it is asked for."""

import asyncio
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from pydantic import TypeAdapter, ValidationError

from sempkg_agent.answering.privacy import is_withheld
from sempkg_agent.answering.topics import suggested_questions
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.question import Query
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import select_evidence

STARTERS = 3
MAX_CHECKS = 12  # each takes as long as a quoted answer
TOPICS_SHOWN = 30
REPLY_TOKENS = 300
FORMAT = 1  # of the stored list; raise it when the way of choosing changes

_INSTRUCTIONS = """Write six short questions that a newcomer to a package would ask, each about a different everyday \
task. One on each line, and nothing else."""
_QUESTION = re.compile(r"^[-*\d. )]*(\w[^\n]{8,100}\?) *$", re.MULTILINE)
_STORED = TypeAdapter(list[str])

log = logging.getLogger(__name__)


class Starters:
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._one_at_a_time = asyncio.Lock()  # so that the readers' own questions keep most of the processor

    async def of(self, package: str, version: str | None) -> list[str]:
        """They are kept beside the bundle's index, and so are dropped with it."""
        scope = self._assistant.snapshot.corpus.scope(package, version)
        index = scope.indexes[0]
        if index.bundle.card.starters:
            return index.bundle.card.starters
        by_model = self._assistant.models().default != LOCAL and not is_withheld(index.bundle, self._assistant.settings)
        stored = index.folder.parent / f"starters-{FORMAT}-{'model' if by_model else 'headings'}.json"
        with suppress(OSError, ValidationError):
            return _STORED.validate_json(stored.read_bytes())
        async with self._one_at_a_time:
            with suppress(OSError, ValidationError):
                return _STORED.validate_json(stored.read_bytes())
            suggested = await asyncio.to_thread(lambda: list(islice(suggested_questions(index), TOPICS_SHOWN)))
            written = await self._written(index, suggested) if by_model and suggested else []
            found = await asyncio.to_thread(self._answerable, [*written[: MAX_CHECKS // 2], *suggested], scope)
            with suppress(OSError):  # a read-only workspace only loses the saving
                stored.write_bytes(_STORED.dump_json(found))
            return found

    def _answerable(self, questions: Iterable[str], scope: Scope) -> list[str]:
        """Checked as the quoting answerer would answer them, which costs no money. Each leads to another place."""
        by_place: dict[tuple[str, str], str] = {}
        for question in islice(dict.fromkeys(questions), MAX_CHECKS):
            if passages := select_evidence(Query(question, scope), self._assistant.encoders).passages:
                by_place.setdefault((passages[0].file, passages[0].title), question)
            if len(by_place) == STARTERS:
                break
        return list(by_place.values())

    async def _written(self, index: Index, topics: list[str]) -> list[str]:
        """The model's wording, from one request that counts against the day's budget. Nothing if that fails."""
        assistant, bundle = self._assistant, index.bundle
        try:
            model, provider = await assistant.providers.choose()
            if not provider:
                return []
            from sempkg_agent.answering.llm.completion import ask_once
            from sempkg_agent.state.spend import Ledger

            ledger = Ledger(assistant.database, assistant.settings, "", f"starters-{bundle.digest}", model)
            brief = "\n".join([f"The documentation of {bundle.label} covers these topics:", *topics])
            return _QUESTION.findall(await ask_once(provider, _INSTRUCTIONS, brief, REPLY_TOKENS, ledger))
        except Exception as error:  # noqa: BLE001 - clients raise anything at all, and their text may hold a key
            log.warning("Starters for %s come from its headings: %s.", bundle.label, type(error).__name__)
            return []
