"""Which bundles a model may read."""

from sempkg_agent.answering.llm.catalog import is_openrouter
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.settings import Settings


def model_is_hosted(settings: Settings) -> bool:
    """No address proves a model local, since a gateway on loopback may pass requests on: the operator has to say so."""
    return not settings.model_is_local or is_openrouter(settings)


def is_withheld(bundle: Bundle, settings: Settings) -> bool:
    return bool(bundle.card.local_only) and model_is_hosted(settings)
