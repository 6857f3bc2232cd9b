"""The `token` commands."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.table import Column, Table

from sempkg_agent.cli.terminal import Json, err, out, print_json, warn
from sempkg_agent.contract.callers import NewToken
from sempkg_agent.errors import UsageError, WorkspaceError

if TYPE_CHECKING:
    from sempkg_agent.state.tokens import Tokens

T = TypeVar("T")
Name = Annotated[str, typer.Argument(help="Who or what uses the token, such as ann or ci.")]

app = typer.Typer()
commands = typer.Typer(no_args_is_help=True)
app.add_typer(commands, name="token", help="Give each person or program an access token of its own.")


@commands.command()
def add(context: typer.Context, name: Name, json: Json = False) -> None:
    """Make a token and show it, once. The first one locks the service.

    ```
    sempkg-agent token add ann
    ```
    """
    _print_token(_with_tokens(context, lambda tokens: tokens.add(name), locks=True), json)


@commands.command()
def rotate(context: typer.Context, name: Name, json: Json = False) -> None:
    """Give a token a new secret, and end the old one. Its history stays."""
    _print_token(_with_tokens(context, lambda tokens: tokens.rotate(name), locks=True), json)


@commands.command()
def revoke(context: typer.Context, name: Name, json: Json = False) -> None:
    """End a token, and every browser login made with it. The service stays locked."""
    revoked = _with_tokens(context, lambda tokens: tokens.revoke(name))
    if json:
        print_json(revoked)
    else:
        out.print(f"Revoked {revoked.name}. Every replica on this database refuses it within 5 s.")


@commands.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """Show the tokens' names and dates."""
    listed = _with_tokens(context, lambda tokens: tokens.list())
    if json:
        print_json(listed)
        return
    table = Table(Column("Name", overflow="fold"), "Created (UTC)", "Rotated", "Revoked", box=None)
    for token in listed.tokens:
        table.add_row(token.name, *map(_format_time, (token.created_at, token.rotated_at, token.revoked_at)))
    out.print(table if listed.tokens else "There are no named tokens. Make one with `sempkg-agent token add NAME`.")


def _with_tokens(context: typer.Context, work: Callable[["Tokens"], Awaitable[T]], *, locks: bool = False) -> T:
    """Run `work` on the token store, and with `locks` record that the service now requires authentication.

    The corpus is not opened: no error in it may keep a token from being revoked.
    """
    from sempkg_agent.settings import load_settings
    from sempkg_agent.state.auth_marker import AuthMarker
    from sempkg_agent.state.database import Database
    from sempkg_agent.state.locations import database_location, file_of, is_persistent
    from sempkg_agent.state.tokens import Tokens

    settings = load_settings(context.obj)
    location = database_location(settings)
    if not settings.mcp_workspace.expanduser().is_dir():
        raise WorkspaceError(f"There is no workspace at {settings.mcp_workspace}. Check the path.")
    if not is_persistent(location):
        raise UsageError("Tokens are kept in the state database, which is off. Unset SEMPKG_AGENT_STATE_DB.")

    async def run_and_close() -> T:
        async with aclosing(Database(location, fail_fast=True)) as database:
            return await work(Tokens(database))

    result = asyncio.run(run_and_close())
    # Run without the service's STATE_DB, a command succeeds on a database that nobody reads.
    err.print(f"State database: {file_of(location) or 'PostgreSQL'}", markup=False, soft_wrap=True)
    if locks:
        is_known_everywhere = AuthMarker(settings).set() and not settings.state_db
        if settings.locked is False:
            warn(["The service stays open to everyone, as SEMPKG_AGENT_LOCKED is off."])
        elif not (is_known_everywhere or settings.locked or settings.auth_token or settings.user_header):
            warn(["Set SEMPKG_AGENT_LOCKED=true, so that a new replica is locked even before it reaches the database."])
    return result


def _print_token(new: NewToken, json: bool) -> None:
    if json:
        print_json(new)
    else:
        err.print(f"The token of {new.name}. Copy it now: it cannot be shown again.")
        print(new.token)


def _format_time(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M}" if time else ""
