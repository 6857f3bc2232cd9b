"""Behind PgBouncer in transaction mode, where each transaction may get another connection to the server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import psycopg
import pytest
from sqlalchemy import text
from support.pgbouncer import pgbouncer
from support.replicas import ask, eventually, health

from sempkg_agent.state.database import Database

SETTINGS = """SELECT current_setting('TimeZone'), current_setting('lock_timeout'),
    current_setting('idle_in_transaction_session_timeout')"""


def is_saved(answer):
    return "not saved" not in answer["markdown"]


def test_replicas_that_migrate_and_answer_at_once_lose_no_turn(postgres, replica):
    with pgbouncer(postgres) as url, ThreadPoolExecutor(8) as askers:
        clients = [replica(state_db=url) for _ in range(2)]
        answers = list(askers.map(ask, clients * 20))
        assert sum(map(is_saved, answers)) == 40
        for answer in answers:
            assert len(clients[0].get(f"/v1/sessions/{answer['session_id']}").json()["turns"]) == 1


@pytest.mark.parametrize(("fail_fast", "timeouts"), [(True, ("15s", "10s")), (False, ("0", "0"))])
def test_our_settings_hold_in_each_transaction_and_reach_no_other_client(postgres, fail_fast, timeouts):
    async def story(url):
        async with aclosing(Database(url, fail_fast=fail_fast)) as database:
            with psycopg.connect(url, autocommit=True) as other:
                for _ in range(2):
                    ours = await database.transact(lambda connection: connection.execute(text(SETTINGS)).one())
                    assert ours == ("UTC", *timeouts)
                    assert other.execute(SETTINGS).fetchone() == ("Asia/Kolkata", "0", "0")
                    other.execute("DISCARD ALL")

    with psycopg.connect(postgres) as owner:
        owner.execute(f"ALTER DATABASE {owner.info.dbname} SET TimeZone = 'Asia/Kolkata'")
    with pgbouncer(postgres, connections=1) as url:
        asyncio.run(story(url))


@pytest.mark.parametrize("failure", ["hang", "refuse"])
def test_an_outage_behind_the_pooler_is_noticed_and_ends(line, replica, failure):
    with pgbouncer(line.url) as url:
        client = replica(state_db=url)
        assert is_saved(ask(client))
        client.timeout = 20
        getattr(line, failure)()
        assert not is_saved(ask(client))
        eventually(lambda: health(client)["database"] == "down")
        line.mend()
        eventually(lambda: health(client)["database"] == "ok")
        assert is_saved(ask(client))


def test_restore_backup_and_doctor_work_through_it(postgres, cli, configure):
    def succeeds(*arguments):
        outcome = cli(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    succeeds("ask", "TIMEOUT")
    rows = succeeds("state", "backup", "first.db")["rows"]
    assert rows["turns"] == 1
    with pgbouncer(postgres, connections=1) as url:
        configure(state_db=url)
        assert succeeds("state", "restore", "first.db")["rows"] == rows
        assert succeeds("state", "backup", "second.db")["rows"] == rows
        succeeds("doctor")
