import asyncio
import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.models import scripted_model

from sempkg_agent import answer_kb_question

COMPRESSOR = Path(__file__).parents[2] / "benchmarks/sets/equipment/cell-7.json"


@pytest.fixture
def record():
    return json.loads(COMPRESSOR.read_text(encoding="utf-8"))


@pytest.fixture
def cell(add, record, workspace, monkeypatch):
    """Add the bundle `cell-7`, with the record as it then stands and any other files."""
    monkeypatch.setenv("SEMPKG_AGENT_MCP_WORKSPACE", str(workspace))
    monkeypatch.setenv("SEMPKG_AGENT_LOOKUP_TIMEOUT", "60")  # at the other transports too
    return lambda files=None, **options: add({"record.json": json.dumps(record)} | (files or {}), "cell-7", **options)


@pytest.fixture
def look(monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_LOOKUP_TIMEOUT", "60")  # a busy machine must not decide a test
    return lambda question, cell_id=7: asyncio.run(answer_kb_question(cell_id, question))


@pytest.fixture
def model(monkeypatch):
    """Use a scripted model with these replies. A tuple is the answer and the source of a well-formed one."""
    with ExitStack() as stack:

        def start(*replies, wire="openai"):
            texts = [
                json.dumps({"answer": reply[0], "source": reply[1], "confidence": 0.9})
                if isinstance(reply, tuple)
                else reply
                for reply in replies
            ]
            scripted = stack.enter_context(scripted_model(*texts))
            for name, value in scripted.environment(wire).items():
                monkeypatch.setenv(name, value)
            return scripted

        yield start
