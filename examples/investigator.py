"""An agent's tool loop that looks up limits while it investigates a fault.

    python examples/investigator.py

It needs no key: `investigate` plans by rule where your agent would ask its model. The loop around it is the same.
"""

import asyncio
import json
import os
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

from sempkg_agent import Curator, answer_kb_question

RECORD = Path(__file__).parents[1] / "benchmarks/sets/equipment/cell-7.json"
READINGS = {"outlet temperature": 104, "winding temperature": 120}
TOOLS = {"ask_kb_builder": answer_kb_question}

Json = dict[str, Any]


def investigate(cell_id: int) -> Generator[tuple[str, Json], Json, list[str]]:
    """Yields tool calls, is sent their results, and returns its findings."""
    findings = []
    for signal, reading in READINGS.items():
        for level in ("alert", "trip"):
            result = yield "ask_kb_builder", {"cell_id": cell_id, "question": f"What is the {signal} {level}?"}
            if result["source"] is None:
                findings.append(f"{signal}: no {level} on record")
            elif reading > (limit := float(result["answer"].rpartition(": ")[2].split()[0])):
                findings.append(f"{signal} is past its {level} ({reading} > {limit:g}), see {result['source']}")
    yield "ask_kb_builder", {"cell_id": 99, "question": "What is the cooling water flow?"}
    return findings


async def tool_loop(cell_id: int) -> list[str]:
    agent, result = investigate(cell_id), None
    while True:
        try:
            tool, arguments = agent.send(result)
        except StopIteration as finished:
            return finished.value
        result = await TOOLS[tool](**arguments)  # it needs no `try` and no timeout
        print(f"{tool}({json.dumps(arguments)})\n  -> {json.dumps(result)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace:
        Curator(workspace).add(RECORD, name="cell-7", version="1")
        os.environ |= {"SEMPKG_AGENT_MCP_WORKSPACE": workspace, "SEMPKG_AGENT_LOOKUP_MODEL": "off"}
        print("\nFindings:", *asyncio.run(tool_loop(7)), sep="\n- ")
