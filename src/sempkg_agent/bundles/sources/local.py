"""A folder or a file on this machine."""

from pathlib import Path

from sempkg_agent.bundles.corpus_file import Recipe
from sempkg_agent.bundles.sources.fetched import Fetched
from sempkg_agent.errors import SourceError

UNVERSIONED = "local"


def fetch(recipe: Recipe, base: Path) -> Fetched:
    root = (base / Path(recipe.source).expanduser()).resolve()
    if not (root.is_dir() or root.is_file()):
        raise SourceError(f"There is no folder or file at {root}. Give a path that exists, or pypi:NAME==VERSION.")
    return Fetched(
        root=root,
        source=recipe.source,
        name=root.stem if root.is_file() else root.name,
        version=UNVERSIONED,
        repository=f"local:{root}",
        is_working_copy=True,
    )


def portable(source: str, workspace: Path) -> str:
    """A path inside the workspace becomes relative to it, so that the two can move together."""
    path = Path(source).expanduser().resolve()
    if not path.is_relative_to(workspace):
        return str(path)
    return "." if path == workspace else f"./{path.relative_to(workspace).as_posix()}"
