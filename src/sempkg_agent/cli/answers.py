"""Print answers and excerpts. An answer shows as a draft while it is written, then as the checked whole."""

from collections.abc import AsyncIterator
from textwrap import dedent
from typing import TYPE_CHECKING

from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text

from sempkg_agent.cli.terminal import err, out, warn
from sempkg_agent.contract.answers import LOCAL, Answer, Finding, Result
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.contract.events import AnswerDelta, AnswerReset, Event, Finished, ToolCall
from sempkg_agent.contract.excerpts import Excerpt

if TYPE_CHECKING:
    from sempkg_agent.retrieval.corpus import Corpus

CITED_LINES = 8

_THEME = "ansi_dark"
_SIDE_COLOURS = {"old": "yellow", "new": "green"}


async def stream_answer(events: AsyncIterator[Event]) -> Answer:
    """Show a turn's progress, and return its answer.

    Progress goes to standard error, where the unchecked draft can be erased again.
    """
    draft, answers = "", []
    with Live(Spinner("dots", "Looking for the answer"), console=err, transient=True, refresh_per_second=15) as live:
        async for event in events:
            match event:
                case ToolCall():
                    err.print(strip_controls(f"{event.name} {event.input}"), style="dim")
                case AnswerDelta() | AnswerReset():
                    draft = draft + strip_controls(event.text) if isinstance(event, AnswerDelta) else ""
                    live.update(_last_lines(draft))
                case Finished():
                    answers.append(event.answer)
    return answers[0]


def _last_lines(draft: str) -> Text:
    """Return the end of the draft, counted in wrapped lines: what has scrolled off the screen could not be erased."""
    rows = max(err.height // 2, 1)
    return Text("\n").join(Text(draft[-rows * err.width :]).wrap(err, err.width)[-rows:])


def print_answer(answer: Answer, corpus: "Corpus") -> None:
    """Print an answer with its cited excerpts, its warnings and its cost."""
    from rich.markdown import Markdown

    from sempkg_agent.answering.extractive import lead_of

    result, usage = answer.result, answer.usage
    is_quoted = usage.model == LOCAL
    warn(result.warnings if result else [])
    if not (result and result.findings and is_quoted):
        _print_prose(result.answer if result else answer.markdown, result.unsupported if result else [])
    elif result.findings[0].side:
        out.print(Markdown(strip_controls(lead_of(result.answer))), "")
    for number, finding in enumerate(result.findings if result else [], 1):
        if finding.verified and is_quoted:
            _print_quotation(number, finding, corpus)
        elif finding.verified:
            print_excerpt(number, finding, CITED_LINES)
        else:
            out.print(f"[{number}] {_side_label(finding)}unverified: {strip_controls(finding.citation)}\n", style="red")
    if result:
        _print_alternatives(result, corpus)
    if usage.requests:
        cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        err.print(
            strip_controls(f"{usage.model}: {tokens}, {cost}. Continue with --session {answer.session_id}"), style="dim"
        )


def _print_prose(markdown: str, unsupported: list[str]) -> None:
    """Print Markdown, with its unsupported names and numbers in red."""
    from rich.markdown import Markdown

    from sempkg_agent.answering.markdown import standing_alone

    segments = out.render(Markdown(strip_controls(markdown)))
    text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
    if unsupported:
        text.highlight_regex(standing_alone(unsupported), "bold red underline")
    out.print(text, soft_wrap=True)


def _print_alternatives(result: Result, corpus: "Corpus") -> None:
    """Print how sure an answer is and where else to look, or the nearest passages in place of one."""
    from sempkg_agent.answering.markdown import confidence_note

    if not result.findings:
        if result.related:
            out.print("The nearest passages, which may not answer it:\n", style="yellow")
        for number, excerpt in enumerate(result.related, 1):
            _print_quotation(number, excerpt, corpus)
        return
    if result.confidence is not None:
        out.print(confidence_note(result.confidence), style="dim")
    for excerpt in result.related:
        out.print(strip_controls(f"Also see {excerpt.citation}  {excerpt.symbol or ''}"), style="dim", soft_wrap=True)


def _side_label(excerpt: Excerpt) -> Text:
    side = excerpt.side if isinstance(excerpt, Finding) else None
    return Text(f"{side}: ", _SIDE_COLOURS[side]) if side else Text()


def _print_quotation(number: int, excerpt: Excerpt, corpus: "Corpus") -> None:
    """Print a whole excerpt: a docstring as prose, and anything else as lines."""
    from rich.markdown import Markdown

    from sempkg_agent.answering.docstrings import as_prose

    if prose := as_prose(excerpt, corpus):
        _print_heading(number, excerpt)
        out.print(Padding.indent(Markdown(strip_controls(prose), code_theme=_THEME, hyperlinks=False), 2), "")
    else:
        print_excerpt(number, excerpt)


def _print_heading(number: int, excerpt: Excerpt) -> None:
    """Print an excerpt's citation, what it is part of, and its link."""
    heading = Text.assemble(
        (f"[{number}] ", "dim"),
        _side_label(excerpt),
        (strip_controls(excerpt.citation), Style(bold=True, link=excerpt.url)),
    )
    for detail in filter(None, (excerpt.locator, excerpt.symbol)):
        heading.append(f"  {strip_controls(detail)}", "cyan")
    out.print(heading, soft_wrap=True)
    if excerpt.url:
        out.print(strip_controls(excerpt.url), style="dim", soft_wrap=True)


def print_excerpt(number: int, excerpt: Excerpt, max_lines: int | None = None) -> None:
    """Print an excerpt's numbered lines under its heading."""
    _print_heading(number, excerpt)
    lines = dedent(strip_controls(excerpt.snippet)).split("\n")
    out.print(
        Syntax(
            "\n".join(lines[:max_lines]),
            Syntax.guess_lexer(excerpt.file),
            theme=_THEME,
            line_numbers=True,
            start_line=excerpt.start_line,
            word_wrap=True,
        )
    )
    if max_lines and len(lines) > max_lines:
        out.print(f"  … to line {excerpt.end_line}", style="dim")
    out.print()
