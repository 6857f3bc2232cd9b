"""The models on offer, each loaded when it is first wanted."""

import asyncio
from typing import TYPE_CHECKING

from sempkg_agent.answering.llm.catalog import catalog
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.lazy_imports import IMPORTING
from sempkg_agent.settings import Settings

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider


class Models:
    def __init__(self, settings: Settings) -> None:
        self.catalog = catalog(settings)
        self._settings = settings
        self._providers: dict[str, Provider] = {}

    async def choose(self, wanted: str | None = None) -> "tuple[str, Provider | None]":
        """One that is not in the catalog means the default. The quoting answerer has no provider."""
        model = next((each.id for each in self.catalog.models if each.id == wanted), self.catalog.default)
        if model != LOCAL and model not in self._providers:
            self._providers[model] = await asyncio.to_thread(self._load, model)
        return model, self._providers.get(model)

    def _load(self, model: str) -> "Provider":
        with IMPORTING:
            from sempkg_agent.answering.llm import (
                agent,  # noqa: F401 - too slow for the event loop
                provider,  # noqa: F401 - too slow for the event loop
                tools,  # noqa: F401 - too slow for the event loop
            )

            loaded = provider.Provider(self._settings, model)
            loaded.warm()
            tools.signatures()
        return loaded
