"""The made-up workspace, and the clients."""

import asyncio
import time
from collections import Counter
from contextlib import asynccontextmanager

import httpx2

from sempkg_agent import Curator

FILES = 200
PATIENCE_SECONDS = 30
QUESTION = "What is TIMEOUT?"


def publish(workspace, cache_key):
    (workspace / "source/config.py").write_text(f"TIMEOUT = {cache_key}\n")


def make_workspace(workspace):
    (workspace / "source").mkdir()
    for n in range(FILES):
        functions = (
            f'def step_{n}_{k}(job):\n    """Runs stage {k} of queue {n}."""\n    return job\n' for k in range(20)
        )
        (workspace / f"source/queue_{n}.py").write_text("\n\n".join(functions))
    publish(workspace, 0)
    Curator(workspace).add(workspace / "source", name="acme", version="1.0")


def connect(address):
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return httpx2.AsyncClient(base_url=address, timeout=120, limits=limits)


async def post(client, path, **body):
    return (await client.post(path, json=body)).raise_for_status()


class Voters:
    """Clients that search, ask and vote. An answer is acknowledged unless it says that it was not saved."""

    def __init__(self):
        self.answers, self.votes, self.counts = [], set(), Counter()

    @asynccontextmanager
    async def at_work(self, client, clients):
        self._is_over = False
        async with asyncio.TaskGroup() as group:
            for _ in range(clients):
                group.create_task(self._work(client))
            yield
            self._is_over = True

    async def more(self, answers):
        """Whether so many further answers are acknowledged, with no long pause between two."""
        wanted = len(self.answers) + answers
        while (count := len(self.answers)) < wanted:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while len(self.answers) == count:
                if time.monotonic() > deadline:
                    return False
                await asyncio.sleep(0.01)
        return True

    async def none_lost(self, client):
        lost_answers = lost_votes = 0
        for answer in self.answers:
            [turn] = (await client.get(f"/v1/sessions/{answer['session_id']}")).json().get("turns") or [{}]
            lost_answers += turn.get("answer") != answer
            lost_votes += answer["answer_id"] in self.votes and turn.get("rating") != "up"
        acknowledged = f"{len(self.answers):,} answers and {len(self.votes):,} votes acknowledged"
        print(f"{acknowledged}: {lost_answers} and {lost_votes} lost")
        return bool(self.votes) and not (lost_answers or lost_votes)

    async def _work(self, client):
        while not self._is_over:
            await self._tried(client, "/v1/search", query=QUESTION)
            if not (answer := await self._tried(client, "/v1/ask", prompt=QUESTION)):
                continue
            if "not saved" in answer["markdown"]:
                self.counts["unsaved"] += 1
                continue
            self.answers.append(answer)
            if await self._tried(client, "/v1/feedback", answer_id=answer["answer_id"], rating="up"):
                self.votes.add(answer["answer_id"])

    async def _tried(self, client, path, **body):
        try:
            return (await post(client, path, **body)).json()
        except httpx2.HTTPError:
            self.counts[path] += 1
            await asyncio.sleep(0.1)
            return None
