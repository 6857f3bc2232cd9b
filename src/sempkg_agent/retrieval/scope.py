"""Which bundles a request may see. It is settled here, before any search, and holds one version of each package."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sempkg_agent.bundles.names import normal_name, normal_version, same_version, split_reference
from sempkg_agent.errors import NotInstalledError, UsageError
from sempkg_agent.retrieval.index import Index

Packages = Mapping[str, Sequence[Index]]
"""Each package's versions, the default one last."""

_MENTION = re.compile(
    r"""(?<![\w@./-]) (?P<at>@)? (?P<name>[^\W_](?:[\w./-]{0,100}[^\W_])?) (?:
        (?:@|==) (?P<pinned>\w(?:[\w.+!-]*\w)?)
      | \s+ (?: (?:version\s+|v)(?P<marked>\d(?:[\w.+-]*\w)?) | (?P<dotted>\d+\.[\dx](?:[\w.+-]*\w)?) )
    )?""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Scope:
    indexes: tuple[Index, ...]
    named: frozenset[str] = frozenset()
    """Packages whose names stand in the prompt, perhaps as mere words."""
    absent_releases: tuple[tuple[str, str], ...] = ()
    """Releases that the prompt names but that are not the ones answering, as (name, version)."""
    warnings: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [index.bundle.label for index in self.indexes]

    def topic(self, prompt: str) -> str:
        """What `prompt` is about: its words without the ones that only say where to look, such as `@flask@2.2`."""
        names = {index.bundle.name for index in self.indexes}

        def unless_choice(mention: re.Match[str]) -> str:
            return "" if mention[0] != mention["name"] and normal_name(mention["name"]) in names else mention[0]

        topic = _MENTION.sub(unless_choice, prompt).strip()
        return topic if re.search(r"\w", topic) else prompt


def settle(packages: Packages, package: str | None, version: str | None, prompt: str = "") -> Scope:
    """The request's fields decide; the prompt fills in what they leave open; the default is every package's newest."""
    if package:
        package, attached = split_reference(package)
        if attached and version and not same_version(attached, version):
            raise UsageError(f"The package says version {attached} but the version says {version}. Give only one.")
        version = version or attached
    candidates = _select(packages, package, version)
    named, chosen = _mentions(prompt, candidates)
    scope = Scope((), frozenset(named))
    for name in chosen or candidates:
        release = chosen.get(name)
        match = _matching(candidates[name], release) if release else None
        index = match or candidates[name][-1]
        scope = replace(scope, indexes=(*scope.indexes, index))
        if release and not match:
            why = "was not searched" if _matching(packages[name], release) else "is not installed"
            scope = replace(
                scope,
                absent_releases=(*scope.absent_releases, (name, release)),
                warnings=(*scope.warnings, f"{name} {release} {why}; this comes from {index.bundle.label}."),
            )
    return scope


def inventory(packages: Packages, most: int = 30) -> str:
    """A sentence that says what is installed."""
    if not packages:
        return "Nothing is installed yet: add a source with `sempkg-agent add`."
    listed = [", ".join(index.bundle.label for index in reversed(versions)) for versions in packages.values()]
    more = f" and {len(listed) - most} more packages" if len(listed) > most else ""
    return f"Installed: {', '.join(listed[:most])}{more}."


def _select(packages: Packages, package: str | None, version: str | None) -> Packages:
    if package:
        if (name := normal_name(package)) not in packages:
            raise NotInstalledError(f"There is no package {package!r}. {inventory(packages)}")
        packages = {name: packages[name]}
    if not version:
        return packages
    having = {name: [match] for name, versions in packages.items() if (match := _exactly(versions, version))}
    if not having:
        raise NotInstalledError(f"There is no version {version!r} of {package or 'any package'}. {inventory(packages)}")
    return having


def _mentions(prompt: str, packages: Packages) -> tuple[set[str], dict[str, str | None]]:
    """The installed names in `prompt`, and of those the ones that it clearly picks, each with its release if any."""
    named: set[str] = set()
    chosen: dict[str, str | None] = {}
    for mention in _MENTION.finditer(prompt):
        if (name := normal_name(mention["name"])) in packages:
            named.add(name)
            release = mention["pinned"] or mention["marked"] or mention["dotted"]
            if release or mention["at"]:
                chosen[name] = chosen.get(name) or (release and normal_version(release))
    return named, chosen


def _exactly(versions: Sequence[Index], version: str) -> Index | None:
    alike = [index for index in versions if same_version(index.bundle.version, version)]
    return max(alike, key=lambda index: index.bundle.version == normal_version(version), default=None)


def _matching(versions: Sequence[Index], release: str) -> Index | None:
    """In a sentence, 2.2 and 2.2.x mean the newest 2.2.*, unless a version is labelled exactly so."""
    series = release.lower().removesuffix(".x") + "."
    labelled = [index for index in versions if index.bundle.version == release]
    in_series = [index for index in versions if index.bundle.version.startswith(series)]
    return (labelled or in_series)[-1] if labelled or in_series else _exactly(versions, release)
