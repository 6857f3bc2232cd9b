"""Short words for what the tests of replicas ask of a service."""

import time
import uuid

ADMIN = {"Authorization": "Bearer operator"}
QUESTION = "What is TIMEOUT?"


def ask(client, prompt=QUESTION, **fields):
    return client.post("/v1/ask", json={"prompt": prompt, **fields}).raise_for_status().json()


def refresh(client):
    return client.post("/v1/admin/refresh", headers=ADMIN).raise_for_status().json()


def health(client):
    return client.get("/healthz").raise_for_status().json()


def serves(client, text):
    return text in client.post("/v1/search", json={"query": "TIMEOUT"}).raise_for_status().text


def rpc(client, method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    reply = client.post("/a2a", json=body, headers={"A2A-Version": "1.0"}).json()
    return reply.get("result", reply)


def send(client, text=QUESTION, waits=True, **ids):
    message = {"role": "ROLE_USER", "messageId": uuid.uuid4().hex, "parts": [{"text": text}], **ids}
    return rpc(client, "SendMessage", message=message, configuration={"returnImmediately": not waits})["task"]


def state(task):
    return task.get("status", {}).get("state", "").removeprefix("TASK_STATE_").lower()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result
