"""What the commands share: their common options, and terminal output.

Results go to standard output, and everything else to standard error.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Annotated

import typer
from pydantic import BaseModel
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.text import Text

from sempkg_agent.bundles import progress as steps
from sempkg_agent.contract.base import strip_controls

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

Json = Annotated[bool, typer.Option("--json", help="Print JSON, as any matching route returns it.")]
Package = Annotated[str | None, typer.Option(metavar="NAME[@V]", help="Look only in this package.")]
Version = Annotated[str | None, typer.Option(metavar="V", help="Look in this version, not the default one.")]
With = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="SOURCE", help="Add this source first, unless it is there already. Repeatable."),
]


def make_output_safe() -> None:
    """Write UTF-8 to pipes and files, whatever the system's code page. A terminal gets escapes for what it lacks."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def print_json(result: BaseModel) -> None:
    print(result.model_dump_json(indent=2, ensure_ascii=True))


def print_error(message: str) -> None:
    err.print(Text.assemble(("Error: ", "bold red"), strip_controls(message)))


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        err.print(Text.assemble(("Note: ", "yellow"), strip_controls(message)))


@contextmanager
def progress_display() -> Iterator[steps.Progress]:
    """Yield a progress callback that draws one line, which disappears at the end.

    A log gets a line for each counted step instead, and one whenever that step changes its name.
    """
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as display:
        task = display.add_task("", total=None, visible=False)
        last = ""

        def report(step: str, done: int, total: int | None) -> None:
            nonlocal task, last
            if done == 0:
                display.remove_task(task)
                task = display.add_task(step, total=total)
            if total and not err.is_terminal and (done == 0 or step != last):
                err.print(f"{step} ({f'{done:,} of ' * bool(done)}{total:,})")
            display.update(task, description=step, completed=done)
            last = step

        yield report


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 file" or "2 files"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
