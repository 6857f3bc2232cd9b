"""Following a manual's include directives and autodoc entries to the lines that they stand for."""

import posixpath
import re
from collections.abc import Iterator

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.documents import Document
from sempkg_agent.retrieval.chunking import comment_start
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.roles import Role, role_of

DIRECTIVE = re.compile(
    r"""
    ^[ \t]*(?:
        (?: -+8<-+ | \{!\+*>? | \{\*                              # MkDocs: snippets, markdown-include, include-variants
          | \{%-?[ ]*include(?:[-_]\w+)? | \{\{[ ]*\#include      # Jekyll, mkdocs-include-markdown, mdBook
          | \.\.[ ](?:literal|md)?include:: | (?:`{3,}|:{3,})\{(?:literal)?include\} | include::  # Sphinx, AsciiDoc
        )[ ]*["']?(?P<path>[\w./-]+\.\w+)
      | (?:\.\.[ ]auto(?:class|function|method|exception|decorator|attribute|data|property):: | :::)  # mkdocstrings
        [ ]+(?P<name>\w+(?:\.\w+)*)(?=\(|[ \t\r]*$)
    )(?P<options>.*(?:\n[ \t]*:[\w-]+:.*)*)
    """,
    re.MULTILINE | re.VERBOSE,
)
_LINES = re.compile(r"(?:^:|:lines: *|lines=|\bln[\[:])(\d+)(?:[:-]|\.\.)(\d*)")
_OBJECT = re.compile(r":pyobject: *([\w.]+)")
_AFTER = re.compile(r":start-(?:after|at): *(.*\S)|^:([A-Za-z][\w-]*)|tags?=([\w-]+)")
_BEFORE = re.compile(r":end-(?:before|at): *(.*\S)")


def included(passage: Passage) -> Iterator[Passage]:
    """Yield what the directives in `passage` stand for, as far as its bundle has it."""
    bundle = passage.bundle
    for directive in DIRECTIVE.finditer(passage.text) if passage.kind == "docs" else ():
        if directive["name"]:
            if not (symbol := _symbol(bundle, directive["name"])):
                continue
            document, title = bundle.document(symbol.file), symbol.dotted_name
            start, end = comment_start(document.lines, symbol.start_line), symbol.end_line
        elif path := _resolved(directive["path"], passage):
            document, title = bundle.document(path), ""
            start, end = _chosen_lines(bundle, document, directive["options"])
        else:
            continue
        if (text := document.excerpt(start, end)).strip():
            yield Passage(bundle, document.path, start, end, document.kind, title, text, passage.score)


def _symbol(bundle: Bundle, dotted: str) -> Symbol | None:
    """Return the definition that shares most of its place with `dotted`. Of overloads, that is the last."""
    *owners, name = dotted.split(".")
    symbols = [each for each in bundle.graph.named(name) if role_of(each.file, "code") is Role.CODE]

    def fit(symbol: Symbol) -> tuple[bool, int, bool]:
        *enclosing, _ = symbol.dotted_name.split(".")
        place = re.findall(r"[^\W_]\w*", f"{symbol.file} {symbol.dotted_name}")
        return set(enclosing) <= set(owners), sum(owner in place for owner in owners), bool(symbol.docstring)

    return max(reversed(symbols), key=fit, default=None)


def _resolved(target: str, passage: Passage) -> str | None:
    """Return the file that `target` means: relative to the page, or else to the nearest folder above it that has it."""
    folder, paths = posixpath.dirname(passage.file), passage.bundle.texts.paths
    parts, tail = folder.split("/"), re.sub(r"^[./]*/", "", target)
    tried = [posixpath.join(folder, target), *("/".join([*parts[:depth], tail]) for depth in range(len(parts), -1, -1))]
    return next((path for each in tried if (path := posixpath.normpath(each).lstrip("/")) in paths), None)


def _chosen_lines(bundle: Bundle, document: Document, options: str) -> tuple[int, int]:
    """Return the first and last line that a directive's `options` choose: by number, by name, or between two marks."""
    lines, last = document.lines, len(document.lines)
    if numbers := _LINES.search(options):
        return max(int(numbers[1]), 1), min(int(numbers[2] or last), last)
    if named := _OBJECT.search(options):
        for symbol in bundle.graph.symbols_in(document.path):
            if symbol.dotted_name == named[1]:
                return symbol.start_line, symbol.end_line
    after, before = _AFTER.search(options), _BEFORE.search(options)
    opening = "".join(after.groups("")) if after else None
    closing = before[1] if before else after and (after[2] or after[3])  # a named section has its name at both ends
    start = next((number + 1 for number, line in enumerate(lines, 1) if opening and opening in line), 1)
    return start, next((number for number in range(start - 1, last) if closing and closing in lines[number]), last)
