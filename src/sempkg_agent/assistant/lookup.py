"""Lookups as the service makes them: on its corpus, and within its budgets."""

import secrets

from sempkg_agent.contract.lookup import LookupAnswer, LookupRequest
from sempkg_agent.lookup.service import LookupService
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Index
from sempkg_agent.settings import Settings
from sempkg_agent.state.database import Database
from sempkg_agent.state.spend import Ledger


class Lookups:
    """Runs lookups on the assistant's corpus, and charges their model requests to the caller."""

    def __init__(self, settings: Settings, database: Database, encoders: Encoders) -> None:
        self.service = LookupService(settings, encoders)
        self._settings = settings
        self._database = database

    async def answer(self, request: LookupRequest, corpus: Corpus, caller: str) -> LookupAnswer:
        def default_index(name: str) -> Index | None:
            return corpus.packages[name][-1] if name in corpus.packages else None

        ledger = Ledger(self._database, self._settings, caller, f"lookup-{secrets.token_hex(16)}", self.service.model)
        return LookupAnswer(**await self.service.answer(request.cell_id, request.question, default_index, ledger))
