"""The command line. A command imports what it needs when it runs, so that `--help` and `list` start quickly."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sempkg_agent.cli import admin, ask, check, curating, diff, evaluate, lookup, mcp, serve, tokens
from sempkg_agent.cli.terminal import make_output_safe, print_error
from sempkg_agent.errors import SempkgAgentError, UsageError, describe_invalid

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
for commands in (ask, diff, check, lookup, curating, evaluate, mcp, serve, tokens, admin):
    app.add_typer(commands.app)


@app.callback()
def workspace(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Option("-C", "--workspace", metavar="DIR", help="The folder with corpus.toml. Default: the current one."),
    ] = None,
) -> None:
    """Cited answers from the exact version of your packages.

    ```
    sempkg-agent add pypi:flask==3.1.2
    sempkg-agent ask "How do I limit the size of uploads?"
    ```
    """
    context.obj = folder


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Exit with 0 when done, 1 on failure and 2 on bad usage."""
    make_output_safe()
    try:
        app(arguments, prog_name="sempkg-agent")
    except ValidationError as error:
        print_error(describe_invalid(error.errors()))
        sys.exit(2)
    except SempkgAgentError as error:
        print_error(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
