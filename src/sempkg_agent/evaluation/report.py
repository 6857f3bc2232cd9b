"""The outcome of a run, as the JSON that a later run reads back as its baseline."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.errors import UsageError
from sempkg_agent.evaluation.metrics import Estimate, compute_metrics
from sempkg_agent.evaluation.scoring import Marks, Outcome

FORMAT = 1

Estimates = dict[str, Estimate]


class Setup(BaseModel, frozen=True):
    """What was evaluated: the release, the model, the corpus and the settings."""

    release: str
    model: str
    corpus_digest: str
    bundles: list[str]
    settings_digest: str
    """Of the settings and the prompt that shape an answer."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Change(BaseModel, frozen=True):
    """How one case got better or worse since the baseline."""

    id: str
    question: str
    what: list[str]


class Comparison(BaseModel, frozen=True):
    """A comparison with a baseline, over the cases that both runs asked with the same expectations."""

    setup: Setup
    created_at: datetime
    compared: int
    before: Estimates
    after: Estimates
    better: list[Change]
    worse: list[Change]
    added: list[str]
    edited: list[str]
    removed: list[str]


class Report(BaseModel, frozen=True):
    format: Literal[1]
    dataset: str
    created_at: datetime
    setup: Setup
    concurrency: int
    """Latency includes waiting for the other questions."""
    unfinished: int
    """How many cases an interrupted run did not reach."""
    metrics: Estimates
    by_package: dict[str, Estimates]
    by_tag: dict[str, Estimates]
    baseline: Comparison | None = None
    breaches: list[str] = []
    warnings: list[str] = []
    cases: list[Outcome]


class _Versioned(BaseModel):
    format: int


def summarise(
    dataset: str, setup: Setup, outcomes: list[Outcome], baseline: Report | None, *, total: int, concurrency: int
) -> Report:
    """Build the report of a run that finished `outcomes`, out of `total` cases."""
    return Report(
        format=1,
        dataset=dataset,
        created_at=datetime.now(UTC),
        setup=setup,
        concurrency=concurrency,
        unfinished=total - len(outcomes),
        metrics=compute_metrics(outcomes),
        by_package=_metrics_by(outcomes, lambda outcome: outcome.packages),
        by_tag=_metrics_by(outcomes, lambda outcome: {*outcome.case.tags, *["drafted"] * outcome.case.drafted}),
        baseline=baseline and _compare(baseline, outcomes),
        cases=outcomes,
    )


def read_report(file: Path) -> Report:
    """Load an earlier report. `file` is its JSON, or the Markdown beside it."""
    file = file.with_suffix(".json") if file.suffix.lower() == ".md" else file
    try:
        text = decode(file.read_bytes())
        if _Versioned.model_validate_json(text).format > FORMAT:
            raise UsageError(f"{file} was written by a later release. Upgrade sempkg-agent.")
        return Report.model_validate_json(text)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Give the JSON of an earlier report.") from None
    except ValidationError:
        raise UsageError(f"{file} is not a report. Give the JSON that an earlier `sempkg-agent eval` wrote.") from None


def _metrics_by(outcomes: Sequence[Outcome], names: Callable[[Outcome], Iterable[str]]) -> dict[str, Estimates]:
    groups = defaultdict(list)
    for outcome in outcomes:
        for name in names(outcome):
            groups[name].append(outcome)
    return {name: compute_metrics(groups[name]) for name in sorted(groups)}


def _compare(baseline: Report, outcomes: Sequence[Outcome]) -> Comparison:
    old, new = _not_skipped(baseline.cases), _not_skipped(outcomes)
    shared = [name for name in new if name in old]
    edited = [name for name in shared if _expectations(old[name]) != _expectations(new[name])]
    pairs = [(old[name], new[name]) for name in shared if _expectations(old[name]) == _expectations(new[name])]
    return Comparison(
        setup=baseline.setup,
        created_at=baseline.created_at,
        compared=len(pairs),
        before=compute_metrics([before for before, _ in pairs]),
        after=compute_metrics([after for _, after in pairs]),
        better=[change for before, after in pairs if (change := _change(before, after, is_better=True))],
        worse=[change for before, after in pairs if (change := _change(before, after, is_better=False))],
        added=[name for name in new if name not in old],
        edited=edited,
        removed=[name for name in old if name not in new],
    )


def _not_skipped(outcomes: Iterable[Outcome]) -> Mapping[str, Outcome]:
    return {outcome.id: outcome for outcome in outcomes if outcome.verdict != "skipped"}


def _expectations(outcome: Outcome) -> object:
    case = outcome.case
    return case.identity, case.answerable, *map(set, (case.packages, case.files, case.symbols, case.facts))


def _change(before: Outcome, after: Outcome, *, is_better: bool) -> Change | None:
    """Describe what got better, or worse, in one case.

    A case may stand in both lists, with one mark won and another lost.
    """
    what = []
    for mark in Marks.model_fields:
        was, now = getattr(before.marks, mark), getattr(after.marks, mark)
        if None not in (was, now) and was != now and (now != (mark == "false_refusal")) == is_better:
            what.append(f"{mark.replace('_', ' ')}: {'no → yes' if now else 'yes → no'}")
    rank = {"error": 0, "failed": 1, "passed": 2}
    if before.verdict != after.verdict and (rank[after.verdict] > rank[before.verdict]) == is_better:
        what.insert(0, f"{before.verdict} → {after.verdict}")
    return Change(id=after.id, question=after.case.question, what=what) if what else None
