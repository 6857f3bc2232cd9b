"""`add`, `list`, `remove`, `sync` and `pack`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import RootModel
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sempkg_agent.cli.options import Json
from sempkg_agent.cli.terminal import complain, counted, err, inert, out, print_json, showing_progress, warn

if TYPE_CHECKING:
    from sempkg_agent.bundles.walk import Skipped
    from sempkg_agent.curator import Added, Curator, SyncReport

SKIPS_NAMED = 3  # for each reason; --json names them all
NOTHING_INSTALLED = "Nothing is installed yet. Try: sempkg-agent add pypi:flask==3.1.2"

app = typer.Typer()


@app.command()
def add(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            help="A folder or file; a sembundle, tar or zip by path or URL; git:URL@REF, github:OWNER/REPO@REF, "
            "pypi:NAME==VERSION, npm:NAME@VERSION or registry:NAME@VERSION."
        ),
    ],
    name: Annotated[str | None, typer.Option(help="Default: the source's own.")] = None,
    version: Annotated[str | None, typer.Option(help="Default: the source's own, else `local`.")] = None,
    description: Annotated[str | None, typer.Option(help="One line on what it is.")] = None,
    source_url: Annotated[
        str | None, typer.Option(metavar="URL", help="For links: a template over {version}, {path}, {start} and {end}.")
    ] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Take only these. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Leave these out. Repeatable.")] = None,
    verify_key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="The key that a sembundle must be signed with.")
    ] = None,
    local_only: Annotated[
        bool | None, typer.Option(help="Keep it from hosted models. Default: as the package's other versions.")
    ] = None,
    json: Json = False,
) -> None:
    """Add a package to the corpus and index it.

    ```
    sempkg-agent add pypi:flask==3.1.2
    sempkg-agent add github:pallets/click@8.1.7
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
            verify_key=verify_key,
            local_only=local_only,
        )
    if json:
        print_json(RootModel(added))
    else:
        _report(added, out)


@app.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """Show what is installed, when each bundle last matched its source, and why its last sync failed."""
    with curating(context) as curator:
        corpus, statuses = curator.corpus(), curator.status()
    if json:
        print_json(corpus)
        return
    numbers = Column("Files", justify="right"), Column("Symbols", justify="right")
    names = Column("Package", no_wrap=True), Column("Version", no_wrap=True)
    table = Table(*names, *numbers, "Synced (UTC)", "Description", box=None)
    for bundle in corpus.bundles:
        has_siblings = sum(other.name == bundle.name for other in corpus.bundles) > 1
        version = Text.assemble(bundle.version, (" (default)" * (bundle.default and has_siblings), "green"))
        description = Text.assemble(("local_only " * bundle.local_only, "yellow"), inert(bundle.description or ""))
        status = statuses.get(f"{bundle.name}@{bundle.version}")
        synced = Text(_minute(status.synced_at), "red" if status.error else "") if status else ""
        counts = f"{bundle.files:,}", f"{bundle.symbols:,}"
        table.add_row(Text(bundle.name, "bold"), version, *counts, synced, description)
    out.print(table if corpus.bundles else NOTHING_INSTALLED)
    warn(corpus.warnings)
    failed = {label: status for label, status in statuses.items() if status.error}
    warn([f"{label} failed to sync at {_minute(each.checked_at)} UTC. {each.error}" for label, each in failed.items()])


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


@app.command()
def sync(context: typer.Context, json: Json = False) -> None:
    """Make the workspace match corpus.toml, rebuilding only what changed.

    A bundle whose source fails keeps its last good build, and the exit status is 1.

    ```
    sempkg-agent sync
    ```
    """
    with curating(context) as curator:
        report = curator.sync()
    if json:
        print_json(report)
    else:
        _report_sync(report)
    if report.failed:
        raise typer.Exit(1)


@app.command()
def embed(context: typer.Context, json: Json = False) -> None:
    """Let questions find passages by meaning, not only by their words.

    It takes minutes for a large package, and goes on where it stopped. `serve` does it in the background.

    ```
    sempkg-agent embed
    ```
    """
    with curating(context) as curator:
        embedded = curator.embed()
    if json:
        print_json(embedded)
        return
    for label, count in embedded.computed.items():
        out.print(Text.assemble((label, "bold"), f": {counted(count, 'new vector')}." if count else ": up to date."))
    if not embedded.computed:
        out.print(NOTHING_INSTALLED)
    warn(embedded.warnings)


@app.command()
def pack(
    context: typer.Context,
    package: Annotated[str, typer.Argument(metavar="NAME[@V]", help="Without a version, the default one.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The archive, or a folder for it.")
    ] = Path(),
    sign_key: Annotated[Path | None, typer.Option(metavar="PEM", help="An Ed25519 private key to sign with.")] = None,
    json: Json = False,
) -> None:
    """Write a package as a .sembundle, for another workspace or for sempkg.

    ```
    sempkg-agent pack flask@3.1.2 --sign-key private.pem
    ```
    """
    with curating(context) as curator:
        packed = curator.pack(package, output, sign_key=sign_key)
    if json:
        print_json(packed)
    else:
        signed = f", signed in {packed.signature}" if packed.signature else ""
        out.print(inert(f"Packed {packed.bundle} as {packed.file}{signed}."), soft_wrap=True)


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


def _minute(time: str | None) -> str:
    return inert(time.rpartition(":")[0].replace("T", " ")) if time else "never"


def _report(added: "Added", console: Console) -> None:
    bundle = added.bundle
    counts = f": {counted(bundle.files, 'file')}, {counted(bundle.symbols, 'symbol')}."
    console.print(Text.assemble(("Added ", "green"), (f"{bundle.name}@{bundle.version}", "bold"), counts))
    if bundle.local_only:
        console.print("  It is local_only, so no hosted model is sent any of it.", style="yellow", soft_wrap=True)
    _report_skips(added.skipped, console)
    for note in added.notes:
        console.print(inert(f"  {note}"), style="dim", soft_wrap=True)


def _report_sync(report: "SyncReport") -> None:
    for verb, labels in (("Added", report.added), ("Rebuilt", report.rebuilt), ("Removed", report.removed)):
        for label in labels:
            out.print(Text.assemble((f"{verb} ", "green"), (inert(label), "bold"), "."))
            _report_skips(report.skipped.get(label, []), out)
    warn(report.warnings)
    for failure in report.failed:
        complain(f"{failure.bundle}: {failure.reason}{' Its last good build stays.' * failure.kept}")
    out.print(f"{counted(len(report.unchanged), 'bundle')} unchanged.")


def _report_skips(skipped: list["Skipped"], console: Console) -> None:
    by_reason = defaultdict(list)
    for skip in skipped:
        by_reason[skip.reason].append(skip.path)
    for reason, paths in sorted(by_reason.items()):
        more = f" and {len(paths) - SKIPS_NAMED:,} more" if len(paths) > SKIPS_NAMED else ""
        console.print(
            inert(f"  Skipped ({reason}): {', '.join(paths[:SKIPS_NAMED])}{more}"), style="dim", soft_wrap=True
        )
