"""What a process does as it starts: the settings that it reads, what it imports, and the database that it opens."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from sempkg_agent import Assistant
from sempkg_agent.state.schema import metadata

OPENER = """
import asyncio, sys
import alembic.command
from sempkg_agent.state.database import Database
print(flush=True)
input()
print(asyncio.run(Database(sys.argv[1]).secret("name")))
"""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["ask", "timeout"], {"pydantic_ai", "openai", "mcp", "fastapi"}), (["search", "timeout"], {"sqlalchemy", "mcp"})],
)
def test_a_command_imports_only_what_it_needs(add, workspace, arguments, unwanted):
    add({"config.py": "def timeout():\n    return 30\n"})
    line = [sys.executable, "-X", "importtime", "-m", "sempkg_agent", "-C", workspace, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert ("return 30" in done.stdout, "tantivy" in imported, imported & unwanted) == (True, True, set())


def test_processes_that_open_a_new_database_at_once_agree(tmp_path):
    line, pipe = [sys.executable, "-c", OPENER, tmp_path / "new/state.db"], subprocess.PIPE
    openers = [subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True, bufsize=1) for _ in range(4)]
    for opener in openers:
        opener.stdout.readline()
    for opener in openers:
        opener.stdin.write("\n")
    secrets = {opener.communicate()[0].strip() for opener in openers}
    assert [len(secret) for secret in secrets] == [64]


def test_a_database_of_the_first_revision_is_brought_to_todays_tables(cli, add, workspace):
    add({"a.md": "Words."})
    engine = create_engine(f"sqlite:///{(file := workspace / '.sempkg/state.db')}")
    with engine.begin() as connection:
        setup = config.Config(attributes={"connection": connection})
        setup.set_main_option("script_location", "sempkg_agent.state:migrations")
        command.upgrade(setup, "0001")
    assert cli.json("ask", "words")["result"]["warnings"] == []
    with engine.begin() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()
    with closing(sqlite3.connect(file)) as state:
        assert state.execute("SELECT question, rating FROM turns").fetchall() == [("words", None)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_env_file_reads_the_same_however_it_was_saved(workspace, encoding):
    Path(".env").write_text("SEMPKG_AGENT_UI_TITLE=Größen und Maße\n", encoding=encoding, newline="\r\n")
    assert Assistant(workspace).settings.ui_title == "Größen und Maße"


def test_a_misspelt_setting_is_named_without_its_value(workspace, caplog):
    Path(".env").write_text("SEMPKG_AGENT_AUTH_TOKN=hush\nOTHER=1\n")
    Assistant(workspace)
    assert caplog.messages == [
        "SEMPKG_AGENT_AUTH_TOKN is not a setting, and is ignored. Did you mean SEMPKG_AGENT_AUTH_TOKEN?"
    ]
