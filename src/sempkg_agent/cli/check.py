"""The `check` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.style import Style
from rich.text import Text

from sempkg_agent.cli.ask import open_assistant, run_with
from sempkg_agent.cli.terminal import Json, out, print_json, warn
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.errors import UsageError

if TYPE_CHECKING:
    from sempkg_agent.contract.checks import CheckReport

_TITLES = {
    "breaks": ("Breaks", "bold red"),
    "maybe": ("May break", "bold yellow"),
    "deprecated": ("Deprecated", "bold"),
}

app = typer.Typer()


@app.command()
def check(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A package with two versions installed.")],
    old: Annotated[str, typer.Argument(help="The version that your code works with.")],
    new: Annotated[str, typer.Argument(help="The version that you go to.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Your Python, JavaScript or TypeScript.")],
    as_json: Json = False,
    output: Annotated[
        Literal["text", "json", "sarif", "github"], typer.Option("--format", help="`github` is for GitHub Actions.")
    ] = "text",
    fail_on: Annotated[
        Literal["breaks", "deprecated"] | None,
        typer.Option(help="Exit with 1 if a line breaks; with `deprecated`, also if one is deprecated."),
    ] = None,
) -> None:
    """Find the lines of your code that an upgrade breaks. None of it is run.

    ```
    sempkg-agent check flask 2.2.5 3.1.2 src/
    sempkg-agent check flask 2.2.5 3.1.2 . --format github --fail-on breaks
    ```
    """
    from sempkg_agent.check.files import read_sources
    from sempkg_agent.check.formats import as_annotations, as_sarif
    from sempkg_agent.contract.checks import CheckRequest

    if as_json and output not in ("text", "json"):
        raise UsageError(f"--json and --format {output} are two outputs. Give one.")
    sources, assistant = read_sources(paths), open_assistant(context)
    report = run_with(assistant, assistant.check(CheckRequest(package=name, old=old, new=new, files=sources.texts)))
    report = report.model_copy(update={"warnings": [*sources.warnings, *report.warnings]})
    if as_json or output == "json":
        findings = [each.model_copy(update={"file": sources.short_names[each.file]}) for each in report.findings]
        print_json(report.model_copy(update={"findings": findings}))
    elif output == "sarif":
        print(json.dumps(as_sarif(report), indent=2))
    elif output == "github":
        print("\n".join(as_annotations(report)))
    else:
        _print_report(report)
    if fail_on and any(finding.severity in ("breaks", fail_on) for finding in report.findings):
        raise typer.Exit(1)


def _print_report(report: "CheckReport") -> None:
    from sempkg_agent.check.formats import by_change

    out.print(f"{report.package} {report.old} → {report.new}", style="bold")
    for finding, places in by_change(report):
        summary = Text(strip_controls(finding.summary))
        summary.highlight_regex("`[^`]+`", "cyan")
        out.print(Text.assemble("\n", _TITLES[finding.severity], ": ", summary), soft_wrap=True)
        for place in places:
            out.print(strip_controls(f"  {place}"), style="bold", soft_wrap=True)
        if finding.replacement:
            out.print(strip_controls(f"  The package says: {finding.replacement}"), soft_wrap=True)
        for cited in filter(None, (finding.old, finding.new)):
            citation = strip_controls(cited.citation), Style(dim=True, link=cited.url)
            out.print(Text.assemble("  ", citation), soft_wrap=True)
    out.print(f"\n{report.summary}", soft_wrap=True)
    warn(report.warnings)
