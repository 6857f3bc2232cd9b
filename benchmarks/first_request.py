"""Measure how often the first request to a model holds the fact that a question needs. README.md has the figures."""

import argparse
import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import mean, median

from corpus import SETS, read_rows
from everyday import replied, workspace_for
from facts import states_a_fact

from sempkg_agent import Assistant

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.models import scripted_model

TUNING = {"attrs", "commander", "gunicorn", "paramiko", "rich", "structlog", "tornado"}  # every other one, by name


def is_set_aside(question):
    return question["package"] not in TUNING


@asynccontextmanager
async def recording(workspace):
    """Yield an assistant whose model is scripted, and a function that returns its first request for a question."""
    with scripted_model("I don't know.") as model:
        os.environ |= model.environment() | {"SEMPKG_AGENT_STATE_DB": "off"}
        assistant = Assistant(workspace)

        async def first_request(question):
            await replied(assistant, question, in_words=False)
            return model.requests[-1]

        yield assistant, first_request
        await assistant.aclose()


def evidence_of(request):
    """Return the evidence in a request, without the numbers of its lines."""
    text = "".join(message["content"] for message in request["messages"] if message["role"] == "user")
    return re.sub(r"(?m)^\d+\|", "", text.partition("<evidence>")[2].rpartition("</evidence>")[0])


async def scores(workspace, questions):
    async with recording(workspace) as (_, first_request):
        requests = [await first_request(question) for question in questions]
    holds = list(map(states_a_fact, questions, map(evidence_of, requests)))
    alone = [held for held, question in zip(holds, questions, strict=True) if "earlier" not in question]
    return {
        "holds_the_fact": f"{mean(holds):.3f} of {len(holds)}",
        "without_follow_ups": f"{mean(alone):.3f} of {len(alone)}",
        "median_message_chars": median(sum(len(each["content"]) for each in r["messages"]) for r in requests),
        "median_tool_chars": median(len(json.dumps(request["tools"])) for request in requests),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="score the packages on which the sizes were chosen")
    options = parser.parse_args()
    questions = read_rows(SETS / "everyday.jsonl")
    workspace = workspace_for(questions, with_vectors=True)
    chosen = [each for each in questions if each["answerable"] and is_set_aside(each) != options.tuning]
    print(json.dumps(asyncio.run(scores(workspace, chosen)), indent=2))


if __name__ == "__main__":
    main()
