"""Check the models: that the provider takes the key and lists the catalog's models, and that the encoders run.

No language model is asked, so this costs nothing.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sempkg_agent.answering.llm.catalog import ANTHROPIC, catalog, is_openrouter
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.doctor.report import Finding, fault_from_message
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.encoders import OFF, EncoderError, adapter_for
from sempkg_agent.settings import PREFIX, Settings

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider

# With one of these at its default, a key could be sent to a provider for which it was never meant.
_CONNECTION_SETTINGS = {"api_base", "api_key", "OPENROUTER_API_KEY", "ANTHROPIC_API_KEY"}
_CHECK_ADDRESS = f"Check {PREFIX}API_BASE, the network and any proxy."
_SAMPLE = "Is anybody there?"


async def check_models(settings: Settings, invalid: set[str]) -> list[Finding]:
    """Check each provider in the catalog. `invalid` names the settings that failed validation."""
    if invalid & _CONNECTION_SETTINGS:
        return [Finding("note", "Not checked, as its address or its key is not valid.")]
    offered = catalog(settings)
    if offered.default == LOCAL:
        return [Finding("ok", "None is set, so answers are quoted.")]
    one_for_each_provider = {model.id.startswith(ANTHROPIC): model.id for model in reversed(offered.models)}
    return [each for model in one_for_each_provider.values() for each in await _check_provider(settings, model)]


async def _check_provider(settings: Settings, model: str) -> list[Finding]:
    from sempkg_agent.answering.llm.provider import Provider

    try:
        provider = Provider(settings, model)
    except UsageError as error:
        return [fault_from_message(str(error))]
    # OpenRouter lists its models to anyone, so the list says nothing about a key.
    path = "/v1/models" if model.startswith(ANTHROPIC) else "/key" if is_openrouter(settings) else "/models"
    access = await _check_key(provider, path)
    if access.status != "ok" and (path != "/key" or access.fix == _CHECK_ADDRESS):  # the list would fail likewise
        return [access]
    fix = f"Check {PREFIX}MODEL and {PREFIX}MODEL_CATALOG against the provider's models that take tools."
    faults = [Finding("fault", warning, fix) for warning in await provider.check_catalog()]
    return [access, *(faults or [Finding("ok", "The provider lists each model on offer.")])]


async def _check_key(provider: "Provider", path: str) -> Finding:
    import anthropic
    import openai

    from sempkg_agent.answering.llm.provider import CHECK_SECONDS

    try:
        async with provider.connect() as model:
            client: Any = getattr(model, "client")  # noqa: B009 - each of our kinds has one, but their base has none
            await client.with_options(timeout=CHECK_SECONDS, max_retries=0).get(path, cast_to=bytes)
    except (openai.APIConnectionError, anthropic.APIConnectionError):
        return Finding("fault", "The provider cannot be reached.", _CHECK_ADDRESS)
    except (openai.APIStatusError, anthropic.APIStatusError) as error:
        return _http_error_finding(error.status_code, path)
    return Finding("ok", f"The provider takes the key at {path}. No model was asked, so nothing was spent.")


def _http_error_finding(status: int, path: str) -> Finding:
    """Describe a provider's HTTP error in our own words: the provider's may hold the key."""
    if status in (401, 403):
        fix = f"Put a valid one in {PREFIX}API_KEY, OPENROUTER_API_KEY or ANTHROPIC_API_KEY, whichever is in use."
        return Finding("fault", f"The provider refuses the key (HTTP {status}).", fix)
    if status in (404, 405):
        fix = f"Check that {PREFIX}API_BASE ends as the provider says, often in /v1. Then try `sempkg-agent ask`."
        return Finding("note", f"The provider has no {path}, so only a paid question can check the key.", fix)
    return Finding("fault", f"The provider answers with HTTP {status}.", _CHECK_ADDRESS)


def check_encoders(settings: Settings) -> Iterator[Finding]:
    """Check that the reranker and the embedding model load and run."""
    for setting, model in (("RERANK_MODEL", settings.rerank_model), ("EMBEDDING_MODEL", settings.embedding_model)):
        yield Finding("ok", f"{PREFIX}{setting} is off.") if model.lower() == OFF else _check_encoder(setting, model)


def _check_encoder(setting: str, model: str) -> Finding:
    from sempkg_agent.retrieval.encoders.cache import prepared
    from sempkg_agent.retrieval.encoders.runtime import CrossEncoder, QuestionEncoder, SentenceEncoder

    try:
        if setting == "RERANK_MODEL":
            CrossEncoder(model).scores(_SAMPLE, [_SAMPLE])
        else:
            SentenceEncoder(model).token_vectors([_SAMPLE])
            QuestionEncoder(model, adapter_for(model)).encode(_SAMPLE)
    except EncoderError as error:
        fix = f"Run this again with a network, or set {PREFIX}{setting} to a folder that holds the model, or to off."
        return Finding("fault", f"{model} is unavailable: {error}.", fix)
    return Finding("ok", f"{model} runs from {prepared(model)}, with no network.")
