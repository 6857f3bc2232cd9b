"""From the paths that sempkg stores, which start at an indexed folder, to paths in the repository."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from sempkg_agent.bundles.sempkg_file import Dependency

Parts = tuple[str, ...]


class Roots:
    """The folders that were indexed for one kind of content. `listed` is what `sempkg.toml` says that they were."""

    def __init__(self, indexed: Sequence[str], source_repo: str, dependency: Dependency, listed: Sequence[str]) -> None:
        roots = [_parts(root) for root in indexed]
        # With several, each stored path begins with as many of its root's last components as tell the roots apart.
        depths = range(max(map(len, roots), default=0) + 1)
        depth = next((k for k in depths if len({_tail(root, k) for root in roots}) == len(roots)), 0)
        self._places = {
            _tail(root, depth): _place(written, source_repo, dependency, listed)
            for root, written in zip(roots, indexed, strict=True)
        }

    def resolve(self, stored: str) -> str | None:
        """The path in the repository, or None if the bundle does not tell."""
        parts = _parts(stored)
        for prefix, place in self._places.items():
            if place is not None and parts[: len(prefix)] == prefix and _is_inside(stored):
                return "/".join(place + parts[len(prefix) :])
        return None


def _place(root: str, source_repo: str, dependency: Dependency, listed: Sequence[str]) -> Parts | None:
    """Where an indexed folder lies in the repository. `sempkg add` records it on the builder's disk instead."""
    parts = _parts(root)
    if _is_inside(root):
        return parts
    if source_repo.startswith("local:"):
        checkout = _parts(source_repo.removeprefix("local:"))
        if parts[: len(checkout)] == checkout:
            return parts[len(checkout) :]
    if not (dependency.git or dependency.local):
        return None
    candidates = [_parts(dependency.subdir) + _parts(folder) for folder in listed or ["."]]
    return max((place for place in candidates if _tail(parts, len(place)) == place), key=len, default=None)


def _parts(path: str) -> Parts:
    parsed = PureWindowsPath(path)  # which knows both separators
    return parsed.parts[bool(parsed.anchor) :]


def _is_inside(path: str) -> bool:
    return not PureWindowsPath(path).anchor and ".." not in _parts(path)


def _tail(parts: Parts, count: int) -> Parts:
    return parts[-count:] if count else ()
