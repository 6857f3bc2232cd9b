"""A provider's list of models, and the context windows that servers of one's own report."""

from contextlib import suppress

import httpx2
from pydantic import AliasChoices, AliasPath, BaseModel, Field, PositiveInt, ValidationError

_ROUTING_SUFFIXES = (":latest", ":nitro", ":floor", ":exacto", ":online")  # Ollama's default tag, and OpenRouter's


class ListedModel(BaseModel):
    id: str
    owned_by: str | None = None
    supported_parameters: list[str] | None = None
    window: int | None = Field(
        None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx"), "context_length")
    )
    """As vLLM, llama.cpp and OpenRouter give it."""

    @property
    def takes_tools(self) -> bool:
        return self.supported_parameters is None or "tools" in self.supported_parameters


class Listing(BaseModel):
    """The reply to `GET /models`."""

    data: list[ListedModel]

    def find(self, name: str) -> ListedModel | None:
        """Return the model that answers to `name`. A llama-server with one model answers to any."""
        if [model.owned_by for model in self.data] == ["llamacpp"]:
            return self.data[0]
        return next((model for model in self.data if _plain(model.id) == _plain(name)), None)


class _LoadedModel(BaseModel):
    name: str
    context_length: PositiveInt


class _Loaded(BaseModel):
    """The reply to Ollama's `GET /api/ps`."""

    models: list[_LoadedModel]


async def ollama_window(http: httpx2.AsyncClient, root: str, name: str) -> int | None:
    """Return the window with which an Ollama at `root` runs a model, or None if the server is no Ollama.

    Ollama picks it when it loads the model, which a request without a prompt has it do.
    """

    async def window() -> int | None:
        loaded = _Loaded.model_validate_json((await http.get(f"{root}/api/ps")).content)
        return next((model.context_length for model in loaded.models if model.name == name), None)

    with suppress(ValidationError):
        if found := await window():
            return found
        await http.post(f"{root}/api/generate", json={"model": name})
        return await window()
    return None


def _plain(name: str) -> str:
    name = name.lower().removeprefix("models/")
    for suffix in _ROUTING_SUFFIXES:
        name = name.removesuffix(suffix)
    return name
