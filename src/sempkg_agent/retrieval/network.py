"""The small neural networks that `training/train.py` fits, and running them without PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from sempkg_agent.retrieval.encoders import WEIGHTS

MAX_DEVIATIONS = 4  # a feature further than this from its mean in training is held there

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Network:
    """A linear model plus one hidden layer, over named features."""

    features: list[str]
    mean: Array
    scale: Array
    linear: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    bias: Array

    def logits(self, features: Mapping[str, ArrayLike]) -> Array:
        """Return a logit for each row, where a feature is a column or a single value."""
        inputs = np.stack([np.asarray(features[name], np.float32) for name in self.features], axis=-1)
        inputs = np.clip((inputs - self.mean) / self.scale, -MAX_DEVIATIONS, MAX_DEVIATIONS)
        hidden = np.maximum(np.einsum("...f,fh->...h", inputs, self.hidden) + self.hidden_bias, 0)
        return np.asarray(inputs @ self.linear + hidden @ self.output + self.bias, np.float32)

    @classmethod
    def read(cls, file: Path) -> Self:
        with safe_open(file, "numpy") as stored:
            return cls(stored.metadata()["features"].split(), **load_file(file))


@cache
def network(name: str) -> Network:
    """Return one of the networks that come with the package."""
    return Network.read(WEIGHTS / f"{name}.safetensors")


def probability(logit: ArrayLike) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, np.negative(logit))), np.float32)
