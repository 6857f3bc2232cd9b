"""Extracting the entries between two versions from a changelog or a folder of release notes."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import shorten
from typing import NamedTuple

from packaging.version import Version

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.names import parse_version
from sempkg_agent.bundles.readers.outline import Heading, outline_of
from sempkg_agent.bundles.texts import ABSENT
from sempkg_agent.contract.changes import Change
from sempkg_agent.diff.files import File
from sempkg_agent.retrieval.markup import ROLE, indent_of
from sempkg_agent.retrieval.roles import Role, role_of

MAX_SUMMARY_CHARS = 240
MAX_PREFIX_CHARS = 100
MAX_ENTRY_LINES = 60
UNRELEASED = "Unreleased"

_EXCLUDED_ROLES = (Role.DERIVED, Role.TEST, Role.EXAMPLE)
_CHANGELOG_PATH = re.compile(
    r"(?:^|/)(?:(?:change[-_]?logs?|changes|history|news|release[-_ ]?notes|releases|whats[-_]?new)"
    r"(?:[-_.]v?\d[^/]*)?(?:\.(?:mdx?|markdown|rst|txt|rdoc|adoc))?$"
    r"|(?:change[-_]?logs?|changes|news|release[-_ ]?notes|releases?|whats[-_]?new)/.*\.(?:mdx?|rst|txt)$)",
    re.IGNORECASE,
)
_NUMBER = r"\d+(?:\.\d+)+(?:-?(?:a|b|rc|alpha|beta|dev|pre|next|post|\.dev|\.post)\.?\d*)?"
_RELEASE = re.compile(rf"(?<![\w.])v?({_NUMBER})(?![\w]|\.\d)", re.IGNORECASE)
_DATE = re.compile(r"\b\d{1,2}\.\d{1,2}\.\d{4}\b")
# A title that is only a line of its own: `1.2.0 (2024-05-01)`, `Version 1.2:`, `== 1.2`, `acme (1.2) stable; ...`
_BARE_TITLE = re.compile(
    rf"(?:[=*#]+ ?|[\w-]+ \(?|\d{{4}}-\d\d-\d\d\W+(?:\w+ )?)?\[?v?{_NUMBER}[\])*:]*(?: +\W.*| \w+;.*)?"
)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)]) +(?=\S)")
_MARKUP = re.compile(r"([=\-~^*#+_])\1{2,}\s*|\.\. (?:_.*|(?:current)?module::.*)|\[[^\]]+\]: .*|<!--.*-->|<a .*|")
_BOILERPLATE = re.compile(
    r"[*_]*(?:(?:Released|Release date)\b.{0,30}|Unreleased|\w+ \d{1,2}, \d{4}|[\d-]{10})[*_]*|\*\*[^*]+\*\*:?"
)
_TICKETS = re.compile(r"(?:,?\s*:\w+:`#?\d+`)+")
_RST_LINK = re.compile(r"`([^`<]+?)\s*<[^>`]+>`__?")
_LINK = re.compile(r"\[([^\]]+)\]\([^)\s]+\)")


class _Section(NamedTuple):
    release: str
    title: str
    start: int
    end: int


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG_PATH.search(path))


def entries_between(earlier: Bundle, later: Bundle) -> Iterator[Change]:
    """Yield the changelog entries between two versions, newest first, cited in `later`.

    Where the versions cannot be ordered, yield the entries that `earlier` lacks.
    """
    low, high = parse_version(earlier.version), parse_version(later.version)
    if high and high.is_prerelease:
        high = Version(high.base_version)  # its notes stand under the release to come
    paths = [path for path in later.texts.paths if is_changelog(path) and role_of(path, "docs") not in _EXCLUDED_ROLES]
    seen: set[tuple[str, str]] = set()
    for path in sorted(paths, key=lambda path: parse_version(_release_of_file(path)) or Version("1!0"), reverse=True):
        if (named := parse_version(_release_of_file(path))) and low and named.release[:2] < low.release[:2]:
            continue
        file, before = File(later, later.document(path)), earlier.texts.get(path)
        for section in _sections(file.document):
            version = parse_version(section.release)
            is_ordered = bool(low and high and version)
            if low and high and version and not low < version <= high:
                continue
            for start, end, prefix in _entries(file.document, section):
                text = file.document.excerpt(start, end)
                if (section.release, text) not in seen and (is_ordered or not before or text not in before.text):
                    seen.add((section.release, text))
                    cited = file.cite(start, min(end, start + MAX_ENTRY_LINES - 1), section.title)
                    yield Change(
                        kind="changelog",
                        breaking=False,
                        name=section.release,
                        summary=prefix + summarize(text),
                        new=cited,
                    )


def _release_of_file(path: str) -> str:
    """Return the release that a file of notes is named after, if any."""
    return _release_in(PurePosixPath(path).name.replace("_", "-"))


def _release_in(title: str) -> str:
    if found := _RELEASE.search(_DATE.sub("", _LINK.sub(r"\1", title))):
        return found[1]
    return UNRELEASED if re.match(r"\W*unreleased", title, re.IGNORECASE) else ""


def _sections(document: Document) -> Iterator[_Section]:
    """Yield the span under each heading that belongs to a release."""
    headings = [heading for heading in outline_of(document).headings if not heading.describes_name]
    file_release = _release_of_file(document.path)
    if not file_release and not any(_release_in(heading.title) for heading in headings):
        headings = [Heading(n, 1, line) for n, line in enumerate(document.lines, 1) if _BARE_TITLE.fullmatch(line)]
    release, level = file_release, 0
    for heading, following in pairwise([Heading(1, 0, ""), *headings, Heading(len(document.lines) + 1, 0, "")]):
        named = _release_in(heading.title)
        if named and _opens_release(heading, named, release, is_inside=bool(release) and heading.level > level):
            release, level = named, heading.level
        elif heading.level <= level:
            release = file_release
        if release:
            title = heading.title if release in heading.title else f"{release} > {heading.title}".removesuffix(" > ")
            yield _Section(release, _LINK.sub(r"\1", title), _below_title(document, heading), following.line - 1)


def _opens_release(heading: Heading, named: str, release: str, *, is_inside: bool) -> bool:
    """Return whether `heading` starts a release.

    Within a release, "Python 3.8 is dropped" and "Deprecated in 1.0" open none, but its patch releases do.
    """
    if not is_inside or re.match(
        rf"\W*(?:version |release |v)?{re.escape(named)}\b(?! [a-z])", heading.title, re.IGNORECASE
    ):
        return True
    return named.startswith(f"{release}.")


def _below_title(document: Document, heading: Heading) -> int:
    """Return the first line below a heading's title. A heading's line may be that of a label above its title."""
    rows = range(heading.line, len(document.lines) + 1) if heading.title else ()
    return next((row + 1 for row in rows if not _MARKUP.fullmatch(document.lines[row - 1].strip())), heading.line)


def _entries(document: Document, section: _Section) -> Iterator[tuple[int, int, str]]:
    """Yield each entry's first line, last line and summary prefix.

    An item with nested items is no entry, but their prefix.
    """
    blocks = list(_blocks(document, section))
    prefixes: dict[int, str] = {}
    for (start, end, margin), (_, _, next_margin) in pairwise([*blocks, (0, 0, 0)]):
        prefixes = {depth: prefix for depth, prefix in prefixes.items() if depth < margin}
        text = document.excerpt(start, end)
        if next_margin > margin and len(text) <= MAX_PREFIX_CHARS and _BULLET.match(text):
            prefixes[margin] = summarize(text).rstrip(":.") + ": "
        elif not (_BOILERPLATE.fullmatch(text.strip()) or text.startswith(".. toctree::")):
            yield start, end, "".join(prefixes.values())


def _blocks(document: Document, section: _Section) -> Iterator[tuple[int, int, int]]:
    """Yield the lines and indent of each list item or paragraph, with what is indented or fenced under it."""
    start = end = margin = 0
    is_fenced = False
    for row in range(section.start, section.end + 1):
        line = document.lines[row - 1]
        if not is_fenced and (line == ABSENT or _MARKUP.fullmatch(line.strip())):
            continue
        indent, is_fence = indent_of(line), line.lstrip().startswith("```")
        begins = (_BULLET.match(line) or (indent <= margin and row > end + 1)) and not (is_fenced or is_fence)
        if begins or not start:
            if start:
                yield start, end, margin
            start, margin = row, indent
        end, is_fenced = row, is_fenced != is_fence
    if start:
        yield start, end, margin


def _format_tickets(tickets: re.Match[str]) -> str:
    """Drop ticket numbers that follow a sentence. Within one, write them as in `pep 8`."""
    is_trailing = tickets.string[: tickets.start()].endswith((".", ":"))
    return "" if is_trailing else re.sub(r":(\w+):`#?(\d+)`", r"\1 \2", tickets[0])


def summarize(text: str) -> str:
    """Return the beginning of an entry, without its markup."""
    plain = re.sub(ROLE, r"`\g<text>`", _TICKETS.sub(_format_tickets, text))
    plain = _LINK.sub(r"\1", _RST_LINK.sub(r"\1", plain)).replace("``", "`")
    bullet = _BULLET.match(plain)
    return shorten(plain[bullet.end() if bullet else 0 :][: 4 * MAX_SUMMARY_CHARS], MAX_SUMMARY_CHARS, placeholder=" …")
