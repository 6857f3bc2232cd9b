"""`git:URL[@REF]` and `github:[HOST/]OWNER/REPO[@REF]`: the files of one commit."""

import re
from pathlib import Path

from sempkg_agent.bundles.card import Card, repository_url, source_url_template
from sempkg_agent.bundles.names import LATEST, version_label
from sempkg_agent.bundles.sources import local
from sempkg_agent.bundles.sources.archives import MAX_ENTRIES, MAX_UNPACKED_BYTES
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.programs import ProgramError, git
from sempkg_agent.bundles.sources.web import credentials_note, validate_url, without_credentials
from sempkg_agent.errors import SourceError, UsageError

_GITHUB = re.compile(r"github:(?:([\w.-]+)/)?([\w.-]+/[\w.-]+?)(?:\.git)?(?:@(.+))?", re.IGNORECASE)
_REMOTE = re.compile(
    r"((?:(?:https?|ssh|git|file)://[^/]*/|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//))[^@\x00-\x1f]+)(?:@(.+))?", re.IGNORECASE
)
_REPOSITORY_URL = re.compile(
    r"https?://(?:[^/]*@)?(?:(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/[\w.-]+/[\w.-]+/?|[^@?]+\.git)"
    r"(?:@.+)?"
)
_REF = re.compile(r"\w[\w.+/@-]*")
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_AS_COMMITTED = "* -filter -ident -text -working-tree-encoding\n"  # a filter is a program


def is_repository_url(source: str) -> bool:
    """Return whether an address that lacks `git:` can only mean a repository."""
    return bool(_REPOSITORY_URL.fullmatch(source))


def fetch(request: Request) -> Fetched:
    """Check out one commit. Without a ref it is the default branch, as the version `latest`."""
    source = request.recipe.source
    url, ref = _parse(source, request.base)
    redacted, clone, root = without_credentials(url), request.scratch / "clone", request.scratch / "files"
    request.stop_if_installed(ref)
    request.progress(f"Fetching {redacted}", 0, None)
    try:
        target, commit = _resolve(url, ref, request.scratch)
        request.stop_if_installed(commit)
        commit = _download(url, target, clone)
        request.stop_if_installed(commit)
        notes = _check_out(clone, commit, root) + credentials_note(source)
    except ProgramError as error:
        raise SourceError(f"git could not fetch {redacted}: {error}. Check the address and your access.") from None
    source_url = source_url_template(url, commit)
    if not (source_url or request.recipe.source_url):
        notes.append("The host is not a known forge, so there are no links; --source-url sets an address.")
    return Fetched(
        root=root,
        source=without_credentials(source),
        name=re.split(r"[/:\\]", redacted.removesuffix(".git").rstrip("/\\"))[-1],
        version=commit[:12] if target == ref else version_label(ref or LATEST),
        repository=repository_url(url) or f"local:{redacted}",
        revision=commit,
        commit=commit,
        card=Card(source_url=source_url),
        notes=tuple(notes),
    )


def relative_to_workspace(source: str, workspace: Path) -> str:
    """Rewrite the path of a repository on this machine like any other path."""
    written = source.partition(":")[2]
    if written.startswith("//") or _REMOTE.fullmatch(written):
        return source
    path, ref = _parse(source, Path())
    return f"git:{local.relative_to_workspace(path, workspace)}" + (f"@{ref}" if ref else "")


def _parse(source: str, base: Path) -> tuple[str, str | None]:
    """Return the address and the ref, neither of which git could take for an option."""
    written = source if "://" in source[:8] else source.partition(":")[2]
    validate_url(written)
    url, ref = None, None
    if source.lower().startswith("github:"):
        if match := _GITHUB.fullmatch(source):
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
    return url, ref


def _resolve(url: str, ref: str | None, folder: Path) -> tuple[str, str | None]:
    """Return what to fetch, and the commit that the remote says it is. As in git, a tag beats a branch."""
    names = (
        [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", f"refs/{ref.removeprefix('refs/')}"]
        if ref
        else []
    )
    if ref in (None, "HEAD", LATEST):
        names.append("HEAD")
    listed = {name: commit for commit, name in map(str.split, git(folder, "ls-remote", "--", url, *names).splitlines())}
    for name in names:
        if name in listed:
            return name.removesuffix("^{}"), listed[name]
    if ref and _COMMIT.fullmatch(ref):
        return ref, None
    tags = git(folder, "ls-remote", "--refs", "--sort=-version:refname", "--tags", "--", url).splitlines()
    newest = ", ".join(line.partition("refs/tags/")[2] for line in tags[:8]) or "none"
    raise SourceError(f"{without_credentials(url)} has no tag or branch {ref or 'at all'}. Its newest tags: {newest}.")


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


def _check_out(clone: Path, commit: str, root: Path) -> list[str]:
    """Write the commit's files as they were committed, and return a note on each submodule."""
    tree = [line.split(maxsplit=4) for line in git(clone, "--git-dir=.", "ls-tree", "-r", "-l", commit).splitlines()]
    if len(tree) > MAX_ENTRIES or sum(int(size) for _, kind, _, size, _ in tree if kind == "blob") > MAX_UNPACKED_BYTES:
        limits = f"{MAX_ENTRIES:,} files or {MAX_UNPACKED_BYTES // 10**9} GB"
        raise SourceError(f"The commit holds over {limits}. Clone it yourself and add a part.")
    (clone / "info").mkdir(exist_ok=True)
    (clone / "info" / "attributes").write_text(_AS_COMMITTED, "utf-8")
    root.mkdir()
    git(root, f"--git-dir={clone}", "--work-tree=.", "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    return [f"Left out the submodule {path}; add it as a source." for _, kind, _, _, path in tree if kind == "commit"]
