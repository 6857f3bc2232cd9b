"""Which bundles a request may see. It is resolved before any search.

A scope holds one version of each package, or else, to compare them, two versions of one: see `version_pairs`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from typing import Generic, Protocol, TypeVar

from sempkg_agent.bundles.names import (
    LATEST,
    normal_name,
    normal_version,
    same_version,
    split_reference,
    version_sort_key,
)
from sempkg_agent.contract.answers import SIDES, Side
from sempkg_agent.errors import NotInstalledError, UsageError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.mentions import Mention, bare_releases, mentions
from sempkg_agent.retrieval.well_known import how_to_add


class Release(Protocol):
    """One version of a package."""

    @property
    def name(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def label(self) -> str: ...


class Searchable(Protocol):
    """An index of ours, or one that an MCP backend lists."""

    @property
    def bundle(self) -> Release: ...


S_co = TypeVar("S_co", bound=Searchable, covariant=True)

Packages = Mapping[str, Sequence[S_co]]
"""Each package's versions, the default one last."""


@dataclass(frozen=True)
class ScopeOf(Generic[S_co]):
    """The indexes that one request may search, and the warnings from choosing them."""

    indexes: tuple[S_co, ...]
    named: frozenset[str] = frozenset()
    """Packages whose names stand in the prompt, perhaps as mere words."""
    absent_releases: tuple[tuple[str, str], ...] = ()
    """Releases that the prompt names but that are not the ones answering, as (name, version)."""
    warnings: tuple[str, ...] = ()
    is_chosen: bool = False
    """Whether the words of this question, or of an earlier one, name its packages."""
    absent_packages: tuple[str, ...] = ()
    """Packages that the prompt names but that are not installed. Only a passage that speaks of them may answer."""

    @property
    def labels(self) -> list[str]:
        return [index.bundle.label for index in self.indexes]

    @property
    def is_comparing(self) -> bool:
        """Whether `indexes` are two versions of one package, the older first."""
        return len(self.indexes) == len(SIDES) and len(self.packages) == 1

    @property
    def packages(self) -> Packages[S_co]:
        return {name: list(versions) for name, versions in groupby(self.indexes, lambda index: index.bundle.name)}

    @property
    def sides(self) -> dict[str, Side]:
        """Which side each label is, if this compares."""
        return dict(zip(self.labels, SIDES, strict=True)) if self.is_comparing else {}

    def each_side(self) -> "list[ScopeOf[S_co]]":
        """Return a scope of its own for each index."""
        return [ScopeOf((index,), self.named) for index in self.indexes]

    def topic(self, prompt: str) -> str:
        """Return `prompt` without the words that only say where to look, such as `@flask@2.2`."""
        _, choices = _parse_prompt(prompt, self.packages)
        if self.is_comparing:
            choices += [each for each in bare_releases(prompt) if matching(self.indexes, each.release or "")]
        cut = {position for choice in choices for position in range(choice.start, choice.end)}
        topic = "".join(letter for position, letter in enumerate(prompt) if position not in cut).strip()
        return topic if re.search(r"\w", topic) else prompt


Scope = ScopeOf[Index]


def resolve_scope(
    packages: Packages[S_co], package: str | None, version: str | None, prompt: str = ""
) -> ScopeOf[S_co]:
    """Choose one version of each package to search.

    The request's fields decide; the prompt fills in what they leave open; the rest is each package's default version.
    """
    candidates = select(packages, *asked_for(package, version))
    named, choices = _parse_prompt(prompt, candidates)
    indexes, absent, warnings = [], [], []
    for name in dict.fromkeys(choice.name for choice in choices if choice.name) or candidates:
        releases = list(dict.fromkeys(choice.release for choice in choices if choice.name == name and choice.release))
        matches = [matching(candidates[name], release) for release in releases]
        indexes.append(index := next(filter(None, matches), None) or _nearest(candidates[name], releases))
        for release, match in zip(releases, matches, strict=True):
            if match is not index:
                warnings.append(_other_release_warning(release, index, packages[name]))
                absent += [] if match else [(name, release)]
    return ScopeOf(tuple(indexes), named, tuple(absent), tuple(warnings))


def _nearest(versions: Sequence[S_co], releases: list[str]) -> S_co:
    """Return the newest version that differs from the first release only in its patch, or else the default one."""
    return (releases and matching(versions, ".".join([*releases[0].split(".")[:2], "x"]))) or versions[-1]


def _other_release_warning(release: str, used: Searchable, versions: Sequence[Searchable]) -> str:
    name, source = used.bundle.name, f"this comes from {used.bundle.label}."
    if matching(versions, release):
        return f"{name} {release} was not searched; {source}"
    others = f" {inventory({name: versions})}" if len(versions) > 1 else ""
    return f"{name} {release} is not installed; {source}{others} {_how_to_add(versions, release)}"


def _how_to_add(installed: Sequence[Searchable], version: str) -> str:
    default = installed[-1]
    return how_to_add(default.bundle.name, version, default.bundle.source if isinstance(default, Index) else None)


def inventory(packages: Packages[Searchable], most: int = 30) -> str:
    """Return a sentence that says what is installed."""
    if not packages:
        return "Nothing is installed yet: add a source with `sempkg-agent add`."
    listed = [", ".join(index.bundle.label for index in reversed(versions)) for versions in packages.values()]
    more = f" and {len(listed) - most} more packages" if len(listed) > most else ""
    return f"Installed: {', '.join(listed[:most])}{more}."


def asked_for(package: str | None, version: str | None) -> tuple[str | None, str | None]:
    """Return the package and the version, moving a version that is attached to the package into the second."""
    package, attached = split_reference(package) if package else (None, None)
    if attached and version and not same_version(attached, version):
        raise UsageError(f"The package says version {attached} but the version says {version}. Give only one.")
    return package, version or attached


def select(packages: Packages[S_co], package: str | None, version: str | None) -> Packages[S_co]:
    """Narrow `packages` to a name and an exact version, where given. Raises `NotInstalledError` if none is left."""
    if package:
        if (name := normal_name(package)) not in packages:
            guess = _did_you_mean(
                [each for each in packages if name in each] or get_close_matches(name, packages, 1, 0.8)
            )
            raise NotInstalledError(
                f"There is no package {package!r}.{guess} {inventory(packages)} {how_to_add(name, version)}"
            )
        packages = {name: packages[name]}
    if not version:
        return packages
    having = {name: [match] for name, versions in packages.items() if (match := _exact_version(versions, version))}
    if not having:
        fix = f" {_how_to_add(packages[normal_name(package)], version)}" if package else ""
        guess = _did_you_mean([near.bundle.label for each in packages.values() if (near := matching(each, version))])
        raise NotInstalledError(
            f"There is no version {version!r} of {package or 'any package'}.{guess} {inventory(packages)}{fix}"
        )
    return having


def _did_you_mean(names: list[str]) -> str:
    return f" Did you mean {names[0]}?" if len(names) == 1 else ""


def _parse_prompt(prompt: str, packages: Packages[Searchable]) -> tuple[frozenset[str], list[Mention]]:
    """Return the installed names in `prompt`, and the mentions that pick a package."""
    found = list(mentions(prompt, packages))
    named = frozenset(mention.name for mention in found if mention.name)
    return named, list(
        _selecting_mentions(found, {name: packages[name] for name in packages if name in named} or packages)
    )


def _selecting_mentions(found: list[Mention], packages: Packages[Searchable]) -> Iterator[Mention]:
    """Yield the mentions that pick a package.

    A number that may be a count, or another product's version, picks only what is installed.
    """
    for mention in found:
        for name in [mention.name] if mention.name else packages:
            if mention.is_clear or (mention.release and matching(packages[name], mention.release)):
                yield mention._replace(name=name)


def _exact_version(versions: Sequence[S_co], version: str) -> S_co | None:
    alike = [index for index in versions if same_version(index.bundle.version, version)]
    return max(alike, key=lambda index: index.bundle.version == normal_version(version), default=None)


def newest(versions: Sequence[S_co]) -> S_co:
    """Return the version that is the default unless a project locks another."""
    return max(reversed(versions), key=lambda index: version_sort_key(index.bundle.version, ""))


def matching(versions: Sequence[S_co], release: str) -> S_co | None:
    """Return the version that `release` means in a prompt, or None.

    In a sentence, 2.2 and 2.2.x mean the newest 2.2.*, unless a version is labelled exactly so.
    """
    if release.lower() == LATEST:
        return newest(versions)
    series = release.lower().removesuffix(".x") + "."
    labelled = [index for index in versions if index.bundle.version == release]
    in_series = [index for index in versions if index.bundle.version.startswith(series)]
    return (labelled or in_series)[-1] if labelled or in_series else _exact_version(versions, release)
