"""REST, MCP and A2A, through their real clients."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager

import httpx
import httpx2
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_data_parts, get_message_text, new_data_part, new_text_part
from a2a.types import CancelTaskRequest, Message, Role, SendMessageRequest, TaskState
from google.protobuf.json_format import MessageToDict
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.models import Reply, scripted_model
from support.original_mcp import Original
from support.servers import service, using

from sempkg_agent.contract.events import Working
from sempkg_agent.server.a2a import tasks

QUESTION = "What is the timeout?"
TOKEN = {"Authorization": "Bearer sesame"}


@pytest.fixture(autouse=True)
def corpus(add):
    for version, seconds in (("1.0", 5), ("2.0", 9)):
        add({"config.py": f"def timeout():\n    return {seconds}\n"}, version=version)


@asynccontextmanager
async def a2a_client(rest, streaming=True):
    async with httpx.AsyncClient(headers=TOKEN, timeout=60) as http:
        yield await create_client(str(rest.base_url), ClientConfig(httpx_client=http, streaming=streaming))


def message(text, data=None, **ids):
    parts = [new_text_part(text), *([new_data_part(data)] if data else [])]
    return SendMessageRequest(message=Message(role=Role.ROLE_USER, message_id=uuid.uuid4().hex, parts=parts, **ids))


async def over_a2a(rest, scope):
    async with a2a_client(rest, streaming=False) as client:
        [reply] = [each async for each in client.send_message(message(QUESTION, scope))]
    [artifact] = reply.task.artifacts
    [result] = get_data_parts(artifact.parts)
    return MessageToDict(artifact.metadata) | {"result": result, "markdown": artifact.parts[1].text}


async def over_mcp(rest, arguments, tool="ask"):
    async with (
        httpx2.AsyncClient(headers=TOKEN, cookies=rest.cookies, timeout=60) as http,
        Client(streamable_http_client(str(rest.base_url.join("/mcp")), http_client=http)) as client,
    ):
        return await client.call_tool(tool, {"prompt": QUESTION, **arguments} if tool == "ask" else arguments)


def old_request(method, text=QUESTION, **data):
    """In protocol 0.3, as the original's clients write it."""
    parts = [{"kind": "text", "text": text}, {"kind": "data", "data": data}]
    params = {"message": {"role": "user", "messageId": uuid.uuid4().hex, "parts": parts}}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def rpc(client, method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post("/a2a", json=body, headers={"A2A-Version": "1.0"}).json()


def frames(reply):
    return [json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:")]


@pytest.mark.parametrize("explained", [False, True])
def test_every_transport_gives_the_same_answer(workspace, explained):
    scope = {"package": "acme", "version": "1.0", "max_findings": 3}
    with (
        scripted_model("It is 5 [1].") as model,
        service(workspace, auth_token="sesame", **(using(model) if explained else {})) as rest,
    ):
        body = {"prompt": QUESTION, **scope}
        mcp = asyncio.run(over_mcp(rest, scope))
        answers = [
            rest.post("/v1/ask", json=body, headers=TOKEN).json(),
            frames(rest.post("/v1/ask/stream", json=body, headers=TOKEN))[-2],
            mcp.structured_content | {"markdown": mcp.content[0].text},
            asyncio.run(over_a2a(rest, scope)),
        ]
    first, *others = [(each["result"], each["markdown"], each["usage"] | {"elapsed_ms": 0}) for each in answers]
    assert others == [first] * 3
    assert ("return 5" in first[0]["findings"][0]["snippet"], first[2]["requests"]) == (True, int(explained))
    assert len({each["answer_id"] for each in answers}) == 4


def test_the_originals_a2a_clients_keep_working(workspace, cli, monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_PUBLIC_URL", "https://docs.example/kb")
    with service(workspace) as rest:
        card = rest.get("/.well-known/agent.json").json()
        assert card == rest.get("/.well-known/agent-card.json").json() == json.loads(cli("card").out)
        assert (card["url"], card["skills"][0]["id"]) == ("https://docs.example/kb/", "retrieve_package_context")

        task = rest.post("/", json=old_request("message/send", package="acme@1.0")).json()["result"]
        [artifact] = task["artifacts"]
        assert (task["status"]["state"], artifact["name"]) == ("completed", "context_result")
        events = [frame["result"] for frame in frames(rest.post("/", json=old_request("message/stream")))]
        assert [each["status"]["state"] for each in events if "status" in each] == ["submitted", "working", "completed"]
        for each, version in ((artifact, "1.0"), (events[-2]["artifact"], "2.0")):
            [finding] = each["parts"][0]["data"]["findings"]
            assert (finding["version"], repr(finding["start_line"])) == (version, "1")


def test_refusals_name_their_cause_on_every_transport(workspace):
    with service(workspace) as rest:
        for arguments, cause in (({"version": "7"}, "acme@1.0"), ({"max_findings": 0}, "max_findings")):
            assert cause in rest.post("/v1/ask", json={"prompt": QUESTION, **arguments}).json()["detail"]
            refused = asyncio.run(over_mcp(rest, arguments))
            assert (refused.is_error, cause in refused.content[0].text) == (True, True)
            status = rest.post("/", json=old_request("message/send", **arguments)).json()["result"]["status"]
            reason = status["message"]["parts"][0]["text"]
            assert (status["state"], reason.startswith("Retrieval failed: "), cause in reason) == ("failed", True, True)


@pytest.mark.usefixtures("state_db")
def test_an_a2a_task_asks_back_resumes_and_is_cancelled(workspace):
    async def converse(rest):
        async with a2a_client(rest) as client:
            first, *_, artifact, last = [each async for each in client.send_message(message(QUESTION))]
            status = last.status_update.status
            assert (status.state, get_message_text(status.message)) == (TaskState.TASK_STATE_INPUT_REQUIRED, "Which?")
            assert artifact.artifact_update.artifact.name == "clarification"
            *_, last = [each async for each in client.send_message(message("The usual", task_id=first.task.id))]
            assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED
            assert QUESTION in json.dumps(model.requests[1])

            async for event in client.send_message(message("What else is the timeout?")):
                if event.status_update.status.state == TaskState.TASK_STATE_WORKING:
                    await client.cancel_task(CancelTaskRequest(id=event.status_update.task_id))
            assert event.status_update.status.state == TaskState.TASK_STATE_CANCELED

    replies = Reply(calls=[("ask_user", {"question": "Which?"})]), "It is 9 [1].", Reply("It", stalls=True)
    with scripted_model(*replies) as model, service(workspace, **using(model)) as rest:
        asyncio.run(converse(rest))


@pytest.mark.usefixtures("state_db")
def test_tasks_are_private_and_few(workspace, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TASKS", 3)
    with service(workspace) as ann, httpx2.Client(base_url=ann.base_url, timeout=60) as shared:
        ann.post("/v1/login")
        old, kept, *_ = [ann.post("/", json=old_request("message/send")).json()["result"]["id"] for _ in range(3)]
        theirs = shared.post("/", json=old_request("message/send")).json()["result"]
        assert rpc(ann, "GetTask", id=kept)["result"]["id"] == kept
        assert len(rpc(ann, "ListTasks")["result"]["tasks"]) == 2
        for client, method, task in ((ann, "GetTask", old), (shared, "GetTask", kept), (shared, "CancelTask", kept)):
            assert rpc(client, method, id=task)["error"]["code"] == -32001
        assert rpc(shared, "ListTasks")["result"]["tasks"] == []
        assert len(rpc(shared, "ListTasks", contextId=theirs["contextId"])["result"]["tasks"]) == 1

        asyncio.run(over_mcp(ann, {}))
        assert ann.get("/v1/sessions").json()["total"] == 4


def test_an_mcp_backend_stands_behind_the_tools_too(workspace, tmp_path):
    listing = "**Installed bundles:**\n  • **pumps** @ 1.9.0  [indexed]  [workspace]"
    original = Original(tmp_path / "original", list_packages=listing, list_files="valve.py")
    with service(workspace, mcp_command=original.command, mcp_pool_size=1) as rest:
        assert "pumps" in rest.get("/v1/config").json()["installed"]
        assert "valve.py" in asyncio.run(over_mcp(rest, {"package": "pumps"}, "list_files")).content[0].text
        assert rest.get("/healthz").json()["pool"]["ready"] == 1
    assert not original.alive()


@pytest.mark.parametrize(("transport", "offered"), [("chat", "/v1/ask"), ("mcp", "/mcp"), ("a2a", "/a2a")])
def test_a_chosen_transport_is_the_only_one(workspace, transport, offered):
    with service(workspace, transport) as rest:
        assert [path for path in ("/v1/ask", "/mcp", "/a2a") if rest.post(path).status_code != 404] == [offered]
        assert f'route="{offered}"' in rest.get("/metrics").text


def test_an_unexpected_error_reaches_no_client_in_its_own_words(workspace, monkeypatch):
    async def broken(*_, **__):
        yield Working(model="local", session_id="s")
        raise RuntimeError("hunter2")

    monkeypatch.setattr("sempkg_agent.Assistant.stream", broken)
    with service(workspace) as rest:
        replies = [rest.post(path, json={"prompt": QUESTION}) for path in ("/v1/ask", "/v1/ask/stream")]
        replies += [rest.post("/", json=old_request(method)) for method in ("message/send", "message/stream")]
        for reply in replies:
            assert ("hunter2" in reply.text, reply.headers["x-request-id"] in reply.text) == (False, True)
        refused = asyncio.run(over_mcp(rest, {}))
        assert (refused.is_error, "hunter2" in refused.content[0].text) == (True, False)
