"""The `diff` command."""

from itertools import groupby
from typing import Annotated

import typer
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text

from sempkg_agent.cli.ask import open_assistant, run_with
from sempkg_agent.cli.terminal import Json, counted, out, print_json, warn
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.contract.changes import Change, ChangeKind, Comparison, DiffRequest

_TITLES: dict[ChangeKind, str] = {
    "removed": "Removed",
    "deprecated": "Newly deprecated",
    "signature": "Changed signatures",
    "value": "Changed values",
    "added": "Added",
    "moved": "Moved",
    "body": "Changed within",
    "changelog": "Changelog",
    "annotation": "Changed annotations",
    "docs": "Documentation",
    "file": "Other files",
}

app = typer.Typer()


@app.command()
def diff(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A package with two versions installed.")],
    old: Annotated[str, typer.Argument(help="The version that you come from.")],
    new: Annotated[str, typer.Argument(help="The version that you go to.")],
    path: Annotated[str | None, typer.Option(metavar="GLOB", help="Only changes in these files or folders.")] = None,
    symbol: Annotated[str | None, typer.Option(metavar="S", help="Only this symbol, with its own diff.")] = None,
    json: Json = False,
) -> None:
    """List what changed between two versions, breaking changes first.

    ```
    sempkg-agent diff flask 2.2.5 3.1.2
    sempkg-agent diff flask 2.2.5 3.1.2 --symbol Flask.before_first_request
    ```
    """
    request = DiffRequest(package=name, old=old, new=new, path=path, symbol=symbol)
    assistant = open_assistant(context)
    comparison = run_with(assistant, assistant.diff(request))
    if json:
        print_json(comparison)
    else:
        _print_comparison(comparison)


def _print_comparison(comparison: Comparison) -> None:
    changes = comparison.changes
    breaking = sum(change.breaking for change in changes)
    count = f"{counted(len(changes), 'change')}, {breaking or 'none'} breaking" if changes else "no changes"
    if undecided := sum(change.maybe for change in changes):
        count += f", {undecided} that may break"
    out.print(f"{comparison.package} {comparison.old} → {comparison.new}: {count}", style="bold")
    for (is_breaking, is_maybe, kind), group in groupby(changes, lambda each: (each.breaking, each.maybe, each.kind)):
        members = list(group)
        lead, style = (
            ("Breaking", "bold red") if is_breaking else ("May break", "bold yellow") if is_maybe else ("", "bold")
        )
        title = f"{lead}: {_TITLES[kind].lower()}" if lead else _TITLES[kind]
        out.print(f"\n{title} ({len(members):,})", style=style)
        for change in members:
            _print_change(change)
    warn(comparison.warnings)


def _print_change(change: Change) -> None:
    summary = Text(strip_controls(f"{change.name}: {change.summary}" if change.kind == "changelog" else change.summary))
    summary.highlight_regex("`[^`]+`", "cyan")
    out.print(" ", summary, soft_wrap=True)
    for cited in filter(None, (change.old, change.new)):
        out.print(
            Text.assemble("      ", (strip_controls(cited.citation), Style(dim=True, link=cited.url))), soft_wrap=True
        )
    if change.diff:
        out.print()
        out.print(Syntax("", "diff", theme="ansi_dark").highlight(strip_controls(change.diff)), soft_wrap=True)
