"""The gap report, from real questions and votes."""

import asyncio
import csv
import io
import random
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.contract.conversations import FeedbackRequest
from sempkg_agent.evaluation import clustering, gaps
from sempkg_agent.server.app import create_app
from sempkg_agent.state import reports
from sempkg_agent.state.schema.history import turns

TIMEOUTS = "# Timeouts\n\nThe request timeout is 30 seconds by default.\n"
KAFKA = "# Kafka\n\nTo connect to a Kafka broker, set the broker address.\n"


@pytest.fixture
def ask(add, workspace):
    add({"timeouts.md": TIMEOUTS})

    def ask(*questions, rating=None, comment=None):
        async def run():
            assistant = Assistant(workspace)
            for question in questions:
                answer = await assistant.ask(question)
                if rating:
                    vote = FeedbackRequest(answer_id=answer.answer_id, rating=rating, comment=comment)
                    await assistant.conversations.rate("", vote)
            await assistant.aclose()

        asyncio.run(run())

    return ask


@pytest.fixture
def admin(workspace, monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_ADMIN_TOKEN", "operator")
    return lambda: TestClient(create_app(Assistant(workspace), "rest"), headers={"Authorization": "Bearer operator"})


def test_the_route_is_for_the_operator(admin):
    with admin() as client:
        assert client.get("/v1/admin/gaps").json()["gaps"] == []
        assert client.get("/v1/admin/gaps", headers={"Authorization": "Bearer other"}).status_code in (401, 403)


def test_refused_and_downvoted_questions_are_grouped_and_ranked(ask, cli):
    ask("How do I connect to Kafka?", "connecting to kafka", "How do I connect to Kafka?", "Who wrote Hamlet?")
    ask("What is the request timeout?", "request timeouts", rating="down", comment="Which request?")
    ask("What is the default timeout?", "Who painted Guernica?", rating="up")

    report = cli.json("gaps")

    assert [(gap["question"], gap["count"], gap["refused"], gap["downvoted"]) for gap in report["gaps"]] == [
        ("How do I connect to Kafka?", 3, 3, 0),
        ("request timeouts", 2, 0, 2),
        ("Who wrote Hamlet?", 1, 1, 0),
    ]
    kafka, timeout, _ = report["gaps"]
    assert (kafka["wordings"], kafka["nearest_bundle"]) == (["connecting to kafka"], None)
    assert (timeout["comments"], timeout["nearest_bundle"]) == (["Which request?"], "acme@1.0")
    totals = {"questions": 8, "answered": 3, "refused": 5, "answered_share": 3 / 8, "up": 2, "down": 2, "cost_usd": 0}
    assert report["totals"] == totals
    assert len(report["days"]) == 30
    assert "Which request?" in cli("gaps").out


def test_a_gap_is_answered_once_the_corpus_gives_a_new_source(ask, add, cli):
    ask("How do I connect to a Kafka broker?", "Who wrote Hamlet?")
    ask("What is the request timeout?", rating="down")
    assert [gap["answered_now"] for gap in cli.json("gaps")["gaps"]] == [False] * 3

    add({"kafka.md": KAFKA}, name="queues")

    assert [(gap["answered_now"], gap["source"]) for gap in cli.json("gaps")["gaps"]] == [
        (False, None),  # the same passage that was voted down
        (False, None),
        (True, "queues@1.0 kafka.md:3"),
    ]


def test_a_follow_up_is_checked_with_the_question_before_it(ask, add, cli):
    for question in ("How do I connect to a Kafka broker?", "And what about its address?"):
        cli.json("ask", question, "--session", "one")
    add({"kafka.md": KAFKA}, version="2.0")
    assert [gap["answered_now"] for gap in cli.json("gaps")["gaps"]] == [True, True]


def test_checks_are_bounded_remembered_and_free(ask, add, admin, script, monkeypatch):
    ask("Who wrote Hamlet?", "Who painted Guernica?", "How do I connect to a Kafka broker?")
    add({"kafka.md": KAFKA}, name="queues")
    monkeypatch.setattr(gaps, "MAX_RECHECKS", 2)
    model = script("Unused.")
    with admin() as client:
        first, second = (client.get("/v1/admin/gaps").json() for _ in range(2))
    assert [gap["answered_now"] for gap in first["gaps"]] == [True, False, None]
    assert "not checked" in first["warnings"][0]
    assert ([gap["answered_now"] for gap in second["gaps"]], second["warnings"]) == ([True, False, False], [])
    assert model.requests == []


def test_past_its_limit_the_report_says_what_it_covers_and_still_counts_all(ask, cli, state_db, monkeypatch):
    monkeypatch.setattr(gaps, "MAX_GROUPED", 2)
    monkeypatch.setattr(reports, "IDS_AT_ONCE", 1)
    ask("Who wrote Hamlet?", "Who painted Guernica?", "Who painted Guernica?")
    report = cli.json("gaps")
    assert ([gap["count"] for gap in report["gaps"]], report["totals"]["refused"]) == ([2], 3)
    assert report["warnings"] == ["Only the latest 2 such questions were grouped."]


def test_days_bound_the_period(ask, cli, workspace):
    ask("Who wrote Hamlet?")
    then = datetime.now(UTC) - timedelta(40)
    asyncio.run(Assistant(workspace).database.transact(lambda c: c.execute(turns.update().values(created_at=then))))
    assert "No question was asked" in cli("gaps").out
    report = cli.json("gaps", "--days", 60)
    assert [day["date"] for day in report["days"] if day["questions"]] == [str(then.date())]
    assert report["total_gaps"] == 1


@pytest.mark.parametrize(("wire", "cost"), [("openrouter", pytest.approx(0.0004)), ("openai", None)])
def test_spend_is_summed_or_unknown(ask, cli, script, wire, cost):
    script("I don't know.", wire=wire)
    ask("What is the request timeout?")
    report = cli.json("gaps")
    assert report["totals"]["cost_usd"] == cost
    assert report["gaps"][0]["answered_now"] is False  # quoting would answer, but nothing has changed


def test_the_csv_keeps_text_as_text(ask, cli, admin, tmp_path):
    questions = ["=SUM(A1:A9)", "+49 30 1234", "-rf", "@zoë", "1.10", "true", 'Où est "Noël",\nici; =2+2']
    ask(*questions, rating="down", comment="=1+1")
    assert cli("gaps", "--csv", "gaps.csv").status == 0
    with admin() as client:
        response = client.get("/v1/admin/gaps?format=csv")
        assert [client.get(f"/v1/admin/gaps?{bad}").status_code for bad in ("format=xls", "days=0")] == [422, 422]
    assert response.content == (tmp_path / "gaps.csv").read_bytes()
    assert response.content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert {row["question"] for row in rows} == {*(f"'{text}" for text in questions[:-1]), questions[-1]}
    assert {(row["comments"], row["count"]) for row in rows} == {("'=1+1", "1")}


def test_one_different_subject_makes_another_gap():
    questions = [
        "configure a Kafka consumer in acme",
        "configure a Redis consumer in acme",
        "Kafka consumer configuration",
    ]
    assert sorted(clustering.cluster_questions(questions, ["acme"])) == [[0, 2], [1]]


def test_grouping_loses_nothing_and_does_bounded_work_for_each_question(monkeypatch):
    chance, jaccard, comparisons = random.Random(8), clustering._jaccard, []
    words = ["".join(chance.choices("bcdfgklmnprt", k=5)) for _ in range(60)]
    questions = [" ".join(chance.sample(words, chance.randint(1, 8))) for _ in range(3_000)]
    monkeypatch.setattr(clustering, "_jaccard", lambda *pair: comparisons.append(1) or jaccard(*pair))
    groups = clustering.cluster_questions(questions)
    assert sorted(position for group in groups for position in group) == list(range(len(questions)))
    assert len(comparisons) <= 50 * len(questions)


def test_a_rewording_finds_its_group_however_many_groups_share_each_of_its_words():
    chance = random.Random(3)
    words = ["".join(chance.choices("bcdfgklmnprt", k=5)) for _ in range(200)]
    questions = [" ".join(chance.sample(words, chance.randint(2, 8))) for _ in range(1_500)]
    groups = clustering.cluster_questions(questions + [f"{each} {chance.choice(words)}" for each in questions])
    assert sum(len(group) == 1 for group in groups) < 15  # a few lose their partner to another group


def test_a_gap_has_one_package_its_subject_and_whole_comments(ask, add, workspace, cli):
    add({"kettles.md": "# Kettles\n\nDescale it monthly.\n"}, name="brew")
    comment = "It is not what I asked. " * 40 + "End."
    ask("@acme How do I connect to Kafka?", "@brew How do I connect to Kafka?", "@brew connect to Kafka")

    async def follow_up():
        assistant = Assistant(workspace)
        for prompt in ("What is the request timeout?", "And how do I change it?"):
            answer = await assistant.ask(AskRequest(prompt=prompt, session_id="one"))
        await assistant.conversations.rate(
            "", FeedbackRequest(answer_id=answer.answer_id, rating="down", comment=comment)
        )
        await assistant.aclose()

    asyncio.run(follow_up())
    found = [(gap["count"], gap["packages"], gap["subject"], gap["comments"]) for gap in cli.json("gaps")["gaps"]]
    assert found == [
        (2, ["brew"], None, []),
        (1, [], "What is the request timeout?", [comment]),
        (1, ["acme"], None, []),
    ]
    assert "in: brew" in cli("gaps").out
