"""The service as a process: its ports, its start-up threads, its children and its standard error."""

import asyncio
import json
import os
import socket
import subprocess
import sys

from mcp import Client, StdioServerParameters, stdio_client
from support.models import scripted_model
from support.original_mcp import Original
from support.waiting import until

from sempkg_agent import Assistant
from sempkg_agent.contract.lookup import LookupRequest
from sempkg_agent.server import runner

UNLOCKED_IMPORTS = """
import sys
from fastapi.testclient import TestClient
from sempkg_agent import Assistant
from sempkg_agent.lazy_imports import IMPORTING

class Spy:
    def find_spec(name, *_):
        if name.partition(".")[0] in ("pydantic_ai", "openai", "anthropic", "a2a") and not IMPORTING._is_owned():
            print(name)

sys.meta_path.insert(0, Spy)
from sempkg_agent.server.app import create_app
with TestClient(create_app(Assistant(sys.argv[1])), "http://localhost") as client:
    print(client.post("/v1/ask", json={"prompt": "What is TIMEOUT?"}).json()["result"]["answer"])
    client.get("/.well-known/agent.json").raise_for_status()
"""


def test_the_model_and_a2a_libraries_are_imported_under_the_one_lock(add, workspace):
    add({"config.py": "TIMEOUT = 5\n"})
    with scripted_model("It is 5 [1].") as model:
        line, environment = [sys.executable, "-c", UNLOCKED_IMPORTS, workspace], os.environ | model.environment()
        done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "It is 5 [1].\n"), done.stderr


def test_an_explicit_all_listens_on_the_next_two_ports_as_well(cli, monkeypatch):
    """The ports are noted and not bound: no test can count on three in a row being free."""
    requested, served = [], []

    def listen(host, port):
        requested.append(port)
        return socket.create_server((host, 0))

    def run(_app, listeners):
        served.append(len(listeners))
        for listener in listeners:
            listener.close()

    monkeypatch.setattr(runner, "listen", listen)
    monkeypatch.setattr(runner, "run", run)
    monkeypatch.setattr("sempkg_agent.server.logs.configure", lambda _: None)
    cli("serve", "--transport", "all")
    cli("serve", "--port", "9100")
    assert (requested, served) == ([8900, 8901, 8902, 9100], [3, 1])


def test_the_record_server_shows_in_health_and_restarts_with_a_refresh(workspace, tmp_path, configure):
    server = Original(tmp_path / "server", get_equipment_kb=json.dumps({"structured_data": {"weight_kg": 5}}))
    configure(kb_mcp=server.command, lookup_timeout=30)
    request = LookupRequest(cell_id=7, question="What is the weight?")

    async def story(assistant):
        assert "5" in (await assistant.lookup(request)).answer
        health = await assistant.health()
        assert (health.status, health.pool, health.kb_pool.size) == ("ok", None, 2)

        server.reply(get_equipment_kb=json.dumps({"structured_data": {"weight_kg": 9}}))
        await assistant.refresh()
        assert "9" in (await assistant.lookup(request)).answer

        server.on_start("die")
        await assistant.refresh()
        health = await assistant.health()
        assert (health.status, health.kb_pool.ready) == ("degraded", 0)
        await assistant.aclose()
        await until(lambda: not server.alive())

    asyncio.run(story(Assistant(workspace)))


def test_a_refused_tool_call_on_stdio_leaves_standard_error_empty(add, workspace, tmp_path):
    add({"config.py": "TIMEOUT = 5\n"})
    arguments = ["-m", "sempkg_agent", "-C", str(workspace), "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def refused(log):
        async with Client(stdio_client(server, errlog=log)) as client:
            return await client.call_tool("query", {"query": "timeout", "package": "absent"})

    with (tmp_path / "stderr").open("w") as log:
        assert asyncio.run(refused(log)).is_error
    assert (tmp_path / "stderr").read_text() == ""
