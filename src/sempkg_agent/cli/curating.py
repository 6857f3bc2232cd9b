"""The `add`, `list`, `remove`, `sync`, `embed` and `pack` commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import RootModel
from rich.text import Text

from sempkg_agent.cli.corpus import NOTHING_INSTALLED, print_added, print_corpus, print_synced
from sempkg_agent.cli.terminal import Json, counted, err, out, print_json, progress_display, warn
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.errors import UsageError

if TYPE_CHECKING:
    from sempkg_agent.curator import Curator, SyncReport

_PROJECT = "project:"

app = typer.Typer()


@app.command()
def add(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            help="A folder or file; a sembundle, tar or zip by path or URL; git:URL@REF, github:OWNER/REPO@REF, "
            "pypi:NAME==VERSION, npm:NAME@VERSION, registry:NAME@VERSION, site:URL or project:PATH."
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
    allow_secrets: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Take these though they look secret. Repeatable.")
    ] = None,
    verify_key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="The key that a sembundle must be signed with.")
    ] = None,
    local_only: Annotated[
        bool | None, typer.Option(help="Keep it from hosted models. Default: as the package's other versions.")
    ] = None,
    docs: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE",
            help="A manual to join to it: a folder, a site, `repo` for its own repository at that release, or `none`. "
            "For a project: `repo`, or NAME=SOURCE for one dependency.",
        ),
    ] = None,
    indirect: Annotated[
        bool | None, typer.Option("--all/--direct", help="Take a project's indirect dependencies too.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB", help="Leave out a project's dependencies, or with a slash its lock files. Repeatable."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Add a package, or all that a project's lock files pin, to the corpus and index it.

    ```
    sempkg-agent add project:.
    sempkg-agent add pypi:flask==3.1.2
    sempkg-agent add npm:zod@4.1.12 --docs repo
    sempkg-agent add github:pallets/click@8.1.7
    sempkg-agent add ./handbook --version 2026.1 --exclude 'drafts/'
    ```
    """
    of_one: dict[str, Any] = {"name": name, "version": version, "description": description}
    of_one |= {"source_url": source_url, "verify_key": verify_key}
    of_each: dict[str, Any] = {"include": include or (), "exclude": exclude or ()}
    of_each |= {"allow_secrets": allow_secrets or (), "local_only": local_only}
    if source.startswith(_PROJECT):
        _refuse(of_one, "is for one package, not a project")
        with open_curator(context) as curator:
            path = source.removeprefix(_PROJECT)
            report = curator.add_project(path, indirect=indirect, skip=skip or (), docs=docs or (), **of_each)
        _finish(report, json)
        return
    _refuse({"all": indirect, "skip": skip}, "is for project:PATH")
    if docs and len(docs) > 1:
        raise UsageError("A package takes one --docs. Add another manual by itself, under its own --name.")
    with open_curator(context) as curator:
        added = curator.add(source, docs=docs[0] if docs else None, **of_one, **of_each)
    if json:
        print_json(RootModel(added))
    else:
        print_added(added, out)


@app.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """Show what is installed, when each bundle last matched its source, and why its last sync failed."""
    with open_curator(context) as curator:
        corpus, statuses = curator.corpus(), curator.status()
    if json:
        print_json(corpus)
    else:
        print_corpus(corpus, statuses)


@app.command()
def remove(
    context: typer.Context,
    package: Annotated[
        str, typer.Argument(metavar="NAME[@V]", help="The version is needed if there are several. Or project:PATH.")
    ],
) -> None:
    """Take a package or a project out of the corpus. Its source is left alone.

    ```
    sempkg-agent remove flask@2.2.5
    ```
    """
    with open_curator(context) as curator:
        removed = curator.remove(package)
    out.print(f"Removed {removed}.")


@app.command()
def sync(
    context: typer.Context,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete unlisted bundles, even if they are most or all.")
    ] = False,
    json: Json = False,
) -> None:
    """Make the workspace match corpus.toml, rebuilding only what changed.

    A bundle whose source fails keeps its last good build, and the exit status is 1.

    ```
    sempkg-agent sync
    ```
    """
    with open_curator(context) as curator:
        report = curator.sync(prune=prune)
    _finish(report, json)


@app.command()
def embed(context: typer.Context, json: Json = False) -> None:
    """Let questions find passages by meaning, not only by their words.

    It takes minutes for a large package, and goes on where it stopped. `serve` does it in the background.

    ```
    sempkg-agent embed
    ```
    """
    with open_curator(context) as curator:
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
    with open_curator(context) as curator:
        packed = curator.pack(package, output, sign_key=sign_key)
    if json:
        print_json(packed)
    else:
        signed = f", signed in {packed.signature}" if packed.signature else ""
        out.print(strip_controls(f"Packed {packed.bundle} as {packed.file}{signed}."), soft_wrap=True)


@contextmanager
def open_curator(context: typer.Context) -> Iterator["Curator"]:
    """Yield the workspace's curator, and show its progress."""
    from sempkg_agent.curator import Curator

    with progress_display() as progress:
        yield Curator(context.obj, progress=progress)


def ensure_sources(context: typer.Context, sources: list[str] | None) -> None:
    """Add each `--with` source that is not installed yet."""
    for source in sources or ():
        with open_curator(context) as curator:
            report = curator.add_project(source.removeprefix(_PROJECT)) if source.startswith(_PROJECT) else None
            added = None if report else curator.ensure(source)
        if report and (report.added or report.failed):
            print_synced(report, err)
            err.print()
        elif added:
            print_added(added, err)
            err.print()


def _finish(report: "SyncReport", json: bool) -> None:
    if json:
        print_json(report)
    else:
        print_synced(report, out)
    if report.failed:
        raise typer.Exit(1)


def _refuse(options: dict[str, Any], reason: str) -> None:
    if given := next((name for name, value in options.items() if value is not None), None):
        raise UsageError(f"--{given.replace('_', '-')} {reason}. Leave it out.")
