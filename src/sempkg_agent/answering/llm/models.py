"""Loading the provider of each model on first use."""

import asyncio
from typing import TYPE_CHECKING

from sempkg_agent.answering.llm.catalog import catalog
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.lazy_imports import IMPORTING
from sempkg_agent.settings import Settings

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider


class Models:
    """The catalog of models, and the providers loaded so far."""

    def __init__(self, settings: Settings) -> None:
        self.catalog = catalog(settings)
        self._settings = settings
        self._providers: dict[str, Provider] = {}

    async def choose(self, requested: str | None = None) -> "tuple[str, Provider | None]":
        """Return a model's name and its provider. One that is not in the catalog means the default."""
        model = next((each.id for each in self.catalog.models if each.id == requested), self.catalog.default)
        if model != LOCAL and model not in self._providers:
            await asyncio.to_thread(self.load, model)
        return model, self._providers.get(model)

    def load(self, model: str) -> "Provider | None":
        """Return the provider of `model`, or None for the quoting answerer. The first call blocks for seconds."""
        if model != LOCAL and model not in self._providers:
            with IMPORTING:
                self._providers[model] = self._providers.get(model) or _load_provider(self._settings, model)
        return self._providers.get(model)


def _load_provider(settings: Settings, model: str) -> "Provider":
    """Do all the slow imports and reads now, so that no request does them on the event loop."""
    from sempkg_agent.answering.llm import agent, completion, provider, tools  # noqa: F401

    loaded = provider.Provider(settings, model)
    loaded.warm()
    tools.signatures()
    return loaded
