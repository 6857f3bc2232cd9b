"""Formatting a scope's packages, files and lines as tool results."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import VALUE_KINDS
from sempkg_agent.bundles.documents import Document
from sempkg_agent.tools.base import ToolError
from sempkg_agent.tools.output import MAX_RESULT_CHARS, NOTE_CHARS, Output, excerpt, listing, plain, title
from sempkg_agent.tools.resolve import Definition, enclosing, labels

WINDOW_LINES = 30  # shown on each side of a line that no readable symbol holds

_COMMENTS = ("#", "//", "/*", "*")


def card(bundle: Bundle, is_default: bool) -> str:
    """Describe a bundle for `list_packages`."""
    about = bundle.card
    size = f"{len(bundle.texts.paths)} files, {bundle.graph.symbol_count} symbols"
    facts = {"description": about.description, "answers": "; ".join(about.answers), "source_url": about.source_url}
    fact_lines = [f"  {name}: {' '.join(fact.split())}" for name, fact in facts.items() if fact]
    return "\n".join([f"{bundle.label}{' (default)' * is_default}: {size}", *fact_lines])


def docs_summary(bundle: Bundle) -> str:
    """Describe a bundle's documentation for `docs_metadata`."""
    docs = [
        (document.language, document.text.count("\n")) for document in bundle.documents() if document.kind == "docs"
    ]
    formats = ", ".join(f"{count} {name}" for name, count in Counter(name for name, _ in docs).most_common())
    size = f"{len(docs)} documents ({formats}), {sum(lines for _, lines in docs)} lines" if docs else "no documents"
    return f"{bundle.label}: {size}, among {len(bundle.texts.paths)} files; built {bundle.manifest.created_at}"


def files(bundles: Sequence[Bundle], pattern: str, limit: int) -> Output:
    """List the paths that hold `pattern`, or match it as a glob, under the label of their bundle."""
    pattern = pattern.strip().lower().replace("\\", "/")
    glob = "*/" + pattern.replace("**/", "*").removeprefix("./")
    matches = [
        (bundle, path)
        for bundle in bundles
        for path in bundle.texts.paths
        if pattern in path.lower() or fnmatchcase(f"/{path.lower()}", glob)
    ]
    if not matches:
        return plain(f"No files in {labels(bundles)} match {pattern!r}. Try a shorter filter.")
    lines = (
        path if row and matches[row - 1][0] is bundle else f"{bundle.label}:\n{path}"
        for row, (bundle, path) in enumerate(matches[:limit])
    )
    return listing(lines, len(matches), "Narrow `filter`, or raise `limit`.")


def line_range(bundle: Bundle, document: Document, start: int, end: int | None) -> Output:
    """Return lines `start` to `end` inclusive, or to the last line if `end` is None."""
    _check_line(document, start)
    if end is not None and end < start:
        raise ToolError(f"The range ends at line {end}, before it starts at {start}. Swap the two.")
    return excerpt(bundle, document.path, start, document.lines[start - 1 : end])


def around_line(bundle: Bundle, document: Document, line: int) -> Output:
    """Return the innermost definition that holds `line`, if that fits in a result; else the lines near it."""
    _check_line(document, line)
    enclosing_symbols = [symbol for symbol in enclosing(bundle, document.path, line) if symbol.kind not in VALUE_KINDS]
    if enclosing_symbols and len(document.excerpt(enclosing_symbols[-1].start_line, line)) < MAX_RESULT_CHARS // 2:
        return bodies([Definition(bundle, enclosing_symbols[-1])])
    return line_range(bundle, document, max(1, line - WINDOW_LINES), line + WINDOW_LINES)


def bodies(definitions: Sequence[Definition]) -> Output:
    """Return the source of each definition, with the comment above it if that is its documentation."""
    blocks = []
    budget = MAX_RESULT_CHARS - NOTE_CHARS
    for bundle, symbol in definitions:
        lines = bundle.document(symbol.file).lines
        start = symbol.start_line
        while symbol.docstring and start > 1 and "".join(lines[start - 2 : start - 1]).lstrip().startswith(_COMMENTS):
            start -= 1
        if budget > 2 * NOTE_CHARS:
            blocks.append(
                excerpt(bundle, symbol.file, start, lines[start - 1 : symbol.end_line] or [""], title(symbol), budget)
            )
            budget -= len(blocks[-1]) + 2
    return listing(blocks, len(definitions), "Use search_symbols to list the definitions.", "\n\n")


def _check_line(document: Document, line: int) -> None:
    if not 1 <= line <= len(document.lines):
        raise ToolError(f"{document.path} has no line {line}. Give a line from 1 to {len(document.lines)}.")
