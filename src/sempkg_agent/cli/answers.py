"""An answer in the terminal: its draft while it is written, then the checked whole."""

from collections.abc import AsyncIterator
from textwrap import dedent

from rich.live import Live
from rich.spinner import Spinner
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text

from sempkg_agent.cli.terminal import err, inert, out, warn
from sempkg_agent.contract.answers import LOCAL, Answer, Finding
from sempkg_agent.contract.events import AnswerDelta, AnswerReset, Event, Finished, ToolCall
from sempkg_agent.contract.excerpts import Excerpt

CITED_LINES = 8

_SIDE_COLOURS = {"old": "yellow", "new": "green"}


async def follow(events: AsyncIterator[Event]) -> Answer:
    """Show the work on standard error, where the unchecked draft can be taken away again."""
    draft, answers = "", []
    with Live(Spinner("dots", "Looking for the answer"), console=err, transient=True, refresh_per_second=15) as live:
        async for event in events:
            match event:
                case ToolCall():
                    err.print(inert(f"{event.name} {event.input}"), style="dim")
                case AnswerDelta() | AnswerReset():
                    draft = draft + inert(event.text) if isinstance(event, AnswerDelta) else ""
                    live.update(_last_lines(draft))
                case Finished():
                    answers.append(event.answer)
    return answers[0]


def _last_lines(draft: str) -> Text:
    """Counted as wrapped: what has scrolled off the screen could not be taken away."""
    rows = max(err.height // 2, 1)
    return Text("\n").join(Text(draft[-rows * err.width :]).wrap(err, err.width)[-rows:])


def print_answer(answer: Answer) -> None:
    from rich.markdown import Markdown

    from sempkg_agent.answering.extractive import lead_of

    result, usage = answer.result, answer.usage
    is_quoted = usage.model == LOCAL
    if not (result and result.findings and is_quoted):
        out.print(Markdown(inert(result.answer if result else answer.markdown)), "")
    elif result.findings[0].side:
        out.print(Markdown(inert(lead_of(result.answer))), "")
    for number, finding in enumerate(result.findings if result else [], 1):
        if finding.verified:
            print_excerpt(number, finding, None if is_quoted else CITED_LINES)
        else:
            out.print(f"[{number}] {side_of(finding)}unverified: {inert(finding.citation)}\n", style="red")
    warn(result.warnings if result else [])
    if usage.requests:
        cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        err.print(inert(f"{usage.model}: {tokens}, {cost}. Continue with --session {answer.session_id}"), style="dim")


def side_of(excerpt: Excerpt) -> Text:
    side = excerpt.side if isinstance(excerpt, Finding) else None
    return Text(f"{side}: ", _SIDE_COLOURS[side]) if side else Text()


def print_excerpt(number: int, excerpt: Excerpt, max_lines: int | None = None) -> None:
    """The citation, what it is part of, its link, and the numbered lines."""
    heading = Text.assemble(
        (f"[{number}] ", "dim"), side_of(excerpt), (inert(excerpt.citation), Style(bold=True, link=excerpt.url))
    )
    for detail in filter(None, (excerpt.locator, excerpt.symbol)):
        heading.append(f"  {inert(detail)}", "cyan")
    out.print(heading, soft_wrap=True)
    if excerpt.url:
        out.print(inert(excerpt.url), style="dim", soft_wrap=True)
    lines = dedent(inert(excerpt.snippet)).split("\n")
    out.print(
        Syntax(
            "\n".join(lines[:max_lines]),
            Syntax.guess_lexer(excerpt.file),
            theme="ansi_dark",
            line_numbers=True,
            start_line=excerpt.start_line,
            word_wrap=True,
        )
    )
    if max_lines and len(lines) > max_lines:
        out.print(f"  … to line {excerpt.end_line}", style="dim")
    out.print()
