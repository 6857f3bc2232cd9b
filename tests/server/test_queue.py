"""The queue for heavy work, through HTTP. A gate holds its threads, so nothing here depends on speed."""

import asyncio
import json
import random
import threading
from contextlib import asynccontextmanager

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.models import Reply, scripted_model
from support.servers import service, using
from support.waiting import until

from sempkg_agent import Assistant, work_queue
from sempkg_agent.backends import local
from sempkg_agent.errors import BusyError
from sempkg_agent.work_queue import MIN_ROOM, WORKERS, WORKERS_PER_CALLER

QUESTION = {"prompt": "What is TIMEOUT?"}
VERSIONS = {"package": "acme", "old": "1.0", "new": "2.0"}
ADMIN = {"Authorization": "Bearer operator"}
HEAVY = {
    "ask": ("POST", "/v1/ask", QUESTION),
    "stream": ("POST", "/v1/ask/stream", QUESTION),
    "comparison": ("POST", "/v1/ask", {"prompt": "What changed?", "package": "acme", "compare_to": "1.0"}),
    "deep search": ("POST", "/v1/search", {"query": "timeout", "deep": True}),
    "diff": ("POST", "/v1/diff", VERSIONS),
    "check": ("POST", "/v1/check", VERSIONS | {"files": {"app.py": "import config\n"}}),
    "starters": ("GET", "/v1/page/starters?package=acme", None),
    "gaps": ("GET", "/v1/admin/gaps", None),
}
LOOKUP = {"cell_id": 7, "question": "What is the bolt torque?"}


@pytest.fixture(autouse=True)
def corpus(add):
    for version, seconds in (("1.0", 5), ("2.0", 9)):
        add({"config.py": f"TIMEOUT = {seconds}\n"}, version=version)


class Gate:
    """Holds each ranking until it is let through, and notes the questions in the order that they began."""

    def __init__(self, select):
        self.begun, self._select, self._passes = [], select, threading.Semaphore(0)

    def __call__(self, question, *arguments):
        self.begun.append(question.text)
        assert self._passes.acquire(timeout=60)
        return self._select(question, *arguments)

    def open(self, rankings=1_000):
        self._passes.release(rankings)


class Crowd:
    """Clients of one service, each known by the last part of an address that a proxy on loopback reports."""

    def __init__(self, http, queue, gate):
        self.http, self.queue, self.gate, self.pending = http, queue, gate, []

    def send(self, who, method, path, body=None, **headers):
        headers |= {"X-Forwarded-For": f"127.0.1.{who}"} | (ADMIN if "admin" in path else {})
        self.pending.append(asyncio.create_task(self.http.request(method, path, json=body, headers=headers)))
        return self.pending[-1]

    def ask(self, who, prompt="What is TIMEOUT?", **headers):
        return self.send(who, "POST", "/v1/ask", {"prompt": prompt}, **headers)

    def call(self, who, tool, arguments):
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return self.send(who, "POST", "/mcp", body, Accept="application/json, text/event-stream")

    def a2a(self, who, method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.send(who, "POST", "/a2a", body, **{"A2A-Version": "1.0"})

    async def queued(self, send, *arguments, **headers):
        """Send a request, and return it once it is in the queue."""
        size, request = self.queue.depth + self.queue.running, send(*arguments, **headers)
        await until(lambda: request.done() or self.queue.depth + self.queue.running > size)
        assert not request.done(), request.result().text
        return request

    async def hold_workers(self):
        begun = len(self.gate.begun)
        for n in range(WORKERS):
            await self.queued(self.ask, 200 + n, f"holding {n}")
        await until(lambda: len(self.gate.begun) == begun + WORKERS)

    async def fill(self):
        await self.hold_workers()
        for n in range(MIN_ROOM):
            await self.queued(self.ask, 100 + n, f"filling {n}")

    async def metrics(self):
        families = text_string_to_metric_families((await self.http.get("/metrics")).text)
        samples = (sample for family in families for sample in family.samples if not sample.labels)
        return {sample.name.removeprefix("sempkg_queue_"): sample.value for sample in samples}


@pytest.fixture
def crowd(workspace, monkeypatch):
    """Run a scenario on a service whose queue has only its least room."""
    monkeypatch.setattr(local, "select_passages", gate := Gate(local.select_passages))

    @asynccontextmanager
    async def gathered(rest):
        limits = httpx2.Limits(max_connections=None)
        async with httpx2.AsyncClient(base_url=rest.base_url, timeout=60, limits=limits) as http:
            crowd = Crowd(http, rest.assistant.queue, gate)
            try:
                yield crowd
            finally:
                gate.open()
                await asyncio.gather(*crowd.pending, return_exceptions=True)

    def run(scenario, transport="rest", **settings):
        async def main(rest):
            async with gathered(rest) as crowd:
                await scenario(crowd)

        with service(workspace, transport, **{"queue_seconds": 0, "admin_token": "operator"} | settings) as rest:
            asyncio.run(main(rest))

    return run


def message(text="What is TIMEOUT?"):
    return {"role": "ROLE_USER", "messageId": "1", "parts": [{"text": text}]}


def tool_result(reply):
    return next(json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:"))["result"]


def test_a_full_queue_refuses_all_heavy_work_and_serves_what_it_admitted(crowd, monkeypatch):
    async def scenario(crowd):
        before = await crowd.metrics()
        await crowd.fill()
        admitted = [*crowd.pending]
        for name, request in HEAVY.items():
            reply = await crowd.send(1, *request)
            assert (name, reply.status_code) == (name, 429)
            assert reply.json()["code"] == "busy"
            assert f"in {int(reply.headers['retry-after'])} s" in reply.json()["detail"]
        full = await crowd.metrics()
        assert (full["depth"], full["running"]) == (MIN_ROOM, WORKERS)
        assert full["refused_total"] == before["refused_total"] + len(HEAVY)

        crowd.gate.open()
        assert {(await each).status_code for each in admitted} == {200}
        after = await crowd.metrics()
        assert (after["depth"], after["running"]) == (0, 0)
        assert after["wait_seconds_count"] == before["wait_seconds_count"] + len(admitted)
        assert {(await crowd.send(1, *request)).status_code for request in HEAVY.values()} == {200}

    monkeypatch.setattr(work_queue, "RETURNING_ROOM", 1)  # or a slow run's later requests would count as retries
    crowd(scenario)


def test_cheap_reads_and_cached_answers_pass_a_full_queue(crowd, add):
    add({"record.json": '{"bolt_torque": "40 Nm"}'}, name="cell-7")

    async def scenario(crowd):
        crowd.gate.open(1)
        answer = (await crowd.ask(1)).json()
        await crowd.fill()
        assert (await crowd.ask(1)).json()["usage"]["cached"]
        assert "40 Nm" in (await crowd.send(1, "POST", "/v1/lookup", LOOKUP)).json()["answer"]
        assert not tool_result(await crowd.call(1, "read_docs", {"file": "config.py", "package": "acme"}))["isError"]
        assert {(await read).status_code for read in cheap_reads(crowd, answer)} == {200}

    crowd(scenario, "all", answer_cache=True)


def cheap_reads(crowd, answer):
    yield crowd.send(1, "GET", "/healthz")
    yield crowd.send(1, "GET", "/v1/source?package=acme&version=2.0&file=config.py")
    yield crowd.send(1, "POST", "/v1/search", {"query": "timeout"})
    yield crowd.send(1, "GET", f"/v1/sessions/{answer['session_id']}")
    yield crowd.send(1, "POST", "/v1/page/answer", {"text": "It is 9.", "findings": answer["result"]["findings"]})


def test_waiting_askers_leave_cheap_reads_their_slots_and_one_caller_leaves_others_some(crowd):
    async def scenario(crowd):
        crowd.gate.open(1)
        answer = (await crowd.ask(1)).json()
        for _ in range(4):
            await crowd.queued(crowd.ask, 1)
        assert "MAX_CONCURRENT_REQUESTS" in (await crowd.ask(1)).json()["detail"]
        await crowd.queued(crowd.ask, 2)
        assert (await crowd.ask(3)).status_code == 429
        assert {(await read).status_code for read in cheap_reads(crowd, answer)} == {200}

    crowd(scenario, max_concurrent_requests=5)


def test_a_flood_is_refused_alone_and_takes_turns_with_others(crowd):
    async def scenario(crowd):
        await crowd.hold_workers()
        for n in range(MIN_ROOM):
            await crowd.queued(crowd.ask, 1, f"flood {n}")
        assert (await crowd.ask(1)).status_code == 429
        await crowd.queued(crowd.ask, 2, "another address")
        cookie = (await crowd.http.post("/v1/login")).headers["set-cookie"].partition(";")[0]
        crowd.http.cookies.clear()
        await crowd.queued(crowd.ask, 1, "a browser at the same address", Cookie=cookie)
        await crowd.queued(crowd.ask, 2, "another address again")

        for begun in range(WORKERS, WORKERS + 5):
            crowd.gate.open(1)
            await until(lambda begun=begun: len(crowd.gate.begun) > begun)
        order = ["flood 0", "another address", "a browser at the same address", "flood 1", "another address again"]
        assert crowd.gate.begun[WORKERS:] == order

    crowd(scenario)


def test_one_callers_slow_jobs_leave_a_thread_to_others(crowd):
    async def scenario(crowd):
        for _ in range(WORKERS):
            await crowd.queued(crowd.ask, 1)
        assert crowd.queue.running == WORKERS_PER_CALLER
        assert (await crowd.send(2, *HEAVY["diff"])).status_code == 200

    crowd(scenario)


def test_who_waits_as_told_gets_in_before_those_who_did_not(crowd):
    async def scenario(crowd):
        await crowd.fill()
        refusal = await crowd.ask(1)
        await asyncio.sleep(int(refusal.headers["retry-after"]))
        assert (await crowd.ask(2)).status_code == 429
        await crowd.queued(crowd.ask, 1)

    crowd(scenario)


def test_refused_callers_are_told_to_come_back_one_after_another():
    queue = work_queue.WorkQueue(0)

    def retry_seconds(caller):
        with pytest.raises(BusyError) as refusal:
            queue.admit(caller)
        return refusal.value.retry_seconds

    for n in range(MIN_ROOM):
        queue.admit(f"early {n}")
    assert max(retry_seconds("impatient") for _ in range(200)) == retry_seconds("next") == 1
    waits = [retry_seconds(f"late {n}") for n in range(2_000)]
    assert waits[0] < waits[400] < max(waits) == work_queue.MAX_RETRY_SECONDS


def test_a_burst_is_admitted_no_further_than_the_bound(crowd):
    async def scenario(crowd):
        await crowd.hold_workers()
        burst = [crowd.send(n, *HEAVY["stream"]) for n in range(1, 41)]
        await until(lambda: sum(each.done() for each in burst) + crowd.queue.depth == len(burst))
        assert [each.result().status_code for each in burst if each.done()] == [429] * (len(burst) - MIN_ROOM)

    crowd(scenario)


def test_work_whose_caller_has_gone_never_runs(crowd, add):
    add({"record.json": '{"bolt_torque": "40 Nm"}'}, name="cell-7")

    async def scenario(crowd):
        before = await crowd.metrics()
        await crowd.hold_workers()
        leaving = [(crowd.send, 1, *request) for request in (*HEAVY.values(), ("POST", "/v1/lookup", LOOKUP))]
        leaving += [(crowd.call, 1, "ask", QUESTION), (crowd.call, 1, "query", {"query": "timeout"})]
        for each in leaving:
            (await crowd.queued(*each)).cancel()
            await until(lambda: not crowd.queue.depth)

        task = await crowd.a2a(1, "SendMessage", message=message(), configuration={"returnImmediately": True})
        await until(lambda: crowd.queue.depth)
        await crowd.a2a(1, "CancelTask", id=task.json()["result"]["task"]["id"])
        await until(lambda: not crowd.queue.depth)

        crowd.gate.open()
        await until(lambda: not crowd.queue.running)
        after = await crowd.metrics()
        assert after["dropped_total"] == before["dropped_total"] + len(leaving) + 1
        assert after["wait_seconds_count"] == before["wait_seconds_count"] + WORKERS

    crowd(scenario, "all", lookup_timeout=600)


def test_a_shared_answer_outlives_its_first_asker(crowd):
    async def scenario(crowd):
        await crowd.hold_workers()
        first = await crowd.queued(crowd.ask, 1)
        async with crowd.http.stream("POST", "/v1/ask/stream", json=QUESTION) as second:
            in_flight = (await crowd.metrics())["sempkg_requests_in_flight"]
            first.cancel()
            while (await crowd.metrics())["sempkg_requests_in_flight"] == in_flight:
                pass
            crowd.gate.open()
            assert b"TIMEOUT = 9" in await second.aread()
        assert crowd.gate.begun[WORKERS:] == [QUESTION["prompt"]]

    crowd(scenario, answer_cache=True)


def test_mcp_and_a2a_say_when_to_try_again(crowd):
    async def scenario(crowd):
        await crowd.fill()
        for who, call in enumerate([("ask", QUESTION), ("query", {"query": "timeout"}), ("diff_versions", VERSIONS)]):
            result = tool_result(await crowd.call(who, *call))
            assert (result["isError"], "Try again in" in result["content"][0]["text"]) == (True, True)
        status = (await crowd.a2a(9, "SendMessage", message=message())).json()["result"]["task"]["status"]
        advice = status["message"]["metadata"]
        assert (status["state"], advice["code"], advice["retry_after"] >= 1) == ("TASK_STATE_FAILED", "busy", True)

    crowd(scenario, "all")


def test_a_model_is_not_asked_for_a_refused_turn_and_an_admitted_turn_is_not_refused(crowd):
    async def scenario(crowd):
        crowd.gate.open(1)
        turn = crowd.ask(1)
        await until(lambda: model.requests)
        await crowd.fill()
        assert (await crowd.send(2, *HEAVY["stream"])).status_code == 429
        assert len(model.requests) == 1

        searching.gate.set()
        await until(lambda: turn.done() or crowd.queue.depth > MIN_ROOM)
        assert not turn.done()
        crowd.gate.open()
        assert (await turn).json()["result"]["status"] == "answered"

    searching = Reply(calls=[("query", {"query": "timeout"})], gate=threading.Event())
    with scripted_model(searching, "It is 9 [1].") as model:
        crowd(scenario, **using(model))


def test_the_library_is_never_refused(workspace, configure):
    async def ask_all():
        assistant = Assistant(workspace)
        answers = await asyncio.gather(*(assistant.ask("What is TIMEOUT?") for _ in range(3 * MIN_ROOM)))
        await assistant.aclose()
        return {answer.result.status for answer in answers}

    configure(queue_seconds=0)
    assert asyncio.run(ask_all()) == {"answered"}


@pytest.mark.parametrize("seed", range(5))
def test_no_mix_of_failing_and_leaving_loses_a_thread_or_a_place(seed):
    chance, queue = random.Random(seed), work_queue.WorkQueue(0)

    async def request(caller, divisor):
        with queue.serving(caller), work_queue.admitted():
            await asyncio.sleep(0)
            return [await work_queue.run(divmod, 6, divisor) for _ in range(2)]

    async def main():
        tasks = []
        for _ in range(300):
            tasks.append(asyncio.create_task(request(chance.choice("abcde"), chance.randrange(3))))
            if chance.random() < 0.4:
                chance.choice(tasks[-8:]).cancel()
            if chance.random() < 0.5:
                await asyncio.sleep(0)
            assert queue.running <= WORKERS
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        assert set(map(type, outcomes)) <= {list, ZeroDivisionError, asyncio.CancelledError, BusyError}
        await until(lambda: not (queue.running or queue.depth))
        assert await asyncio.gather(*(request(str(n), 2) for n in range(MIN_ROOM))) == [[(3, 0)] * 2] * MIN_ROOM

    asyncio.run(main())
