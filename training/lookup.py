"""Fitting the lookup's two matchers, by meaning and by spelling, their reranker and their judges."""

import json
import math
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn import functional

from benchmarks.corpus import SETS, read_rows
from benchmarks.facts import states_a_fact
from sempkg_agent.lookup.features import DIMENSIONS, EncodedFields, Features, Parts
from sempkg_agent.lookup.fields import fields_of, machine_names
from sempkg_agent.lookup.loading import BY_MEANING, cached, probe
from sempkg_agent.lookup.matcher import field_logits
from sempkg_agent.lookup.matching import ANSWER_THRESHOLD, BY_SPELLING, Matcher, reranked, signals
from sempkg_agent.retrieval.encoders import WEIGHTS
from sempkg_agent.retrieval.encoders.runtime import CrossEncoder, SentenceEncoder
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL
from training.adapter import average
from training.drills import Drill
from training.lookup_adapter import fit_field_adapter
from training.networks import fit_classifier

WRITERS = range(101, 114), range(114, 127), range(127, 140)  # cells 140 to 152 are set aside for the benchmark
DRILLS, DRILLS_AN_EPOCH, RERANKED_DRILLS = 200, 15, 60
SEED = 1
BATCH = 20
DECAY = 0.05
HIDDEN_SHARE = 0.2  # of answerable questions, whose field is hidden so that they are not
NAMED_FIELDS = 4  # of each record, which are also asked for by their very names
PAIR_RANK, ROLES, WORD_WIDTH, IMPORTANCES, SORTS, WIDTH = 48, 12, 24, 4, 32, 48


class Stage(NamedTuple):
    epochs: int
    learning_rate: float
    vector_decay: float
    dropout: float


ON_DRILLS, ON_LABELS = Stage(8, 1e-2, 0.3, 0.2), Stage(12, 4e-3, 0.2, 0.1)


@dataclass(frozen=True)
class Lesson:
    """A record's fields, with labelled questions on them."""

    cell: int
    fields: list
    rows: list
    features: Features
    is_right: torch.Tensor
    """For each question and field."""


class Verdict(NamedTuple):
    """What a matcher made of a question on a record that it had not seen."""

    cell: int
    row: dict
    signals: dict
    is_right: bool
    is_empty: bool


def fit_lookup():
    """Fit and save all of the lookup's weights.

    Each model is fitted once without each writer's records. The fits ship together, and the judges learn from what
    each made of the records that it had not seen.
    """
    torch.set_flush_denormal(True)
    spelt, _ = fit_ensemble(BY_SPELLING, {})
    embedder = SentenceEncoder(DEFAULT_EMBEDDING_MODEL)
    matcher = Matcher(BY_MEANING, cached(embedder))
    labelled, drills = fit_ensemble(matcher, {"probe": torch.from_numpy(probe(embedder))})
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"adapter-{fold}.safetensors") for fold in range(len(WRITERS))]
        for cells, file in zip(WRITERS, files, strict=True):
            fit_field_adapter([pair for pair in labelled if pair[0].cell not in cells], drills[:RERANKED_DRILLS], file)
        average(files, WEIGHTS / "lookup_adapter.safetensors")
        rerankers = [CrossEncoder(DEFAULT_RERANK_MODEL, file) for file in files]
    for first, ranked in (matcher, labelled), (BY_SPELLING, spelt):
        save_judge([first._replace(reranker=each) for each in rerankers], ranked)


def fit_ensemble(matcher, extras):
    """Fit and save a matcher and its judge. Return the labelled lessons and the drills, each with its logits."""
    lessons = [lesson_of(record, rows, matcher.embed) for record, rows in labelled_records()]
    made_up = (Drill(random.Random(seed)) for seed in range(DRILLS))
    drills = [lesson_of(drill.record, drill.rows, matcher.embed) for drill in made_up]
    start = fit_matcher(drills, ON_DRILLS)
    folds = [[each for each in lessons if each.cell not in cells] for cells in WRITERS]
    members = [fit_matcher(fold, ON_LABELS, start, drills) for fold in folds]
    save_ensemble(matcher.name, members, extras)
    labelled = with_logits(lessons, members)
    save_judge([matcher] * len(WRITERS), labelled)
    return labelled, with_logits(drills, members)


def with_logits(lessons, members):
    """Pair each lesson with the logits of the member that was fitted without it, or else of the first."""
    unseen = {cell: member for member, cells in zip(members, WRITERS, strict=True) for cell in cells}
    return [(each, field_logits(unseen.get(each.cell, members[0]), each.features, torch)) for each in lessons]


def save_ensemble(name, members, extras):
    stacked = {key: torch.stack([(each | extras)[key] for each in members]).half() for key in members[0] | extras}
    save_file(stacked, WEIGHTS / f"{name}.safetensors")


def verdicts(matchers, labelled):
    for matcher, cells in zip(matchers, WRITERS, strict=True):
        for lesson, all_logits in (pair for pair in labelled if pair[0].cell in cells):
            for row, matched, is_right in zip(lesson.rows, all_logits.numpy(), lesson.is_right, strict=True):
                if "facts" in row:  # not those that only repeat a field's name
                    logits = reranked(matched, row["question"], lesson.fields, matcher.reranker)
                    best = logits.argmax()
                    is_empty = lesson.fields[best].value is None
                    yield Verdict(lesson.cell, row, signals(logits, lesson.fields), bool(is_right[best]), is_empty)


def save_judge(matchers, labelled):
    """Fit the chance that the best field is right, given a matcher for each fold. Print the cross-validated figures."""
    name, seen = matchers[0].judge, list(verdicts(matchers, labelled))
    _fit_judge(seen).save(WEIGHTS / f"{name}.safetensors")
    judged = []
    for cells in WRITERS:
        judge = _fit_judge([each for each in seen if each.cell not in cells])
        for each in (each for each in seen if each.cell in cells):
            chance = 0 if each.is_empty else judge(torch.tensor([*each.signals.values()])).sigmoid().item()
            judged.append((chance, each.row["answerable"], each.is_right))
    chances, is_answerable, is_right = map(np.array, zip(*judged, strict=True))
    for threshold in ANSWER_THRESHOLD + np.array([-0.2, -0.1, -0.05, 0, 0.05, 0.1]):
        given = chances >= threshold
        right, unknown = (given & is_right)[is_answerable].mean(), (~given)[~is_answerable].mean()
        wrong = (given & ~is_right).mean()
        print(
            f"{name} at {threshold:.2f}: right {right:.3f}, unknown {unknown:.3f}, wrong_value {wrong:.3f}", flush=True
        )


def _fit_judge(seen):
    return fit_classifier(
        [each.signals for each in seen], [each.is_right for each in seen], width=2, epochs=60, decay=0
    )


def labelled_records():
    """Yield each record that may be fitted on, with its questions."""
    for cell in (cell for cells in WRITERS for cell in cells):
        file = SETS / f"records/cell-{cell}.json"
        yield json.loads(file.read_bytes()), read_rows(file.with_suffix(".jsonl"))
    rows = read_rows(SETS / "lookup.jsonl") + read_rows(SETS / "lookup-held-out.jsonl")
    for file in sorted((SETS / "equipment").iterdir()):
        record = json.loads(file.read_bytes())
        yield record, [row for row in rows if row["cell_id"] == record["cell_id"]]


def lesson_of(record, rows, embed):
    fields = list(fields_of(record))
    named = random.Random(record["cell_id"]).sample(fields, NAMED_FIELDS)
    rows = rows + [
        {"question": field.name.replace(",", ""), "pointer": field.pointer, "answerable": field.value is not None}
        for field in named
    ]
    features = EncodedFields(fields, machine_names(record), embed).features([row["question"] for row in rows])
    is_right = torch.tensor([_right_fields(row, fields) for row in rows])
    return Lesson(record["cell_id"], fields, rows, Features(*map(torch.from_numpy, features)), is_right)


def _right_fields(row, fields):
    """Tell the fields that answer: the one pointed at and its repetitions, or else any that states the fact."""
    if not (pointer := row.get("pointer")):
        return [row["answerable"] and states_a_fact(row, field.text_with_unit) for field in fields]
    meant = [
        field
        for field in fields
        if f"{pointer}/".startswith(f"{field.pointer}/") or field.pointer.startswith(f"{pointer}/")
    ]
    texts = {field.text for field in meant if isinstance(field.value, str) and len(field.text) > 7}
    return [field in meant or field.text in texts for field in fields]


def fit_matcher(lessons, stage, start=None, drills=()):
    """Return the weights of `field_logits`, fitted from `start` if given. Each epoch takes in a few `drills`."""
    torch.manual_seed(SEED)
    weights = {
        name: each.clone().requires_grad_() for name, each in (start or _initial_weights(lessons[0].features)).items()
    }
    on_vectors = [each for each in weights.values() if each.ndim and len(each) >= DIMENSIONS]
    others = [each for each in weights.values() if not each.ndim or len(each) < DIMENSIONS]
    groups = [{"params": on_vectors, "weight_decay": stage.vector_decay}, {"params": others, "weight_decay": DECAY}]
    batches = []
    for _ in range(stage.epochs):
        taken = [*lessons, *(drills[at] for at in torch.randperm(len(drills))[:DRILLS_AN_EPOCH])]
        epoch = [(each, rows) for each in taken for rows in _batches(len(each.rows))]
        batches += [epoch[at] for at in torch.randperm(len(epoch))]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, stage.learning_rate, len(batches), pct_start=0.1, anneal_strategy="linear"
    )
    for lesson, rows in batches:
        optimiser.zero_grad()
        _loss(weights, lesson, rows, stage.dropout).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 2.0)
        optimiser.step()
        schedule.step()
    return {name: each.detach() for name, each in weights.items()}


def _batches(count):
    return torch.randperm(count).tensor_split(math.ceil(count / BATCH))


def _loss(weights, lesson, rows, dropout):
    """The softmax loss over the fields and "none of them", which is right too where the right field is empty."""
    x, is_right = lesson.features, lesson.is_right[rows]
    is_hidden = is_right & (torch.rand(len(rows), 1) < HIDDEN_SHARE)
    length = int(x.asked_traits[rows, :, 0].sum(1).max())
    x = x._replace(
        asked=functional.dropout(x.asked[rows, :length], dropout),
        asked_traits=x.asked_traits[rows, :length],
        words=functional.dropout(x.words, dropout),
        pairs=x.pairs[rows, :length],
        in_context=x.in_context[rows, :length],
        field_traits=x.field_traits[rows],
        is_present=(~is_hidden).float(),
    )
    is_right = is_right & ~is_hidden
    is_right = torch.cat([is_right, ~is_right.any(1, keepdim=True)], dim=1)
    chances = functional.pad(field_logits(weights, x, torch), (0, 1)).log_softmax(1)
    return -chances.masked_fill(~is_right, -math.inf).logsumexp(1).mean()


def _initial_weights(x):
    """Begin with random weights, but for words that are alike counting as a match."""
    parts = len(Parts._fields)
    of_word = ROLES + x.asked_traits.shape[-1] + 6
    inputs = WORD_WIDTH + 4 * 2 * IMPORTANCES + SORTS + x.field_traits.shape[-1]
    shapes = {
        "pair.asked": (2 * DIMENSIONS, PAIR_RANK),
        "pair.word": (DIMENSIONS, PAIR_RANK),
        "asked.role": (2 * DIMENSIONS, ROLES),
        "asked.word": (of_word, WORD_WIDTH),
        "asked.field": (parts + 3, WORD_WIDTH),
        "asked.demand": (of_word, ROLES),
        "word.role": (DIMENSIONS + x.word_traits.shape[-1], IMPORTANCES),
        "word.bias": (IMPORTANCES,),
        "sort.leaf": (DIMENSIONS, SORTS),
        "sort.kind": (DIMENSIONS, SORTS),
        "sort.asked": (DIMENSIONS, SORTS),
        "out.hidden": (inputs, WIDTH),
        "out.demand": (ROLES, WIDTH),
        "out.bias": (WIDTH,),
        "out.output": (WIDTH,),
        "out.linear": (inputs,),
        "out.threshold": (ROLES,),
    }
    weights = {name: torch.randn(shape) * 0.5 / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights["pair.likeness"] = torch.tensor([6.0, 4, 2, 2, 2, 3, 4])
    weights["pair.bias"], weights["out.offset"] = torch.tensor(-6.0), torch.tensor(-4.0)
    return weights
