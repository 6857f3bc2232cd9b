"""Joining the text that is extracted from pages, slides or cells into a document."""

import re
from collections.abc import Iterable

from sempkg_agent.bundles.decoding import storable
from sempkg_agent.bundles.documents import Document, Locator

STRUCK = "struck-out text, left out"

_UNDERLINES = "=-~^"
_READS_AS_MARKDOWN = re.compile(r"^ *(?=[#<|]|```|~~~|[=-]+ *$)", re.MULTILINE)


def join_parts(path: str, language: str, parts: Iterable[tuple[str, str]], omissions: Iterable[str] = ()) -> Document:
    """Join `parts`, each a locator such as `page 1` and its text, into one document."""
    texts: list[str] = []
    locators: list[Locator] = []
    line = 1
    for locator, part in parts:
        if text := storable(part).strip("\n").rstrip():
            texts.append(text + "\n")
            locators.append((line, locator))
            line += text.count("\n") + 2
    return Document(path, language, "\n".join(texts), tuple(locators), tuple(sorted(omissions)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def as_paragraph(text: str) -> str:
    """Escape the lines that Markdown would take for a heading, a fence, a table or HTML."""
    return _READS_AS_MARKDOWN.sub(r"\\", text)


def underlined(title: str, level: int) -> str:
    """Return a heading for plain text. Levels count from 0."""
    return f"\n{title}\n{_UNDERLINES[min(level, len(_UNDERLINES) - 1)] * max(3, len(title))}\n"
