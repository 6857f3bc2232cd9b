"""Warm times and memory of one assistant, without vectors or a model.

    python benchmarks/speed.py WORKSPACE QUESTIONS.jsonl [PACKAGE]

Each question is searched and asked in its own `package` and `version`; with PACKAGE, only that package's are used.
"""

import asyncio
import json
import os
import resource
import sys
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

from sempkg_agent import AskRequest, Assistant, SearchRequest
from sempkg_agent.retrieval.encoders.runtime import CrossEncoder


async def measure(workspace, questions):
    assistant, reranking = Assistant(workspace), []
    scores = CrossEncoder.scores

    def timed_scores(*arguments):
        started = time.perf_counter()
        logits = scores(*arguments)
        reranking.append(1000 * (time.perf_counter() - started))
        return logits

    await assistant.ask(questions[0]["question"])  # over every bundle, which loads the reranker too
    searching, asking = [], []
    with patch.object(CrossEncoder, "scores", timed_scores):
        for row in questions:
            scope = {"package": row["package"], "version": row["version"]}
            searching.append((await assistant.search(SearchRequest(query=row["question"], **scope))).elapsed_ms)
            started = time.perf_counter()
            await assistant.ask(AskRequest(prompt=row["question"], **scope))
            asking.append(1000 * (time.perf_counter() - started))
    await assistant.aclose()
    return {
        "bundles": len(assistant.corpus().bundles),
        "search_p50_ms": round(median(searching), 2),
        "answer_p50_ms": round(median(asking)),
        "reranker_p50_ms": round(median(reranking)),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main(workspace, questions, package=None):
    os.environ.update(SEMPKG_AGENT_MODEL="off", SEMPKG_AGENT_EMBEDDING_MODEL="off")
    rows = [json.loads(line) for line in Path(questions).read_text("utf-8").splitlines()]
    print(json.dumps(asyncio.run(measure(workspace, [row for row in rows if package in (None, row["package"])]))))


if __name__ == "__main__":
    main(*sys.argv[1:])
