"""Detecting deprecations in decorators, documentation tags and warning calls."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from textwrap import shorten
from typing import NamedTuple

from sempkg_agent.bundles.code.dialects import PYTHON, C
from sempkg_agent.diff.definitions import Definition, Part
from sempkg_agent.diff.tokens import render_tokens, split, take_enclosed, tokens_of
from sempkg_agent.retrieval.markup import indent_of

MAX_REASON_CHARS = 160
SAME_REASON_THRESHOLD = 0.75  # a message this like an old one was only reworded

ADVISES = re.compile(
    r"\b(?:use\b|should be used|instead|replac|renam|moved|favou?r|supersed|prefer|substitute(?: is|:|d by|d with))",
    re.IGNORECASE,
)

_MENTIONS_DEPRECATION = re.compile(r"deprecat|obsolete|RemovedIn", re.IGNORECASE)
_MARK = re.compile(
    r"@[\w.]*[Dd]eprecated?(?:_?(?i:method|func|function|fn|class|cls|instance|property|attribute|api|\d))*\b"
    r"|[#\[]\[\\?[Dd]eprecated|\[(?:System\.)?Obsolete|__attribute__\s*\(\(\s*deprecated"
    r"|@available\([^)]*deprecated|\b[A-Z_]*DEPRECATED\w*"
)
_MARKS_ARGUMENTS = re.compile(r"@[\w.]*deprecat\w*(?:arg|param|keyword)", re.IGNORECASE)
_NEXT_DECORATOR = re.compile(r"\n\s*@")
_LITERAL = re.compile(r"""["'].+?(?<!\\)["'](?=\s*[,)])""", re.DOTALL)
_REPLACEMENT = re.compile(
    r"""\b(?:replace(?:ment|d_by|_with)|alternative|(?:use_)?instead|new_name)\s*=\s*"""
    r"""(["']?)(?!None\b)([\w.]+(?:\(\))?)\1(?=\s*[,)])"""
)
_VERSION = re.compile(r"v?\d[\w.]*")
_TAG = re.compile(
    r"^([ \t]*)(?:\.\. deprecated::|[@\\]deprecated\b|:deprecated:|Deprecated[:.])(.*(?:\n.*\S.*){0,3})", re.MULTILINE
)
_DELIMITERS = re.compile(r"""^f?["'`]|["'`]$|(["'])\s*\+?\s*f?\1|(?<= )["']\s+f?["']""")
_ESCAPE = re.compile(r"""\\(["'`\\nt])""")
_GUARDS = dict(zip("\"'`\\", "\1\2\3\4", strict=True))  # so that an escaped quote is not taken for a delimiter
_UNGUARDS = {ord(guard): character for character, guard in _GUARDS.items()}
_WARNS = re.compile(r"(?i)\w*warn\w*|trigger_error|_*deprecate(?:d|_?call)?|trigger_deprecation")
_WARNING = re.compile(r"(?i)deprecat|RemovedIn\w+Warning")


class Notice(NamedTuple):
    """One statement in a definition that it is deprecated."""

    part: Part
    line: int
    reason: str
    is_total: bool
    """Whether every use is deprecated, and not only one argument or case."""


def new_notice(before: Sequence[Notice], now: Sequence[Notice]) -> Notice | None:
    """Return a notice that a definition has `now` and lacked `before`, preferring one that covers every use."""
    if any(notice.is_total for notice in before):
        return None
    reasons = [notice.reason for notice in before]
    fresh = [n for n in now if n.is_total or not get_close_matches(n.reason, reasons, 1, SAME_REASON_THRESHOLD)]
    return max(fresh, key=lambda notice: (notice.is_total, bool(notice.reason)), default=None)


def notices(definition: Definition) -> Iterator[Notice]:
    """Yield every deprecation notice of a definition."""
    for part in definition.parts:
        is_alone = len(definition.parts) == 1 or definition.dialect is PYTHON
        for notice in _marker_notices(part, definition):
            yield notice if is_alone else notice._replace(is_total=False)
        if definition.is_callable or definition.is_value:
            yield from warning_calls(part, definition)


def warning_calls(part: Part, definition: Definition) -> Iterator[Notice]:
    """Yield a notice for each call that warns of a deprecation. One in a branch is about some uses only."""
    if not _MENTIONS_DEPRECATION.search(part.code):
        return
    lines = part.code.split("\n")
    margins = sorted({indent_of(line) for line in lines if line.strip()})
    tokens, callee = tokens_of(part.code, definition.dialect), ""
    for token in tokens:
        if token == "(" and _WARNS.fullmatch(callee) and callee != definition.symbol.name:
            arguments, line = take_enclosed(tokens), lines[min(token.row, len(lines) - 1)]
            if _WARNING.search(" ".join([callee, *arguments])) and not line.lstrip().startswith("@"):
                is_conditional = re.search(r"\b(?:if|unless)\b", line.partition(callee)[0])
                is_total = indent_of(line) in margins[:2] and not is_conditional
                message = next((each for each in split(arguments, ",") if each and each[0].startswith('"')), [])
                reason = _as_printed(render_tokens(message))
                yield Notice(part, part.symbol.start_line + token.row, shorten_reason(reason), is_total)
        callee = token


def _marker_notices(part: Part, definition: Definition) -> Iterator[Notice]:
    """Yield the notices in decorators and annotations before its name, and in its documentation's tags."""
    symbol, name = part.symbol, part.written_name
    if not (_MENTIONS_DEPRECATION.search(part.code) or _MENTIONS_DEPRECATION.search(symbol.docstring or "")):
        return
    named = re.search(rf"^[^@#\[\n\"']*?(?<![\w.]){re.escape(name)}(?!\w)", part.code, re.MULTILINE)
    head = part.code[: named.end() - len(name)] if named else part.code.partition(name)[0]
    if definition.dialect is C:
        head = part.code.partition("{")[0].replace(name, "")  # attributes may follow the parameters
    if mark := _MARK.search(head):
        yield Notice(part, symbol.start_line, _reason_in(_NEXT_DECORATOR.split(head[mark.end() :])[0]), True)
    elif _MARKS_ARGUMENTS.search(head):
        yield Notice(part, symbol.start_line, "", False)
    for tag in _TAG.finditer(symbol.docstring or ""):
        row = part.code.count("\n", 0, max(part.code.find(tag[0].strip().partition("\n")[0]), 0))
        yield Notice(
            part, symbol.start_line + row, shorten_reason(re.sub(r"^[\s\d.]+|\n\s*@.*", " ", tag[2])), not tag[1]
        )


def _reason_in(arguments: str) -> str:
    """Return what a decorator's arguments say: the replacement that they name, and the first text but a version."""
    named = _REPLACEMENT.search(arguments)
    texts = map(_as_printed, _LITERAL.findall(_REPLACEMENT.sub("", arguments)))
    message = next((text for text in texts if not _VERSION.fullmatch(text)), "")
    return shorten_reason(f"Replacement: `{named[2]}`. {message}" if named else message)


def shorten_reason(reason: str) -> str:
    return shorten(reason[: 4 * MAX_REASON_CHARS], MAX_REASON_CHARS, placeholder=" …")


def _as_printed(literals: str) -> str:
    """Return the text of adjacent string literals, without their quotes and escapes."""
    guarded = _ESCAPE.sub(lambda escape: _GUARDS.get(escape[1], " "), literals)
    return _DELIMITERS.sub("", guarded).translate(_UNGUARDS)
