"""All that a refresh replaces."""

from dataclasses import dataclass

from sempkg_agent.retrieval.corpus import Corpus


@dataclass(frozen=True)
class Snapshot:
    """A request holds one from start to end."""

    corpus: Corpus
    voice: str
