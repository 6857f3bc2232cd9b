"""The page with a scripted model."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect
from support.models import Reply

QUESTION = "What is TIMEOUT_SECONDS?"
HOSTILE = (
    "<img src=x onerror=alert(1)> [link](javascript:alert(2)) <a href='javascript:alert(3)'>anchor</a> "
    "![pixel](https://example.com/pixel.png) <script>alert(4)</script>"
)


def test_a_draft_folds_the_steps_shows_no_chip_and_can_be_stopped_and_retried(acme, explain):
    chat = explain(
        Reply(calls=[("search_code", {"query": "TIMEOUT_SECONDS"})]),
        Reply("It is **thirty** [1], which means", stalls=True, finishes=False),
        "It is thirty seconds [1].",
    )
    chat.send(QUESTION)
    expect(chat(".draft strong")).to_have_text("thirty")
    expect(chat(".draft .pending")).to_be_visible()
    expect(chat(".cite")).to_have_count(0)
    expect(chat(".steps li").last).to_be_hidden()
    chat(".steps summary").click()
    expect(chat(".steps li").last).to_be_visible()
    expect(chat(".steps li").last).to_contain_text("TIMEOUT_SECONDS")
    assert "thirty" not in chat("#announcer").text_content()

    chat.button("Stop").click()
    expect(chat.turn).to_contain_text("Stopped")
    expect(chat.question).to_have_value(QUESTION)
    chat.button("Retry").click()
    expect(chat.answered().locator(".cite")).to_have_count(1)
    expect(chat.turn.locator(".facts li")).to_contain_text(["scripted", "acme@2.0", "120 tokens", "cost unknown"])


def test_a_long_draft_is_followed_under_its_label_and_a_corrective_round_is_explained(acme, explain):
    long = "".join(f"Line {letter} of it.\n\n" for letter in "abcdefghijklmnopqrstuvwxyz" * 2)
    second = Reply(f"{long}The end, at last", stalls=True, finishes=False, gate=(gate := threading.Event()))
    chat = explain("Set `wait_policy` [1].", second, unverified_policy="retry")
    chat.send(QUESTION)
    expect(chat(".draft-label")).to_contain_text("written again")
    expect(chat.turn).not_to_contain_text("wait_policy")
    gate.set()
    last = chat.page.get_by_text("The end, at")
    expect(last).to_be_in_viewport()
    assert last.bounding_box()["y"] < chat("#composer").bounding_box()["y"]
    expect(chat.page.get_by_text("Draft: not checked yet.")).to_be_in_viewport()


def test_a_visitor_is_told_nothing_of_settings_fields_or_exceptions_and_the_log_is(acme, explain, caplog):
    chat = explain(*[Reply(status=401)] * 3)
    chat.pick(package="acme", version="2.0")
    turn = chat.ask("What is TIMEOUT_SECONDS in acme 1.0 vs 2.0, or in acme 7.0?")
    expect(turn).to_contain_text("The answer is quoted instead")
    expect(turn).to_contain_text("Nothing was compared")
    expect(turn).to_contain_text("acme 7.0 is not installed")
    assert not re.search(r"SEMPKG_|compare_to|sempkg-agent|HTTP|Error", turn.inner_text())
    assert "SEMPKG_AGENT_API_KEY" in caplog.text

    chat.send("Why? " * 4_001)
    expect(chat("#composer")).to_contain_text("Shorten it by 4 characters")
    expect(chat(".turn")).to_have_count(1)


def test_an_unverified_citation_cannot_be_taken_for_a_verified_one(acme, explain):
    invented = "<citations>\n[9] acme@2.0 acme/config.py:1-2\n> TIMEOUT_MINUTES = 4\n</citations>"
    catalog = json.dumps([{"id": "scripted"}, {"id": "larger", "label": "Larger"}])
    chat = explain(f"Thirty [1], or `argv[1]`, or minutes [9].\n\n{invented}", model_catalog=catalog)
    chat.page.get_by_label("Model").select_option(label="Larger")
    chat.page.reload()
    turn = chat.ask(QUESTION)
    expect(turn.locator(".facts li").first).to_have_text("larger")
    expect(turn.locator(".cite .place")).to_contain_text(["config.py:", "unverified"])
    expect(turn.locator(".evidence > header")).to_contain_text("1 of 2 match their files")
    failed = turn.locator(".source").last
    expect(failed).to_contain_text("Do not rely on it")
    expect(failed.locator("a, .pane")).to_have_count(0)
    turn.locator(".cite").last.hover()
    expect(failed).to_contain_class("lit")
    assert chat.accessibility_violations() == []


def test_an_unsupported_name_is_marked_where_it_stands_and_counted(acme, explain):
    chat = explain("Thirty [1], or set `wait_policy`.\n\n```python\nacme.connect(retry_limit=3)\n```")
    turn = chat.ask(QUESTION)
    expect(turn.locator(".prose pre mark").last).to_have_text("retry_limit")
    expect(turn.locator(".prose p").first).to_contain_text("wait_policy unverified")
    expect(turn.locator(".evidence > header .problem")).to_contain_text("more unverified")
    assert chat.accessibility_violations() == []


def test_a_clarifying_question_and_a_spent_budget_each_offer_a_next_step(acme, explain):
    asking = Reply(calls=[("ask_user", {"question": "Which timeout?"})])
    chat = explain(asking, "Thirty seconds [1].", session_budget_tokens=100)
    chat.expected.add("429")
    expect(chat.ask("How long?").locator(".notice.asking")).to_contain_text("Which timeout?")
    chat.button("Reply").click()
    chat.page.keyboard.type(f"{QUESTION}\n")
    expect(chat.turn).to_contain_text("Budget spent")
    expect(chat.turn).not_to_contain_text("SEMPKG_")
    expect(chat.question).to_have_value(QUESTION)
    assert chat.accessibility_violations() == []
    chat.button("Ask in a new conversation").click()
    expect(chat.answered()).to_contain_text("Thirty seconds")


def test_markup_is_inert_in_the_answer_the_source_and_the_history(add, explain):
    add({"guide.md": f"# Widgets\n\nWidgets spin. {HOSTILE}\n"}, description=HOSTILE)
    chat = explain(f"Widgets spin [1]. {HOSTILE}")
    chat.page.on("dialog", lambda dialog: pytest.fail(dialog.message))
    active = chat("#app").locator("img:not(.brand img), script, [onerror], a[href^='javascript' i]")
    turn = chat.ask(f"{HOSTILE[:60]}\nDo widgets spin?")
    for _ in ("as answered", "as reopened"):
        expect(turn.locator(".outcome")).to_contain_text("<img src=x onerror=alert(1)>")
        expect(turn.locator(".source")).to_contain_text("Widgets spin.")
        expect(chat("#history a")).to_contain_text("<img src=x")
        expect(active).to_have_count(0)
        chat.button("Lines").click()
        expect(turn.locator(".source")).to_contain_text(HOSTILE)
        expect(active).to_have_count(0)
        chat.page.reload()


def test_a_stream_that_breaks_off_leaves_no_draft_and_a_repeated_question_is_marked_cached(acme, explain):
    chat = explain("Thirty seconds [1].", answer_cache=True)
    half = 'data: {"type": "answer_delta", "text": "Forty"}\n\ndata: {"type": "fin'
    chat.page.route("**/v1/ask/stream", lambda route: route.fulfill(body=half), times=1)
    chat.send(QUESTION)
    expect(chat.turn).to_contain_text("Connection lost")
    expect(chat.turn).not_to_contain_text("Forty")
    chat.button("Retry").click()
    expect(chat.answered().locator(".facts")).not_to_contain_text("cached")
    chat.page.get_by_role("link", name="New conversation").click()
    expect(chat("#hero")).to_be_visible()
    expect(chat.ask(QUESTION).locator(".facts")).to_contain_text("cached")
