"""While PostgreSQL refuses or hangs, and afterwards."""

import asyncio
import threading

import pytest
from sqlalchemy import func, make_url, select
from support.models import Reply
from support.replicas import QUESTION, ask, eventually, health, rpc, send, state
from support.waiting import until

from sempkg_agent import Assistant
from sempkg_agent.errors import StateError
from sempkg_agent.state import postgres as server
from sempkg_agent.state.database import Database
from sempkg_agent.state.schema.callers import charges
from sempkg_agent.state.schema.replicas import secrets

GOOD = "It is 5 [1]."
CAUSES = {"refuse": "refuses connections", "hang": "does not answer"}


def search_warnings(client):
    found = client.post("/v1/search", json={"query": "TIMEOUT"}).json()
    assert found["hits"]
    return found["warnings"]


@pytest.mark.parametrize("failure", CAUSES)
@pytest.mark.parametrize("from_the_start", [False, True])
def test_quoting_goes_on_paying_stops_and_all_recovers(line, replica, use_model, caplog, failure, from_the_start):
    model = use_model(GOOD, state_db=line.url, answer_cache=True)
    if from_the_start:
        getattr(line, failure)()
    client = replica()
    if not from_the_start:
        eventually(lambda: health(client)["database"] == "ok")
        getattr(line, failure)()

    quoted = ask(client)
    assert ("TIMEOUT = 5" in quoted["markdown"], "not saved" in quoted["markdown"], model.requests) == (True, True, [])
    report = eventually(lambda: CAUSES[failure] in str(body := health(client)) and body)
    assert (report["status"], report["database"], len(search_warnings(client))) == ("degraded", "down", 1)
    assert client.post("/v1/feedback", json={"answer_id": quoted["answer_id"], "rating": "up"}).status_code == 503
    assert make_url(line.url).password not in f"{quoted} {report} {caplog.text}"

    line.mend()
    eventually(lambda: health(client)["database"] == "ok" and not search_warnings(client))
    answer = ask(client)
    assert (answer["result"]["answer"], answer["result"]["warnings"], health(client)["status"]) == (GOOD, [], "ok")
    statuses = [client.get(f"/v1/sessions/{each['session_id']}").status_code for each in (quoted, answer)]
    assert statuses == [404, 200]


def test_a_question_back_says_that_it_was_not_saved(line, use_model, workspace):
    def asks_back_in_an_outage(_):
        line.refuse()
        return Reply(calls=[("ask_user", {"question": "Which?"})])

    use_model(asks_back_in_an_outage, state_db=line.url)
    answer = asyncio.run(Assistant(workspace).ask(QUESTION))
    assert ("not saved" in answer.clarification.warnings[-1], "not saved" in answer.markdown) == (True, True)


def test_a_browser_stays_admitted(line, replica):
    one, two = (replica(state_db=line.url, auth_token="sesame") for _ in range(2))
    one.post("/v1/login", json={"token": "sesame"})
    two.cookies = one.cookies
    eventually(lambda: health(two)["database"] == "ok")
    assert two.get("/v1/sessions").status_code == 200
    line.refuse()
    assert all("TIMEOUT = 5" in ask(each)["markdown"] for each in (one, two))


def test_a_task_made_in_an_outage_is_shared_after_it(postgres, line, replica):
    near, far = replica("a2a", state_db=postgres), replica("a2a", state_db=line.url)
    elsewhere = send(near)["id"]
    line.refuse()
    task = send(far)
    assert (state(task), rpc(far, "GetTask", id=task["id"])) == ("completed", task)
    assert "refuses connections" in rpc(far, "GetTask", id=elsewhere)["error"]["message"]
    line.mend()
    eventually(lambda: rpc(near, "GetTask", id=task["id"]) == task)


def test_an_answer_paid_for_as_the_outage_begins_is_delivered_and_charged_after_it(line, use_model, workspace):
    model = use_model(Reply(GOOD, gate=(gate := threading.Event())), state_db=line.url)

    async def story(assistant):
        asking = asyncio.create_task(assistant.ask(QUESTION))
        await until(lambda: model.requests)
        line.refuse()
        gate.set()
        answer = await asking
        assert (answer.result.answer, "not saved" in answer.markdown) == (GOOD, True)
        line.mend()
        await assistant.ask(QUESTION)
        written = await assistant.database.transact(lambda c: c.scalars(select(charges.c.output_tokens)).all())
        assert written == [20, 20]

    asyncio.run(story(Assistant(workspace)))


def test_an_idle_replica_writes_what_it_spent_once_the_outage_is_over(postgres, line, use_model, replica):
    def reply_in_an_outage(_):
        line.refuse()
        return GOOD

    use_model(reply_in_an_outage, state_db=line.url)
    assert ask(replica())["result"]["answer"] == GOOD
    line.mend()
    database = Database(postgres)
    eventually(lambda: asyncio.run(database.transact(lambda c: c.scalar(select(charges.c.output_tokens)))) == 20)


def test_a_slow_transaction_is_not_taken_for_an_outage(postgres, monkeypatch):
    async def sleep(seconds):
        return await database.transact(lambda connection: connection.execute(select(func.pg_sleep(seconds), 7)).one())

    database = Database(postgres, fail_fast=True)
    asyncio.run(sleep(0.5))  # both connections are open now, which on a busy machine is the slow part
    monkeypatch.setattr(server, "PING_TIMEOUT_SECONDS", 2)
    assert asyncio.run(sleep(2.7))[1] == 7


def test_only_a_fail_fast_caller_gives_up_on_silence_and_its_write_is_not_made(line):
    def add(name):
        return lambda connection: connection.execute(secrets.insert().values(name=name, value=""))

    async def story(patient, fail_fast):
        await asyncio.gather(patient.secret("first"), fail_fast.secret("first"))
        line.hang()
        waiting = asyncio.create_task(patient.transact(add("waited")))
        given_up = await asyncio.gather(*(fail_fast.transact(add(str(n))) for n in range(9)), return_exceptions=True)
        assert ({type(each) for each in given_up}, waiting.done()) == ({StateError}, False)
        line.mend()
        await waiting
        while await fail_fast.status() != "ok":  # noqa: ASYNC110 - it recovers on a thread
            await asyncio.sleep(0.05)
        await fail_fast.aclose()
        return await patient.transact(lambda connection: set(connection.scalars(select(secrets.c.name))))

    assert asyncio.run(story(Database(line.url), Database(line.url, fail_fast=True))) == {"first", "waited"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: url + "_absent", "no such database"),
        (lambda url: make_url(url).set(username="nobody", password="hunter2").render_as_string(False), "login"),
        (lambda url: url + "?hunter2=1", "percent-encoded"),
        (lambda url: url.replace("postgresql", "mysql", 1), "neither a file nor a PostgreSQL URL"),
    ],
)
def test_a_wrong_url_is_explained_and_not_repeated(postgres, change, cause):
    with pytest.raises(StateError, match=cause) as raised:
        asyncio.run(Database(change(postgres), fail_fast=True).secret("name"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "typed",
    ["postgresql:/127.0.0.1/state", "host=127.0.0.1 password=hunter2", "ann:hunter2@127.0.0.1/state", "127.0.0.1:5/x"],
)
def test_a_url_without_its_scheme_is_not_taken_for_a_file(cli, configure, tmp_path, typed):
    configure(state_db=typed)
    before, refusal = set(tmp_path.iterdir()), cli("token", "add", "ann").err
    assert ("postgresql://USER" in refusal, "hunter2" in refusal, set(tmp_path.iterdir())) == (True, False, before)


@pytest.mark.parametrize("file", ["ann@corp/state.db", "postgres.db", "state/12:30.db", "./host=a"])
def test_a_file_with_an_odd_name_is_still_a_file(cli, configure, tmp_path, file):
    configure(state_db=file)
    assert (cli("token", "add", "ann").status, (tmp_path / file).is_file()) == (0, True)
