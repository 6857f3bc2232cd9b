"""Options that several commands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON, as any matching route returns it.")]
Package = Annotated[str | None, typer.Option(metavar="NAME[@V]", help="Look only in this package.")]
Version = Annotated[str | None, typer.Option(metavar="V", help="Look in this version, not the newest.")]
With = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="SOURCE", help="Add this source first, unless it is there already. Repeatable."),
]
