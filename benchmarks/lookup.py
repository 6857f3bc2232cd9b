"""Score lookups without a model on labelled records, or time them: lookup.py set-aside | fitted | times"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from facts import states_a_fact

from sempkg_agent import Curator, answer_kb_question

RECORDS = Path(__file__).parent / "sets/records"
CELLS = {"fitted": range(101, 140), "set-aside": range(140, 153)}
BANDS = (0, 0.78), (0.78, 0.85), (0.85, 0.95), (0.95, 1.01)
FIRST_CALL = """
import asyncio, sys, time
start = time.perf_counter()
from sempkg_agent import answer_kb_question
times = [start, time.perf_counter()]
async def main():
    for question in sys.argv[2:]:
        outcome = await answer_kb_question(sys.argv[1], question)
        assert not outcome["answer"].startswith("KB "), outcome
        times.append(time.perf_counter())
asyncio.run(main())
print(*(after - before for before, after in zip(times, times[1:])))
"""


def rows_of(cell):
    return [json.loads(line) for line in (RECORDS / f"cell-{cell}.jsonl").read_text("utf-8").splitlines()]


async def score(curator, cells):
    rows = []
    for cell in cells:
        curator.add(RECORDS / f"cell-{cell}.json", name=f"cell-{cell}", version="1")
        rows += [row | await answer_kb_question(cell, row["question"]) for row in rows_of(cell)]
    for row in rows:
        row["right"] = row["source"] is not None and states_a_fact(row, row["answer"])
    given = [row for row in rows if row["source"] is not None]
    print(f"{len(rows)} questions, of which {sum(row['answer'].startswith('KB ') for row in rows)} failed")
    print(f"right {statistics.mean(row['right'] for row in rows if row['answerable']):.3f}")
    print(f"unknown {statistics.mean(row['source'] is None for row in rows if not row['answerable']):.3f}")
    print(f"wrong_value {sum(not row['right'] for row in given) / len(rows):.3f}")
    lacking = [row for row in rows if row["answer"].startswith("unknown: the record")]
    print(f"said to be lacking: {len(lacking)}, of which {sum(row['answerable'] for row in lacking)} are not")
    for low, high in BANDS:
        if band := [row for row in given if low <= row["confidence"] < high]:
            confidence, right = (statistics.mean(row[key] for row in band) for key in ("confidence", "right"))
            print(f"confidence from {low}: {len(band)} answers, mean {confidence:.2f}, right {right:.2f}")


def times(curator, folder):
    """Time fresh processes on a usual record, and on 39 records joined into one of over 2,000 fields."""
    records = [json.loads((RECORDS / f"cell-{cell}.json").read_bytes()) for cell in CELLS["fitted"]]
    joined = {"cell_id": 1, "structured_data": {each["cell_name"]: each["structured_data"] for each in records}}
    questions = [row["question"] for row in rows_of(101)[:11]]
    for cell, record in enumerate([joined, records[0]], 1):
        (file := folder / f"cell-{cell}.json").write_text(json.dumps(record), "utf-8")
        curator.add(file, name=file.stem, version="1")
        command = [sys.executable, "-c", FIRST_CALL, str(cell), *questions]
        runs = [list(map(float, subprocess.check_output(command).split())) for _ in range(3)]
        loading, first, *later = map(statistics.median, zip(*runs, strict=True))
        name = "joined" if record is joined else "usual"
        print(f"{name}: import {loading:.2f} s, first call {first:.2f} s, later {statistics.median(later):.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace:
        os.environ |= {"SEMPKG_AGENT_MCP_WORKSPACE": workspace, "SEMPKG_AGENT_LOOKUP_MODEL": "off"}
        if sys.argv[1] == "times":
            times(Curator(workspace), Path(workspace))
        else:
            asyncio.run(score(Curator(workspace), CELLS[sys.argv[1]]))
