"""Fitting the adapter (LoRA) with which the cross-encoder tells whether a field answers a question."""

import random

import torch
from torch.nn import functional

from sempkg_agent.lookup.matching import as_passage
from sempkg_agent.retrieval.encoders.cache import download
from sempkg_agent.retrieval.encoders.runtime import CrossEncoder
from sempkg_agent.settings import DEFAULT_RERANK_MODEL
from training.adapter import AdaptedBert
from training.networks import SEED

EPOCHS = 2
BATCH = 4
CHOICES = 3  # fields to a question, the right one among them
DRILLED_QUESTIONS = 400  # mixed into the first epoch
LEARNING_RATE = 1e-3
LOGIT_SCALE = 0.4  # the model comes far too sure of itself
POINTWISE_WEIGHT = 0.7


class AdaptedCrossEncoder(AdaptedBert):
    def logits(self, encodings):
        tokens = self([each.ids for each in encodings], [kind for each in encodings for kind in each.type_ids])
        pooled = functional.linear(torch.stack([each[0] for each in tokens]), *self._parameters_of("pooler.dense"))
        return LOGIT_SCALE * functional.linear(pooled.tanh(), *self._parameters_of("classifier"))[:, 0]


def fit_field_adapter(labelled, drills, file):
    """Fit to pairs of a lesson and the matcher's logits, whose best guesses are the fields to tell apart."""
    torch.manual_seed(SEED)  # the folds begin alike, so that their mean makes sense
    model = AdaptedCrossEncoder(download(DEFAULT_RERANK_MODEL), dropout=0)
    tokenize, chance = CrossEncoder(DEFAULT_RERANK_MODEL).tokenize, random.Random(file.name)
    examples = []
    for epoch in range(EPOCHS):
        taken = [*_examples(labelled), *([] if epoch else chance.sample([*_examples(drills)], DRILLED_QUESTIONS))]
        examples += chance.sample(taken, len(taken))
    batches = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    optimiser = torch.optim.AdamW([*model.ups, *model.downs])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, len(batches), pct_start=0.1, anneal_strategy="linear"
    )
    for batch in batches:
        logits = model.logits([tokenize(pair) for pairs, _ in batch for pair in pairs]).view(-1, CHOICES)
        optimiser.zero_grad()
        _loss(logits, torch.stack([is_right for _, is_right in batch])).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    model.save(file)


def _examples(ranked):
    for lesson, logits in ranked:
        chosen = (logits + 0.7 * torch.randn_like(logits) + 100 * lesson.is_right).topk(CHOICES).indices
        for row, fields, is_right in zip(lesson.rows, chosen, lesson.is_right, strict=True):
            if "facts" in row or not lesson.cell:  # not the few that only repeat a field's name
                yield [(row["question"], as_passage(lesson.fields[at])) for at in fields], is_right[fields]


def _loss(logits, is_right):
    with_none = torch.cat([is_right, ~is_right.any(1, keepdim=True)], dim=1)
    listwise = -functional.pad(logits, (0, 1)).log_softmax(1).masked_fill(~with_none, -1e4).logsumexp(1).mean()
    return listwise + POINTWISE_WEIGHT * functional.binary_cross_entropy_with_logits(logits, is_right.float())
