"""Finding a project's lock files, and reading the dependencies that they pin. None of the project's code runs."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import yaml

from sempkg_agent.bundles.lockfiles.dependency import Dependency, Ecosystem, LockFile
from sempkg_agent.bundles.lockfiles.npm import read_package_lock, read_pnpm
from sempkg_agent.bundles.lockfiles.python import read_poetry, read_pylock, read_uv
from sempkg_agent.bundles.lockfiles.requirements import read_requirements
from sempkg_agent.bundles.lockfiles.yarn import read_yarn
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.bundles.walk import files_in_unignored_folders
from sempkg_agent.errors import SourceError

__all__ = ["Dependency", "LockFile", "ProjectLocks", "is_project_file", "read_project"]


class _Format(NamedTuple):
    path: re.Pattern[str]
    ecosystem: Ecosystem
    read: Callable[[LockFile], None]


def _ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE)


_FORMATS = (  # where two in one folder pin a package, the first counts
    _Format(_ending(r"uv\.lock"), "pypi", read_uv),
    _Format(_ending(r"poetry\.lock"), "pypi", read_poetry),
    _Format(_ending(r"pylock(?:\.[^./]+)?\.toml"), "pypi", read_pylock),
    _Format(_ending(r"(?:[^/]*[-_.])?requirements(?:[^/]*|/[^/]+)\.(?:txt|lock)"), "pypi", read_requirements),
    _Format(_ending(r"pnpm-lock\.yaml"), "npm", read_pnpm),
    _Format(_ending(r"yarn\.lock"), "npm", read_yarn),
    _Format(_ending(r"npm-shrinkwrap\.json|package-lock\.json"), "npm", read_package_lock),
)
_MANIFESTS: dict[str, tuple[Ecosystem, str]] = {
    "pyproject.toml": ("pypi", "uv lock"),
    "package.json": ("npm", "npm install --package-lock-only"),
}
_OTHER_FORMATS = {
    "pipfile.lock": "Export it with `pipenv requirements > requirements.txt`.",
    "pdm.lock": "Export it with `pdm export -f pylock -o pylock.toml`.",
    **dict.fromkeys(["bun.lock", "bun.lockb"], "Export it with `bun install --yarn`."),
    **dict.fromkeys(["cargo.lock", "go.sum", "gemfile.lock", "composer.lock"], "Add its packages as git sources."),
}
_FOR_TOOLS = re.compile(r"dev|test|doc|lint|\bci\b")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError, yaml.YAMLError)


@dataclass
class ProjectLocks:
    """What a project's lock files say."""

    files: list[LockFile] = field(default_factory=list)
    """Those that were read, the topmost first."""
    unreadable: list[str] = field(default_factory=list)
    """Why each of the others was not."""
    notes: list[str] = field(default_factory=list)


def is_project_file(path: Path) -> bool:
    """Return whether `path` is a lock file or a manifest."""
    return bool(_format_of(path)) or path.name in _MANIFESTS


def read_project(root: Path, is_skipped: Callable[[str], bool]) -> ProjectLocks:
    """Read the lock files in and below the folder `root`, or the one lock file `root`.

    `is_skipped` is asked of each one's path from `root`. Raises `SourceError` if there is none.
    """
    if not root.exists():
        raise SourceError(f"There is no folder or file at {root}. Give the project's folder: `project:.` is this one.")
    if root.is_file() and not is_project_file(root):
        raise SourceError(f"{root.name} is not the name of a lock file that is read. Give the project's folder.")
    folder = root if root.is_dir() else _owner(root)
    everything = [root] if root.is_file() and _format_of(root) else files_in_unignored_folders(folder)
    relevant = {
        path: path.relative_to(folder).as_posix()
        for path in everything
        if is_project_file(path) or path.name.lower() in _OTHER_FORMATS
    }
    kinds = {path: kind for path in relevant if (kind := _format_of(path))}
    names = {path: name for path, name in relevant.items() if not is_skipped(name)}
    locks = ProjectLocks()
    for path in sorted(kinds.keys() & names.keys(), key=lambda path: _precedence(path, kinds[path])):
        _read(locks, LockFile(path, folder, kinds[path].ecosystem), kinds[path], names[path])
    for number, file in enumerate(locks.files):
        _inherit_options(file, locks.files)
        _drop_shadowed(file, locks.files[:number])
        locks.notes += [f"{names[file.path]}: {note}" for note in file.notes]
    locks.notes += _unread_notes(names, [(_owner(path), kind.ecosystem) for path, kind in kinds.items()])
    if kinds and not (locks.files or locks.unreadable):
        raise SourceError(f"`skip` leaves out every lock file in {folder}. Take it out of corpus.toml.")
    if not kinds:
        raise SourceError(" ".join([f"There is no lock file in {folder}.", *(_hint_above(folder) or locks.notes)]))
    return locks


def _precedence(path: Path, kind: _Format) -> tuple[int, int, bool, int, Path]:
    return len(_owner(path).parts), _FORMATS.index(kind), bool(_FOR_TOOLS.search(path.name)), len(path.name), path


def _format_of(path: Path) -> _Format | None:
    ending = f"{path.parent.name}/{path.name}"
    return next((kind for kind in _FORMATS if kind.path.search(ending)), None)


def _owner(path: Path) -> Path:
    """Return the folder of the project that a lock file is for."""
    return path.parent.parent if path.parent.name.lower() == "requirements" else path.parent


def _read(locks: ProjectLocks, file: LockFile, kind: _Format, name: str) -> None:
    try:
        kind.read(file)
    except (SourceError, OSError) as error:
        locks.unreadable.append(f"{name} cannot be read: {error}. Correct it, or pass it over with --skip ./{name}.")
    except _MALFORMED:  # whose own text may quote a line, and so a password
        locks.unreadable.append(
            f"{name}, or a manifest beside it, is cut short, has a merge conflict or is not in its tool's format. "
            f"Lock again, or pass it over with --skip ./{name}."
        )
    else:
        locks.files.append(file)


def _inherit_options(file: LockFile, files: list[LockFile]) -> None:
    """Give `file` the indexes of the files that include it, without which its private names would go elsewhere."""
    includers = [other for other in files if {(file.path, True), (file.path, False)} & other.included]
    inherited = next((each.lock.options for other in includers for each in other.dependencies if each.lock.options), {})
    if inherited and not any(each.lock.options for each in file.dependencies):
        file.dependencies = [replace(each, lock=replace(each.lock, options=inherited)) for each in file.dependencies]


def _drop_shadowed(file: LockFile, earlier: list[LockFile]) -> None:
    """Drop from `file` what a lock file of another format in its folder pins, since it is an export or is stale."""
    for other in earlier:
        if (_owner(other.path), other.ecosystem) == (_owner(file.path), file.ecosystem) and (
            _format_of(other.path) != _format_of(file.path)
        ):
            pinned = {(normal_name(each.name), each.version) for each in other.dependencies}
            names = {name for name, _ in pinned}
            shadowed = [each for each in file.dependencies if normal_name(each.name) in names]
            if stale := [each.name for each in shadowed if (normal_name(each.name), each.version) not in pinned]:
                file.notes.append(f"{other.path.name} has other versions of {', '.join(stale)}, and those are taken.")
            file.dependencies = [each for each in file.dependencies if normal_name(each.name) not in names]


def _unread_notes(paths: dict[Path, str], locked: list[tuple[Path, Ecosystem]]) -> Iterator[str]:
    """Yield a note on each lock file of another tool, and on each manifest that no lock file covers."""
    for path, name in paths.items():
        if advice := _OTHER_FORMATS.get(path.name.lower()):
            yield f"{name} is not a format that is read. {advice}"
        elif manifest := _MANIFESTS.get(path.name):
            covering = (folder for folder, ecosystem in locked if ecosystem == manifest[0])
            if not any(path.is_relative_to(each) for each in covering):
                yield f"{name} has no lock file, so its dependencies are unpinned. Write one with `{manifest[1]}`."


def _hint_above(folder: Path) -> list[str]:
    """Return the advice to add the workspace that `folder` is a member of, if there is one in its repository."""
    for below, above in zip((folder, *folder.parents), folder.parents, strict=False):
        if (below / ".git").exists():
            break
        if any((above / name).is_file() for name in ("uv.lock", "pnpm-lock.yaml", "yarn.lock", "package-lock.json")):
            return [f"There is one in {above}: add project:{above}."]
    return []
