"""The `doctor` command, and the `state` commands that maintain the state database."""

import asyncio
import json as json_format
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table
from rich.text import Text

from sempkg_agent.cli.terminal import Json, counted, out, print_json, progress_display, warn
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.errors import UsageError

if TYPE_CHECKING:
    from sempkg_agent.state.backup import RowCounts


_STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}
_RESTART = "Restart any replica that already runs on this database, so that it takes up the cookies' secret."

app = typer.Typer()
state = typer.Typer(no_args_is_help=True, help="Back up, restore, copy or prune the state database.")
app.add_typer(state, name="state")


@app.command()
def doctor(context: typer.Context, json: Json = False) -> None:
    """Check the installation, and print the fix beside each fault.

    It fetches the encoders and builds missing indexes, so the machine can then go offline. If a model is set, it is
    sent one short request.

    ```
    sempkg-agent doctor
    ```
    """
    from sempkg_agent.doctor import run_checks

    with progress_display() as progress:
        report = run_checks(context.obj, progress)
    if json:
        print_json(report)
    else:
        for check in report.checks:
            status = (f"{check.status:<6}", _STYLES[check.status])
            out.print(Text.assemble(status, f"{check.area:<10}", strip_controls(check.finding)), soft_wrap=True)
            if check.fix:
                out.print(f"{'':16}Fix: {strip_controls(check.fix)}", soft_wrap=True)
        out.print(f"\n{counted(report.faults, 'fault')}." if report.faults else "\nNo faults.")
    raise typer.Exit(1 if report.faults else 0)


@state.command()
def backup(
    context: typer.Context, file: Annotated[Path, typer.Argument(help="A new file.")], json: Json = False
) -> None:
    """Write the state database to one file, as it is at one moment. The service may run on.

    ```
    sempkg-agent state backup monday.db
    ```
    """
    from sempkg_agent.state.backup import back_up

    _print_rows(back_up(_database_location(context), file.expanduser()), json)
    warn(["This holds no bundle. Keep corpus.toml too, and .sempkg/bundles if a source may vanish."])


@state.command()
def restore(
    context: typer.Context, file: Annotated[Path, typer.Argument(help="What `backup` wrote.")], json: Json = False
) -> None:
    """Fill the state database from a backup. One that holds data is refused.

    ```
    sempkg-agent state restore monday.db
    ```
    """
    copy(str(file), _database_location(context), json)


@state.command()
def copy(
    source: Annotated[str, typer.Argument(help="A file or a PostgreSQL URL. It is only read.")],
    target: Annotated[str, typer.Argument(help="A file or a PostgreSQL URL. It must hold no data.")],
    json: Json = False,
) -> None:
    """Copy one state database into another, whole or not at all.

    ```
    sempkg-agent state copy .sempkg/state.db postgresql://sempkg@db/sempkg
    ```
    """
    from sempkg_agent.state.backup import copy as copy_state

    _print_rows(copy_state(source, target), json)
    warn([_RESTART])


@state.command()
def prune(
    context: typer.Context,
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="Default: SEMPKG_AGENT_RETENTION_DAYS.")] = None,
    json: Json = False,
) -> None:
    """Delete the conversations that nobody has continued for some days.

    ```
    sempkg-agent state prune --days 90
    ```
    """
    from sempkg_agent.settings import load_settings
    from sempkg_agent.state.database import Database
    from sempkg_agent.state.expiry import delete_expired, delete_old_conversations
    from sempkg_agent.state.inspection import read_only_connection

    if not (period := days or load_settings(context.obj).retention_days):
        raise UsageError("No retention period is set. Give --days, or set SEMPKG_AGENT_RETENTION_DAYS.")

    async def delete(location: str) -> int:
        async with aclosing(Database(location)) as database:
            await database.transact(delete_expired)
            return await delete_old_conversations(database, period)

    with read_only_connection(
        location := _database_location(context)
    ):  # a wrong path is an error, and not a new database
        pass
    deleted = asyncio.run(delete(location))
    summary = f"Deleted {counted(deleted, 'conversation')} unused for {counted(period, 'day')}."
    print(json_format.dumps({"deleted": deleted, "days": period}) if json else summary)


def _database_location(context: typer.Context) -> str:
    from sempkg_agent.settings import load_settings
    from sempkg_agent.state.locations import database_location

    return database_location(load_settings(context.obj))


def _print_rows(copied: "RowCounts", json: bool) -> None:
    if json:
        print_json(copied)
        return
    table = Table("Table", Column("Rows", justify="right"), box=None)
    for name, count in copied.rows.items():
        table.add_row(name, f"{count:,}")
    out.print(table)
