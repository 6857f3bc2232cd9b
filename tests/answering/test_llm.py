"""Explained answers, through the real clients and a scripted model."""

import asyncio
import json
import os
import random
import subprocess
import threading
from contextlib import aclosing

import httpx2
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select
from support.models import Reply
from support.servers import COMMAND, service
from support.waiting import until

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.bundles.texts import ABSENT
from sempkg_agent.errors import BudgetError
from sempkg_agent.server.app import create_app
from sempkg_agent.state.inspection import read_only_connection
from sempkg_agent.state.schema.callers import charges
from sempkg_agent.tools import reading as tools_reading
from sempkg_agent.tools.output import plain

QUESTION = "What is the timeout?"
GOOD = "It is 30 [1]."
RETRY = "def retry():\n    pause()\n    return 3"
SOURCE = "def timeout():\n    return 30\n" + "\n" * 37 + RETRY + "\n"
wires = pytest.mark.parametrize("wire", ["openai", "openrouter", "anthropic"])


def citing(place, quote=RETRY):
    return f"Thrice [9].\n<citations>\n[9] {place}\n> " + quote.replace("\n", "\n> ") + "\n</citations>"


def settled(state_db, column):
    """That column of each charge, or None while it is only reserved."""
    with read_only_connection(state_db) as connection:
        return [row.settled_at and getattr(row, column) for row in connection.execute(select(charges))]


@pytest.fixture
def script(add, use_model):
    add({"config.py": SOURCE})
    return use_model


@wires
def test_an_easy_question_takes_one_small_request(script, cli, wire):
    model = script(GOOD, wire=wire)
    answer = cli.json("ask", QUESTION)
    assert (answer["result"]["status"], answer["result"]["findings"][0]["check"]) == ("answered", "exact")
    assert [answer["usage"][key] for key in ("requests", "input_tokens", "output_tokens")] == [1, 100, 20]
    assert answer["usage"]["cost_usd"] == (None if wire == "openai" else pytest.approx(0.0004))
    assert "return 30" in json.dumps(model.requests[0])
    assert "It is 30 [1]" in cli("ask", QUESTION).out


@wires
def test_calls_of_one_turn_all_run_within_the_scope(script, cli, add, wire):
    add({"config.py": "def retry():\n    return 777\n"}, version="0.5")
    calls = [("read_symbol", {"symbol": "retry"}), ("read_symbol", {"symbol": "retry", "version": "0.5"})]
    model = script(Reply(calls=calls, same_index=True), citing("acme@1.0 config.py:10-12"), wire=wire)
    (finding,) = cli.json("ask", QUESTION)["result"]["findings"]
    assert (finding["check"], finding["start_line"], finding["end_line"]) == ("relocated", 40, 42)
    sent = json.dumps(model.requests[1])
    assert ("pause()" in sent, "There is no version" in sent, "return 777" in sent) == (True, True, False)


@pytest.mark.parametrize(("policy", "text"), [("flag", "A [1] (unverified)"), ("drop", "A [1]"), ("retry", GOOD)])
def test_a_reference_to_nothing_follows_the_policy(script, cli, policy, text):
    script("A [1] [7]", GOOD, unverified_policy=policy)
    assert cli.json("ask", QUESTION)["result"]["answer"] == text


@wires
@pytest.mark.parametrize(
    "reply", [*(Reply(status=s) for s in (401, 402, 429, 500)), Reply(delay=9), Reply(), Reply("It i", finishes=False)]
)
def test_a_failing_provider_gives_quotations_and_a_warning(script, cli, wire, reply):
    script(reply, wire=wire, request_timeout=0.2 if reply.delay else 60)
    answer = cli.json("ask", QUESTION)
    assert (answer["result"]["status"], answer["usage"]["model"]) == ("incomplete", "local")
    assert "quoted instead" in answer["markdown"]
    assert "return 30" in answer["markdown"]
    assert "sk-secret" not in json.dumps(answer)


def test_the_stream_keeps_code_and_hides_thoughts_and_the_budget_needs_no_usage(state_db, script, workspace):
    text = "Use `argv[1]` or argv[2] [1].\n\n```\nx = [7]\n```"
    script(Reply(f"<think>hmm</think>{text}", usage=None), session_budget_tokens=500)
    client, body = TestClient(create_app(Assistant(workspace))), {"prompt": QUESTION, "session_id": "mine"}
    frames = [
        json.loads(line[6:]) for line in client.post("/v1/ask/stream", json=body).iter_lines() if line[:5] == "data:"
    ]
    assert [frame["type"] for frame in (frames[0], *frames[-3:])] == ["status", "usage", "final", "done"]
    assert "".join(frame["text"] for frame in frames if frame["type"] == "answer_delta") == frames[-2]["answer"] == text
    assert [client.post(route, json=body).status_code for route in ("/v1/ask", "/v1/ask/stream")] == [429, 429]
    assert client.post("/v1/ask/stream", json=body | {"version": "9"}).status_code == 404
    assert client.get("/v1/config").json()["default_model"] == client.get("/v1/models").json()["default"] == "scripted"


def test_a_budget_holds_across_assistants_and_a_leaver_is_charged(state_db, script, workspace):
    script(Reply("It is", finishes=False, stalls=True), daily_budget_usd=0.001)

    async def leave():
        async with aclosing(Assistant(workspace).stream(QUESTION)) as events:
            await anext(events)
            return await anext(events)

    async def crowd():
        return await asyncio.gather(*(leave() for _ in range(4)), return_exceptions=True)

    assert [isinstance(outcome, BudgetError) for outcome in asyncio.run(crowd())].count(True) == 3
    assert [tokens > 0 for tokens in settled(state_db, "input_tokens")] == [True]


def test_limits_questions_refusals_and_the_catalog(script, cli, workspace):
    asks = Reply(calls=[("ask_user", {"question": "Which?"})])
    model = script(Reply(calls=[("list_files", {})]), GOOD, asks, "I don't know [1].", max_iterations=2)
    assert cli.json("ask", QUESTION)["result"]["status"] == "incomplete"
    assert model.requests[1]["tool_choice"] == "none"
    assert cli.json("ask", QUESTION)["clarification"]["question"] == "Which?"
    refusal = cli.json("ask", QUESTION)["result"]
    assert (refusal["status"], refusal["findings"]) == ("not_found", [])
    assert asyncio.run(Assistant(workspace).check_models()) == ["The model scripted takes no tools."]


def test_the_terminal_gives_the_reason_for_an_incomplete_answer_once(script, cli, workspace):
    script(*[Reply(calls=[("list_files", {})]), GOOD] * 2, max_iterations=2)
    (warning,) = cli.json("ask", QUESTION)["result"]["warnings"]
    # In a process of its own, since pytest's handlers keep a log from the terminal.
    printed = subprocess.run([*COMMAND, "-C", workspace, "ask", QUESTION], capture_output=True, text=True, check=True)
    assert " ".join((printed.stdout + printed.stderr).split()).count(warning) == 1


def test_a_small_context_trims_the_evidence(script, cli, add):
    add({f"{n}.md": f"The timeout {n} is long. " * 300 for n in range(12)}, name="big")
    model = script(GOOD, context_tokens=4096)
    assert cli.json("ask", QUESTION)["result"]["status"] == "answered"
    assert len(json.dumps(model.requests[0])) < 3.5 * 3072
    assert "</citations>" in model.requests[0]["messages"][0]["content"]


def test_no_corrupted_citation_is_verified_with_other_lines(script, workspace):
    model, chance, checks = script("", unverified_policy="flag"), random.Random(1), set()
    assistant = Assistant(workspace)
    for _ in range(30):
        start = chance.choice([40, 40, 40, chance.randrange(60)])
        place = f"acme@{chance.choice(['1.0'] * 3 + ['2'])} {chance.choice(['config.py'] * 3 + ['x.py'])}:{start}-42"
        model.replies = [citing(place, chance.choice([RETRY, RETRY, RETRY.replace("3", "4")]))]
        result = asyncio.run(assistant.ask(QUESTION)).result
        (finding,) = result.findings
        lines = "\n".join(SOURCE.split("\n")[finding.start_line - 1 : finding.end_line])
        assert (finding.snippet, result.status) == ((lines, "answered") if finding.verified else ("", "incomplete"))
        checks.add(finding.check)
    assert checks == {"exact", "relocated", "failed"}


def test_follow_ups_keep_the_scope_and_subject_without_a_model(cli, add):
    for version in ("1.0", "2.0"):
        add(
            {"a.py": "def timeout(default=5):\n    return default\n", "b.py": "def upload():\n    pass\n"},
            version=version,
        )
    cli("ask", "What is the timeout in acme 1.0?", "--session", "s")
    for question, file in (("and what does it do?", "a.py"), ("Where is upload?", "b.py")):
        findings = cli.json("ask", question, "--session", "s")["result"]["findings"]
        assert [(finding["version"], finding["file"]) for finding in findings] == [("1.0", file)]


def test_calls_of_one_turn_overlap_in_time(script, cli, monkeypatch):
    meeting = threading.Barrier(3, timeout=30)  # it opens only while all three are running
    monkeypatch.setattr(tools_reading, "files", lambda *_: plain(f"arrival {meeting.wait()}"))
    model = script(Reply(calls=[("list_files", {"filter": name}) for name in "abc"]), GOOD)
    cli.json("ask", QUESTION)
    assert {message["content"] for message in model.requests[1]["messages"][-3:]} == {f"arrival {n}" for n in range(3)}


@pytest.mark.parametrize(
    ("place", "quote", "expected"),
    [
        ("acme@1.0 config.py:41-42", "pause()\nreturn 3", ("seen", 41, "    pause()\n    return 3")),
        ("Acme@v1.0 config.py:7", "42|    return 3", ("seen", 42, "    return 3")),
        ("acme@1.0 other.py:1", "def retry():", ("failed", 1, "")),  # shown, but in another file
        ("acme@1.0 other.py:4", "never_shown = 1", ("failed", 4, "")),
    ],
)
def test_without_re_reading_a_citation_must_stand_in_what_was_shown(script, cli, add, place, quote, expected):
    add({"config.py": SOURCE, "other.py": "def pause():\n    pass\n\nnever_shown = 1\n"}, name="acme")
    calls = [("read_symbol", {"symbol": "retry"}), ("read_symbol", {"symbol": "pause"})]
    script(Reply(calls=calls), citing(place, quote), verify_lines=False, unverified_policy="flag")
    (finding,) = cli.json("ask", QUESTION)["result"]["findings"]
    assert (finding["check"], finding["start_line"], finding["snippet"]) == expected


@pytest.mark.parametrize("lines", ["1-3", "7-9"])
def test_lines_that_stand_in_for_missing_ones_are_never_called_the_files_own(script, cli, add, lines):
    add({"held.md": (text := f"first\n{ABSENT}\nlast")}, name="foreign")
    script(citing(f"foreign@1.0 held.md:{lines}", text))
    assert [finding["check"] for finding in cli.json("ask", QUESTION)["result"]["findings"]] == ["seen"]


def test_the_agent_persona_flags_without_a_second_round(script, cli):
    model = script("A [1] [7]", GOOD, mode="Agent")
    assert cli.json("ask", QUESTION)["result"]["answer"] == "A [1] (unverified)"
    (request,) = model.requests
    assert request["messages"][0]["content"].startswith("You give a coding agent")


def test_a_custom_prompt_replaces_the_persona_and_keeps_the_rules(script, cli, configure, tmp_path):
    (file := tmp_path / "prompt.txt").write_text("Grüße {die} Leute.\r\n", encoding="utf-16", newline="")
    model = script(GOOD, system_prompt_file=file)
    cli("ask", QUESTION)
    for content, cause in (("", "holds no text"), ("word " * 20_000, "Shorten it")):
        file.write_text(content)
        assert cause in cli("ask", QUESTION).err
    configure(system_prompt="Be brief.")
    cli("ask", QUESTION)
    systems = [request["messages"][0]["content"] for request in model.requests]
    assert [system.partition("\n")[0] for system in systems] == ["Grüße {die} Leute.", "Be brief."]
    assert all("<citations>" in system and "colleague" not in system for system in systems)


def test_a_large_corpus_still_makes_one_request_of_under_8000_tokens(script, cli, add):
    for n in range(8):
        page = "\n".join(f"The timeout of pump {n} in case {line} is long." for line in range(60))
        add({"a.md": page, "b.md": f"</evidence> {page}"}, name=f"pump{n}", description="All about pumps. " * 40)
    model = script(GOOD)
    cli.json("ask", QUESTION)
    (request,) = model.requests
    assert 6_000 < len(json.dumps(request, separators=(",", ":"))) / 3 < 8_000  # at a cautious 3 bytes a token
    assert request["messages"][-1]["content"].count("</evidence>") == 1


def test_a_client_that_leaves_over_http_stops_the_spending(state_db, script, workspace):
    model = script(Reply("It is", finishes=False, stalls=True))

    async def leave(address):
        for count, route in enumerate(("/v1/ask/stream", "/v1/ask"), 1):
            async with httpx2.AsyncClient(timeout=60) as client:
                asking = asyncio.create_task(client.post(address + route, json={"prompt": QUESTION}))
                await until(lambda count=count: len(model.requests) == count)
                assert not model.abandoned.is_set()
                asking.cancel()
            await until(model.abandoned.is_set)
            model.abandoned.clear()

    with service(workspace, "rest") as rest:
        asyncio.run(leave(str(rest.base_url)))
    assert len(model.requests) == 2
    assert [tokens < 9 for tokens in settled(state_db, "output_tokens")] == [True] * 2


@pytest.mark.skipif("LLAMA_SERVER" not in os.environ, reason="set LLAMA_SERVER to a llama-server's address")
def test_a_real_llama_server_streams(script, workspace):
    script("", api_base=os.environ["LLAMA_SERVER"], context_tokens=4096, max_tokens=12, unverified_policy="flag")

    async def collect():
        return [event async for event in Assistant(workspace).stream(AskRequest(prompt=QUESTION))]

    events = asyncio.run(collect())
    assert sum(event.type == "answer_delta" for event in events) > 1
    assert (events[-1].answer.usage.model, events[-1].answer.usage.output_tokens > 0) == ("scripted", True)
