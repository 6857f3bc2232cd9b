"""Where bundles come from. Each kind of source is a module whose `fetch` puts its files on disk."""

from collections.abc import Callable
from pathlib import Path

from sempkg_agent.bundles.sources import files, git, local, npm, pypi, registry, site
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.errors import UsageError

_FETCHERS: dict[str, Callable[[Request], Fetched]] = {
    "git": git.fetch,
    "github": git.fetch,
    "http": files.fetch_url,
    "https": files.fetch_url,
    "npm": npm.fetch,
    "pypi": pypi.fetch,
    "registry": registry.fetch,
    "site": site.fetch,
}
_PROVIDES_BY_SCHEME = {"npm": npm.provides, "pypi": pypi.provides, "registry": registry.provides}


def fetch(request: Request) -> Fetched:
    """Get the files of a source, or raise `AlreadyBuiltError` if they are the ones installed."""
    recipe = request.recipe
    if git.is_repository_url(recipe.source):
        fetched = git.fetch(request)
    elif fetcher := _FETCHERS.get(_scheme(recipe.source)):
        fetched = fetcher(request)
    elif "://" in recipe.source:
        raise UsageError(f"{_scheme(recipe.source)}:// is not a kind of source. For a repository, write git:URL@REF.")
    elif files.is_archive(path := request.path(recipe.source)) and path.is_file():
        fetched = files.fetch_path(request)
    else:
        fetched = local.fetch(request)
    if recipe.verify_key and not fetched.is_bundle:
        raise UsageError("Only a sembundle has a signature to check. Leave out --verify-key, or verify_key.")
    if recipe.sha256 and recipe.sha256 != fetched.revision:
        raise UsageError("Only an archive or a download has a sha256 to check. Delete that key from corpus.toml.")
    return fetched


def relative_to_workspace(source: str, workspace: Path) -> str:
    """Rewrite `source`, typed in the current folder, so that it resolves from the workspace."""
    if _scheme(source) == "git":
        return git.relative_to_workspace(source, workspace)
    return source if _scheme(source) in _FETCHERS or "://" in source else local.relative_to_workspace(source, workspace)


def provides(source: str, listed: str, workspace: Path) -> bool:
    """Return whether a bundle whose entry has the source `listed` is what `source` asks for."""
    if _scheme(source) == _scheme(listed) and (check := _PROVIDES_BY_SCHEME.get(_scheme(source))):
        return check(source, listed)
    if not (_scheme(source) or _scheme(listed)):
        return (workspace / source).resolve() == (workspace / listed).resolve()
    return without_credentials(source) == without_credentials(listed)


def _scheme(source: str) -> str:
    scheme, colon, _ = source.partition(":")
    return scheme.lower() if colon and len(scheme) > 1 else ""  # one letter is a drive
