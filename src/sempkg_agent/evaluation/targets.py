"""Finding in the corpus what a case expects. What is not there is a fault of the set, and no miss."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import RST
from sempkg_agent.bundles.names import first_few, normal_name, same_version, split_reference
from sempkg_agent.bundles.readers.outline import outline_of
from sempkg_agent.contract.answers import Finding
from sempkg_agent.errors import NotInstalledError
from sempkg_agent.evaluation.golden import Case
from sempkg_agent.retrieval.corpus import Corpus

MAX_LABELS_NAMED = 5


class ExpectedSpan(NamedTuple):
    """A file, or lines of it, that an answer should cite."""

    bundle: str
    file: str
    start: int = 1
    end: float = inf

    def overlaps(self, finding: Finding) -> bool:
        is_same_file = (self.bundle, self.file) == (finding.label, finding.file)
        return is_same_file and finding.start_line <= self.end and self.start <= finding.end_line


@dataclass
class Target:
    """What one case expects, in the corpus as it is."""

    scope: dict[str, Bundle]
    """What an answer may cite, by label."""
    expected: set[str] = field(default_factory=set)
    """The labels of the bundles that it should cite."""
    spans: list[ExpectedSpan] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


class TargetResolver:
    """Finds the bundles, files and symbols that cases expect."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._contents = {i.bundle.label: _Contents(i.bundle) for each in corpus.packages.values() for i in each}

    def resolve(self, case: Case) -> Target:
        """Return what `case` expects, as spans of the corpus.

        Raises `NotInstalledError` or `UsageError` if the case cannot be asked, or not of what it expects.
        """
        scope = self._corpus.scope(case.package, case.version, case.question)
        # A pinned version is checked again here, so that a bug in scoping cannot excuse itself.
        pinned = case.version or split_reference(case.package or "")[1]
        bundles = [i.bundle for i in scope.indexes if not pinned or same_version(i.bundle.version, pinned)]
        target = Target({bundle.label: bundle for bundle in bundles})
        for package in case.packages if case.answerable else ():
            name, version = split_reference(package)
            alike = (
                b for b in bundles if b.name == normal_name(name) and same_version(b.version, version or b.version)
            )
            if not (bundle := next(alike, None)):
                raise NotInstalledError(
                    f"{package} is not in the scope of this question, {_list_labels(target.scope)}."
                )
            target.expected.add(bundle.label)
        searched = [self._contents[label] for label in sorted(target.expected or target.scope)]
        where = _list_labels(target.expected or target.scope)
        for file in case.files:
            spans = [span for contents in searched for span in contents.files(file)]
            target.spans += spans
            target.faults += [] if spans else [f"There is no file {file} in {where}.{_hint(file, searched)}"]
        for symbol in case.symbols:
            spans = [span for contents in searched for span in contents.symbols(symbol)]
            target.spans += spans
            target.faults += [] if spans else [f"There is no symbol {symbol} in {where}."]
        return target


class _Contents:
    """One bundle's files and names, by the ways in which people write them."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    def files(self, written: str) -> list[ExpectedSpan]:
        """Return the files with this whole path, else those whose path ends so."""
        path = _normalize_path(written)
        ending = [
            each for each in self.by_name.get(_file_name(path), ()) if f"/{_normalize_path(each)}".endswith(f"/{path}")
        ]
        whole = [each for each in ending if _normalize_path(each) == path]
        return [ExpectedSpan(self._bundle.label, each) for each in whole or ending]

    def symbols(self, written: str) -> Iterator[ExpectedSpan]:
        """Yield where a symbol is defined, and where the manual describes it."""
        parts = _name_parts(written)
        for symbol in self._bundle.graph.named(parts[-1]):
            if self._fits(parts, symbol.dotted_name, symbol.file):
                yield ExpectedSpan(self._bundle.label, symbol.file, symbol.start_line, symbol.end_line)
        yield from (span for name, span in self._described.get(parts[-1], ()) if self._fits(parts, name, span.file))

    def _fits(self, parts: list[str], name: str, file: str) -> bool:
        """Whether each qualifier in `parts` is the symbol's class, module or package."""
        around = {*_name_parts(name), *re.split(r"[/.]", file), self._bundle.name.replace("-", "_")}
        return around.issuperset(parts)

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._bundle.texts.paths:
            paths[_file_name(path)].append(path)
        return paths

    @cached_property
    def _described(self) -> dict[str, list[tuple[str, ExpectedSpan]]]:
        described = defaultdict(list)
        for document in (each for each in self._bundle.documents() if each.syntax == RST):
            headings = outline_of(document).headings
            spans = pairwise([*(heading.line for heading in headings), len(document.lines) + 1])
            for heading, (start, after) in zip(headings, spans, strict=True):
                if heading.describes_name:
                    span = ExpectedSpan(self._bundle.label, document.path, start, after - 1)
                    described[_name_parts(heading.title)[-1]].append((heading.title, span))
        return described


def _normalize_path(written: str) -> str:
    return unicodedata.normalize("NFC", written).replace("\\", "/").removeprefix("./").lstrip("/").casefold()


def _file_name(path: str) -> str:
    return _normalize_path(path).rpartition("/")[2]


def _name_parts(symbol: str) -> list[str]:
    return re.split(r"\.|::", symbol.removesuffix("()"))


def _hint(file: str, searched: list[_Contents]) -> str:
    paths = {name: paths[0] for contents in searched for name, paths in contents.by_name.items()}
    return "".join(f" Did you mean {paths[name]}?" for name in get_close_matches(_file_name(file), paths, 1, 0.8))


def _list_labels(labels: Iterable[str]) -> str:
    return first_few(sorted(labels), MAX_LABELS_NAMED) or "an empty corpus"
