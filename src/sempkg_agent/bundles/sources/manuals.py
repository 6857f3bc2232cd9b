"""`--docs`: a manual that joins a package's bundle, from any source or from the package's repository at its tag."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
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
_NEVER_A_MANUAL = re.compile(r"\..+|versioned_docs|blog|_posts")
_TESTS = re.compile(r"_*tests?_*|fixtures")
_TRANSLATIONS = re.compile(r"i18n|locales?|translations")
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][a-zA-Z]{2,4})?")
_MAJOR_VERSION = re.compile(r"v?(\d+)(?:\.[\dx]+)*")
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
    if not walk.files:
        raise SourceError(f"{without_credentials(request.recipe.source)} has no files to join. Check --docs.")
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
    paths, left_out = _documents(walk.files, package, upstream.folder)
    if not paths:
        raise NoManualError(f"{remote} has no documents at {ref}. Give --docs a folder or a site instead.")
    skipped = [*left_out, *(each for each in walk.skipped if _PROSE.search(each.path))]
    manual = _placed(fetched, {path: walk.files[path] for path in paths}, "")
    return replace(manual, skipped=skipped, notes=(f"Its manual is from {remote} at {ref}.",))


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


def _documents(files: Collection[str], package: Fetched, own_folder: str) -> tuple[list[str], list[Skipped]]:
    """Return the paths of a repository that document `package`, and the folders of documents that do not."""
    layout = _Layout(files, package, PurePosixPath(own_folder))
    taken, left_out = [], set()
    for path in files:
        file = PurePosixPath(path)
        is_top_page = not file.parent.name or layout.is_own(file.parent)
        if _names(file.parent, _SAMPLES_FOLDER) or (
            _PROSE.search(path) and (is_top_page or _names(file, _MANUAL_FOLDER))
        ):
            reasons = (Skipped(f"{each}/", why) for each in file.parents[::-1] if (why := layout.why_left_out(each)))
            if skip := next(reasons, None):
                left_out.add(skip)
            else:
                taken.append(path)
    return taken, list(left_out)


class _Layout:
    """Tells what the folders of a repository are, as far as one release of one package is concerned."""

    def __init__(self, files: Collection[str], package: Fetched, own_folder: PurePosixPath) -> None:
        self._package, self._own_folder = package, own_folder
        self._inside: dict[PurePosixPath, set[str]] = defaultdict(set)
        for file in map(PurePosixPath, files):
            for folder in file.parents[:-1]:
                self._inside[folder].add(str(file.relative_to(folder)))
        self.why_left_out = cache(self._why_left_out)

    def is_own(self, folder: PurePosixPath) -> bool:
        name = normal_name(folder.name)
        return folder == self._own_folder or bool(name and normal_name(self._package.name).endswith(name))

    def _why_left_out(self, folder: PurePosixPath) -> str | None:
        name, inside = folder.name, self._inside.get(folder, set())
        if _NEVER_A_MANUAL.fullmatch(name) or (_TESTS.fullmatch(name) and not _names(folder, _MANUAL_FOLDER)):
            return "not the release's manual"
        if _LANGUAGE.fullmatch(name) and name != "en" and self._is_translation(folder):
            return "a translation"
        version = _MAJOR_VERSION.fullmatch(name)
        own_major = str(self._package.release).partition(".")[0]
        if version and version[1] != own_major and _MANUAL_FOLDER.fullmatch(folder.parent.name):
            return "another version's manual"
        if not (
            inside.isdisjoint(_MANIFESTS) or self.is_own(folder) or _names(folder, _MANUAL_FOLDER, _SAMPLES_FOLDER)
        ):
            return "another package"
        return None

    def _is_translation(self, folder: PurePosixPath) -> bool:
        """Return whether it is among translations, or half of its files are also in the `en` beside it."""
        inside, english = self._inside[folder], self._inside.get(folder.with_name("en"), set())
        return bool(_TRANSLATIONS.fullmatch(folder.parent.name)) or 2 * len(inside & english) >= len(inside)


def _names(path: PurePosixPath, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(part) for pattern in patterns for part in path.parts)
