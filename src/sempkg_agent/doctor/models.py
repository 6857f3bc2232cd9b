"""Check the models: that the provider answers a request like a question's, and that the encoders run."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import ValidationError

from sempkg_agent.answering.llm.catalog import ANTHROPIC, catalog
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.doctor.report import Finding, fault_from_message
from sempkg_agent.errors import ModelError, UsageError
from sempkg_agent.retrieval.encoders import OFF, EncoderError, adapter_for
from sempkg_agent.settings import MIN_CONTEXT_TOKENS, PREFIX, Settings

if TYPE_CHECKING:
    from sempkg_agent.answering.llm.provider import Provider

# With one of these at its default, a key could be sent to a provider for which it was never meant.
_CONNECTION_SETTINGS = {"api_base", "api_key", "OPENROUTER_API_KEY", "ANTHROPIC_API_KEY"}
_SAMPLE = "Is anybody there?"
_PROBE = "Reply with the word OK, and use no tool."


async def check_models(settings: Settings, invalid: set[str]) -> list[Finding]:
    """Check each model in the catalog. `invalid` names the settings that failed validation."""
    if invalid & _CONNECTION_SETTINGS:
        return [Finding("note", "Not checked, as its address or its key is not valid.")]
    offered = catalog(settings)
    if offered.default == LOCAL:
        return [Finding("ok", "None is set, so answers are quoted.")]
    models = sorted((model.id for model in offered.models), key=lambda model: model != offered.default)
    at_anthropic = [model for model in models if model.startswith(ANTHROPIC)]
    by_provider = at_anthropic, [model for model in models if model not in at_anthropic]
    return [finding for each in by_provider if each for finding in await _check_provider(settings, each)]


async def _check_provider(settings: Settings, models: list[str]) -> list[Finding]:
    """Ask the first model, and any other that the provider does not list: an alias or a deployment may still work."""
    import httpx2

    from sempkg_agent.answering.llm.listing import Listing
    from sempkg_agent.answering.llm.provider import Provider

    impatient = settings.model_copy(update={"max_retries": min(settings.max_retries, 1)})
    try:
        providers = [Provider(impatient, model) for model in models]
    except UsageError as error:
        return [fault_from_message(str(error))]
    listing, findings = Listing(data=[]), []
    with suppress(httpx2.HTTPError, ValidationError):  # a question needs no list
        listing = await providers[0].listing()
    for provider in providers:
        listed = listing.find(provider.name)
        if listed and not listed.takes_tools:
            fix = f"Check {PREFIX}MODEL and {PREFIX}MODEL_CATALOG against the provider's models that take tools."
            findings.append(Finding("fault", f"The model {provider.name} takes no tools.", fix))
        elif listed and provider is not providers[0]:
            findings.append(Finding("ok", f"The provider lists {provider.name}."))
        else:
            findings.append(await _check_answers(settings, provider))
    return findings


async def _check_answers(settings: Settings, provider: "Provider") -> Finding:
    """Send one short request with a question's tools and settings."""
    from pydantic_ai.messages import ModelMessage, ModelRequest

    from sempkg_agent.answering.llm.completion import Completion
    from sempkg_agent.answering.llm.failures import MORE_CONTEXT
    from sempkg_agent.answering.llm.tools import ESSENTIAL_TOOLS, SMALL_CONTEXT_TOKENS, signatures

    messages: list[ModelMessage] = [ModelRequest.user_text_prompt(_PROBE)]
    options = provider.options(min(settings.max_tokens, await provider.find_window() // 4))
    try:
        async with provider.connect() as http:
            await Completion(
                provider,
                http,
                meter=None,
                messages=messages,
                input_tokens=0,
                options=options,
                retries=1,
                tools=[signatures()[name].tool_def for name in ESSENTIAL_TOOLS],
                is_usable=lambda response: bool(response.text or response.tool_calls),
            ).response()
    except ModelError as error:
        return fault_from_message(str(error))
    window = provider.context_tokens
    if window < min(SMALL_CONTEXT_TOKENS, settings.context_tokens):
        text = f"The model {provider.name} answers, but its context window holds only {window:,} tokens."
        return Finding("fault" if window < MIN_CONTEXT_TOKENS else "note", text, f"{MORE_CONTEXT}.")
    return Finding("ok", f"The model {provider.name} answers. Requests are sized for {window:,} tokens.")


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
