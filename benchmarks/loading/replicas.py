"""Scenarios for two replicas. With `--sabotage` each runs without the thing that it checks."""

import asyncio
import os
import time
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

import psycopg
from support.models import Reply, scripted_model
from support.servers import using

from loading.cluster import all_report, cluster
from loading.common import QUESTION, Voters, post

PHASE_ANSWERS = 150  # acknowledged before a fault, and again after it
DOWN_SECONDS = 3
STREAM_SECONDS = 10
QUESTIONS = 64
BUDGET_USD = 0.25
# Each request costs all that is reserved for it, which is the worst case: $2 and $10 a million tokens.
TOKENS = 8_000, 1_000
REQUEST_USD = 0.026
PRICED = {"model": "anthropic:claude-sonnet-5-5", "max_tokens": TOKENS[1]}
BUFFERING = "proxy_buffering on; proxy_ignore_headers X-Accel-Buffering;"


async def streaming(workspace, options):
    """The model writes a few words and then stalls. They must reach the client while its reply is still open."""

    def edit(site):
        """Over HTTP/1.1 nginx passes each chunk on even while it buffers."""
        buffering = site.replace("proxy_buffering off;", BUFFERING).replace("proxy_http_version 1.1;", "")
        return buffering if options.sabotage else site

    async def first_words(client):
        async with client.stream("POST", "/v1/ask/stream", json={"prompt": QUESTION}) as reply:
            async for line in reply.aiter_lines():
                if "answer_delta" in line:
                    return time.perf_counter() - sent[-1]
        return None

    def stall(_):
        sent.append(time.perf_counter())
        return Reply("It is zero", finishes=False, stalls=True)

    sent, delays = [], []
    with scripted_model("It is 0 [1].") as model:
        async with cluster(workspace, edit=edit, **using(model)) as running:
            await _warm(running)
            model.replies = [stall]
            with suppress(TimeoutError):
                async with asyncio.timeout(STREAM_SECONDS):
                    delays = [await first_words(running.client) for _ in range(10)]
    if not (delays and all(delays)):
        print("the first words were held back")
        return False
    print(
        f"from the model's first words to the client, over {len(delays)} streams: at most {1000 * max(delays):.0f} ms"
    )
    return True


async def failover(workspace, options):
    """Clients search, ask and vote while one replica is killed. The other must hold all that was acknowledged."""
    voters = Voters()
    async with cluster(workspace, shared=not options.sabotage) as running:
        await _warm(running)
        victim, survivor = running.replicas
        async with voters.at_work(running.client, options.clients):
            await voters.more(PHASE_ANSWERS)
            by_victim = await victim.answered() - 1
            victim.process.kill()
            went_on = await voters.more(PHASE_ANSWERS)
        failed = voters.counts.total()
        print(
            f"{by_victim:.0f} answers by the replica that was killed, {await survivor.answered() - 1:.0f} by the other"
        )
        print(f"{failed} requests failed, of the {options.clients} in flight")
        none_lost = await voters.none_lost(running.client)
    return none_lost and went_on and by_victim > 0 and failed <= options.clients


async def restart(workspace, options):
    """Clients search, ask and vote while PostgreSQL crashes, stays down and starts again."""
    voters = Voters()
    async with cluster(workspace) as running:
        await _warm(running)
        async with voters.at_work(running.client, options.clients):
            await voters.more(PHASE_ANSWERS)
            await asyncio.to_thread(running.postgres.crash)
            told = await all_report(running, "down")
            await asyncio.sleep(DOWN_SECONDS)
            await asyncio.to_thread(running.postgres.start)
            started, before = time.perf_counter(), len(voters.answers)
            if options.sabotage:
                with psycopg.connect(running.postgres.url) as connection:
                    connection.execute("DELETE FROM turns WHERE id <= 10")
            recovered = await all_report(running, "ok")
            seconds = time.perf_counter() - started
            went_on = await voters.more(PHASE_ANSWERS)
        counts, after = voters.counts, len(voters.answers) - before
        failed = counts["/v1/search"] + counts["/v1/ask"]
        print(f"{failed} searches or questions failed; {counts['unsaved']:,} answers said that they were not saved")
        print(
            f"{counts['/v1/feedback']} votes refused; both healthy {seconds:.1f} s after its start; {after} saved since"
        )
        none_lost = await voters.none_lost(running.client)
    return none_lost and told and recovered and went_on and not failed and counts["unsaved"] > 0


async def budget(workspace, options):
    """Many ask at once of a slow model. What they spend is counted at the model, not taken from the service."""
    with scripted_model(Reply("It is 0 [1].", usage=(0, 1))) as model:
        settings = using(model) | PRICED | {"daily_budget_usd": BUDGET_USD}
        with patch.dict(os.environ, ANTHROPIC_API_KEY="scripted"):
            async with cluster(workspace, shared=not options.sabotage, **settings) as running:
                await _warm(running)
                model.requests, model.replies = [], [Reply("It is 0 [1].", usage=TOKENS, delay=2)]
                asking = (running.client.post("/v1/ask", json={"prompt": QUESTION}) for _ in range(QUESTIONS))
                statuses = Counter(reply.status_code for reply in await asyncio.gather(*asking))
                shares = [await each.answered() - 1 for each in running.replicas]
    spent = len(model.requests) * REQUEST_USD
    print(f"{QUESTIONS} at once: {shares[0]:.0f} and {shares[1]:.0f} answered, {statuses[429]} refused")
    print(f"spent ${spent:.3f} of ${BUDGET_USD:.3f}; the bound is one request more, ${BUDGET_USD + REQUEST_USD:.3f}")
    return set(statuses) == {200, 429} and abs(spent - BUDGET_USD) <= REQUEST_USD


async def _warm(running):
    await asyncio.gather(*(post(each.client, "/v1/ask", prompt=QUESTION) for each in running.replicas))
