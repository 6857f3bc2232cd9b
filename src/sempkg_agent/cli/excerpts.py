"""Cited lines, as the terminal shows them."""

from textwrap import dedent

from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text

from sempkg_agent.cli.terminal import inert, out
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import Excerpt

_SIDE_COLOURS = {"old": "yellow", "new": "green"}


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
