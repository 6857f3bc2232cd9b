"""Loading a matcher's encoders in the background, so that no lookup waits for a download."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from safetensors.numpy import load_file

from sempkg_agent.lookup.features import Embed
from sempkg_agent.lookup.matching import BY_SPELLING, Matcher
from sempkg_agent.retrieval.encoders import WEIGHTS, Encoders
from sempkg_agent.retrieval.encoders.runtime import SentenceEncoder
from sempkg_agent.retrieval.network import Array

BY_MEANING = "lookup_meaning"
CACHED_TEXTS = 4_096  # some ten records, in about 40 MB
MIN_PROBE_COSINE = 0.98

log = logging.getLogger(__name__)

_matchers: WeakKeyDictionary[Encoders, Future[Matcher]] = WeakKeyDictionary()


async def load_matcher(encoders: Encoders) -> Matcher:
    """Return the best matcher that the encoders allow. If cancelled, the loading goes on."""
    matcher = await asyncio.wrap_future(_matchers.get(encoders) or _start_loading(encoders))
    for warning in encoders.warnings:
        log.warning("%s", warning)
    return matcher


def _start_loading(encoders: Encoders) -> Future[Matcher]:
    """Load a matcher for all lookups to share. One that may lack an encoder is not kept, since that may yet come."""
    loaded = _matchers[encoders] = Future()
    loaded.set_running_or_notify_cancel()

    def load() -> None:
        try:
            had_failed = bool(encoders.warnings)
            embedder = encoders.embedder()
            matcher = (_matcher_on(embedder) if embedder else BY_SPELLING)._replace(reranker=encoders.field_reranker())
            if had_failed or encoders.warnings:
                _matchers.pop(encoders, None)
            loaded.set_result(matcher)
        except Exception as error:  # noqa: BLE001 (raised where it is awaited)
            _matchers.pop(encoders, None)
            loaded.set_exception(error)

    # Not the event loop's executor: `asyncio.run` would wait for that as it ends.
    threading.Thread(target=load, name="lookup-encoders", daemon=True).start()
    return loaded


def cached(embedder: SentenceEncoder) -> Embed:
    """Return `embedder` as a function that encodes a text only once."""
    vectors = lru_cache(CACHED_TEXTS)(lambda text: embedder.token_vectors([text])[0])
    return lambda texts: list(map(vectors, texts))


def probe(embedder: SentenceEncoder) -> Array:
    """Return a vector by which to know a model, whatever its name or folder."""
    vector = embedder.pooled(embedder.token_vectors(["bearing temperature alarm"])[0])
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


@lru_cache(maxsize=2)
def _matcher_on(embedder: SentenceEncoder) -> Matcher:
    """Return the matcher by meaning if `embedder` is the one that it was fitted on, else that by spelling."""
    found, fitted = probe(embedder), load_file(WEIGHTS / f"{BY_MEANING}.safetensors")["probe"][0]
    if found.shape == fitted.shape and found @ fitted >= MIN_PROBE_COSINE:
        return Matcher(BY_MEANING, cached(embedder))
    log.warning("Lookups go by spelling, since they were not fitted on %s.", embedder.model)
    return BY_SPELLING
