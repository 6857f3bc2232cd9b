"""What the product sees of each example, with all its vectors, with some, and with none."""

from dataclasses import dataclass, replace

from sempkg_agent.retrieval.candidates import Candidate, gather
from sempkg_agent.retrieval.dense import DenseQuery
from sempkg_agent.retrieval.features import Features, candidate_features
from sempkg_agent.retrieval.vectors import Vectors
from training.examples import Example

WITHOUT_VECTORS = 0.25  # the shares of examples that are seen a second time
WITH_SOME_VECTORS = 0.08


@dataclass(frozen=True)
class Observation:
    example: Example
    candidates: list[Candidate]
    features: Features


class FirstVectors(Vectors):
    """The vectors that there are while a bundle is still being embedded."""

    def __init__(self, store, share):
        vars(self).update(vars(store))
        self._present = set(store.chunks[: round(share * len(store.chunks))].tolist())

    def __contains__(self, chunk):
        return chunk in self._present

    def nearest(self, direction, count):
        return [each for each in super().nearest(direction, len(self.chunks)) if each[1] in self][:count]


def observations(example, encoder, chance):
    dense, draw = DenseQuery.with_encoder(example.query, encoder), chance.random()
    views = [dense]
    if draw < WITHOUT_VECTORS:
        views.append(None)
    elif draw < WITHOUT_VECTORS + WITH_SOME_VECTORS:
        stores = {index: FirstVectors(store, chance.uniform(0.1, 0.8)) for index, store in dense.stores.items()}
        views.append(replace(dense, stores=stores))
    for view in views:
        if candidates := gather(example.query, view):
            yield Observation(example, candidates, candidate_features(example.query, view, candidates))
