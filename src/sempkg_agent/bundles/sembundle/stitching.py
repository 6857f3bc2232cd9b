"""Putting sempkg's chunks back on the lines that they came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sempkg_agent.bundles.sembundle.lance import CodeRow, DocsRow, is_comment

Lines = dict[int, str]
"""The lines of one file that are known, by number."""

_NUMBERED = re.compile(r"(.*?)(?:#(\d{1,9}))?", re.DOTALL)


def docs_files(rows: Iterable[DocsRow]) -> Iterator[tuple[str, list[DocsRow]]]:
    """Each file's stored path and chunks, in order. Files of one name from several roots come one after the other."""
    files: dict[tuple[str, int], list[DocsRow]] = defaultdict(list)
    seen: Counter[str] = Counter()
    for row in rows:
        files[_split(row.path)[0], seen[row.path]].append(row)
        seen[row.path] += 1
    for (path, _), chunks in files.items():
        yield path, sorted(chunks, key=lambda chunk: _split(chunk.path)[1])


def docs_lines(chunks: Sequence[DocsRow]) -> Lines:
    """Only white space lies between chunks. Those of old bundles have no numbers, and are set a blank line apart."""
    lines: Lines = {}
    last_line = -1
    last_byte = 0
    for chunk in chunks:
        for number, line in enumerate(chunk.content.split("\n"), chunk.start_line or last_line + 2):
            if number in lines:  # a long line, cut in the middle
                line = lines[number] + " " * (chunk.start_byte > last_byte) + line
            lines[number] = line
        last_line, last_byte = number, chunk.end_byte
    return {number: line.removesuffix("\r") for number, line in lines.items()}


def code_files(rows: Iterable[CodeRow]) -> dict[str, Lines]:
    """By stored path. What lies between symbols is missing."""
    symbols: dict[tuple[str, str, int, int], dict[int, str]] = defaultdict(dict)
    for row in rows:
        symbol, part = _split(row.symbol)
        symbols[row.path, symbol, row.start_line, row.end_line][part] = row.content
    files: dict[str, Lines] = defaultdict(dict)
    for (path, _, start, end), parts in symbols.items():
        lines = "".join(parts[part] for part in sorted(parts)).split("\n")
        if len(lines) > end - start + 1 and not lines[-1]:
            lines.pop()
        for number, line in enumerate(lines, start - _comment_lines_above(lines, end - start + 1)):
            if number > 0 and (start <= number <= end or number not in files[path]):
                files[path][number] = line
    return files


def _comment_lines_above(lines: Sequence[str], length: int) -> int:
    """A chunk holds the comments around its symbol, though its numbers do not count them."""
    first_code = next((row for row, line in enumerate(lines) if line.strip() and not is_comment(line)), len(lines))
    return max(0, min(first_code, len(lines) - length))  # a symbol such as `#define X` looks like a comment itself


def _split(numbered: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(numbered)
    return (match[1], int(match[2] or 0)) if match else (numbered, 0)
