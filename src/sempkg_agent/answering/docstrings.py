"""Showing quoted docstrings and doc comments as prose under their signatures. Only the display changes."""

import re
from collections.abc import Iterator, Sequence
from inspect import cleandoc
from itertools import takewhile
from textwrap import dedent

from sempkg_agent.answering.doc_markup import as_markdown
from sempkg_agent.answering.markdown import MAX_SHOWN_CHARS, fenced
from sempkg_agent.bundles.code.definitions import COMMENT_MARKS
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.retrieval.corpus import Corpus

MIN_PROSE_SHARE = 0.1  # with less, the excerpt is there for its code
MAX_SIGNATURE_CHARS = 240
MAX_DOCSTRING_LINES = 500  # of one that follows its variable

_DOCSTRING = re.compile(r"""^(?P<margin>[ \t]*)[rRuU]?("{3}|'{3})(?P<text>.*?)\2[ \t]*$""", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"\s*(?:/\*|\*|//|#(?![\[!a-z]))")

Prose = dict[int, str]
"""A docstring's lines by their numbers, without quotes, comment marks and margin."""


def as_prose(excerpt: Excerpt, corpus: Corpus) -> str | None:
    """Return an excerpt of code as Markdown, or None unless it has documentation that the corpus still holds."""
    bundle = next((index.bundle for index in corpus.indexes if index.bundle.label == excerpt.label), None)
    if excerpt.kind != "code" or len(excerpt.snippet) > MAX_SHOWN_CHARS:
        return None
    if not bundle or excerpt.file not in bundle.texts.paths:
        return None
    document, rows = bundle.document(excerpt.file), range(excerpt.start_line, excerpt.end_line + 1)
    if document.excerpt(excerpt.start_line, excerpt.end_line) != excerpt.snippet:
        return None
    documented: dict[int, tuple[Symbol, Prose]] = {}
    for symbol in bundle.graph.symbols_in(excerpt.file):
        prose = _docstring(symbol, document.lines) or _comment_above(symbol, document.lines)
        if quoted := {row: text for row, text in prose.items() if row in rows}:
            documented.setdefault(min(quoted), (symbol, quoted))
    size = sum(len(text.strip()) for _, prose in documented.values() for text in prose.values())
    if not size or size < MIN_PROSE_SHARE * len(" ".join(excerpt.snippet.split())):
        return None
    in_order = [documented[row] for row in sorted(documented)]
    return "\n\n".join(filter(None, _parts(in_order, document.lines, rows, document.language)))


def _parts(documented: list[tuple[Symbol, Prose]], lines: Sequence[str], rows: range, language: str) -> Iterator[str]:
    """Yield each docstring under its signature, and the code between them."""

    def code(start: int, stop: int, *above: str) -> str:
        own = dedent("\n".join(lines[start - 1 : stop - 1])).strip("\n")
        return fenced(text, language) if (text := "\n\n".join(filter(None, (own, *above)))) else ""

    at = rows.start
    for symbol, prose in documented:
        signature = symbol.signature or symbol.name
        if at <= symbol.start_line < min(prose):
            yield code(at, min(prose))
        else:
            cut = len(signature) > MAX_SIGNATURE_CHARS
            yield code(at, min(prose), f"{signature[:MAX_SIGNATURE_CHARS]} …" if cut else signature)
        yield as_markdown(list(prose.values()))
        at = max(prose) + 1
        at += symbol.start_line == symbol.end_line == at  # its signature has just been shown
    yield code(at, rows.stop)


def _docstring(symbol: Symbol, lines: Sequence[str]) -> Prose:
    if not symbol.docstring:
        return {}
    text = "\n".join(lines[symbol.start_line - 1 : symbol.end_line + MAX_DOCSTRING_LINES])
    if not (match := _DOCSTRING.search(text)) or not cleandoc(match["text"]).startswith(symbol.docstring):
        return {}
    first = symbol.start_line + text.count("\n", 0, match.start())
    return dict(enumerate(dedent(match["margin"] + match["text"].lstrip(" ")).split("\n"), first))


def _comment_above(symbol: Symbol, lines: Sequence[str]) -> Prose:
    last = symbol.start_line - 1
    if last > 1 and not lines[last - 1].strip() and lines[last - 2].rstrip().endswith("*/"):
        last -= 1  # some projects leave a line free below a doc comment
    elif not symbol.docstring:
        return {}
    rows = takewhile(lambda row: _COMMENT.match(lines[row - 1]), range(last, 0, -1))
    return {row: COMMENT_MARKS.sub("", lines[row - 1]) for row in sorted(rows)}
