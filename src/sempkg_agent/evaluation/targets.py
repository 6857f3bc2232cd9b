"""Finding in the corpus what a case expects. What is not there is a fault of the set, and no miss."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import RST
from sempkg_agent.bundles.names import normal_name, same_version, split_reference
from sempkg_agent.bundles.readers.outline import outline_of
from sempkg_agent.contract.answers import Finding
from sempkg_agent.errors import NotInstalledError
from sempkg_agent.evaluation.golden import Case
from sempkg_agent.retrieval.corpus import Corpus


class Place(NamedTuple):
    bundle: str
    file: str
    start: int = 1
    end: float = inf

    def holds(self, finding: Finding) -> bool:
        is_same_file = (self.bundle, self.file) == (label_of(finding), finding.file)
        return is_same_file and finding.start_line <= self.end and self.start <= finding.end_line


@dataclass
class Target:
    """What one case expects, in the corpus as it is."""

    scope: dict[str, Bundle]
    """What an answer may cite, by label."""
    expected: set[str] = field(default_factory=set)
    """The labels of the bundles that it should cite."""
    places: list[Place] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def label_of(finding: Finding) -> str:
    return f"{finding.package}@{finding.version}"


class Targets:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._contents = {i.bundle.label: _Contents(i.bundle) for each in corpus.packages.values() for i in each}

    def of(self, case: Case) -> Target:
        """Raises `NotInstalledError` or `UsageError` if the case cannot be asked, or not of what it expects."""
        scope = self._corpus.scope(case.package, case.version, case.question)
        # A pinned version is checked again here, so that a fault in scoping cannot excuse itself.
        pinned = case.version or split_reference(case.package or "")[1]
        bundles = [i.bundle for i in scope.indexes if not pinned or same_version(i.bundle.version, pinned)]
        target = Target({bundle.label: bundle for bundle in bundles})
        for package in case.packages if case.answerable else ():
            name, version = split_reference(package)
            alike = (
                b for b in bundles if b.name == normal_name(name) and same_version(b.version, version or b.version)
            )
            if not (bundle := next(alike, None)):
                raise NotInstalledError(f"{package} is not in the scope of this question, {_some(target.scope)}.")
            target.expected.add(bundle.label)
        searched = [self._contents[label] for label in sorted(target.expected or target.scope)]
        where = _some(target.expected or target.scope)
        for file in case.files:
            places = [place for contents in searched for place in contents.files(file)]
            target.places += places
            target.faults += [] if places else [f"There is no file {file} in {where}.{_hint(file, searched)}"]
        for symbol in case.symbols:
            places = [place for contents in searched for place in contents.symbols(symbol)]
            target.places += places
            target.faults += [] if places else [f"There is no symbol {symbol} in {where}."]
        return target


class _Contents:
    """One bundle's files and names, by the ways in which people write them."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    def files(self, written: str) -> list[Place]:
        """A whole path, else the end of one."""
        path = _path(written)
        ending = [each for each in self.by_name.get(_name(path), ()) if f"/{_path(each)}".endswith(f"/{path}")]
        whole = [each for each in ending if _path(each) == path]
        return [Place(self._bundle.label, each) for each in whole or ending]

    def symbols(self, written: str) -> Iterator[Place]:
        """Where it is defined, and where the manual describes it."""
        steps = _steps(written)
        for symbol in self._bundle.graph.named(steps[-1]):
            if self._fits(steps, symbol.dotted_name, symbol.file):
                yield Place(self._bundle.label, symbol.file, symbol.start_line, symbol.end_line)
        yield from (place for name, place in self._described.get(steps[-1], ()) if self._fits(steps, name, place.file))

    def _fits(self, steps: list[str], name: str, file: str) -> bool:
        """Whatever stands before the name itself must be its class, module or package."""
        around = {*_steps(name), *re.split(r"[/.]", file), self._bundle.name.replace("-", "_")}
        return around.issuperset(steps)

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._bundle.texts.paths:
            paths[_name(path)].append(path)
        return paths

    @cached_property
    def _described(self) -> dict[str, list[tuple[str, Place]]]:
        described = defaultdict(list)
        for document in (each for each in self._bundle.documents() if each.syntax == RST):
            headings = outline_of(document).headings
            spans = pairwise([*(heading.line for heading in headings), len(document.lines) + 1])
            for heading, (start, after) in zip(headings, spans, strict=True):
                if heading.describes_name:
                    place = Place(self._bundle.label, document.path, start, after - 1)
                    described[_steps(heading.title)[-1]].append((heading.title, place))
        return described


def _path(written: str) -> str:
    return unicodedata.normalize("NFC", written).replace("\\", "/").removeprefix("./").lstrip("/").casefold()


def _name(path: str) -> str:
    return _path(path).rpartition("/")[2]


def _steps(symbol: str) -> list[str]:
    return re.split(r"\.|::", symbol.removesuffix("()"))


def _hint(file: str, searched: list[_Contents]) -> str:
    paths = {name: paths[0] for contents in searched for name, paths in contents.by_name.items()}
    return "".join(f" Did you mean {paths[name]}?" for name in get_close_matches(_name(file), paths, 1, 0.8))


def _some(labels: set[str] | dict[str, Bundle], most: int = 5) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(sorted(labels)[:most]) + more or "an empty corpus"
