"""An answer with a card for each finding: its lines in their context, as far as the bundle still has them."""

import asyncio
import re
from functools import lru_cache
from pathlib import PurePosixPath
from textwrap import dedent

from pydantic import ValidationError

from sempkg_agent.answering.extractive import lead_of
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.bundles.documents import MARKDOWN, RST
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import Source, SourceRequest
from sempkg_agent.errors import BundleChangedError, NotInstalledError, UsageError
from sempkg_agent.server.page.answers import answer_html
from sempkg_agent.server.page.highlighting import MAX_HIGHLIGHTED_CHARS, highlighted_lines
from sempkg_agent.server.page.messages import AnswerText, Card, Lines, Rendered, State
from sempkg_agent.server.page.prose import prose

CONTEXT_LINES = 3
MAX_FILE_CHARS = 2_000_000  # a browser stalls on more
MAX_CONTEXT_CHARS = 400  # of one line around the cited ones, which may be minified
KEPT_FILES = 32

_SPACE = re.compile("(?<!<span) ")  # in the text of a highlighted line


async def with_evidence(answer: AnswerText, assistant: Assistant) -> Rendered:
    cards = [await _card(finding, assistant) for finding in answer.findings]
    quotations = {
        dedent(finding.snippet).strip(): _quotation(finding, card)
        for finding, card in zip(answer.findings, cards, strict=True)
        if finding.verified
    }
    text = lead_of(answer.text) if answer.lead_only else answer.text
    return Rendered(html=await asyncio.to_thread(answer_html, text, answer.findings, quotations), cards=cards)


def whole_file(source: Source) -> Lines:
    if len(source.snippet) > MAX_FILE_CHARS:
        raise UsageError(f"This file is too long to show whole: over {MAX_FILE_CHARS:,} characters.")
    return Lines(first_line=source.start_line, lines=_highlighted(source))


async def _card(finding: Finding, assistant: Assistant) -> Card:
    if not finding.verified or not finding.digest:
        return await asyncio.to_thread(_as_it_was, finding, "unread")
    try:
        file = await assistant.source(
            SourceRequest(package=finding.package, version=finding.version, file=finding.file, digest=finding.digest)
        )
    except BundleChangedError:
        return await asyncio.to_thread(_as_it_was, finding, "changed")
    except (NotInstalledError, UsageError, ValidationError):
        is_outside = (await assistant.health()).pool is not None  # its packages need not be in the workspace
        return await asyncio.to_thread(_as_it_was, finding, "unread" if is_outside else "gone")
    return await asyncio.to_thread(_in_context, finding, file)


def _in_context(finding: Finding, file: Source) -> Card:
    """The whole file is highlighted, since a string or a comment may have begun far above."""
    lines, start, end = file.snippet.split("\n"), finding.start_line, finding.end_line
    if "\n".join(lines[start - 1 : end]) != finding.snippet:  # it was only seen, so these lines prove nothing
        return _as_it_was(finding, "unread")
    first, last = max(1, start - CONTEXT_LINES), end + CONTEXT_LINES
    if any(len(line) > MAX_CONTEXT_CHARS for line in lines[first - 1 : start - 1] + lines[end:last]):
        first, last = start, end
    if len(file.snippet) <= MAX_HIGHLIGHTED_CHARS:
        shown = _kept(file)[first - 1 : last]
    else:
        shown = highlighted_lines("\n".join(lines[first - 1 : last]), file.language, file.file)
    return Card(
        state="current",
        first_line=first,
        lines=shown,
        total_lines=file.total_lines if len(file.snippet) <= MAX_FILE_CHARS else 0,
        prose=prose(finding.snippet, file.language, lines[: start - 1]),
    )


def _as_it_was(finding: Finding, state: State) -> Card:
    syntax = {".md": MARKDOWN, ".rst": RST}.get(PurePosixPath(finding.file).suffix.lower(), "")
    return Card(
        state=state,
        first_line=finding.start_line,
        lines=highlighted_lines(finding.snippet, path=finding.file),
        prose=prose(finding.snippet, syntax, []),
    )


def _quotation(finding: Finding, card: Card) -> str:
    """Code takes its colours from the card: by itself, the middle of a docstring would be read as statements."""
    if card.prose:
        return f"<figure>{card.prose}</figure>"
    lines = finding.snippet.split("\n")
    margin = min((len(line) - len(line.lstrip(" ")) for line in lines if line.strip()), default=0)
    rows = card.lines[finding.start_line - card.first_line :][: len(lines)]
    shown = "\n".join(_SPACE.sub("", row, margin) if margin else row for row in rows)
    return f"<pre><code>{shown}</code></pre>"


def _highlighted(source: Source) -> list[str]:
    return highlighted_lines(source.snippet, source.language, source.file)


_kept = lru_cache(KEPT_FILES)(_highlighted)
