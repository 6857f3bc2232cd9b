"""The models that the settings offer, where they are hosted, and which bundles they may see."""

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.contract.service import Catalog, ModelInfo
from sempkg_agent.settings import Settings

ANTHROPIC = "anthropic:"

_BUILT_IN = (
    ModelInfo(id="anthropic/claude-sonnet-5.5", label="Claude Sonnet 5.5", tier="high"),
    ModelInfo(id="google/gemini-3.8-flash", label="Gemini 3.8 Flash", tier="medium"),
    ModelInfo(id="anthropic/claude-haiku-5.5", label="Claude Haiku 5.5", tier="cheap"),
    ModelInfo(id="openai/gpt-6-luna", label="GPT-6 Luna", tier="cheap"),
    ModelInfo(id="deepseek/deepseek-v4.1-flash", label="DeepSeek V4.1 Flash", tier="cheap"),
)


def catalog(settings: Settings) -> Catalog:
    """Return the models on offer, or only `local` if no provider is configured."""
    default, is_direct = settings.model, settings.model.startswith(ANTHROPIC)
    if default.lower() == "off" or not (
        is_direct or settings.api_key or settings.openrouter_api_key or settings.api_base
    ):
        return Catalog(default=LOCAL, models=[ModelInfo(id=LOCAL, label="Quoted passages")])
    models = settings.model_catalog or list(_BUILT_IN if is_openrouter(settings) and not is_direct else ())
    if all(model.id != default for model in models):
        models = [ModelInfo(id=default), *models]
    return Catalog(default=default, models=[m.model_copy(update={"label": m.label or m.id}) for m in models])


def is_openrouter(settings: Settings) -> bool:
    """Whether requests go to OpenRouter. OpenRouter's own key at another address means a proxy in front of it."""
    base = settings.api_base
    return not base or base.host == "openrouter.ai" or bool(settings.openrouter_api_key and not settings.api_key)


def model_is_hosted(settings: Settings) -> bool:
    """Whether the model runs at a third party.

    No address proves a model local, since a gateway on loopback may pass requests on: the operator has to say so.
    """
    return not settings.model_is_local or is_openrouter(settings)


def is_withheld(bundle: Bundle, settings: Settings) -> bool:
    """Whether `bundle` must be kept from the model: it is `local_only`, and the model is hosted."""
    return bool(bundle.card.local_only) and model_is_hosted(settings)
