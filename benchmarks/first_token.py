"""Our own time before a model's first token, beside a quoted answer's time: first_token.py WORKSPACE QUESTION..."""

import asyncio
import json
import os
import statistics
import sys
import time
from contextlib import aclosing
from pathlib import Path

from sempkg_agent import Assistant

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.models import scripted_model

ROUNDS = 5


async def median_ms(assistant, questions, event_type):
    times = []
    for question in questions * (ROUNDS + 1):
        started = time.perf_counter()
        async with aclosing(assistant.stream(question)) as events:
            seen = [(event.type, time.perf_counter()) async for event in events]
        times.append(next(at for kind, at in seen if kind == event_type) - started)
    return 1000 * statistics.median(times[len(questions) :])  # the first round warms up


workspace, *questions = sys.argv[1:]
os.environ |= {"SEMPKG_AGENT_MODEL": "off", "SEMPKG_AGENT_STATE_DB": "off"}
print(f"quoted answer: {asyncio.run(median_ms(Assistant(workspace), questions, 'finished')):.0f} ms")
with scripted_model("It is so [1].") as model:
    os.environ |= model.environment()
    print(f"first token: {asyncio.run(median_ms(Assistant(workspace), questions, 'answer_delta')):.0f} ms")
print(f"requests per question: {len(model.requests) / len(questions) / (ROUNDS + 1):.1f}")
print(f"largest request: {max(len(json.dumps(each)) for each in model.requests) // 3} tokens, at 3 bytes each")
