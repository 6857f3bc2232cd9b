"""`git:URL[@REF][#FOLDER]`, `github:[HOST/]OWNER/REPO[@REF][#FOLDER]` and a forge's page: the files of one commit."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.forges import Repository, stated_repository
from sempkg_agent.bundles.names import LATEST, version_label
from sempkg_agent.bundles.sources import local
from sempkg_agent.bundles.sources.archives import MAX_ENTRIES, MAX_UNPACKED_BYTES
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.programs import ProgramError, git
from sempkg_agent.bundles.sources.web import credentials_note, validate_url, without_credentials
from sempkg_agent.errors import SourceError, UsageError

_GITHUB = re.compile(r"(?:([\w.-]+)/)?([\w.-]+/[\w.-]+?)(?:\.git)?(?:@(.+))?")
_REMOTE = re.compile(
    r"((?:(?:https?|ssh|git|file)://[^/]*/|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//))[^@\x00-\x1f]+)(?:@(.+))?", re.IGNORECASE
)
_CLONE_URL = re.compile(r"https?://(?:[^/]*@)?[^@?#]+\.git(?:[@#].+)?")
_REF = re.compile(r"@?\w[\w.+=/@-]*")
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_AS_COMMITTED = "* -filter -ident -text -working-tree-encoding\n"  # a filter is a program


def is_repository_url(source: str) -> bool:
    """Return whether an address that lacks `git:` can only mean a repository."""
    if not re.match("https?://", source):
        return False
    url = match[1].partition("#")[0] if (match := _REMOTE.fullmatch(source)) else source
    stated = stated_repository(url)
    is_front_page = stated.is_on_public_forge and stated.remote == url.rstrip("/")
    return bool(_CLONE_URL.fullmatch(source) or is_front_page or _tree_page(source))


def fetch(request: Request) -> Fetched:
    """Check out one commit. Without a ref it is the default branch, as the version `latest`."""
    source = request.recipe.source
    readings = list(_readings(page)) if (page := _tree_page(source)) else [_parse(source, request.base)]
    request.stop_if_installed(readings[0].ref)
    if request.lock:
        readings = [reachable(readings[0], request.scratch)]
    fetched = check_out(request, *readings)
    return replace(fetched, source=without_credentials(source), notes=(*fetched.notes, *credentials_note(source)))


def check_out(request: Request, *readings: Repository) -> Fetched:
    """Check out the first of `readings` whose ref exists. They share one remote."""
    url, clone, root = readings[0].remote, request.scratch / "clone", request.scratch / "files"
    redacted = without_credentials(url)
    request.progress(f"Fetching {redacted}", 0, None)
    try:
        repository, target, commit = _resolve(readings, request.scratch)
        request.stop_if_installed(commit)
        commit = _download(url, target, clone)
        request.stop_if_installed(commit)
        omissions = _write_files(clone, commit, repository.folder, root)
    except ProgramError as error:
        raise SourceError(f"git could not fetch {redacted}: {error}. Check the address and your access.") from None
    source_url = repository.source_url(commit)
    unlinked = "The host is not a known forge, so there are no links; --source-url sets an address."
    return Fetched(
        root=root,
        source=request.recipe.source,
        name=re.split(r"[/:\\]", repository.folder or redacted.removesuffix(".git").rstrip("/\\"))[-1],
        version=commit[:12] if target == repository.ref else version_label(repository.ref or LATEST),
        repository=repository.page or f"local:{redacted}",
        revision=commit,
        commit=commit,
        card=Card(source_url=source_url),
        upstream=replace(repository, ref=commit),
        notes=() if source_url or request.recipe.source_url else (unlinked,),
        omissions=tuple(omissions),
    )


def reachable(repository: Repository, folder: Path) -> Repository:
    """Return a repository on a public forge by its HTTPS address if that answers, as npm does.

    Packages and lock files state SSH addresses even for repositories that need no key.
    """
    if repository.is_on_public_forge and repository.page and not repository.remote.startswith("https:"):
        with suppress(ProgramError):
            git(folder, "ls-remote", "--", f"{repository.page}.git", "HEAD", may_prompt=False)
            return replace(repository, remote=f"{repository.page}.git")
    return repository


def tags(url: str, folder: Path, *, may_prompt: bool = True) -> list[str]:
    """Return the tags of a remote, the highest version first."""
    options = "--refs", "--sort=-version:refname", "--tags"
    listed = git(folder, "ls-remote", *options, "--", url, may_prompt=may_prompt)
    return [line.partition("refs/tags/")[2] for line in listed.splitlines()]


def relative_to_workspace(source: str, workspace: Path) -> str:
    """Rewrite the path of a repository on this machine like any other path."""
    written = source.partition(":")[2]
    if written.startswith("//") or _REMOTE.fullmatch(written):
        return source
    repository = _parse(source, Path())
    return source_of(replace(repository, remote=local.relative_to_workspace(repository.remote, workspace)))


def source_of(repository: Repository) -> str:
    """Return the source that names `repository`."""
    ref, folder = repository.ref, repository.folder
    return f"git:{repository.remote}{f'@{ref}' if ref else ''}{f'#{folder}' if folder else ''}"


def _tree_page(source: str) -> Repository | None:
    """Return the repository that `source` shows, if it is a forge's page of a branch, a tag or a folder."""
    stated = stated_repository(source.removeprefix("git:"))
    return stated if stated.ref and stated.is_on_forge else None


def _readings(page: Repository) -> Iterator[Repository]:
    """Yield each way to split a page's path, such as `release/1.x/docs`, into a ref and a folder."""
    parts = f"{page.ref}/{page.folder}".strip("/").split("/")
    for length in range(1, len(parts) + 1):
        yield Repository(page.remote, "/".join(parts[:length]), "/".join(parts[length:]))


def _parse(source: str, base: Path) -> Repository:
    """Return the address, the ref and the folder, none of which git could take for an option."""
    written = source if "://" in source[:8] else source.partition(":")[2]
    validate_url(written)
    is_in_a_path = os.path.lexists(base / written.partition("@")[0]) and "#" in written.partition("@")[0]
    written, _, folder = (written, "", "") if is_in_a_path else written.partition("#")
    url, ref = None, None
    if source.lower().startswith("github:"):
        if match := _GITHUB.fullmatch(written):
            url, ref = f"https://{match[1] or 'github.com'}/{match[2]}.git", match[3]
    elif match := _REMOTE.fullmatch(written):
        url, ref = match[1], match[2]
    else:
        splits = [(written, ""), *((written[: at.start()], written[at.end() :]) for at in re.finditer("@", written))]
        folders = [(base / Path(path).expanduser(), rest) for path, rest in splits if path]
        url, ref = next(((str(path.resolve()), rest or None) for path, rest in folders if path.exists()), (None, None))
    if not url or (ref and not _REF.fullmatch(ref)):
        raise UsageError(
            f"{without_credentials(source)!r} names no repository and ref. "
            "Write git:URL@REF, git:PATH@REF for a path that exists, or github:OWNER/REPO@REF."
        )
    return Repository(url, ref, "/".join(PurePosixPath(folder.removeprefix("subdirectory=").strip("/")).parts))


def _resolve(readings: tuple[Repository, ...], folder: Path) -> tuple[Repository, str, str | None]:
    """Return the reading that holds, what to fetch, and the commit that the remote says it is."""
    first = readings[0]
    names = {name: reading for reading in readings for name in _ref_names(reading.ref)}
    listing = git(folder, "ls-remote", "--", first.remote, *names)
    listed = {name: commit for commit, name in map(str.split, listing.splitlines())}
    for name, reading in names.items():
        if name in listed:
            return reading, name.removesuffix("^{}"), listed[name]
    if first.ref and _COMMIT.fullmatch(first.ref):
        return first, first.ref, None
    raise SourceError(
        f"{without_credentials(first.remote)} has no tag or branch {first.ref or 'at all'}. "
        f"Its newest tags: {', '.join(tags(first.remote, folder)[:8]) or 'none'}."
    )


def _ref_names(ref: str | None) -> Iterator[str]:
    """Yield the full names that `ref` may stand for. As in git, a tag beats a branch."""
    if ref:
        yield from (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}")
        yield f"refs/{ref.removeprefix('refs/')}"
    if ref in (None, "HEAD", LATEST):
        yield "HEAD"


def _download(url: str, target: str, clone: Path) -> str:
    git(clone.parent, "init", "--quiet", "--bare", "--template=", clone.name)
    fetch = "--git-dir=.", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules"
    try:
        git(clone, *fetch, "--depth=1", "--", url, target)
        target = "FETCH_HEAD"
    except ProgramError:  # a short hash, or a server that gives only whole histories
        git(clone, *fetch, "--", url, "+refs/*:refs/*" if target != "HEAD" else target)
        target = "FETCH_HEAD" if target == "HEAD" else target
    return git(clone, "--git-dir=.", "rev-parse", "--verify", f"{target}^{{commit}}")


def _write_files(clone: Path, commit: str, folder: str, root: Path) -> list[str]:
    """Write the files of the commit's `folder` as they were committed, and return a note on each submodule."""
    place = f"{commit}:{folder}"
    try:
        tree = [line.split(maxsplit=4) for line in git(clone, "--git-dir=.", "ls-tree", "-r", "-l", place).splitlines()]
    except ProgramError:
        raise SourceError(
            f"That commit has no folder {folder!r}. Write @ before a ref, and # before a folder."
        ) from None
    if len(tree) > MAX_ENTRIES or sum(int(size) for _, kind, _, size, _ in tree if kind == "blob") > MAX_UNPACKED_BYTES:
        limits = f"{MAX_ENTRIES:,} files or {MAX_UNPACKED_BYTES // 10**9} GB"
        raise SourceError(f"The commit holds over {limits}. Clone it yourself and add a part.")
    (clone / "info").mkdir(exist_ok=True)
    (clone / "info" / "attributes").write_text(_AS_COMMITTED, "utf-8")
    root.mkdir()
    git(root, f"--git-dir={clone}", "--work-tree=.", "read-tree", "--reset", "-u", "--no-recurse-submodules", place)
    return [f"Left out the submodule {path}; add it as a source." for _, kind, _, _, path in tree if kind == "commit"]
