"""Joining the text that is extracted from pages or cells into a document."""

from collections.abc import Iterable

from sempkg_agent.bundles.decoding import storable
from sempkg_agent.bundles.documents import Document, Locator


def join_parts(path: str, language: str, noun: str, parts: Iterable[str], omissions: tuple[str, ...] = ()) -> Document:
    """Join `parts` into one document, in which they are cited as `page 1` and so on. An empty part keeps its number."""
    texts: list[str] = []
    locators: list[Locator] = []
    line = 1
    for number, part in enumerate(parts, 1):
        if text := storable(part).strip("\n").rstrip():
            texts.append(text + "\n")
            locators.append((line, f"{noun} {number}"))
            line += text.count("\n") + 2
    return Document(path, language, "\n".join(texts), tuple(locators), omissions)
