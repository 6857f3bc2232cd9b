"""`serve`, as its own process."""

import httpx2
from support.servers import dead_address, serving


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
