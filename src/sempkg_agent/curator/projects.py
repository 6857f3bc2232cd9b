"""Deciding which bundles a project's lock files ask for, and which versions then answer by default."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from sempkg_agent.bundles.corpus_file import Project, split_docs
from sempkg_agent.bundles.locked import Locked, Release, digests_of
from sempkg_agent.bundles.lockfiles import Dependency, LockFile, read_project
from sempkg_agent.bundles.names import Key, first_few, normal_name, validate_name, version_label
from sempkg_agent.bundles.sources.local import relative_to_workspace
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.walk import path_matcher
from sempkg_agent.errors import SourceError, UsageError

MAX_DEPENDENCIES = 2_000
MAX_BINARIES_NAMED = 3

_Rank = tuple[bool, bool, int]


@dataclass
class Plan:
    """What a project asks for now."""

    project: Project
    dependencies: dict[Key, Dependency] = field(default_factory=dict)
    defaults: list[Key] = field(default_factory=list)
    lock_files: list[str] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why a lock file could not be read. While there are any, the project loses no bundle."""

    def record(self, before: dict[str, Locked], failed: Collection[str] | None) -> Locked:
        """Return what to store. Of the record `before`, the packages named in `failed` stay, or all if that is None."""
        old = before.get(self.project.source, Locked())
        releases = {
            key: Release(name=key[0], version=key[1], source=without_credentials(dependency.source))
            for key, dependency in self.dependencies.items()
        }
        kept = [each for each in old.releases if self.errors or failed is None or each.name in failed]
        # While a package's new version is not there, its old one stays the default.
        staying = [
            key
            for key in old.defaults
            if key[0] in (failed or ()) or (self.errors and key[0] not in dict(self.defaults))
        ]
        return Locked(
            releases=[*releases.values(), *(each for each in kept if each.key not in releases)],
            defaults=list(dict.fromkeys([*self.defaults, *staying])),
            lock_files=(old.lock_files | self.digests) if self.errors else self.digests,
        )


def plan_project(project: Project, workspace: Path) -> Plan:
    """Read the project's lock files. What goes wrong is in the plan's `errors`."""
    root = (workspace / Path(project.path).expanduser()).resolve()
    try:
        locks = read_project(root, path_matcher(project.skipped_paths))
    except SourceError as error:
        return Plan(project, errors=[str(error)])
    plan = Plan(project, notes=locks.notes, errors=locks.unreadable)
    plan.lock_files = [Path(os.path.relpath(file.path, workspace)).as_posix() for file in locks.files]
    plan.digests = digests_of(plan.lock_files, workspace)
    # The default is what the project itself uses, going by its topmost lock file.
    best: dict[str, _Rank] = {}
    for rank, key, dependency in sorted(_keyed(locks.files, plan), key=lambda each: each[0]):
        if best.setdefault(key[0], rank) == rank and key not in plan.defaults:
            plan.defaults.append(key)
        if (dependency.is_direct or project.all) and not project.skips(*key):
            is_path = Path(dependency.source).is_absolute()
            source = relative_to_workspace(dependency.source, workspace) if is_path else dependency.source
            plan.dependencies.setdefault(key, replace(dependency, source=source))
    if len(plan.dependencies) > MAX_DEPENDENCIES:
        problem = f"It has over {MAX_DEPENDENCIES:,} dependencies. Take only the --direct ones, or --skip some."
        return Plan(project, errors=[problem])
    plan.dependencies = dict(sorted(plan.dependencies.items()))
    plan.notes += _left_out(locks.files, plan)
    return plan


def _keyed(files: list[LockFile], plan: Plan) -> Iterator[tuple[_Rank, Key, Dependency]]:
    """Yield each dependency with its rank and its bundle's key. An npm package's name gives way to Python's."""
    in_python = {normal_name(each.name) for file in files if file.ecosystem == "pypi" for each in file.dependencies}
    renamed = set()
    for place, file in enumerate(files):
        for dependency in file.dependencies:
            try:
                name = validate_name(dependency.name)
            except UsageError:
                plan.notes.append(f"{dependency.name[:60]!r} cannot name a package, and was left out.")
                continue
            if file.ecosystem == "npm" and name in in_python:
                name += "-npm"
                renamed |= {name} if dependency.is_direct or plan.project.all else set()
            rank = not dependency.is_direct, dependency.is_direct and dependency.is_alias, place
            yield rank, (name, version_label(dependency.version)), dependency
    if renamed:
        plan.notes.append(f"Named apart from Python packages of the same name: {', '.join(sorted(renamed))}.")


def _left_out(files: list[LockFile], plan: Plan) -> Iterator[str]:
    """Yield a note on the dependencies that get no bundle, and on each manual that has no dependency."""
    project, pinned = plan.project, dict(plan.defaults)
    for file, path in zip(files, plan.lock_files, strict=True):
        unpinned = [name for name in file.unpinned if not (normal_name(name) in pinned or project.skips(name, ""))]
        if unpinned:
            yield f"{path}: left out {', '.join(dict.fromkeys(unpinned))}, as not pinned to a version or a commit."
        if file.binaries and project.all:
            yield f"{path}: left out programs for one platform: {first_few(file.binaries, MAX_BINARIES_NAMED)}."
    names = {name for name, _ in plan.dependencies}
    direct = Counter(key[0] for key in plan.defaults if key in plan.dependencies and plan.dependencies[key].is_direct)
    if forks := [name for name, versions in direct.items() if versions > 1]:
        yield f"Several versions of {', '.join(forks)} are locked. The newest answers unless a question names another."
    for name, _ in map(split_docs, project.docs):
        if name and normal_name(name) not in names and not plan.errors:
            yield f"`docs` names {name}, which is not among the project's bundles."
