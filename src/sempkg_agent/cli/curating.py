"""`add`, `list` and `remove`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import RootModel
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sempkg_agent.cli.options import Json
from sempkg_agent.cli.terminal import counted, err, inert, out, print_json, showing_progress, warn

if TYPE_CHECKING:
    from sempkg_agent.curator import Added, Curator

SKIPS_NAMED = 3  # for each reason; --json names them all

app = typer.Typer()


@app.command()
def add(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help="A folder, a file, or pypi:NAME[==VERSION].")],
    name: Annotated[str | None, typer.Option(help="Default: the source's own.")] = None,
    version: Annotated[str | None, typer.Option(help="Default: the source's own, else `local`.")] = None,
    description: Annotated[str | None, typer.Option(help="One line on what it is.")] = None,
    source_url: Annotated[
        str | None, typer.Option(metavar="URL", help="For links: a template over {version}, {path}, {start} and {end}.")
    ] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Take only these. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Leave these out. Repeatable.")] = None,
    json: Json = False,
) -> None:
    """Add a package to the corpus and index it.

    ```
    sempkg-agent add pypi:flask==3.1.2
    sempkg-agent add ./handbook --version 2026.1 --exclude 'drafts/'
    ```
    """
    with curating(context) as curator:
        added = curator.add(
            source,
            name=name,
            version=version,
            description=description,
            source_url=source_url,
            include=include or (),
            exclude=exclude or (),
        )
    if json:
        print_json(RootModel(added))
    else:
        _report(added, out)


@app.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """Show what is installed."""
    with curating(context) as curator:
        corpus = curator.corpus()
    if json:
        print_json(corpus)
        return
    numbers = Column("Files", justify="right"), Column("Symbols", justify="right")
    table = Table(Column("Package", no_wrap=True), Column("Version", no_wrap=True), *numbers, "Description", box=None)
    for bundle in corpus.bundles:
        has_siblings = sum(other.name == bundle.name for other in corpus.bundles) > 1
        version = Text.assemble(bundle.version, (" (default)" * (bundle.default and has_siblings), "green"))
        description = Text(inert(bundle.description or ""))
        table.add_row(Text(bundle.name, "bold"), version, f"{bundle.files:,}", f"{bundle.symbols:,}", description)
    out.print(table if corpus.bundles else "Nothing is installed yet. Try: sempkg-agent add pypi:flask==3.1.2")
    warn(corpus.warnings)


@app.command()
def remove(
    context: typer.Context,
    package: Annotated[str, typer.Argument(metavar="NAME[@V]", help="The version is needed if there are several.")],
) -> None:
    """Take a package out of the corpus. Its source is left alone.

    ```
    sempkg-agent remove flask@2.2.5
    ```
    """
    with curating(context) as curator:
        removed = curator.remove(package)
    out.print(f"Removed {removed}.")


@contextmanager
def curating(context: typer.Context) -> Iterator["Curator"]:
    from sempkg_agent.curator import Curator

    with showing_progress() as progress:
        yield Curator(context.obj, progress=progress)


def ensure_sources(context: typer.Context, sources: list[str] | None) -> None:
    """What `--with` does."""
    for source in sources or ():
        with curating(context) as curator:
            added = curator.ensure(source)
        if added:
            _report(added, err)
            err.print()


def _report(added: "Added", console: Console) -> None:
    bundle = added.bundle
    counts = f": {counted(bundle.files, 'file')}, {counted(bundle.symbols, 'symbol')}."
    console.print(Text.assemble(("Added ", "green"), (f"{bundle.name}@{bundle.version}", "bold"), counts))
    by_reason = defaultdict(list)
    for skip in added.skipped:
        by_reason[skip.reason].append(skip.path)
    for reason, paths in sorted(by_reason.items()):
        more = f" and {len(paths) - SKIPS_NAMED:,} more" if len(paths) > SKIPS_NAMED else ""
        console.print(
            inert(f"  Skipped ({reason}): {', '.join(paths[:SKIPS_NAMED])}{more}"), style="dim", soft_wrap=True
        )
    for note in added.notes:
        console.print(inert(f"  {note}"), style="dim", soft_wrap=True)
