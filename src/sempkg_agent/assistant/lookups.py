"""Lookups as the service makes them: on its corpus, and within its budgets."""

import secrets
from typing import TYPE_CHECKING

from sempkg_agent.answering.lookup.desk import Desk
from sempkg_agent.answering.lookup.messages import LookupAnswer, LookupRequest
from sempkg_agent.assistant.importing import IMPORTING
from sempkg_agent.contract import LOCAL
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.index import Index
from sempkg_agent.settings import Settings
from sempkg_agent.state.database import Database
from sempkg_agent.state.spend import Ledger

if TYPE_CHECKING:
    from sempkg_agent.answering.lookup.asking import Asker
    from sempkg_agent.answering.mcp_client import Pool


class ServedDesk(Desk):
    """A desk that shares its process with the rest of the service."""

    @property
    def pool(self) -> "Pool | None":
        """The connections to `KB_MCP`, once they have been wanted."""
        return self._pool

    def _load_asker(self) -> "Asker | None":
        if self._asker or self.model == LOCAL:
            return self._asker
        with IMPORTING:
            return super()._load_asker()


class Lookups:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.desk = ServedDesk(settings)
        self._settings = settings
        self._database = database

    async def answer(self, request: LookupRequest, corpus: Corpus, caller: str) -> LookupAnswer:
        def shelf(name: str) -> Index | None:
            return corpus.packages[name][-1] if name in corpus.packages else None

        ledger = Ledger(self._database, self._settings, caller, f"lookup-{secrets.token_hex(16)}", self.desk.model)
        return LookupAnswer(**await self.desk.answer(request.cell_id, request.question, shelf, ledger))
