"""What embedding in the background costs a question: background.py WORKSPACE QUESTIONS.jsonl

The workspace must lack enough vectors to keep `embed` busy for a minute. It is paused for every other round.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import httpx2
import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.servers import server_process

QUESTIONS, ROUNDS = 15, 2
SETTLING_SECONDS = 10  # for the server and `embed` to load their encoders


def milliseconds(client, route, body):
    started = time.perf_counter()
    client.post(route, json=body).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main(workspace, questions):
    rows = [json.loads(line) for line in Path(questions).read_text("utf-8").splitlines()[:QUESTIONS]]
    times = defaultdict(list)
    with (
        server_process(Path(workspace), model="off", state_db="off") as (server, address),
        httpx2.Client(base_url=address, timeout=60) as client,
    ):
        time.sleep(SETTLING_SECONDS)
        (embedding,) = psutil.Process(server.pid).children()
        for state, enter in [("paused", embedding.suspend), ("running", embedding.resume)] * ROUNDS:
            enter()
            for row in rows:
                scope = {"package": row["package"], "version": row["version"]}
                times[f"search_{state}"].append(milliseconds(client, "/v1/search", {"query": row["question"], **scope}))
                times[f"answer_{state}"].append(milliseconds(client, "/v1/ask", {"prompt": row["question"], **scope}))
        if embedding.status() == psutil.STATUS_ZOMBIE:
            sys.exit("`embed` ended before the questions did. Use a larger workspace without vectors.")
    print(json.dumps({f"{name}_p50_ms": round(median(each), 1) for name, each in sorted(times.items())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
