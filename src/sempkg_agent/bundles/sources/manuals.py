"""`--docs`: a manual that joins a package's bundle, from any source or from the package's repository at its tag."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

from sempkg_agent.bundles import sources
from sempkg_agent.bundles.forges import Repository
from sempkg_agent.bundles.names import normal_name, same_version
from sempkg_agent.bundles.sources import git
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.programs import ProgramError
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.walk import Skipped, Walk
from sempkg_agent.errors import SourceError, UsageError

FOLDER = "manual/"
"""Holds a joined manual. One from the package's repository keeps its own paths instead."""

_PROSE = re.compile(r"\.(?:mdx?|markdown|rst|adoc|asciidoc|txt|ipynb|pdf|html?)$", re.IGNORECASE)
_ABOUT_THE_PROJECT = re.compile(
    r"(?:^|/)(?:readme|licen[cs]e|copying|notice|authors|contribut|code.of.conduct|security|change|history|news"
    r"|release|maintainers|governance|requirements|third.?party|agents|claude)[^/]*$",
    re.IGNORECASE,
)
_MANUAL_FOLDER = re.compile(r"docs?|documentation|manual|guides?|wiki|website|site|www", re.IGNORECASE)
_SAMPLES_FOLDER = re.compile(r"docs?[-_]src|examples?|snippets", re.IGNORECASE)  # which a manual includes
_NOT_THIS_RELEASE = re.compile(
    r"\..+|versioned_docs|v\d[\dx.]*|i18n|locales?|translations|blog|_posts|tests?|__tests__"
)
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][a-zA-Z]{2,4})?")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml")


class NoManualError(SourceError):
    """The release has no manual in a repository, and asking again would not change that."""


@dataclass(frozen=True)
class Manual:
    """The files that join a bundle, by their paths in it."""

    revision: str | None
    """None if it could not be fetched."""
    files: dict[str, Path] = field(default_factory=dict)
    links: dict[str, str | None] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    omissions: tuple[str, ...] = ()


def manual_source(docs: str) -> str:
    """Return the source that an entry's `docs` means. There, a page's address stands for its site."""
    if not re.match("https?://", docs) or git.is_repository_url(docs):
        return docs
    suffix = PurePosixPath(urlsplit(docs).path).suffix[1:].lower()
    is_page = docs.endswith("/") or not suffix.isalpha() or suffix in ("html", "htm", "xml", "txt", "x")
    return f"site:{docs}" if is_page else docs


def fetch_manual(request: Request) -> Manual:
    """Fetch the source of `request` as a manual, or raise `AlreadyBuiltError`."""
    fetched = sources.fetch(request)
    if fetched.is_bundle:
        raise UsageError("A sembundle cannot be a manual. Add it by itself.")
    walk = Walk(fetched.root, request.recipe, gitignore=fetched.is_working_copy)
    skipped = [Skipped(FOLDER + each.path, each.reason) for each in walk.skipped]
    return replace(_placed(fetched, walk.files, FOLDER), skipped=skipped, omissions=fetched.omissions)


def fetch_from_repository(request: Request, package: Fetched) -> Manual:
    """Fetch the documents of the package's repository at the tag of its release, else at the commit that it states."""
    if not package.upstream:
        raise NoManualError(f"{package.name} states no repository. Give --docs a folder or a site instead.")
    upstream = git.reachable(package.upstream, request.scratch)
    remote = without_credentials(upstream.remote)
    if not (ref := (package.release and _release_tag(upstream, package, request.scratch)) or upstream.ref):
        raise NoManualError(
            f"{remote} has no tag for {package.name} {package.release}, and another release's manual would mislead. "
            f"Name the ref yourself: --docs 'git:{remote}@REF#docs'."
        )
    fetched = git.check_out(request, Repository(upstream.remote, ref))
    walk = Walk(fetched.root, request.recipe, gitignore=False)
    files = {path: walk.files[path] for path in _documents(walk.files, package.name, upstream.folder)}
    if not files:
        raise NoManualError(f"{remote} has no documents at {ref}. Give --docs a folder or a site instead.")
    note = f"Its manual is from {remote} at {ref}, without translations and other versions."
    skipped = [each for each in walk.skipped if _PROSE.search(each.path)]
    return replace(_placed(fetched, files, ""), skipped=skipped, notes=(note,))


def has_manual(paths: Iterable[str]) -> bool:
    """Return whether a package's files include documentation beyond a README and its like."""
    return any(
        _PROSE.search(path) and _MANUAL_FOLDER.fullmatch(folder) and not _ABOUT_THE_PROJECT.search(path)
        for path in paths
        for folder in path.split("/")[:-1]
    )


def _placed(fetched: Fetched, files: dict[str, Path], folder: str) -> Manual:
    """Return the manual of those files of `fetched`, as they lie under `folder` of the bundle."""
    template = fetched.card.source_url
    links = {path: fetched.links.get(path) or (template and template.replace("{path}", quote(path))) for path in files}
    paths = {folder + path: file for path, file in files.items()}
    return Manual(fetched.revision, paths, {folder + path: link for path, link in links.items()})


def _release_tag(upstream: Repository, package: Fetched, folder: Path) -> str | None:
    """Return the release's tag: one that names the package, as in a monorepo, else one that names nothing else."""
    try:
        tags = git.tags(upstream.remote, folder, may_prompt=False)
    except ProgramError as error:
        raise SourceError(f"git could not reach {without_credentials(upstream.remote)}: {error}.") from None
    names = package.name, package.name.rpartition("/")[2], upstream.folder, upstream.folder.rpartition("/")[2]
    prefixes = [*filter(None, map(normal_name, names)), "", "release", "rel", "version", "v"]
    return next((tag for prefix in prefixes for tag in tags if _is_tag_of(tag, prefix, str(package.release))), None)


def _is_tag_of(tag: str, prefix: str, version: str) -> bool:
    """Return whether `tag` is `prefix` and then `version`, however they are joined: `pump@1.2.0`, `rel_1_2_0`."""
    spelt = "[^a-z0-9]+".join(map(re.escape, prefix.split("-")))
    rest = re.fullmatch(rf"@?{spelt}[^a-z0-9]*v?(\d.*)", tag, re.IGNORECASE)
    return bool(rest and same_version(rest[1].replace("_", "."), version))


def _documents(files: dict[str, Path], package: str, own_folder: str) -> list[str]:
    """Return the paths of a repository that document `package`: its manual, the samples in it, and its top pages."""
    folders = {folder for path in files for folder in PurePosixPath(path).parents}
    english = {folder.parent for folder in folders if folder.name == "en"}
    own = PurePosixPath(own_folder)

    def is_own(folder: PurePosixPath) -> bool:
        return folder == own or bool(folder.name and normal_name(package).endswith(normal_name(folder.name)))

    def is_left_out(folder: PurePosixPath) -> bool:
        is_translation = folder.parent in english and folder.name != "en" and _LANGUAGE.fullmatch(folder.name)
        is_package = folder.name and any(f"{folder}/{name}" in files for name in _MANIFESTS)
        is_sibling = is_package and not (is_own(folder) or _names(folder, _MANUAL_FOLDER, _SAMPLES_FOLDER))
        return bool(is_translation or is_sibling or _NOT_THIS_RELEASE.fullmatch(folder.name))

    left_out = set(filter(is_left_out, folders))
    return [
        path
        for path in files
        if left_out.isdisjoint((file := PurePosixPath(path)).parents)
        and (
            _names(file.parent, _SAMPLES_FOLDER)
            or (_PROSE.search(path) and (not file.parent.name or is_own(file.parent) or _names(file, _MANUAL_FOLDER)))
        )
    ]


def _names(path: PurePosixPath, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(part) for pattern in patterns for part in path.parts)
