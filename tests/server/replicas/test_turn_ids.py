"""A turn with an id is answered and recorded once, however often and wherever it is sent."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from support.models import Reply
from support.replicas import QUESTION, ask, eventually

from sempkg_agent.state import claims

TURN = {"prompt": QUESTION, "turn_id": "0123456789abcdef"}


@pytest.fixture(autouse=True)
def no_answer_cache(configure, monkeypatch):
    configure(answer_cache=False)
    monkeypatch.setattr(claims, "POLL_SECONDS", 0.02)


def frames(reply):
    return (json.loads(line.removeprefix("data:")) for line in reply.iter_lines() if line.startswith("data:"))


def answer_ids(client, session_id):
    return [turn["answer"]["answer_id"] for turn in client.get(f"/v1/sessions/{session_id}").json()["turns"]]


def test_a_second_replica_waits_for_the_first_and_repeats_its_answer(state_db, use_model, replica):
    model = use_model(Reply("It is 5 [1].", gate=(gate := threading.Event())))
    first, second = replica(), replica()
    with ThreadPoolExecutor() as threads:
        original = threads.submit(ask, first, **TURN)
        eventually(lambda: model.requests)
        with second.stream("POST", "/v1/ask/stream", json=TURN) as reply:
            waiting = frames(reply)
            assert next(waiting)["type"] == "status"
            gate.set()
            [repeated] = [frame for frame in waiting if frame["type"] == "final"]
    answer = original.result()
    assert (repeated["answer_id"], repeated["replayed"], answer["replayed"]) == (answer["answer_id"], True, False)
    assert ask(second, **TURN) == answer | {"replayed": True}
    assert (len(model.requests), answer_ids(second, answer["session_id"])) == (1, [answer["answer_id"]])

    other = second.post("/v1/ask", json=TURN | {"prompt": "Something else?"})
    assert (other.status_code, other.json()["code"]) == (409, "conflict")


def test_a_turn_whose_first_sender_left_is_answered_for_the_second(state_db, use_model, replica):
    model = use_model(Reply("It is", stalls=True, finishes=False), "It is 5 [1].")
    first, second = replica(), replica()
    with first.stream("POST", "/v1/ask/stream", json=TURN) as leaving:
        eventually(lambda: model.requests)
        with second.stream("POST", "/v1/ask/stream", json=TURN) as staying:
            leaving.close()
            [final] = [frame for frame in frames(staying) if frame["type"] == "final"]
    assert (final["answer"], answer_ids(first, final["session_id"])) == ("It is 5 [1].", [final["answer_id"]])


def test_a_replica_that_was_taken_for_dead_gives_the_answer_that_was_recorded(
    state_db, use_model, replica, monkeypatch
):
    monkeypatch.setattr(claims, "ABANDONED", timedelta(0))
    model = use_model(Reply("Slowly, it is 5 [1].", gate=(gate := threading.Event())), "It is 5 [1].")
    first, second = replica(), replica()
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(ask, first, **TURN)
        eventually(lambda: model.requests)
        answer = ask(second, **TURN)
        gate.set()
    assert slow.result() == answer | {"replayed": True}
    assert answer_ids(first, answer["session_id"]) == [answer["answer_id"]]


def test_any_mix_of_repeats_and_replicas_records_each_turn_once(state_db, replica):
    chance, replicas = random.Random(7), [replica(), replica()]
    sent = [(chance.choice(replicas), f"turn-{chance.randrange(6):04}") for _ in range(30)]
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda each: ask(each[0], session_id="one", turn_id=each[1]), sent))
    given = {(turn_id, answer["answer_id"]) for (_, turn_id), answer in zip(sent, answers, strict=True)}
    assert sorted(answer_ids(replicas[0], "one")) == sorted(dict(given).values())
    assert len(given) == len(dict(given)) == sum(not answer["replayed"] for answer in answers)


def test_two_callers_may_use_one_turn_id(replica):
    client, ids = replica(), set()
    for _ in range(2):
        client.cookies.clear()
        client.post("/v1/login")
        ids.add(ask(client, **TURN)["answer_id"])
    assert len(ids) == 2


def test_a_question_goes_on_from_the_answer_that_it_names(add, state_db, replica):
    add({"config.py": "TIMEOUT = 30\n"}, version="2.0")
    client = replica()
    old, new = (ask(client, session_id="one", package="acme", version=version) for version in ("1.0", "2.0"))
    assert (old["kept_scope"], new["kept_scope"]) == (["acme@1.0"], ["acme@2.0"])
    assert ask(client, session_id="one", follows=old["answer_id"])["result"]["packages_searched"] == ["acme@1.0"]
    assert ask(client, session_id="one", follows="")["kept_scope"] == []

    client.delete("/v1/sessions/one")
    orphan = client.post("/v1/ask", json={"prompt": QUESTION, "session_id": "one", "follows": new["answer_id"]})
    assert (orphan.status_code, client.get("/v1/sessions/one").status_code) == (404, 404)


def test_a_conversation_that_is_deleted_during_a_follow_up_stays_deleted(state_db, use_model, replica):
    model = use_model("It is 5 [1].", Reply("Still 5 [1].", gate=(gate := threading.Event())))
    client = replica()
    first = ask(client, session_id="one")
    with ThreadPoolExecutor() as threads:
        follow_up = threads.submit(ask, client, session_id="one", follows=first["answer_id"])
        eventually(lambda: len(model.requests) == 2)
        client.delete("/v1/sessions/one")
        gate.set()
    assert (follow_up.result()["saved"], client.get("/v1/sessions/one").status_code) == (False, 404)
