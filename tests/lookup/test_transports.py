import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient
from mcp import Client

from sempkg_agent import Assistant
from sempkg_agent.server.app import create_app
from sempkg_agent.server.mcp import create_server

QUESTION = "At what outlet temperature does it trip?"
TRIP = "/structured_data/thresholds/airend_outlet_temp_c/trip"


def test_every_transport_gives_the_same_answer(cell, look, cli, workspace):
    cell()

    async def over_mcp(request):
        async with Client(create_server(Assistant(workspace))) as client:
            result = await client.call_tool("ask_kb_builder", request)
        assert not result.is_error
        return json.loads(result.content[0].text)

    with TestClient(create_app(Assistant(workspace))) as rest:
        for cell_id, source in ((7, TRIP), ("7", TRIP), (8, None)):
            request, expected = {"cell_id": cell_id, "question": QUESTION}, look(QUESTION, cell_id)
            assert expected["source"] == source
            assert rest.post("/v1/lookup", json=request).raise_for_status().json() == expected
            assert asyncio.run(over_mcp(request)) == expected
            assert cli.json("lookup", cell_id, QUESTION) == expected
    confidence = look(QUESTION)["confidence"]
    assert cli("lookup", 7, QUESTION).out == f"airend outlet temp, trip: 110 °C\n{TRIP} (confidence {confidence})\n"


def test_an_invalid_request_is_refused(cli, workspace):
    rest = TestClient(create_app(Assistant(workspace)))
    for wrong in ({"cell_id": True}, {"cell_id": ""}, {"question": " "}, {"question": "x" * 2_001}):
        assert rest.post("/v1/lookup", json={"cell_id": 7, "question": QUESTION} | wrong).status_code == 422
    assert cli("lookup", 7, " ").status == 2


def test_the_server_counts_lookups_against_the_budget_and_the_function_does_not(
    cell, look, model, workspace, monkeypatch, caplog
):
    cell()
    scripted = model(("110 °C", TRIP))
    monkeypatch.setenv("SEMPKG_AGENT_DAILY_BUDGET_USD", "0.0001")
    assert look(QUESTION)["source"] == TRIP
    assert not (workspace / ".sempkg/state.db").exists()
    with TestClient(create_app(Assistant(workspace))) as rest:
        first, second = (rest.post("/v1/lookup", json={"cell_id": 7, "question": QUESTION}) for _ in range(2))
        assert rest.post("/v1/ask", json={"prompt": QUESTION}).status_code == 429
    assert first.json()["source"] == TRIP
    assert (second.status_code, second.json()["answer"]) == (200, "KB query failed — information unavailable")
    assert len(scripted.requests) == 2
    assert "DAILY_BUDGET_USD" in caplog.text


def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples/investigator.py"
    printed = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True).stdout
    assert "outlet temperature is past its alert (104 > 102)" in printed
    assert "winding temperature: no trip on record" in printed
    assert "KB not available for cell 99" in printed


def test_a_lookup_is_charged_to_its_caller(cell, model, workspace):
    cell()
    model(("110 °C", TRIP))
    request = {"cell_id": 7, "question": QUESTION}
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "ask_kb_builder", "arguments": request},
    }
    with TestClient(create_app(Assistant(workspace))) as browser:
        browser.post("/v1/login").raise_for_status()
        browser.post("/v1/lookup", json=request).raise_for_status()
        browser.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"}).raise_for_status()
    with closing(sqlite3.connect(workspace / ".sempkg/state.db")) as database:
        assert [caller[:8] for (caller,) in database.execute("SELECT owner FROM charges")] == ["browser-"] * 2


def test_the_route_loads_without_the_mcp_library():
    check = "import sys, sempkg_agent.server.routes.lookup; sys.exit('mcp' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
