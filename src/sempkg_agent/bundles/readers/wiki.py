"""A MediaWiki export: the latest text of each page, as it was written, under the page's title."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sempkg_agent.bundles.documents import WIKI, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import join_parts, one_line, underlined

_HEAD_BYTES = 1_000
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r"^(={1,6})(.+)\1[ \t]*$", re.MULTILINE)


def is_wiki_export(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"<mediawiki" in stream.read(_HEAD_BYTES).replace(b"\0", b"")  # in UTF-16 too


def read_wiki(file: Path, path: str) -> Document:
    """Return an export as one document with a locator for each page."""
    from lxml import etree

    try:
        with file.open("rb") as stream:
            pages = etree.iterparse(stream, tag="{*}page", resolve_entities=False)
            return join_parts(path, WIKI, _parts(page for _, page in pages))
    except etree.XMLSyntaxError:
        raise UnreadableError("a wiki's export that is cut short or damaged; export it again") from None


def _parts(pages: Iterator[Any]) -> Iterator[tuple[str, str]]:
    for page in pages:
        title = one_line(page.findtext("{*}title", ""))
        if revisions := page.findall("{*}revision"):
            latest = max(reversed(revisions), key=lambda revision: revision.findtext("{*}timestamp", ""))
            text = _HEADING.sub(_heading, _COMMENT.sub("", latest.findtext("{*}text", "")))
            yield f"page {title}", f"{underlined(title, 0)}\n{text}"
        page.clear()


def _heading(match: re.Match[str]) -> str:
    return underlined(match[2].strip(), max(1, len(match[1]) - 1))
