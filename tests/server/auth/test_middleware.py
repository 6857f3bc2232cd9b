"""Authentication in front of every route, and each caller's history behind it."""

import re

import httpx2
import pytest
from fastapi.routing import iter_route_contexts
from support.servers import service

TOKEN = {"Authorization": "Bearer sesame"}
ADMIN = {"Authorization": "Bearer operator"}
QUESTION = {"prompt": "What is TIMEOUT?"}
CARD_PATHS = ["/.well-known/agent.json", "/.well-known/agent-card.json"]


@pytest.fixture(autouse=True)
def corpus(add):
    add({"config.py": "TIMEOUT = 5\n"})


def every_route(app):
    for route in iter_route_contexts(app.routes):
        for method in (route.methods or {"GET"}) - {"HEAD"}:
            yield method, re.sub(r"\{.*?\}", "x", route.path or "")


def test_every_route_is_locked_but_the_few_named_here(workspace):
    allowed = {("GET", path) for path in ["/", "/healthz", "/v1/me", *CARD_PATHS]} | {("POST", "/v1/login")}
    with service(workspace, auth_token="sesame", admin_token="operator") as client:
        routes = set(every_route(client.app))
        assert {("POST", "/mcp"), ("POST", "/"), ("GET", "/metrics"), ("DELETE", "/v1/sessions/x")} <= routes
        for method, path in routes - allowed:
            if not path.startswith("/assets"):
                wrong = TOKEN if path.startswith("/v1/admin/") else ADMIN
                for headers in ({}, wrong, {"Authorization": "Bearer"}, {"Authorization": "Basic sesame"}):
                    assert client.request(method, path, headers=headers).status_code == 401, (method, path, headers)
        for path in ["/healthz", "/v1/me", *CARD_PATHS]:
            reply = client.get(path)
            assert (reply.status_code, "acme" in reply.text) == (200, False)
        assert client.get("/v1/corpus", headers={"Authorization": "bearer sesame"}).status_code == 200


def test_admin_routes_are_off_without_their_token(workspace):
    with service(workspace) as client:
        reply = client.post("/v1/admin/refresh", headers={"Authorization": "Bearer x"})
        assert (reply.status_code, "SEMPKG_AGENT_ADMIN_TOKEN" in reply.text) == (403, True)


def test_a_cookie_outlives_a_restart_but_not_its_token(workspace):
    with service(workspace, auth_token="sesame", admin_token="operator") as client:
        for body in ({}, {"token": "wrong"}, {"token": "sésame"}, {"token": " "}):
            assert client.post("/v1/login", json=body).status_code == 401
        cookie = client.post("/v1/login", json={"token": "sesame\n"}).headers["set-cookie"]
        assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, "sesame" in cookie) == (True, True, False)
        client.post("/v1/ask", json=QUESTION)
        assert client.post("/v1/admin/refresh").status_code == 401
        jar = client.cookies
    with service(workspace, auth_token="sesame") as client:
        client.cookies = jar
        assert client.post("/v1/login").status_code == 204
        assert client.get("/v1/sessions").json()["total"] == 1
        name, value = next(iter(client.cookies.items()))
        altered = {"Cookie": f"{name}=x{value[1:]}"}
        assert httpx2.get(client.base_url.join("/v1/sessions"), headers=altered).status_code == 401
    with service(workspace, auth_token="changed") as client:
        client.cookies = jar
        for _ in ("the token has changed", "logged out"):
            assert client.get("/v1/sessions").status_code == client.post("/v1/login").status_code == 401
            client.post("/v1/login", json={"token": "changed"})
            assert client.get("/v1/sessions").json()["total"] == 1
            assert client.post("/v1/logout").status_code == 204


def test_a_caller_has_only_its_own_conversations(workspace):
    with service(workspace) as ann, httpx2.Client(base_url=ann.base_url, timeout=60) as other:
        ann.post("/v1/login", json={})
        answer = ann.post("/v1/ask", json=QUESTION | {"session_id": "a/b"}).json()
        vote, path = {"answer_id": answer["answer_id"], "rating": "up"}, "/v1/sessions/a/b"
        assert other.get("/v1/sessions").status_code == 403
        for _ in ("without a cookie", "with its own"):
            assert other.get(path).status_code == other.delete(path).status_code == 404
            assert other.patch(path, json={"title": "Mine"}).status_code == 404
            assert other.post("/v1/feedback", json=vote).status_code == 404
            other.post("/v1/login")
            assert other.get("/v1/sessions").json()["total"] == 0

        assert ann.post("/v1/feedback", json=vote).status_code == 200
        assert ann.patch(path, json={"title": "Deadlines"}).json()["title"] == "Deadlines"
        assert [ann.get("/v1/sessions", params={"q": q}).json()["total"] for q in ("deadl", "other")] == [1, 0]
        [turn] = ann.get(path).json()["turns"]
        assert (turn["answer"], turn["rating"]) == (answer, "up")
        assert (ann.delete(path).status_code, ann.get(path).status_code) == (204, 404)


def test_other_sites_are_kept_out(workspace):
    with service(
        workspace, public_url="https://docs.example/kb/", allowed_hosts="agent:8900, *.corp.example"
    ) as client:

        def status(path="/v1/login", **headers):
            return client.post(path, headers={k.replace("_", "-"): v for k, v in headers.items()}).status_code

        for host in ("localhost:1", "[::1]:8900", "Docs.Example", "agent:8900", "a.corp.example"):
            assert status(host=host, origin=f"http://{host}") == 204, host
        for path in ("/v1/login", "/mcp", "/"):
            assert status(path, host="other.example") == status(path, host="[") == 403
            assert status(path, origin="https://other.example") == status(path, origin="null") == 403
            assert status(path, origin="http://127.0.0.1:1", sec_fetch_site="same-site") == 403
        assert status(origin="http://proxy.example", sec_fetch_site="same-origin") == 204
        cookie = client.post("/v1/login", headers={"Origin": "https://docs.example"}).headers["set-cookie"]
        assert ("Path=/kb;" in cookie, "Secure" in cookie) == (True, True)
