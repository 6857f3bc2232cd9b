"""Fitting the embedder's adapter: a low-rank change (LoRA) to how it reads questions, and a weight for each token.

Passages keep the vectors of the unchanged model, as the product stores them. So a step only runs the model on a few
short questions, and users' stored vectors outlive a retraining.
"""

import json
import math
import random
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from sempkg_agent.retrieval.candidates import gather
from sempkg_agent.retrieval.dense import DenseQuery, as_embedded
from sempkg_agent.retrieval.encoders.cache import download
from sempkg_agent.retrieval.vectors import Vectors
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL
from training.examples import RIGHT
from training.packages import passages_of

RANK = 16
EPOCHS = 3
BATCH = 16
LEARNING_RATE = 1e-3
GATE_LEARNING_RATE = 5e-3
DROPOUT = 0.1
MAXSIM_SCALE, COSINE_SCALE = 50.0, 20.0  # the inverse temperatures of the two losses
ADAPTED = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *(f"{name}.dense" for name in ("attention.output", "intermediate", "output")),
)


@dataclass(frozen=True)
class Lesson:
    """A question's tokens, and passages to tell apart."""

    ids: list[int]
    store: Vectors
    chunks: list[int]
    labels: torch.Tensor


class AdaptedBert(nn.Module):
    def __init__(self, folder, dropout=DROPOUT):
        super().__init__()
        self.dropout = dropout
        self.config = json.loads((folder / "config.json").read_bytes())
        self.frozen = {
            name.removeprefix("bert."): each for name, each in load_file(folder / "model.safetensors").items()
        }
        layers = range(self.config["num_hidden_layers"])
        self.names = [f"encoder.layer.{number}.{name}" for number in layers for name in ADAPTED]
        shapes = [self.frozen[f"{name}.weight"].shape for name in self.names]
        self.ups = nn.ParameterList(torch.zeros(rows, RANK) for rows, _ in shapes)
        self.downs = nn.ParameterList(torch.randn(RANK, columns) / math.sqrt(3 * columns) for _, columns in shapes)
        self.gate = nn.Parameter(torch.zeros(self.config["hidden_size"] + 1))

    def forward(self, questions, type_ids=0):
        """Return the token vectors of each question. They run as one sequence, under a mask, so none is padded."""
        lengths = [len(ids) for ids in questions]
        ids, positions = (torch.tensor([n for each in questions for n in of(each)]) for of in (list, _positions))
        owners = torch.repeat_interleave(torch.tensor(lengths))
        words, places, types = (
            self.frozen[f"embeddings.{k}_embeddings.weight"] for k in ("word", "position", "token_type")
        )
        hidden = self._norm(words[ids] + places[positions] + types[type_ids], "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            hidden = self._layer(hidden, f"encoder.layer.{number}", owners[:, None] == owners)
        return hidden.split(lengths)

    def save(self, file):
        tensors = {"gate": self.gate.detach()}
        for name, up, down in zip(self.names, self.ups, self.downs, strict=True):
            tensors |= {f"{name}.up": up.detach().half(), f"{name}.down": down.detach().half()}
        save_file(tensors, file)

    def _layer(self, hidden, name, mask):
        heads = (
            self._dense(hidden, f"{name}.attention.self.{part}").unflatten(1, (self.config["num_attention_heads"], -1))
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(*(each.transpose(0, 1)[None] for each in heads), mask)
        attended = self._dense(attended[0].transpose(0, 1).flatten(1), f"{name}.attention.output.dense")
        hidden = self._norm(hidden + functional.dropout(attended, self.dropout), f"{name}.attention.output")
        widened = functional.gelu(self._dense(hidden, f"{name}.intermediate.dense"))
        output = functional.dropout(self._dense(widened, f"{name}.output.dense"), self.dropout)
        return self._norm(hidden + output, f"{name}.output")

    def _dense(self, value, name):
        at = self.names.index(name)
        return functional.linear(value, *self._parameters_of(name)) + value @ self.downs[at].T @ self.ups[at].T

    def _norm(self, value, name):
        weight, bias = self._parameters_of(f"{name}.LayerNorm")
        return functional.layer_norm(value, weight.shape, weight, bias, self.config["layer_norm_eps"])

    def _parameters_of(self, name):
        return self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"]


def lesson_of(example, encoder):
    """Return the example's right passages with those that the unadapted `encoder` finds, or None if none is right."""
    if not example.is_answerable:
        return None
    dense = DenseQuery.with_encoder(example.query, encoder)
    files = {file for file, _, _ in example.row["spans"]}
    right = [each for each in passages_of(example.index) if each.file in files and example.label(each) == RIGHT]
    found = (each.passage for each in gather(example.query, dense))
    labels = {each.chunk: example.label(each) for each in (*right, *found) if dense.has(example.index, each.chunk)}
    if RIGHT not in labels.values():
        return None
    ids = encoder.tokenize(as_embedded(example.query)).ids
    return Lesson(ids, dense.stores[example.index], list(labels), torch.tensor(list(labels.values())))


def fit_adapter(lessons, file, seed):
    torch.manual_seed(seed)
    model, shuffler = AdaptedBert(download(DEFAULT_EMBEDDING_MODEL)), random.Random(seed)
    groups = [{"params": [*model.ups, *model.downs]}, {"params": [model.gate]}]
    optimiser, steps = torch.optim.AdamW(groups), EPOCHS * math.ceil(len(lessons) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [LEARNING_RATE, GATE_LEARNING_RATE], steps, pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(EPOCHS):
        order = shuffler.sample(lessons, len(lessons))
        for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
            tokens = model([lesson.ids for lesson in batch])
            loss = sum(_loss(*pair, model.gate) for pair in zip(batch, tokens, strict=True)) / len(batch)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
    model.save(file)


def average(files, target):
    """Write the adapter whose change to the model is the mean of those in `files`."""
    adapters = [load_file(file) for file in files]
    tensors = {"gate": torch.stack([each["gate"] for each in adapters]).mean(dim=0)}
    for name in (name.removesuffix(".up") for name in adapters[0] if name.endswith(".up")):
        tensors[f"{name}.up"] = torch.cat([each[f"{name}.up"] for each in adapters], dim=1) / len(adapters)
        tensors[f"{name}.down"] = torch.cat([each[f"{name}.down"] for each in adapters])
    save_file(tensors, target)


def _loss(lesson, tokens, gate):
    """Softmax losses of late interaction among the lesson's passages, and of the cosine among all the package's."""
    weights, unit = functional.softplus(tokens @ gate[:-1] + gate[-1]), functional.normalize(tokens)
    best = torch.einsum("qd,pqd->pq", unit, _best_matches(lesson, unit.detach()))
    maxsim = MAXSIM_SCALE * best @ (weights / weights.sum())
    cosines = COSINE_SCALE * _directions(lesson.store) @ functional.normalize(tokens.mean(dim=0), dim=0)
    rows = [_rows(lesson.store)[chunk] for chunk in lesson.chunks]
    worth = (lesson.labels**2).log()
    return -((maxsim.log_softmax(0) + worth).logsumexp(0) + (cosines.log_softmax(0)[rows] + worth).logsumexp(0))


def _best_matches(lesson, tokens):
    """Return, for each passage and each of the question's tokens, the passage's closest token."""
    bits = [lesson.store.token_bits(chunk) for chunk in lesson.chunks]
    lengths, packed = [len(each) for each in bits], np.concatenate(bits)
    similarities = (torch.from_numpy(np.unpackbits(packed, axis=1)).float() @ tokens.T).numpy()
    starts = np.cumsum([0, *lengths[:-1]])
    closest = [start + similarities[start : start + n].argmax(axis=0) for start, n in zip(starts, lengths, strict=True)]
    return (2 * torch.from_numpy(np.unpackbits(packed[np.stack(closest)], axis=2)).float() - 1) / math.sqrt(
        tokens.shape[1]
    )


def _positions(ids):
    return range(len(ids))


@cache
def _directions(store):
    return torch.from_numpy(np.stack([store.direction(chunk) for chunk in store.chunks.tolist()]))


@cache
def _rows(store):
    return {chunk: row for row, chunk in enumerate(store.chunks.tolist())}
