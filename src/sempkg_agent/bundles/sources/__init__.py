"""Where bundles come from. Each kind of source is a module whose `fetch` puts its files on disk."""

from pathlib import Path

from sempkg_agent.bundles.corpus_file import Recipe
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.sources import local, pypi
from sempkg_agent.bundles.sources.fetched import Fetched


def fetch(recipe: Recipe, base: Path, scratch: Path, progress: Progress) -> Fetched:
    """Get the files of `recipe.source`. A relative path starts at `base`; downloads go into `scratch`."""
    if recipe.source.lower().startswith(pypi.SCHEME):
        return pypi.fetch(recipe, scratch, progress)
    return local.fetch(recipe, base)


def portable(source: str, workspace: Path) -> str:
    """`source`, typed in the current folder, as `corpus.toml` should spell it."""
    return source if source.lower().startswith(pypi.SCHEME) else local.portable(source, workspace)


def provides(source: str, listed: str) -> bool:
    """Whether a bundle whose entry has the source `listed` is what `source` asks for."""
    if source.lower().startswith(pypi.SCHEME) and listed.lower().startswith(pypi.SCHEME):
        return pypi.provides(source, listed)
    return source == listed
