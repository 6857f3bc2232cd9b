"""`serve`, as its own process."""

import socket
import time
from functools import partial

import httpx2
import pytest
from support.models import Reply, scripted_model
from support.servers import dead_address, server_process, serving, using


def test_the_routes_answer_as_the_command_line_does(cli, add, workspace):
    add({"config.py": "TIMEOUT = 5\n"})
    with serving(workspace) as address, httpx2.Client(base_url=address, timeout=60) as client:
        assert client.get("/healthz").json()["status"] == "ok"
        assert client.get("/v1/corpus").json() == cli.json("list")
        assert (
            client.post("/v1/search", json={"query": "timeout"}).json()["hits"] == cli.json("search", "timeout")["hits"]
        )

        answer = client.post("/v1/ask", json={"prompt": "What is TIMEOUT?"}).json()
        assert answer["result"] == cli.json("ask", "What is TIMEOUT?")["result"]
        assert answer["usage"]["model"] == "local"

        unknown = client.post("/v1/ask", json={"prompt": "x", "version": "9"})
        assert (unknown.status_code, "acme@1.0" in unknown.json()["detail"]) == (404, True)
        empty = client.post("/v1/ask", json={"prompt": ""})
        assert (empty.status_code, "it is empty" in empty.json()["detail"]) == (422, True)


def test_a_port_in_use_is_one_message(cli):
    with dead_address() as address:
        outcome = cli("serve", "--port", address.rpartition(":")[2])
    assert outcome.status == 1
    assert "Try another --port" in outcome.err


def test_a_stop_lets_the_answer_in_flight_finish(add, workspace):
    add({"config.py": "TIMEOUT = 5\n"})
    headers = {"Authorization": "Bearer sesame", "X-Request-Id": "from-proxy"}
    with (
        scripted_model(Reply("It is 5 [1].", delay=60)) as model,
        server_process(workspace, auth_token="sesame", log_level="debug", **using(model)) as (server, address),
        httpx2.stream(
            "POST", f"{address}/v1/ask/stream", json={"prompt": "TIMEOUT?"}, headers=headers, timeout=60
        ) as reply,
    ):
        server.terminate()
        while is_listening(address):
            time.sleep(0.05)
        model.stopped.set()
        assert b'"status": "answered"' in reply.read()
        server.wait(60)
    log = (workspace / "serve.log").read_text()
    assert "[from-proxy] 127.0.0.1 POST /v1/ask/stream 200" in log
    assert [word for word in ("sesame", "TIMEOUT", "ERROR") if word in log] == []


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0


@pytest.fixture
def start(cli, monkeypatch):
    """Runs `serve` up to the point where it would take requests."""
    monkeypatch.setattr("sempkg_agent.server.logs.configure", lambda _: None)
    monkeypatch.setattr("sempkg_agent.server.runner.run", lambda _, listeners: [each.close() for each in listeners])
    return partial(cli, "serve", "--port", "0")


def test_listening_beyond_loopback_without_a_token_is_warned_of(start, monkeypatch):
    assert "WARNING" not in start().err
    assert "WARNING" in start("--host", "0.0.0.0").err
    monkeypatch.setenv("SEMPKG_AGENT_AUTH_TOKEN", "sesame")
    assert "WARNING" not in start("--host", "0.0.0.0").err


def test_all_listens_on_three_ports(start):
    assert [start(*options).err.count("http://") for options in ([], ["--transport", "all"])] == [1, 3]


def test_the_workspace_is_synced_on_start_when_asked(start, cli, add, tmp_path, monkeypatch):
    add({"config.py": "TIMEOUT = 5\n"})
    (tmp_path / "sources/acme-1.0/config.py").write_text("TIMEOUT = 9\n")
    for value, status, seconds in (("0", 0, 5), ("soon", 2, 5), ("1", 0, 9)):
        monkeypatch.setenv("SEMPKG_SYNC_ON_START", value)
        assert start().status == status
        assert cli.json("search", "timeout")["hits"][0]["snippet"] == f"TIMEOUT = {seconds}"
