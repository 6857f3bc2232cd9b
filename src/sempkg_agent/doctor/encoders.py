"""Fetching the encoders and trying them, after which they need no network."""

from collections.abc import Iterator

from sempkg_agent.doctor.report import Finding
from sempkg_agent.retrieval.encoders import OFF, EncoderError
from sempkg_agent.settings import PREFIX, Settings

_SAMPLE = "Is anybody there?"


def check_encoders(settings: Settings) -> Iterator[Finding]:
    for setting, model in (("RERANK_MODEL", settings.rerank_model), ("EMBEDDING_MODEL", settings.embedding_model)):
        yield Finding("ok", f"{PREFIX}{setting} is off.") if model.lower() == OFF else _tried(setting, model)


def _tried(setting: str, model: str) -> Finding:
    from sempkg_agent.retrieval.encoders.cache import prepared
    from sempkg_agent.retrieval.encoders.runtime import CrossEncoder, SentenceEncoder

    try:
        if setting == "RERANK_MODEL":
            CrossEncoder(model).scores(_SAMPLE, [_SAMPLE])
        else:
            SentenceEncoder(model).vectors([_SAMPLE])
    except EncoderError as error:
        fix = f"Run this again with a network, or set {PREFIX}{setting} to a folder that holds the model, or to off."
        return Finding("fault", f"{model} is unavailable: {error}.", fix)
    return Finding("ok", f"{model} runs from {prepared(model)}, with no network.")
