"""Each caller's history, rate and budget: on every transport, and across replicas."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from sqlalchemy import select
from support.models import Reply
from support.replicas import eventually
from support.servers import service

from sempkg_agent import Assistant, BudgetError
from sempkg_agent.state import rates
from sempkg_agent.state.schema.callers import accounts, charges
from sempkg_agent.state.spend import settle_overdue

PROMPT = "What is TIMEOUT?"
QUESTION, SEARCH = {"prompt": PROMPT}, {"query": "TIMEOUT"}


def over_a2a(client, method="message/send"):
    message = {"role": "user", "messageId": uuid.uuid4().hex, "parts": [{"kind": "text", "text": PROMPT}]}
    return client.post("/a2a", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}})


def over_mcp(client):
    """The tool's text, or the protocol's error."""

    async def ask():
        async with (
            httpx2.AsyncClient(headers=client.headers, timeout=60) as http,
            Client(streamable_http_client(str(client.base_url.join("/mcp")), http_client=http)) as mcp,
        ):
            await mcp.list_tools()
            try:
                return (await mcp.call_tool("ask", QUESTION)).content[0].text
            except MCPError as error:
                return str(error)

    return asyncio.run(ask())


def rows(assistant, *columns):
    return asyncio.run(assistant.database.transact(lambda connection: connection.execute(select(*columns)).all()))


@pytest.mark.parametrize("kind", ["token", "user"])
def test_every_transport_knows_its_caller_and_counts_only_questions(workspace, token, client_of, monkeypatch, kind):
    monkeypatch.setattr(rates, "clock", lambda: 10**15)
    behind = {"user_header": "X-User", "trusted_proxies": "127.0.0.1"}
    with service(workspace, caller_requests_per_minute=5, **behind) as direct:
        ann, bob = (
            client_of(direct, token("add", name)) if kind == "token" else client_of(direct, headers={"X-User": name})
            for name in ("ann", "bob")
        )
        asks = [
            lambda: ann.post("/v1/ask", json=QUESTION),
            lambda: ann.post("/v1/ask/stream", json=QUESTION),
            lambda: ann.post("/v1/lookup", json={"cell_id": 7, "question": PROMPT}),
            lambda: over_a2a(ann),
        ]
        assert [ask().status_code for ask in asks] == [200] * 4
        assert "TIMEOUT = 5" in over_mcp(ann)
        assert [client.get("/v1/sessions").json()["total"] for client in (ann, bob)] == [4, 0]

        for reply in (*(ask() for ask in asks), over_a2a(ann, "message/stream"), ann.post("/v1/search", json=SEARCH)):
            assert (reply.status_code, reply.headers["retry-after"]) == (429, "12")
            assert "Try again in 12 s" in reply.json()["detail"]
        assert "limit of 5 a minute" in over_mcp(ann)
        for path in ("/", "/assets/main.js", "/healthz", "/v1/me", "/v1/corpus", "/v1/models", "/v1/shares"):
            assert ann.get(path).status_code == 200
        assert ann.post("/v1/page/draft", json={"text": "x"}).status_code == 200
        assert bob.post("/v1/search", json=SEARCH).status_code == 200


@pytest.mark.usefixtures("state_db")
def test_a_rate_holds_across_replicas_and_cookies_and_refills(workspace, configure, client_of, monkeypatch):
    now = 10**15
    monkeypatch.setattr(rates, "clock", lambda: now)
    configure(caller_requests_per_minute=6)

    def search(client):
        client.post("/v1/login")
        return client.post("/v1/search", json=SEARCH).status_code

    with service(workspace, "rest") as one, service(workspace, "rest") as two, ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(search, [client_of(replica) for replica in (one, two) * 8]))
        assert (statuses.count(200), statuses.count(429)) == (6, 10)
        assert search(client_of(one, source="127.0.0.2")) == 200
        now += 10 * rates.SECOND
        assert [search(one), search(two), search(one)] == [200, 429, 429]
        now += 3 * rates.MINUTE
        assert (search(one), len(rows(one.assistant, rates.rates))) == (200, 1)


@settings(derandomize=True, database=None)
@given(st.integers(1, 50), st.lists(st.integers(0, 5 * rates.SECOND), max_size=200))
def test_no_timing_beats_the_rate_and_the_stated_wait_suffices(per_minute, pauses):
    now = full_at = admitted = 0
    for pause in pauses:
        now += pause
        decision = rates.decide(full_at, now, per_minute)
        full_at, admitted = decision.full_at, admitted + (not decision.wait)
        assert admitted <= per_minute + now // (rates.MINUTE // per_minute)
        assert not (decision.wait and rates.decide(full_at, now + decision.wait, per_minute).wait)


@pytest.mark.usefixtures("state_db")
def test_a_callers_budget_holds_across_replicas_and_cookies(workspace, use_model, token, client_of):
    model = use_model("It is 5 [1].", caller_daily_budget_usd=0.0001, auth_token="sesame")
    secret = token("add", "ann")
    with service(workspace, "rest") as one, service(workspace, "rest") as two, ThreadPoolExecutor(6) as pool:
        clients = [client_of(replica, secret) for replica in (one, two) * 3]
        replies = sorted(pool.map(lambda ann: ann.post("/v1/ask", json=QUESTION), clients), key=lambda r: r.status_code)
        assert [reply.status_code for reply in replies] == [200, 429, 429, 429, 429, 429]
        assert ("Your daily budget" in replies[1].text, "retry-after" in replies[1].headers) == (True, True)
        assert client_of(two, token("rotate", "ann")).post("/v1/ask", json=QUESTION).status_code == 429
        assert client_of(two, token("add", "bob")).post("/v1/ask", json=QUESTION).status_code == 200

        for browser, status in ((one, 200), (two, 429)):
            browser.post("/v1/login", json={"token": "sesame"})
            assert browser.post("/v1/ask", json=QUESTION).status_code == status
        assert "without a name" in client_of(one, "sesame").post("/v1/ask", json=QUESTION).text
    assert len(model.requests) == 3


def test_an_outage_in_mid_answer_loses_neither_the_answer_nor_its_cost(workspace, use_model, outage):
    def reply_in_an_outage(_):
        down.enter_context(outage())
        return Reply("It is 5 [1].", usage=(1_000_000, 20))  # far more than was reserved

    def is_refused():
        try:
            asyncio.run(assistant.ask(PROMPT, caller="user:ann"))
        except BudgetError:
            return True
        return False

    model = use_model(reply_in_an_outage, caller_daily_budget_usd=1)
    assistant = Assistant(workspace)
    with ExitStack() as down:
        paid, quoted = (asyncio.run(assistant.ask(PROMPT, caller="user:ann")) for _ in range(2))
    assert (paid.result.answer, paid.usage.input_tokens, quoted.usage.model) == ("It is 5 [1].", 1_000_000, "local")
    eventually(is_refused)
    asyncio.run(settle_overdue(assistant.database))
    assert (len(model.requests), rows(assistant, charges.c.input_tokens)) == (1, [(1_000_000,)])
    assert rows(assistant, accounts.c.tokens) == [(1_000_020,)] * 3
    asyncio.run(assistant.aclose())
