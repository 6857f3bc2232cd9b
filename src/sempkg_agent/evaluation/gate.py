"""Floors and ceilings on the figures, for CI."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from sempkg_agent.errors import UsageError
from sempkg_agent.evaluation.metrics import HIGHER_IS_BETTER, LOWER_IS_BETTER, METRICS, Figure


@dataclass(frozen=True)
class Limit:
    metric: str
    bound: float

    @classmethod
    def parse(cls, text: str, *, is_floor: bool) -> Self:
        """From `METRIC=VALUE`."""
        flag, other, fitting = ("--min", "--max", HIGHER_IS_BETTER) if is_floor else ("--max", "--min", LOWER_IS_BETTER)
        name, _, value = (part.strip() for part in text.partition("="))
        metric = name.lower().replace("-", "_")
        if metric not in METRICS:
            raise UsageError(f"There is no metric {name!r}. {flag} takes {', '.join(fitting)}.")
        if metric not in fitting:
            raise UsageError(f"A {'lower' if is_floor else 'higher'} {metric} is better, so limit it with {other}.")
        try:
            bound = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
        except ValueError:
            bound = math.nan
        if not 0 <= bound <= (1 if metric.endswith("_rate") else 1e12):
            raise UsageError(f"{flag} {text} needs a number, as in {metric}=0.8. A rate lies between 0 and 1.")
        return cls(metric, bound)

    def breach(self, figures: Mapping[str, Figure]) -> str | None:
        """A limit on something that nothing measures guards nothing, so that is a breach too."""
        value = figures[self.metric].value
        if value is None:
            return f"No case measures {self.metric}, so its limit of {self.bound:g} cannot be checked."
        if self.metric in HIGHER_IS_BETTER:
            return f"{self.metric} is {value:.6g}, below the floor of {self.bound:g}." if value < self.bound else None
        return f"{self.metric} is {value:.6g}, above the ceiling of {self.bound:g}." if value > self.bound else None
