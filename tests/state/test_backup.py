"""`state backup`, `restore` and `copy`."""

import asyncio
import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, select
from support.databases import postgres_database
from support.servers import dead_address

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.state.database import Database
from sempkg_agent.state.inspection import read_only_connection
from sempkg_agent.state.migrate import revision_of, upgrade
from sempkg_agent.state.schema import metadata
from sempkg_agent.state.schema.common import utc

RELEASED = Path(__file__).parents[1] / "compatibility/fixtures/state-0002.db"
SAMPLES = {str: "Größe 🎨", int: 7, float: 0.1, bool: True, datetime: datetime(2026, 3, 29, 1, 30, 0, 123456, UTC)}

run = asyncio.run


def fill_every_table(location):
    """One row in each, whatever tables there are."""

    def fill(connection):
        for table in metadata.sorted_tables:
            connection.execute(table.insert(), {column.name: SAMPLES[column.type.python_type] for column in table.c})

    run(Database(str(location)).transact(fill))


def contents(location):
    def read(connection):
        rows = {name: connection.execute(select(table)).all() for name, table in metadata.tables.items()}
        return {name: [[utc(v) if isinstance(v, datetime) else v for v in row] for row in rows[name]] for name in rows}

    return run(Database(str(location)).transact(read))


def rows_of(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["rows"]


def alter(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(statement)


def test_every_table_survives_a_copy_and_a_backup_in_any_time_zone(state_db, cli, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Kolkata")
    fill_every_table("source.db")
    run(Database(state_db).secret("cookies"))  # as a replica does that has merely started

    assert rows_of(cli("state", "copy", "source.db", state_db, "--json")) == dict.fromkeys(metadata.tables, 1)
    assert cli("state", "backup", "backup.db").status == 0

    assert Path("backup.db").stat().st_mode & 0o077 == 0
    assert contents("source.db") == contents(state_db) == contents("backup.db")

    before = contents(state_db)
    refused = cli("state", "restore", shutil.copy(RELEASED, "old.db"))
    assert (refused.status, "1 in turns" in refused.err, contents(state_db)) == (1, True, before)


def test_a_backup_taken_under_writes_restores_a_lost_service(state_db, cli, add, workspace, configure):
    for version, seconds in (("1.0", 30), ("2.0", 60)):
        add({"timeouts.md": f"# Timeouts\n\nThe request timeout is {seconds} seconds.\n"}, version=version)
    assistant, acknowledged, busy, stop = Assistant(workspace), [], threading.Event(), threading.Event()

    def keep_asking():
        while not stop.is_set():
            asked = AskRequest(prompt="What is the request timeout?", session_id=str(len(acknowledged)), version="1.0")
            acknowledged.append(run(assistant.ask(asked, caller="ann")))
            busy.set()
        run(assistant.aclose())

    with ThreadPoolExecutor() as threads:
        asking = threads.submit(keep_asking)
        busy.wait(60)
        earlier, outcome = list(acknowledged), cli("state", "backup", "backup.db")
        stop.set()
        asking.result()
    assert outcome.status == 0, outcome.err
    for lost in (Path("sources"), workspace / ".sempkg/index"):
        shutil.rmtree(lost)

    with postgres_database() if "://" in state_db else nullcontext("fresh.db") as fresh:
        configure(state_db=fresh)
        rows = rows_of(cli("state", "restore", "backup.db", "--json"))
        assert len(earlier) <= rows["turns"] == rows["conversations"] <= len(acknowledged)
        restored = Assistant(workspace)
        answer = run(restored.ask(AskRequest(prompt="request timeout", session_id="0"), caller="ann"))
        assert "30 seconds" in answer.markdown
        assert [turn.answer for turn in run(restored.conversations.get("ann", "0")).turns] == [earlier[0], answer]


def test_a_backup_migrates_nothing(state_db, cli):
    with create_engine(state_db if "://" in state_db else f"sqlite:///{state_db}", poolclass=NullPool).begin() as old:
        upgrade(old, "0002")
    assert cli("state", "backup", "backup.db").status == 0
    for location in (state_db, "backup.db"):
        with read_only_connection(location) as connection:
            assert revision_of(connection) == "0002"


def test_a_copy_that_fails_late_leaves_nothing(state_db, cli):
    alter(shutil.copy(RELEASED, "old.db"), "UPDATE turns SET conversation = 'gone' WHERE id = 5")
    secret = run(Database(state_db).secret("cookies"))
    outcome = cli("state", "copy", "old.db", state_db)
    assert (outcome.status, "A row of turns" in outcome.err) == (1, True)
    assert {name: rows for name, rows in contents(state_db).items() if rows} == {"secrets": [["cookies", secret]]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no state database"),
        (b"", "holds no state"),
        (b"-- PostgreSQL database dump\n" * 99, "no SQLite database"),
        (RELEASED.read_bytes()[:30_000], "damaged"),
    ],
    ids=["absent", "empty", "text", "cut short"],
)
def test_what_is_no_backup_is_refused_before_anything_is_made(cli, workspace, content, message):
    if content is not None:
        Path("backup.db").write_bytes(content)
    outcome = cli("state", "restore", "backup.db")
    assert (outcome.status, message in outcome.err, list(workspace.iterdir())) == (1, True, [])


def test_a_backup_says_why_it_cannot_be_made_and_leaves_no_file(cli, configure):
    configure(state_db=shutil.copy(RELEASED, "odd #1 ?%20 näme.db"))
    assert cli("state", "backup", "first ?#.db").status == 0
    assert "exists already" in cli("state", "backup", "first ?#.db").err
    assert "Check that it exists" in cli("state", "backup", "absent/backup.db").err
    alter("first ?#.db", "UPDATE alembic_version SET version_num = '9999'")
    with dead_address() as address:
        server = address.replace("http://", "postgresql://ann:hunter2@")
        for location, message in (
            ("first ?#.db", "Upgrade"),
            ("off", "keeps nothing"),
            (server, "refuses connections"),
        ):
            configure(state_db=location)
            error = cli("state", "backup", "backup.db").err
            assert (message in error, "hunter2" in error) == (True, False)
    assert [*Path().glob("backup.db"), *Path().glob(".state-*")] == []
