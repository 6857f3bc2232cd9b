"""Scenarios for one process on SQLite."""

import asyncio
import itertools
import re
import statistics
import sys
import time
from collections import Counter

import httpx2
import psutil
from support.models import Reply, scripted_model
from support.servers import server_process, using

from loading.common import FILES, Voters, connect, post, publish

ADMIN_TOKEN = "operator"
MODEL_SECONDS = 2
OVERLAP_SECONDS = 4  # how much longer the slow model's round may take than the instant one's
PROMPT_SECONDS = 1  # the default timeout of a Kubernetes probe
FLAT = 1.10  # the last third's memory, against the middle third's


async def refresh(workspace, options):
    """Clients ask, stream and search, while the one version is republished and refreshed again and again."""
    outcomes, seconds, memory, cache_key = Counter(), [], [], 0
    routes = [("/v1/ask", "prompt"), ("/v1/ask/stream", "prompt"), ("/v1/search", "query")]

    async def keep_asking(client):
        for path, field in itertools.cycle(routes):
            due, started = cache_key, time.perf_counter()
            try:
                seen = re.search(r"TIMEOUT = (\d+)", (await post(client, path, **{field: "What is TIMEOUT?"})).text)
            except httpx2.HTTPError:
                seen = None
            outcomes["failed" if not seen else "stale" if int(seen[1]) < due else "good"] += 1
            seconds.append(time.perf_counter() - started)

    async def watch_memory(process):
        while True:
            memory.append(process.memory_info().rss / 2**20)
            await asyncio.sleep(0.25)

    with server_process(workspace, admin_token=ADMIN_TOKEN, answer_cache=True) as (server, address):
        async with connect(address) as client, asyncio.TaskGroup() as group:
            await post(client, "/v1/ask", prompt="Is it ready?")
            tasks = [group.create_task(keep_asking(client)) for _ in range(options.clients)]
            tasks.append(group.create_task(watch_memory(psutil.Process(server.pid))))
            started, pause = time.perf_counter(), options.seconds / (options.refreshes + 1)
            for n in range(1, options.refreshes + 1):
                await asyncio.sleep(started + n * pause - time.perf_counter())
                publish(workspace, n)
                reply = await client.post("/v1/admin/refresh", headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
                reply.raise_for_status()
                cache_key = n
            await asyncio.sleep(pause)
            elapsed = time.perf_counter() - started
            for task in tasks:
                task.cancel()

    third = len(memory) // 3
    first, middle, last = (statistics.median(memory[n * third : (n + 1) * third]) for n in range(3))
    cuts = statistics.quantiles(seconds, n=100)
    print(f"{len(seconds):,} requests in {elapsed:.0f} s: {outcomes['failed']} failed, {outcomes['stale']} stale")
    print(f"latency: median {1000 * cuts[49]:.0f} ms, 99th percentile {1000 * cuts[98]:.0f} ms")
    print(f"memory, by thirds of the run: {first:.0f}, {middle:.0f}, {last:.0f} MiB")
    return outcomes["good"] == len(seconds) and last <= FLAT * middle


async def overlap(workspace, options):
    """Every client asks at once, first of an instant model and then of a slow one, while /healthz is polled."""
    probes, numbers = [], itertools.count()

    async def keep_probing(client):
        while True:
            started = time.perf_counter()
            (await client.get("/healthz")).raise_for_status()
            probes.append(time.perf_counter() - started)
            await asyncio.sleep(0.05)

    async def one_round(client, delay):
        model.replies, started = [Reply("It runs a stage [1].", delay=delay)], time.perf_counter()
        questions = [f"What does step_{next(numbers) % FILES}_1 do?" for _ in range(options.clients)]
        replies = await asyncio.gather(*(post(client, "/v1/ask", prompt=question) for question in questions))
        if any(reply.json()["usage"]["model"] != "scripted" for reply in replies):
            sys.exit("Some answers did not come from the model.")
        return time.perf_counter() - started

    with scripted_model("") as model, server_process(workspace, **using(model)) as (_, address):
        async with connect(address) as client, asyncio.TaskGroup() as group:
            await one_round(client, 0)  # warms up
            probing = group.create_task(keep_probing(client))
            instant, slow = await one_round(client, 0), await one_round(client, MODEL_SECONDS)
            probing.cancel()

    print(
        f"{options.clients} at once: {instant:.1f} s with an instant model, {slow:.1f} s with one of {MODEL_SECONDS} s"
    )
    print(f"/healthz meanwhile: median {1000 * statistics.median(probes):.0f} ms, slowest {1000 * max(probes):.0f} ms")
    return slow - instant <= OVERLAP_SECONDS and max(probes) <= PROMPT_SECONDS


async def kill(workspace, options):
    """Clients ask and vote until the server is killed. A new one must hold all that was acknowledged."""
    voters = Voters()
    with server_process(workspace) as (server, address):
        async with connect(address) as client:
            await post(client, "/v1/ask", prompt="Is it ready?")
            async with voters.at_work(client, options.clients):
                await asyncio.sleep(min(options.seconds, 10))
                server.kill()
    with server_process(workspace) as (_, address):
        async with connect(address) as client:
            return await voters.none_lost(client)
