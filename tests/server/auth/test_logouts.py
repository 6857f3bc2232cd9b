"""Logging out, and requests that were meant for another caller."""

import pytest
from support.replicas import eventually
from support.servers import service


def admits(client):
    return client.get("/v1/sessions").status_code == 200


@pytest.mark.parametrize("kind", ["named", "shared"])
def test_a_logout_ends_every_copy_of_the_cookie_for_good(kind, workspace, state_db, token, client_of):
    secret = token("add", "ann") if kind == "named" else "sesame"
    with service(workspace, "rest", auth_token="sesame") as one, service(workspace, "rest", auth_token="sesame") as two:
        elsewhere = client_of(one)
        for client in (one, elsewhere):
            client.post("/v1/login", json={"token": secret})
        copied = dict(one.cookies)
        one.post("/v1/login")  # as each visit does
        here, there = client_of(one, cookies=copied), client_of(two, cookies=copied)
        assert admits(there)

        assert one.post("/v1/logout").status_code == 204
        assert not admits(here)
        eventually(lambda: not admits(there))
        one.post("/v1/login", json={"token": secret})
        assert [admits(each) for each in (one, elsewhere, here)] == [True, True, False]
    with service(workspace, "rest", auth_token="sesame") as restarted:
        assert client_of(restarted, cookies=copied).post("/v1/login").status_code == 401


def test_a_logout_in_an_outage_holds_at_once_and_is_stored_afterwards(workspace, outage, client_of):
    with service(workspace, "rest", auth_token="sesame") as one, service(workspace, "rest", auth_token="sesame") as two:
        one.post("/v1/login", json={"token": "sesame"})
        here, there = (client_of(each, cookies=dict(one.cookies)) for each in (one, two))
        assert admits(there)
        with outage():
            assert one.post("/v1/logout").status_code == 204
            assert here.get("/v1/models").status_code == 401
        eventually(lambda: there.get("/v1/models").status_code == 401)


def test_a_request_that_was_meant_for_another_caller_is_refused(workspace, token):
    secrets = {name: token("add", name) for name in ("ann", "bob")}
    with service(workspace, "rest", admin_token="operator") as client:
        assert "admin token" in client.post("/v1/login", json={"token": "operator"}).json()["detail"]
        client.post("/v1/login", json={"token": secrets["ann"]})
        client.headers["Sempkg-Caller"] = client.get("/v1/me").json()["id"]
        assert admits(client)
        client.post("/v1/login", json={"token": secrets["bob"]})
        assert client.post("/v1/ask", json={"prompt": "What is TIMEOUT?"}).status_code == 412
        del client.headers["Sempkg-Caller"]
        assert client.get("/v1/sessions").json()["total"] == 0
