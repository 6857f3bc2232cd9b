"""`compare_to` over REST, its stream, MCP and A2A."""

import asyncio
import json

from mcp import Client
from support.models import scripted_model
from support.releases import NEW, OLD
from support.servers import service, using

QUESTION = "Why does before_dispatch no longer work?"


async def over_mcp(rest, arguments):
    async with Client(str(rest.base_url.join("/mcp"))) as client:
        return (await client.call_tool("ask", arguments)).structured_content


def over_a2a(rest, metadata):
    message = {"role": "ROLE_USER", "messageId": "1", "parts": [{"text": QUESTION}], "metadata": metadata}
    body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    task = rest.post("/a2a", json=body, headers={"A2A-Version": "1.0"}).json()["result"]["task"]
    return {"result": task["artifacts"][0]["parts"][0]["data"]}


def test_every_transport_asks_across_two_versions(add, workspace):
    add(OLD, version="1.0")
    add(NEW, version="2.0")
    body = {"prompt": QUESTION, "compare_to": "1.0"}
    with service(workspace) as rest:
        frames = [line[5:] for line in rest.post("/v1/ask/stream", json=body).iter_lines() if line.startswith("data:")]
        answers = [
            rest.post("/v1/ask", json=body).json(),
            json.loads(frames[-2]),
            asyncio.run(over_mcp(rest, body)),
            over_a2a(rest, {"compare_to": "1.0"}),
        ]
        refused = [rest.post("/v1/ask", json=body | {"compare_to": other}).status_code for other in ("9", "2.0")]
    assert [[finding["side"] for finding in each["result"]["findings"][:2]] for each in answers] == [["old", "new"]] * 4
    assert refused == [404, 422]


def test_the_answer_cache_tells_comparing_turns_apart(add, workspace):
    for version, files in {"1.0": OLD, "1.5": OLD, "2.0": NEW}.items():
        add(files, version=version)
    scopes = [{}, {"compare_to": "1.0"}, {"compare_to": "1.5"}, {"version": "1.0", "compare_to": "2.0"}]
    with scripted_model("So [1].") as model, service(workspace, answer_cache=True, **using(model)) as rest:
        answers = [rest.post("/v1/ask", json={"prompt": "How are labels printed?", **each}).json() for each in scopes]
    assert [answer["usage"]["cached"] for answer in answers] == [False, False, False, True]
