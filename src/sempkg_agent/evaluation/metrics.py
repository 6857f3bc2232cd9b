"""The metrics of a run, each with its 95% confidence interval, and the limits that `--min` and `--max` put on them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev
from typing import Self

from pydantic import BaseModel

from sempkg_agent.errors import UsageError
from sempkg_agent.evaluation.scoring import Marks, Outcome

Z = NormalDist().inv_cdf(0.975)

HIGHER_IS_BETTER = ("pass_rate", "hit_rate", "fact_rate", "citation_rate", "refusal_rate")
LOWER_IS_BETTER = ("false_refusal_rate", "error_rate", "fault_rate", "latency_p50_ms", "latency_p95_ms", "cost_usd")
METRICS = (*HIGHER_IS_BETTER, *LOWER_IS_BETTER)


class Estimate(BaseModel, frozen=True):
    """A metric's value and confidence interval. Without a value, no case measures it. Without a bound, too few do."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    cases: int = 0


def compute_metrics(outcomes: Sequence[Outcome]) -> dict[str, Estimate]:
    """Compute every metric over `outcomes`, by name."""
    asked = [outcome for outcome in outcomes if outcome.verdict != "skipped"]
    usages = [outcome.usage for outcome in asked if outcome.usage]
    latencies = sorted(each.usage.elapsed_ms for each in asked if each.usage and each.verdict != "error")
    return {
        "pass_rate": rate([outcome.verdict == "passed" for outcome in asked]),
        **{f"{mark}_rate": rate(list(_marks_named(asked, mark))) for mark in Marks.model_fields},
        "error_rate": rate([outcome.verdict == "error" for outcome in asked]),
        "fault_rate": rate([bool(outcome.faults) for outcome in outcomes]),
        "latency_p50_ms": quantile(latencies, 0.5),
        "latency_p95_ms": quantile(latencies, 0.95),
        "cost_usd": _mean([usage.cost_usd for usage in usages]),
    }


def format_value(metric: str, value: float | None) -> str:
    if value is None:
        return "–"
    if metric.endswith("_rate"):
        return f"{value:.3f}"
    return f"{value:,.0f}" if metric.endswith("_ms") else f"{value:.4f}"


def format_interval(metric: str, estimate: Estimate) -> str:
    bounds = estimate.low, estimate.high
    return "" if bounds == (None, None) else " to ".join("?" if b is None else format_value(metric, b) for b in bounds)


def rate(marks: Sequence[bool]) -> Estimate:
    """Return the share of true marks, with Wilson's interval, which holds for few cases and near 0 or 1."""
    if not (n := len(marks)):
        return Estimate()
    share = sum(marks) / n
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    spread = Z * math.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    low, high = max(0, min(share, centre - spread)), min(1, max(share, centre + spread))
    return Estimate(value=share, low=low, high=high, cases=n)


def quantile(ordered: Sequence[float], share: float) -> Estimate:
    """Return a quantile by nearest rank. The bounds are ranks too, so that no distribution is assumed."""
    n = len(ordered)
    spread = Z * math.sqrt(n * share * (1 - share))
    ranks = math.ceil(n * share), math.floor(n * share - spread), math.ceil(n * share + spread) + 1
    value, low, high = (ordered[rank - 1] if 1 <= rank <= n else None for rank in ranks)
    return Estimate(value=value, low=low, high=high, cases=n)


@dataclass(frozen=True)
class Limit:
    """A floor or a ceiling on one metric."""

    metric: str
    bound: float

    @classmethod
    def parse(cls, text: str, *, is_floor: bool) -> Self:
        """Parse `METRIC=VALUE`, as given to `--min` if `is_floor` and else to `--max`."""
        flag, other, allowed = ("--min", "--max", HIGHER_IS_BETTER) if is_floor else ("--max", "--min", LOWER_IS_BETTER)
        name, _, value = (part.strip() for part in text.partition("="))
        metric = name.lower().replace("-", "_")
        if metric not in METRICS:
            raise UsageError(f"There is no metric {name!r}. {flag} takes {', '.join(allowed)}.")
        if metric not in allowed:
            raise UsageError(f"A {'lower' if is_floor else 'higher'} {metric} is better, so limit it with {other}.")
        try:
            bound = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
        except ValueError:
            bound = math.nan
        if not 0 <= bound <= (1 if metric.endswith("_rate") else 1e12):
            raise UsageError(f"{flag} {text} needs a number, as in {metric}=0.8. A rate lies between 0 and 1.")
        return cls(metric, bound)

    def breach(self, estimates: Mapping[str, Estimate]) -> str | None:
        """Describe how the limit is breached, or return None. A limit on a metric that no case measures is breached."""
        value = estimates[self.metric].value
        if value is None:
            return f"No case measures {self.metric}, so its limit of {self.bound:g} cannot be checked."
        if self.metric in HIGHER_IS_BETTER:
            return f"{self.metric} is {value:.6g}, below the floor of {self.bound:g}." if value < self.bound else None
        return f"{self.metric} is {value:.6g}, above the ceiling of {self.bound:g}." if value > self.bound else None


def _mean(costs: Sequence[float | None]) -> Estimate:
    """Return the mean cost. One unknown price makes the mean unknown, rather than too low."""
    known = [cost for cost in costs if cost is not None]
    if not known or len(known) < len(costs):
        return Estimate()
    mean = fmean(known)
    if len(known) == 1:
        return Estimate(value=mean, cases=1)
    spread = Z * stdev(known) / math.sqrt(len(known))
    return Estimate(value=mean, low=max(0, mean - spread), high=mean + spread, cases=len(known))


def _marks_named(outcomes: Sequence[Outcome], name: str) -> Iterator[bool]:
    return (mark for outcome in outcomes if (mark := getattr(outcome.marks, name)) is not None)
