"""A folder or a file on this machine."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.fingerprint import digest_of, stamp_of
from sempkg_agent.bundles.forges import Repository
from sempkg_agent.bundles.manifest import NO_COMMIT
from sempkg_agent.bundles.names import UNVERSIONED
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.programs import git
from sempkg_agent.bundles.walk import Walk
from sempkg_agent.errors import SourceError

_OUR_FILES = (":(exclude,glob)**/.sempkg/**", ":(exclude,glob)**/corpus.toml")


class _Upstream(NamedTuple):
    repository: str | None = None
    commit: str = NO_COMMIT
    source_url: str | None = None
    note: str | None = None


def fetch(request: Request) -> Fetched:
    """Describe a folder or a file where it is. Its revision is a digest of its files' sizes and times."""
    recipe, root = request.recipe, request.path(request.recipe.source)
    if not (root.is_dir() or root.is_file()):
        raise SourceError(
            f"There is no folder or file at {root}. Give a path that exists, or a package as pypi:NAME or npm:NAME."
        )
    upstream = _upstream(root)
    files = Walk(root, recipe, gitignore=True).files
    revision = digest_of(upstream, [(path, stamp_of(file)) for path, file in files.items()])
    request.stop_if_installed(revision)
    return Fetched(
        root=root,
        source=recipe.source,
        name=root.stem if root.is_file() else root.name,
        version=UNVERSIONED,
        repository=upstream.repository or f"local:{root}",
        revision=revision,
        commit=upstream.commit,
        card=Card(source_url=upstream.source_url),
        is_working_copy=True,
        notes=(upstream.note,) if upstream.note and not recipe.source_url else (),
    )


def relative_to_workspace(source: str, workspace: Path) -> str:
    """Make a path relative to the workspace, so that the two can move together. An absolute one outside it stays."""
    typed = Path(source).expanduser()
    path = typed.resolve()
    if path.is_relative_to(workspace):
        return "." if path == workspace else f"./{path.relative_to(workspace).as_posix()}"
    is_movable = not typed.is_absolute() and path.anchor == workspace.anchor
    return Path(os.path.relpath(path, workspace)).as_posix() if is_movable else str(path)


def _upstream(root: Path) -> _Upstream:
    """Return where these very files can be seen, if they are a clean checkout from a known forge."""
    folder, within = (root.parent, f":(literal){root.name}") if root.is_file() else (root, ".")
    if not any((above / ".git").exists() for above in (folder, *folder.parents)):
        return _Upstream()
    with suppress(SourceError):  # no git, no remote or no commit
        remote = git(folder, "config", "--get", "remote.origin.url")
        commit, _, prefix = git(folder, "rev-parse", "HEAD", "--show-prefix").partition("\n")
        repository = Repository(remote, folder=prefix)
        if (source_url := repository.source_url(commit)) and git(folder, "ls-files", "--", within):
            if git(folder, "status", "--porcelain", "--untracked-files=normal", "--", within, *_OUR_FILES):
                return _Upstream(note="It has uncommitted changes, so there are no links to its repository.")
            return _Upstream(repository.page, commit, source_url)
    return _Upstream()
