"""The network that tells which field a question asks for, if any.

It is written once, for NumPy and PyTorch alike: `training/lookup.py` fits the very function that runs here.
"""

from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from sempkg_agent.lookup.features import DIMENSIONS, Features
from sempkg_agent.retrieval.encoders import WEIGHTS
from sempkg_agent.retrieval.network import Array

HIDDEN_LOGIT = -30.0


def field_logits(weights: Mapping[str, Any], x: Features, xp: ModuleType = np) -> Any:
    """Return a logit for each question and field. That of "no field answers" is 0."""

    def dense(name: str, inputs: Any) -> Any:
        return inputs @ weights[name]

    def joined(*arrays: Any) -> Any:
        return xp.concatenate(arrays, axis=-1)

    def any_of(evidence: Any) -> Any:
        return 1 - xp.exp(-evidence)

    is_word, is_present = x.asked_traits[..., :1], x.is_present[:, None]
    words, fields, parts = x.membership.shape

    # How far each word of the question means the same as each word of the record.
    learned = dense("pair.asked", x.asked) @ dense("pair.word", x.words).T
    pairs = dense("pair.likeness", x.pairs) + learned + weights["pair.bias"]
    evidence = xp.logaddexp(pairs, xp.zeros_like(pairs)) * is_word

    # What each field makes of each word of the question, beside what the other fields make of it.
    by_part = (evidence @ x.membership.reshape(words, -1)).reshape(*evidence.shape[:2], fields, parts)
    explained = xp.stack([any_of(by_part[..., :4].sum(-1)), any_of(by_part.sum(-1)), x.in_context], axis=-1)
    explained = explained * is_present[..., None]
    in_record = joined(xp.amax(explained, axis=2), explained.mean(2))
    role = xp.tanh(dense("asked.role", x.asked))
    of_word = dense("asked.word", joined(role, x.asked_traits, in_record))[:, :, None]
    hidden = (dense("asked.field", joined(any_of(by_part), explained)) + of_word).clip(0) - of_word.clip(0)
    answered = (hidden * is_word[..., None]).sum(1)
    demand = (dense("asked.demand", joined(role, x.asked_traits, in_record)).clip(0) * is_word).sum(1)

    # Which of each field's own words the question leaves unsaid.
    said = any_of(evidence.sum(1))[..., None]
    importance = xp.tanh(dense("word.role", joined(x.words, x.word_traits)) + weights["word.bias"])
    mentions = joined(said * importance, (1 - said) * importance)
    mentioned = xp.einsum("qvh,vfp->qfph", mentions, x.membership[..., :4]).reshape(len(said), fields, -1)

    # Whether the question as a whole asks for this sort of field.
    gist = (x.asked[..., DIMENSIONS:] * is_word).sum(1) / is_word.sum(1) ** 0.5
    sort = x.membership[..., 0].T @ dense("sort.leaf", x.words) + x.membership[..., 3].T @ dense("sort.kind", x.words)
    suits = dense("sort.asked", gist)[:, None] * sort

    inputs = joined(answered, mentioned, suits, x.field_traits)
    hidden = (dense("out.hidden", inputs) + (dense("out.demand", demand) + weights["out.bias"])[:, None]).clip(0)
    logits = dense("out.output", hidden) + dense("out.linear", inputs) + dense("out.threshold", demand)[:, None]
    return xp.where(x.is_present > 0, logits + weights["out.offset"], HIDDEN_LOGIT)


@cache
def stored_weights(name: str) -> list[dict[str, Array]]:
    """Return the weights of each member of an ensemble that comes with the package."""
    stacked = {key: each.astype(np.float32) for key, each in load_file(WEIGHTS / f"{name}.safetensors").items()}
    return [dict(zip(stacked, member, strict=True)) for member in zip(*stacked.values(), strict=True)]
