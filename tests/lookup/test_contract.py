"""What `answer_kb_question` promises, with a real MCP server and the scripted model."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.equipment_mcp import equipment_command, equipment_url
from support.models import Reply
from support.original_mcp import Original
from support.servers import dead_address

from sempkg_agent import answer_kb_question

QUESTION = "At what outlet temperature does it trip?"
LIMITS = "/structured_data/thresholds/airend_outlet_temp_c"
TRIP = f"{LIMITS}/trip"
GOOD = {"answer": "Trip: 110 °C", "source": TRIP, "confidence": 0.9}
FAILED = {"answer": "KB query failed — information unavailable", "source": None, "confidence": 0.0}


def not_available(cell_id):
    return {"answer": f"KB not available for cell {cell_id}", "source": None, "confidence": 0.0}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    with equipment_url(folder) as url:
        yield folder, url


@pytest.fixture(autouse=True)
def served(records, record, monkeypatch):
    folder, url = records
    (folder / "7.json").write_text(json.dumps(record))
    monkeypatch.setenv("SEMPKG_AGENT_KB_MCP", url)
    return folder


@pytest.mark.parametrize(
    ("wire", "settings", "sent"),
    [
        ("openrouter", {"MODEL": "openai/gpt-6-luna"}, "anthropic/claude-sonnet-5.5"),
        ("anthropic", {"MODEL": "anthropic:claude-haiku-5-5"}, "claude-sonnet-5-5"),
        ("anthropic", {"LOOKUP_MODEL": "claude-haiku-5-5"}, "claude-haiku-5-5"),
        ("openai", {}, "scripted"),
        ("openai", {"LOOKUP_MODEL": "small"}, "small"),
    ],
)
def test_one_request_goes_to_the_lookup_model_with_its_token_cap(look, model, monkeypatch, wire, settings, sent):
    scripted = model(json.dumps(GOOD), wire=wire)
    for name, value in settings.items():
        monkeypatch.setenv(f"SEMPKG_AGENT_{name}", value)
    outcome = look(QUESTION)
    assert (type(outcome), outcome) == (dict, GOOD)
    assert [(request["model"], request["max_tokens"]) for request in scripted.requests] == [(sent, 1024)]
    assert not list(Path().iterdir()), "it wrote something"


def test_json_may_stand_in_a_fence(look, model):
    model(f"Here it is:\n```json\n{json.dumps(GOOD)}\n```")
    assert look(QUESTION) == GOOD


@pytest.mark.parametrize("cell_id", [8, "press", None])
def test_a_tool_error_calls_no_model(look, model, cell_id):
    scripted = model(json.dumps(GOOD))
    assert look(QUESTION, cell_id) == not_available(cell_id)
    assert not scripted.requests


def test_a_server_that_is_down_or_misnamed_is_not_available(look, monkeypatch):
    with dead_address() as address:
        for name in (address, "./no-such-program", "'unclosed"):
            monkeypatch.setenv("SEMPKG_AGENT_KB_MCP", name)
            assert look(QUESTION) == not_available(7)


def test_a_record_server_may_be_a_command(look, served, monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_KB_MCP", equipment_command(served))
    assert look(QUESTION, "7")["source"] == TRIP


@pytest.mark.parametrize("act", ["hang", "error"])
def test_a_record_server_that_hangs_or_sends_no_record_is_not_available(look, record, tmp_path, monkeypatch, act):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    server = Original(tmp_path / "server", get_equipment_kb=json.dumps(record))
    monkeypatch.setenv("SEMPKG_AGENT_KB_MCP", server.command)
    assert look(QUESTION)["source"] == TRIP
    monkeypatch.setenv("SEMPKG_AGENT_LOOKUP_TIMEOUT", "0.5")
    server.on_next_call(act)
    assert look(QUESTION) == not_available(7)
    assert not server.alive()


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=500),
        Reply(status=429),
        Reply(json.dumps(GOOD)[:30], finishes=False),
        "It trips at 110 °C.",
        "",
        json.dumps([GOOD]),
        json.dumps(GOOD | {"confidence": 7}),
        json.dumps(GOOD | {"answer": None}),
    ],
)
def test_a_failed_or_malformed_reply_is_not_retried(look, model, monkeypatch, caplog, reply):
    scripted = model(reply)
    monkeypatch.setenv("SEMPKG_AGENT_MAX_RETRIES", "3")
    assert look(QUESTION) == FAILED
    assert [(request["model"], request["max_tokens"]) for request in scripted.requests] == [("scripted", 1024)]
    assert "sk-secret" not in caplog.text


def test_a_model_that_stalls_meets_the_deadline(look, model, monkeypatch):
    model(json.dumps(GOOD), Reply(json.dumps(GOOD), stalls=True, finishes=False))
    assert look(QUESTION) == GOOD
    monkeypatch.setenv("SEMPKG_AGENT_LOOKUP_TIMEOUT", "3")
    assert look(QUESTION) == FAILED


def test_cancellation_passes_through(look, model):
    scripted = model(Reply(delay=60))

    async def cancelled():
        call = asyncio.create_task(answer_kb_question(7, QUESTION))
        while not (scripted.requests or call.done()):  # noqa: ASYNC110 (set by another thread)
            await asyncio.sleep(0.01)
        call.cancel()
        await call

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancelled())


def test_a_broken_setting_does_not_raise(look, monkeypatch, caplog):
    monkeypatch.setenv("SEMPKG_AGENT_LOOKUP_TIMEOUT", "soon")
    assert look(QUESTION) == not_available(7)
    assert "SEMPKG_AGENT_LOOKUP_TIMEOUT" in caplog.text


def test_a_fact_that_the_record_lacks_is_unknown(look, model):
    scripted = model(("Unknown, but probably 150 °C", None))
    outcome = look("At what winding temperature does it trip?")
    assert outcome == FAILED | {"answer": "unknown: could not tell whether the record holds this"}
    assert [(request["model"], request["max_tokens"]) for request in scripted.requests] == [("scripted", 1024)]


def test_an_oversized_record_is_narrowed(look, model, served, record):
    spares = {f"bin_{n}": {"stock_count": n, "shelf": "aisle four"} for n in range(2_000)}
    (served / "7.json").write_text(json.dumps({"spares": spares} | record))
    scripted = model(json.dumps(GOOD))
    assert look(QUESTION) == GOOD
    shown = scripted.requests[0]["messages"][-1]["content"]
    assert TRIP in shown
    assert len(shown) < 30_000


def test_importing_it_loads_no_state_and_no_server(monkeypatch):
    monkeypatch.delenv("SEMPKG_AGENT_KB_MCP")
    code = "import sys; from sempkg_agent import answer_kb_question; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "sempkg_agent.lookup.service" in loaded
    assert not {"sempkg_agent.state", "sempkg_agent.server", "sqlalchemy", "pydantic_ai"} & set(loaded)
