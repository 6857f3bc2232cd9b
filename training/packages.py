"""The training questions, and an indexed and embedded copy of each package that they ask about."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.corpus import CACHE, SETS, pins, read_rows, unpacked
from sempkg_agent import Curator
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.index import Index

WORKSPACES = CACHE / "training"


@dataclass(frozen=True)
class Package:
    index: Index
    questions: list[dict]
    is_made_up: bool


def packages():
    """Return every package that has questions. Only the first call downloads and embeds them."""
    pinned, found = pins(), []
    for file in sorted((SETS / "questions").glob("*.jsonl")):
        questions = read_rows(file)
        name, version = questions[0]["package"], questions[0]["version"]
        print(f"Indexing {name} {version}", flush=True)
        pin = pinned[name, version]
        found.append(Package(indexed(name, version, unpacked(pin)), questions, pin["registry"] == "made-up"))
    return found


@cache
def passages_of(index):
    return [index.passage(chunk, 0) for chunk in range(index.size)]


def indexed(name, version, folder: Path):
    """Return the index of `folder`, with its vectors, from a workspace of its own."""
    root = WORKSPACES / f"{name}-{version}"
    root.mkdir(parents=True, exist_ok=True)
    curator = Curator(root)
    if not curator.corpus().bundles:
        curator.add(folder, name=name, version=version)
    curator.embed()
    (index,) = Corpus.load(Workspace(root)).indexes
    return index
