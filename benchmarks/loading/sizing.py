"""What one replica holds, on a real package and with everyday questions."""

import asyncio
import itertools
import json
import statistics
import time
from pathlib import Path

import psutil
from support.models import scripted_model
from support.servers import using

from loading.cluster import cluster
from loading.common import post
from sempkg_agent import Curator
from sempkg_agent.settings import Settings

PACKAGE, VERSION = "werkzeug", "3.1.3"
QUESTIONS = Path(__file__).parent.parent / "sets/howto.jsonl"
ROUNDS = (1, 3), (8, 6)  # clients, and seconds in which they begin requests
MIN_REQUESTS = 5
SETTLE_SECONDS = 5  # a new process loads its other transports in the background


async def sizing(workspace, options):
    """It fails if a request does, or if an answer was not made in the way that its row says."""
    Curator(workspace).add(f"pypi:{PACKAGE}=={VERSION}")
    rows = map(json.loads, QUESTIONS.read_text("utf-8").splitlines())
    questions = [row["question"] for row in rows if row["package"] == PACKAGE and row["answerable"]]
    print(f"{PACKAGE} {VERSION}, {len(questions)} questions in turn")
    print("| Work | Clients | Requests/s | Median ms | 95th percentile ms | CPU ms a request | Memory MiB |")
    reranker = workspace / "source" if options.sabotage else Settings.model_fields["rerank_model"].default
    with scripted_model("It is so [1].") as model:
        setups = [
            ({"rerank_model": "off"}, {"search": None, "quoted": "local"}),
            ({"rerank_model": "off", **using(model)}, {"instant model": "scripted"}),
            ({"rerank_model": reranker}, {"quoted, reranked": "local"}),
        ]
        passed = []
        for settings, works in setups:
            async with cluster(workspace, 1, **settings) as running:
                await asyncio.gather(_request(running, "local", questions[0]), asyncio.sleep(SETTLE_SECONDS))
                for (name, answerer), (clients, seconds) in itertools.product(works.items(), ROUNDS):
                    passed.append(await _round(running, name, answerer, itertools.cycle(questions), clients, seconds))
    return all(passed)


async def _round(running, name, answerer, questions, clients, seconds):
    async def keep_asking():
        while (began := time.perf_counter()) < started + seconds or len(times) < MIN_REQUESTS:
            faults.update(await _request(running, answerer, next(questions)))
            times.append(1000 * (time.perf_counter() - began))

    process, times, faults = psutil.Process(running.replicas[0].process.pid), [], set()
    started, used = time.perf_counter(), sum(process.cpu_times()[:2])
    await asyncio.gather(*(keep_asking() for _ in range(clients)))
    rate = len(times) / (time.perf_counter() - started)
    cpu, memory = 1000 * (sum(process.cpu_times()[:2]) - used) / len(times), process.memory_info().rss / 2**20
    median, slow = statistics.median(times), sorted(times)[int(0.95 * len(times))]
    print(f"| {name} | {clients} | {rate:.1f} | {median:.0f} | {slow:.0f} | {cpu:.0f} | {memory:.0f} |", flush=True)
    for fault in faults:
        print(fault)
    return not faults


async def _request(running, answerer, question):
    """What is wrong with the reply, if anything. With no `answerer` it is a search."""
    if not answerer:
        found = (await post(running.client, "/v1/search", query=question, package=PACKAGE)).json()
        return found["warnings"] if found["hits"] else ["A search found nothing."]
    answer = (await post(running.client, "/v1/ask", prompt=question, package=PACKAGE)).json()
    model = answer["usage"]["model"]
    return answer["result"]["warnings"] if model == answerer else [f"{model} answered."]
