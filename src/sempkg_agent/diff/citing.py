"""Choosing the lines by which a definition is cited."""

import re

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff.definitions import Definition, Part
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.files import CITED_LINES

MAX_HEAD_LINES = 60


def cite(definition: Definition, other: Definition | None = None) -> Excerpt:
    """Return a definition's first lines, covering all its parameters.

    Of overloads it cites the first that the `other` version lacks, or in Python the one with the body.
    """
    if definition.dialect is PYTHON:
        parts = (part for part in definition.parts if not part.is_overload)
    else:
        heads = {part.symbol.signature or part.code for part in other.parts} if other else set()
        parts = (part for part in definition.parts if (part.symbol.signature or part.code) not in heads)
    return _excerpt(next(parts, definition.parts[0]), 0, definition.is_callable)


def cite_notice(notice: Notice) -> Excerpt:
    """Return the first lines of the definition that holds a deprecation notice, up to the notice."""
    return _excerpt(notice.part, notice.line, has_parameters=True)


def _excerpt(part: Part, through: int, has_parameters: bool) -> Excerpt:
    start, end = part.symbol.start_line, part.symbol.end_line
    if through - start > MAX_HEAD_LINES:
        start = through - CITED_LINES // 3
    head = re.search(r"^\s*\)", part.code, re.MULTILINE) if has_parameters else None
    head_lines = part.code.count("\n", 0, head.end()) + 1 if head else 0
    length = max(CITED_LINES, head_lines if head_lines <= MAX_HEAD_LINES else 0, through - start + CITED_LINES // 2)
    return part.file.cite(start, min(end, start + length - 1), part.symbol.dotted_name)
