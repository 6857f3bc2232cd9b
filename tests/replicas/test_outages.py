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
from sempkg_agent.state.database import Database
from sempkg_agent.state.schema.callers import charges
from sempkg_agent.state.schema.replicas import secrets

GOOD = "It is 5 [1]."
CAUSES = {"refuse": "refuses connections", "hang": "does not answer"}


def search_warnings(client):
    found = client.post("/v1/search", json={"query": "TIMEOUT"}).json()
    assert found["hits"]
    return found["warnings"]


@pytest.mark.parametrize("fault", CAUSES)
@pytest.mark.parametrize("from_the_start", [False, True])
def test_quoting_goes_on_paying_stops_and_all_recovers(line, replica, use_model, caplog, fault, from_the_start):
    model = use_model(GOOD, state_db=line.url, answer_cache=True)
    if from_the_start:
        getattr(line, fault)()
    client = replica()
    if not from_the_start:
        eventually(lambda: health(client)["database"] == "ok")
        getattr(line, fault)()

    quoted = ask(client)
    assert ("TIMEOUT = 5" in quoted["markdown"], "not saved" in quoted["markdown"], model.requests) == (True, True, [])
    report = eventually(lambda: CAUSES[fault] in str(said := health(client)) and said)
    assert (report["status"], report["database"], len(search_warnings(client))) == ("degraded", "down", 1)
    assert client.post("/v1/feedback", json={"answer_id": quoted["answer_id"], "rating": "up"}).status_code == 503
    assert make_url(line.url).password not in f"{quoted} {report} {caplog.text}"

    line.mend()
    eventually(lambda: health(client)["database"] == "ok" and not search_warnings(client))
    answer = ask(client)
    assert (answer["result"]["answer"], answer["result"]["warnings"], health(client)["status"]) == (GOOD, [], "ok")
    statuses = [client.get(f"/v1/sessions/{each['session_id']}").status_code for each in (quoted, answer)]
    assert statuses == [404, 200]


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


def test_a_slow_transaction_is_not_taken_for_an_outage(line):
    sleep = select(func.pg_sleep(3), 7)
    assert asyncio.run(Database(line.url, impatient=True).transact(lambda c: c.execute(sleep).one()))[1] == 7


def test_only_an_impatient_caller_gives_up_on_silence_and_its_write_is_not_made(line):
    def add(name):
        return lambda connection: connection.execute(secrets.insert().values(name=name, value=""))

    async def story(patient, impatient):
        await asyncio.gather(patient.secret("first"), impatient.secret("first"))
        line.hang()
        waiting = asyncio.create_task(patient.transact(add("waited")))
        given_up = await asyncio.gather(*(impatient.transact(add(str(n))) for n in range(9)), return_exceptions=True)
        assert ({type(each) for each in given_up}, waiting.done()) == ({StateError}, False)
        line.mend()
        await waiting
        while await impatient.status() != "ok":  # noqa: ASYNC110 - it recovers on a thread
            await asyncio.sleep(0.05)
        await impatient.aclose()
        return await patient.transact(lambda connection: set(connection.scalars(select(secrets.c.name))))

    assert asyncio.run(story(Database(line.url), Database(line.url, impatient=True))) == {"first", "waited"}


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
        asyncio.run(Database(change(postgres), impatient=True).secret("name"))
    assert "hunter2" not in str(raised.value)
