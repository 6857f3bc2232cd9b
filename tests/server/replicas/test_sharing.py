"""Any replica serves any request."""

import asyncio
import json
import threading
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select
from support.models import Reply
from support.replicas import QUESTION, ask, eventually, rpc, send, state

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.errors import BudgetError
from sempkg_agent.server.a2a.tasks import DatabaseTaskStore
from sempkg_agent.state import answer_cache, expiry, tasks
from sempkg_agent.state.database import Database
from sempkg_agent.state.schema import metadata
from sempkg_agent.state.schema.replicas import cached_answers

pytestmark = pytest.mark.usefixtures("state_db")
GOOD = "It is 5 [1]."


def test_replicas_that_start_together_migrate_once(state_db):
    async def story():
        replicas = [Database(state_db.replace("postgresql:", "postgres:"), fail_fast=True) for _ in range(4)]
        assert len(set(await asyncio.gather(*(each.secret("name") for each in replicas)))) == 1
        assert await replicas[0].transact(lambda c: compare_metadata(MigrationContext.configure(c), metadata)) == []
        await asyncio.gather(*(each.aclose() for each in replicas))

    asyncio.run(story())


def test_a_cookie_a_conversation_and_a_vote_hold_on_another_replica(replica):
    one, two = replica(auth_token="sesame"), replica("all", auth_token="sesame")
    one.post("/v1/login", json={"token": "sesame"})
    two.cookies = one.cookies
    first = ask(one)
    call = {"name": "ask", "arguments": {"prompt": "And then?", "session_id": first["session_id"]}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    assert "TIMEOUT = 5" in two.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"}).text
    two.post("/v1/feedback", json={"answer_id": first["answer_id"], "rating": "up"}).raise_for_status()
    turns = one.get(f"/v1/sessions/{first['session_id']}").json()["turns"]
    assert [(turn["request"]["prompt"], turn["rating"]) for turn in turns] == [(QUESTION, "up"), ("And then?", None)]


def test_a_budget_is_passed_by_one_request_at_most(use_model, workspace):
    costs_its_reservation = Reply(GOOD, usage=(8_000, 1_000))
    model = use_model(costs_its_reservation, wire="openrouter", max_tokens=1_000, daily_budget_usd=0.05)

    async def story(*replicas):
        return await asyncio.gather(*(each.ask(QUESTION) for each in replicas * 8), return_exceptions=True)

    outcomes = asyncio.run(story(Assistant(workspace), Assistant(workspace)))
    costs = [each.usage.cost_usd for each in outcomes if not isinstance(each, BudgetError)]
    assert sum(costs) - costs[0] < 0.05 <= sum(costs)
    assert len(model.requests) == len(costs)


def test_a_conversations_budget_follows_it_to_another_replica(use_model, workspace):
    use_model(GOOD, session_budget_tokens=120)
    first = asyncio.run(Assistant(workspace).ask(QUESTION))
    with pytest.raises(BudgetError, match="SESSION_BUDGET_TOKENS"):
        asyncio.run(Assistant(workspace).ask(AskRequest(prompt="And then?", session_id=first.session_id)))
    assert asyncio.run(Assistant(workspace).ask(QUESTION)).result.answer == GOOD


def test_a_cached_answer_serves_only_a_replica_that_would_give_the_same(workspace, other_workspace, configure, add):
    def is_cached(folder=workspace, **settings):
        configure(answer_cache=True, **settings)
        return asyncio.run(Assistant(folder).ask(QUESTION)).usage.cached

    assert [is_cached(), is_cached(other_workspace, port=1)] == [False, True]
    assert [is_cached(verify_lines=False), is_cached(system_prompt="Be brief."), is_cached()] == [False, False, True]
    add({"config.py": "TIMEOUT = 9\n"})
    assert [is_cached(), is_cached(other_workspace)] == [False, True]
    asyncio.run(Assistant(workspace).refresh())
    assert not is_cached(other_workspace)


def test_the_answer_cache_is_bounded_and_expires(workspace, configure, monkeypatch):
    configure(answer_cache=True)
    monkeypatch.setattr(answer_cache, "MAX_ANSWERS", 2)
    assistant = Assistant(workspace)

    def cached(*numbers):
        return [asyncio.run(assistant.ask(f"TIMEOUT {n}")).usage.cached for n in numbers]

    def kept():
        return asyncio.run(assistant.database.transact(lambda c: c.scalar(select(func.count(cached_answers.c.key)))))

    assert (cached(1, 2, 3, 3, 2, 1), kept()) == ([False, False, False, True, True, False], 2)
    monkeypatch.setattr(expiry, "LIFETIME", timedelta(0))
    assert cached(1) == [False]
    asyncio.run(assistant.database.transact(expiry.delete_expired))
    monkeypatch.setattr(answer_cache, "MAX_CHARS", 10)
    assert (cached(1), kept()) == ([False], 0)


def test_a_task_is_read_continued_followed_and_cancelled_on_another_replica(use_model, replica):
    asks_back, gate = Reply(calls=[("ask_user", {"question": "Which?"})]), threading.Event()
    model = use_model(asks_back, GOOD, Reply(GOOD, gate=gate), Reply("It", finishes=False, stalls=True))
    one, two = replica("a2a"), replica("a2a")

    asked = send(one)
    assert (state(asked), rpc(two, "GetTask", id=asked["id"])) == ("input_required", asked)
    answered = send(two, "The usual", taskId=asked["id"])
    assert (state(answered), rpc(one, "GetTask", id=asked["id"])) == ("completed", answered)
    assert QUESTION in json.dumps(model.requests[1])

    body = {"jsonrpc": "2.0", "id": 1, "method": "SubscribeToTask", "params": {"id": send(one, waits=False)["id"]}}
    with two.stream("POST", "/a2a", json=body, headers={"A2A-Version": "1.0"}) as reply:
        events = (json.loads(line[5:])["result"] for line in reply.iter_lines() if line.startswith("data:"))
        assert "task" in next(events)
        gate.set()
        *_, artifact, last = events
    assert (GOOD in json.dumps(artifact["artifactUpdate"]), state(last["statusUpdate"])) == (True, "completed")

    endless = send(one, waits=False)["id"]
    eventually(lambda: len(model.requests) == 4)
    assert state(rpc(two, "CancelTask", id=endless)) == "canceled"
    eventually(model.abandoned.is_set)
    assert state(rpc(one, "GetTask", id=endless)) == "canceled"


def test_a_task_that_no_replica_renews_has_failed(use_model, replica, monkeypatch):
    async def never(*_):
        await asyncio.Future()

    model = use_model(Reply("It", finishes=False, stalls=True))
    monkeypatch.setattr(DatabaseTaskStore, "until_cancelled", never)
    task = send(client := replica("a2a"), waits=False)["id"]
    eventually(lambda: model.requests and state(rpc(client, "GetTask", id=task)) == "working")
    monkeypatch.setattr(tasks, "ABANDONED", timedelta(0))
    lost = rpc(client, "GetTask", id=task)
    assert (state(lost), "Ask again" in json.dumps(lost["status"])) == ("failed", True)


def test_tasks_are_listed_in_pages_whatever_their_ids_hold(replica):
    client, context = replica("a2a"), {"contextId": "a\0b'%"}
    ids = [send(client, **context)["id"] for _ in range(3)]
    first = rpc(client, "ListTasks", pageSize=2, **context)
    second = rpc(client, "ListTasks", pageSize=2, pageToken=first["nextPageToken"], **context)
    assert ([task["id"] for task in first["tasks"] + second["tasks"]], first["totalSize"]) == (ids[::-1], 3)
    for narrower in ({"status": "TASK_STATE_WORKING"}, {"statusTimestampAfter": "9999-01-01T00:00:00Z"}):
        assert rpc(client, "ListTasks", **context, **narrower)["tasks"] == []
    assert "page token" in rpc(client, "ListTasks", pageToken="9" * 99, **context)["error"]["message"]
    assert rpc(client, "GetTask", id="\0")["error"]["code"] == -32001
