"""Render an answer with a card for each finding: its lines in context, as far as the bundle still has them."""

import asyncio
import re
from functools import lru_cache
from pathlib import PurePosixPath
from textwrap import dedent

from pydantic import ValidationError

from sempkg_agent.answering.docstrings import as_prose
from sempkg_agent.answering.extractive import lead_of
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.bundles.documents import MARKDOWN, RST
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import Excerpt, Source, SourceRequest
from sempkg_agent.errors import BundleChangedError, NotInstalledError, UsageError
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.server.page.answers import answer_html
from sempkg_agent.server.page.highlighting import MAX_HIGHLIGHTED_CHARS, highlighted_lines
from sempkg_agent.server.page.messages import AnswerText, Card, Lines, Rendered, State
from sempkg_agent.server.page.prose import prose_html, sanitise

CONTEXT_LINES = 3
MAX_FILE_CHARS = 2_000_000  # a browser stalls on more
MAX_CONTEXT_CHARS = 400  # of one line around the cited ones, which may be minified
CACHED_FILES = 32

_SPACE = re.compile("(?<!<span) ")  # in the text of a highlighted line
_COMMANDS = re.compile("`sempkg-agent diff .*")  # for which the page has links, as it has cards for the quotations


async def render_answer(answer: AnswerText, assistant: Assistant) -> Rendered:
    """Return the answer's HTML and a card for each of its findings."""
    cards = [await _card(finding, assistant) for finding in answer.findings]
    quotations = {
        dedent(finding.snippet).strip(): _quotation_html(finding, card)
        for finding, card in zip(answer.findings, cards, strict=True)
        if finding.verified
    }
    is_comparison = answer.is_quoted and any(finding.side for finding in answer.findings)
    text = _COMMANDS.sub("", lead_of(answer.text)) if is_comparison else answer.text
    related = [_quotation_html(each, await _card_from_bundle(each, None, assistant)) for each in answer.related]
    html = await asyncio.to_thread(answer_html, text, answer.findings, quotations, answer.unsupported)
    return Rendered(html=html, cards=cards, related=[sanitise(each) for each in related])


def render_file(source: Source) -> Lines:
    """Return a whole file as highlighted lines."""
    if len(source.snippet) > MAX_FILE_CHARS:
        raise UsageError(f"This file is too long to show whole: over {MAX_FILE_CHARS:,} characters.")
    return Lines(first_line=source.start_line, lines=_highlight(source))


async def _card(finding: Finding, assistant: Assistant) -> Card:
    if not finding.verified or not finding.digest:
        return await asyncio.to_thread(_snippet_card, finding, "unread")
    return await _card_from_bundle(finding, finding.digest, assistant)


async def _card_from_bundle(excerpt: Excerpt, digest: str | None, assistant: Assistant) -> Card:
    try:
        file = await assistant.source(
            SourceRequest(package=excerpt.package, version=excerpt.version, file=excerpt.file, digest=digest)
        )
    except BundleChangedError:
        return await asyncio.to_thread(_snippet_card, excerpt, "changed")
    except (NotInstalledError, UsageError, ValidationError):
        is_mcp_backend = (await assistant.health()).pool is not None  # its packages need not be in the workspace
        return await asyncio.to_thread(_snippet_card, excerpt, "unread" if is_mcp_backend else "gone")
    return await asyncio.to_thread(_context_card, excerpt, file, assistant.snapshot.corpus)


def _context_card(excerpt: Excerpt, file: Source, corpus: Corpus) -> Card:
    """Build a card with the lines around the excerpt.

    The whole file is highlighted, since a string or a comment may have begun far above.
    """
    lines, start, end = file.snippet.split("\n"), excerpt.start_line, excerpt.end_line
    if "\n".join(lines[start - 1 : end]) != excerpt.snippet:  # it was only seen, so these lines prove nothing
        return _snippet_card(excerpt, "unread")
    first, last = max(1, start - CONTEXT_LINES), end + CONTEXT_LINES
    if any(len(line) > MAX_CONTEXT_CHARS for line in lines[first - 1 : start - 1] + lines[end:last]):
        first, last = start, end
    if len(file.snippet) <= MAX_HIGHLIGHTED_CHARS:
        shown = _highlight_cached(file)[first - 1 : last]
    else:
        shown = highlighted_lines("\n".join(lines[first - 1 : last]), file.language, file.file)
    return Card(
        state="current",
        first_line=first,
        lines=shown,
        total_lines=file.total_lines if len(file.snippet) <= MAX_FILE_CHARS else 0,
        prose=prose_html(excerpt.snippet, file.language, lines[: start - 1]) or _docstring_html(excerpt, corpus),
    )


def _docstring_html(excerpt: Excerpt, corpus: Corpus) -> str | None:
    return prose_html(prose, MARKDOWN, []) if (prose := as_prose(excerpt, corpus)) else None


def _snippet_card(excerpt: Excerpt, state: State) -> Card:
    """Build a card from the excerpt's stored snippet alone."""
    syntax = {".md": MARKDOWN, ".rst": RST}.get(PurePosixPath(excerpt.file).suffix.lower(), "")
    return Card(
        state=state,
        first_line=excerpt.start_line,
        lines=highlighted_lines(excerpt.snippet, path=excerpt.file),
        prose=prose_html(excerpt.snippet, syntax, []),
    )


def _quotation_html(excerpt: Excerpt, card: Card) -> str:
    """Render a quotation inside the answer.

    Code takes its colours from the card: by itself, the middle of a docstring would be read as statements.
    """
    if card.prose:
        return f"<figure>{card.prose}</figure>"
    lines = excerpt.snippet.split("\n")
    margin = min((len(line) - len(line.lstrip(" ")) for line in lines if line.strip()), default=0)
    rows = card.lines[excerpt.start_line - card.first_line :][: len(lines)]
    shown = "\n".join(_SPACE.sub("", row, margin) if margin else row for row in rows)
    return f"<pre><code>{shown}</code></pre>"


def _highlight(source: Source) -> list[str]:
    return highlighted_lines(source.snippet, source.language, source.file)


_highlight_cached = lru_cache(CACHED_FILES)(_highlight)
