"""Cheap reads while a crowd asks, on real packages and with both encoders."""

import asyncio
import itertools
import os
import random
import shutil
import statistics
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack

import psutil
from corpus import CACHE, SETS, read_rows
from support.servers import server_process

from loading.common import connect, post
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL

ASKERS = 64
MAX_SECONDS = 30
LONE_QUESTIONS = 40
FEW_ASKERS, FEW_QUESTIONS = 8, 80
IDLE_SECONDS = 5
PROBE_PAUSE_SECONDS = 0.1
SETTLE_SECONDS = 8  # a new process loads its other transports in the background
FACTOR, ALLOWANCE_MS = 3, 100
QUICK_REFUSAL_MS = 1_000  # the first come while all 64 send at once


async def crowd(folder, options):
    """64 people ask without pause and honour `Retry-After`, while another reads sources and searches."""
    questions = read_rows(SETS / "everyday.jsonl")
    random.Random(0).shuffle(questions)
    encoders = {"rerank_model": DEFAULT_RERANK_MODEL, "embedding_model": DEFAULT_EMBEDDING_MODEL}
    load_average = os.getloadavg()[0]
    async with AsyncExitStack() as stack:
        server, address = stack.enter_context(server_process(_copy_of_everyday(folder), model="off", **encoders))
        reader, *clients = [await stack.enter_async_context(connect(address)) for _ in range(1 + ASKERS)]
        for client in (reader, *clients):
            await post(client, "/v1/login")  # each has a cookie, and so is a caller
        await asyncio.gather(_ask(reader, questions[-1]), asyncio.sleep(SETTLE_SECONDS))

        lone = [await _timed(_ask(reader, question)) for question in questions[:LONE_QUESTIONS]]
        results = [reply.json()["result"] for reply, _ in lone]
        if missing := [warning for result in results for warning in result["warnings"] if "unavailable" in warning]:
            sys.exit(missing[0])
        probes = Probes(reader, questions, [finding for result in results for finding in result["findings"]])
        idle = await probes.until(time.monotonic() + IDLE_SECONDS)

        throughput = await _throughput(clients[:FEW_ASKERS], questions[:FEW_QUESTIONS], psutil.Process(server.pid))

        askers = Askers(questions, min(options.seconds, MAX_SECONDS))
        loaded, *_ = await asyncio.gather(probes.until(askers.deadline), *map(askers.keep_asking, clients))

    print(f"load average before the run: {load_average:.1f}")
    print(f"a lone question: {_spread([ms for _, ms in lone])}")
    print(f"{FEW_ASKERS} askers and no reader: {throughput}")
    return all([askers.report(), _report_reads(idle, loaded)])


class Askers:
    """Clients that ask until a deadline. A question that is refused is sent again when `Retry-After` says."""

    def __init__(self, questions, seconds):
        self._questions, self._started = itertools.cycle(questions), time.monotonic()
        self.deadline = self._started + seconds
        self._answered, self._admitted_ms, self._whole_ms = Counter(), [], []
        self._refused_ms, self._retry_seconds = [], []
        self._in_time = self._most_refusals = 0

    async def keep_asking(self, client):
        while (began := time.monotonic()) < self.deadline:
            question = next(self._questions)
            for refusals in itertools.count():
                reply, ms = await _timed(_ask(client, question))
                if reply.status_code != 429 or time.monotonic() > self.deadline + MAX_SECONDS:
                    break
                self._most_refusals = max(self._most_refusals, refusals + 1)
                self._refused_ms.append(ms)
                self._retry_seconds.append(int(reply.headers["retry-after"]))
                await asyncio.sleep(self._retry_seconds[-1])
            reply.raise_for_status()  # every question must be answered in the end
            self._admitted_ms.append(ms)
            self._whole_ms.append(1000 * (time.monotonic() - began))
            self._answered[client] += 1
            self._in_time += time.monotonic() < self.deadline

    def report(self):
        """Print what they met. Return whether refusals were quick."""
        counts, refused = self._answered.values(), self._refused_ms
        rate = self._in_time / (self.deadline - self._started)
        print(f"{ASKERS} askers: {rate:.1f} answers a second, {min(counts)} to {max(counts)} each")
        print(f"an admitted question: {_spread(self._admitted_ms)}")
        print(f"with its retries: {_spread(self._whole_ms)}")
        if not refused:
            print("none refused")
            return True
        waits = f"Retry-After {min(self._retry_seconds)} to {max(self._retry_seconds)} s"
        print(f"{len(refused)} refused, at most {self._most_refusals} in a row, {waits}: {_spread(refused)}")
        return _p95(refused) <= QUICK_REFUSAL_MS


class Probes:
    """The cheap reads. Each kind has a loop of its own, so that a slow one does not thin out the others."""

    def __init__(self, client, questions, findings):
        places = [{name: each[name] for name in ("package", "version", "file")} for each in findings]
        searches = [{"query": each["question"], "package": each["package"]} for each in questions]
        self._client = client
        self._kinds = {
            "/v1/source": [client.build_request("GET", "/v1/source", params=place) for place in places],
            "/v1/search": [client.build_request("POST", "/v1/search", json=search) for search in searches],
            "/v1/search, all packages": [
                client.build_request("POST", "/v1/search", json={"query": search["query"]}) for search in searches
            ],
            "/healthz": [client.build_request("GET", "/healthz")],
        }

    async def until(self, deadline):
        """Return each kind's times in milliseconds."""
        times = await asyncio.gather(*(self._repeat(requests, deadline) for requests in self._kinds.values()))
        return dict(zip(self._kinds, times, strict=True))

    async def _repeat(self, requests, deadline):
        times, requests = [], itertools.cycle(requests)
        while time.monotonic() < deadline:
            reply, ms = await _timed(self._client.send(next(requests)))
            reply.raise_for_status()
            times.append(ms)
            await asyncio.sleep(random.uniform(0, 2 * PROBE_PAUSE_SECONDS))
        return times


async def _throughput(clients, questions, server):
    """Have the clients share out the questions, and describe how fast they were answered."""

    async def ask_all(client):
        for question in left:
            (await _ask(client, question)).raise_for_status()

    left, used = iter(questions), sum(server.cpu_times()[:2])
    _, ms = await _timed(asyncio.gather(*map(ask_all, clients)))
    cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - used) / len(questions)
    return f"{1000 * len(questions) / ms:.1f} answers a second, {cpu_ms:.0f} ms of CPU each"


def _report_reads(idle, loaded):
    """Print the table of cheap reads, and return whether each kept within its limit."""
    print("| Read | Idle median ms | Limit ms | Median ms | 95th percentile ms | Reads |")
    limits = {name: FACTOR * statistics.median(times) + ALLOWANCE_MS for name, times in idle.items()}
    for name, times in loaded.items():
        figures = statistics.median(idle[name]), limits[name], statistics.median(times), _p95(times), len(times)
        print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")
    return all(_p95(times) <= limits[name] for name, times in loaded.items())


def _copy_of_everyday(folder):
    if not (CACHE / "everyday/corpus.toml").exists():
        sys.exit("This scenario needs the workspace of benchmarks/everyday.py. Run that once.")
    return shutil.copytree(CACHE / "everyday", folder / "everyday", ignore=shutil.ignore_patterns("state.db*", ".env"))


def _ask(client, question):
    return client.post("/v1/ask", json={"prompt": question["question"], "package": question["package"]})


async def _timed(request):
    started = time.perf_counter()
    return await request, 1000 * (time.perf_counter() - started)


def _p95(times):
    return sorted(times)[int(0.95 * len(times))]


def _spread(times):
    return f"median {statistics.median(times):,.0f} ms, 95th percentile {_p95(times):,.0f} ms"
