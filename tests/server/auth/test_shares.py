"""Sharing one answer by a link."""

import logging

import pytest
from support.servers import service

QUESTION = {"prompt": "What is TIMEOUT?"}


@pytest.mark.usefixtures("state_db")
def test_a_link_shows_one_turn_behind_authentication_until_it_is_taken_back(workspace, token, client_of, caplog):
    caplog.set_level(logging.INFO, "sempkg_agent")
    with service(workspace, "rest") as stranger, service(workspace, "rest") as replica:
        ann, bob = client_of(stranger, token("add", "ann")), client_of(replica, token("add", "bob"))
        ann.post("/v1/ask", json={"prompt": "An earlier question", "session_id": "private"})
        answer = ann.post("/v1/ask", json=QUESTION | {"session_id": "private"}).json()
        own = {"answer_id": answer["answer_id"]}
        ann.post("/v1/feedback", json=own | {"rating": "down", "comment": "private"}).raise_for_status()

        assert bob.post("/v1/shares", json=own).status_code == 404
        share = ann.post("/v1/shares", json=own).json()
        link = f"/v1/shares/{share['share_id']}"
        assert ann.post("/v1/shares", json=own).json() == share
        assert ann.get("/v1/shares").json() == {"shares": [share], "total": 1}
        assert [ann.get("/v1/shares", params={"session_id": each}).json()["total"] for each in ("private", "x")] == [
            1,
            0,
        ]
        assert bob.get("/v1/shares", params={"session_id": "private"}).json()["total"] == 0

        shown = bob.get(link)
        assert (shown.json()["question"], shown.json()["result"]) == (QUESTION["prompt"], answer["result"])
        assert [each for each in ("private", "earlier", "token:ann", answer["answer_id"]) if each in shown.text] == []
        assert (stranger.get(link).status_code, bob.delete(link).status_code) == (401, 404)
        assert (ann.delete(link).status_code, bob.get(link).status_code) == (204, 404)

        again = f"/v1/shares/{ann.post('/v1/shares', json=own).json()['share_id']}"
        assert [bob.get(each).status_code for each in (link, again, "/v1/shares/%00")] == [404, 200, 404]
        ann.delete("/v1/sessions/private")
        assert (bob.get(again).status_code, ann.get("/v1/shares").json()["total"]) == (404, 0)
        assert share["share_id"] not in ann.get("/metrics").text
    logged = [record.getMessage() for record in caplog.records if record.name.startswith("sempkg_agent")]
    assert any("GET /v1/shares/ID 200" in line for line in logged)
    assert share["share_id"] not in "".join(logged)


def test_clients_that_only_share_a_token_must_name_the_conversation(workspace):
    with service(workspace, "rest") as client:
        answer = client.post("/v1/ask", json=QUESTION).json()
        share = client.post("/v1/shares", json={"answer_id": answer["answer_id"]}).json()
        assert client.get("/v1/shares").status_code == 403
        assert client.get("/v1/shares", params={"session_id": answer["session_id"]}).json()["shares"] == [share]
