"""A question stays where it was asked and is answered once, whatever becomes of the tab, the network or the server."""

import re
import sqlite3
import threading
from contextlib import closing
from unittest.mock import Mock

from playwright.sync_api import expect
from support.models import Reply
from support.page import LABELS, RETRIES, TIMEOUT, without_starters
from support.replicas import eventually
from support.servers import free_port, server_process

from sempkg_agent.errors import BusyError
from sempkg_agent.work_queue import WorkQueue

THIRTY = "It is **thirty** seconds [1]."


def test_a_server_that_dies_loses_neither_the_question_nor_what_was_typed_after_it(acme, workspace, use_model, visit):
    model, port = use_model(without_starters(Reply(delay=60), "It was raised [1].")), str(free_port())
    with server_process(workspace, "--port", port) as (server, address):
        chat = visit(address)
        chat.expected |= {"net::ERR_", "404"}
        chat.pick(package="acme", version="1.0", compare="2.0")
        chat.send(TIMEOUT)
        chat.question.fill("And after that")
        eventually(lambda: any(TIMEOUT in str(request) for request in model.requests))
        server.kill()
        expect(chat.turn).to_contain_text("Connection lost")
    # The dead server's claim on the turn has to run out first, and that is not waited for here.
    with closing(sqlite3.connect(workspace / ".sempkg/state.db")) as state, state:
        assert state.execute("UPDATE claims SET written_at = '2020-01-01 00:00:00.000000'").rowcount == 1
    with server_process(workspace, "--port", port):
        chat.page.reload()
        expect(chat.answered().locator(".scope")).to_have_text("acme@1.0 vs 2.0")
        expect(chat.question).to_have_value("And after that")
        chat.expect_picked("acme", "1.0", "vs 2.0")
        assert chat.stored_questions() == [[TIMEOUT]]
        chat.page.close()


def test_a_server_that_stops_gracefully_finishes_the_answer_and_the_page_recovers(acme, workspace, use_model, visit):
    model, port = use_model(without_starters(Reply(THIRTY, gate=(gate := threading.Event())))), str(free_port())
    with server_process(workspace, "--port", port) as (server, address):
        chat = visit(address)
        chat.expected.add("net::ERR_")
        chat.send(TIMEOUT)
        eventually(lambda: any(TIMEOUT in str(request) for request in model.requests))
        server.terminate()
        eventually(lambda: chat.page.evaluate("fetch('healthz').then(() => false, () => true)"))
        gate.set()
        expect(chat.answered().locator(".prose strong").first).to_have_text("thirty")
        expect(chat.turn.locator(".source").first).to_contain_text("TIMEOUT_SECONDS = 30")
        expect(chat("#history")).to_contain_text("History is not available")
    with server_process(workspace, "--port", port):
        expect(chat("#history")).to_have_text(f"Today{TIMEOUT}")
        chat.page.close()


def test_a_reply_that_was_lost_on_its_way_is_not_asked_for_twice(acme, explain):
    chat = explain(THIRTY, answer_cache=False)  # the model has no second reply
    chat.expected.add("ERR_FAILED")
    chat.page.route("**/v1/ask/stream", lambda route: (route.fetch().body(), route.abort()), times=1)
    chat.send(TIMEOUT)
    expect(chat.turn).to_contain_text("Connection lost")
    chat.question.press("Enter")  # the question is back in the box
    expect(chat.answered()).to_contain_text("thirty")
    expect(chat(".turn")).to_have_count(1)
    assert chat.stored_questions() == [[TIMEOUT]]


def test_a_lost_reply_that_turns_up_takes_its_question_out_of_the_box(chat):
    chat.ask(LABELS)
    chat.expected.add("ERR_FAILED")
    chat.page.route("**/v1/ask/stream", lambda route: (route.fetch().body(), route.abort()), times=1)
    chat.send(TIMEOUT)
    expect(chat.turn).to_contain_text("Connection lost")
    chat.page.get_by_role("link", name="New conversation").click()
    chat.page.go_back()
    expect(chat.answered()).to_contain_text("TIMEOUT_SECONDS = 30")
    expect(chat.question).to_have_value("")


def test_a_question_that_was_passed_over_keeps_its_place_and_is_not_sent_by_a_reload(chat):
    chat.expected.add("ERR_FAILED")
    chat.page.route("**/v1/ask/stream", lambda route: route.abort(), times=2)
    chat.send(LABELS)
    chat.button("Edit the question").click()
    expect(chat("#hero")).to_be_visible()
    chat.question.press("Enter")
    expect(chat.turn).to_contain_text("Connection lost")
    chat.ask(TIMEOUT)
    chat.page.reload()
    expect(chat(".turn h2")).to_have_text([LABELS, TIMEOUT])
    expect(chat(".turn").first).to_contain_text("Connection lost")
    assert chat.stored_questions() == [[TIMEOUT]]


def test_a_server_that_says_nothing_counts_as_a_lost_connection(chat):
    chat.page.clock.install()
    chat.page.route("**/v1/ask/stream", lambda _: None)
    with chat.page.expect_request("**/v1/ask/stream"):
        chat.send(TIMEOUT)
    chat.page.clock.fast_forward("00:31")
    expect(chat.turn).to_contain_text("Connection lost")


def test_a_reload_goes_on_with_the_question_and_keeps_the_next(acme, explain):
    chat = explain(Reply("It is thirty", stalls=True, finishes=False), THIRTY)
    chat.expected.add("404")
    chat.send(TIMEOUT)
    expect(chat(".draft .prose")).to_contain_text("It is")
    chat.question.fill("And the")
    chat.page.reload()
    expect(chat.answered()).to_contain_text("thirty")
    expect(chat.question).to_have_value("And the")
    assert chat.stored_questions() == [[TIMEOUT]]


def test_a_question_stays_in_its_conversation_while_another_is_open(acme, explain):
    chat = explain("On thermal paper [1].", Reply(THIRTY, gate=(gate := threading.Event())), "Three times [1].")
    chat.ask(LABELS)
    chat.page.get_by_role("link", name="New conversation").click()
    chat.send(TIMEOUT)
    chat.question.fill("Left here")
    expect(chat("#history a")).to_have_text([TIMEOUT, LABELS])
    chat("#history a").last.click()
    expect(chat.question).to_have_value("")
    chat.ask(RETRIES)
    gate.set()
    expect(chat("#history .unsaved")).to_have_count(0)
    expect(chat(".turn h2")).to_have_text([LABELS, RETRIES])

    chat("#history a").get_by_text(TIMEOUT).click()
    expect(chat.answered()).to_contain_text("thirty")
    expect(chat.question).to_have_value("Left here")
    assert chat.stored_questions() == [[TIMEOUT], [LABELS, RETRIES]]


def test_another_tab_follows_a_conversation_and_its_deletion(chat, visit):
    chat.ask(TIMEOUT)
    other = visit(chat.address, beside=chat)
    other.expected.add("404")
    other("#history a").click()
    other.question.fill("Half a thou")
    chat.ask(RETRIES)
    expect(other(".turn h2")).to_have_text([TIMEOUT, RETRIES])
    chat.button("Helpful").click()
    chat.page.get_by_label("Add a comment").fill("Just so")
    chat.button("Save comment").click()
    expect(other(".comment q")).to_have_text("Just so")
    chat.button("Delete").press("Enter")
    chat.button("Delete for good").click()
    expect(other("#thread")).to_contain_text("No such conversation")
    expect(other.question).to_have_value("Half a thou")


def test_a_follow_up_in_a_conversation_that_was_deleted_elsewhere_waits_to_be_moved(chat):
    chat.expected.add("404")
    chat.ask(TIMEOUT)
    chat.page.request.delete(chat.page.url.replace("#/c/", "v1/sessions/"))
    chat.send(RETRIES)
    expect(chat.turn).to_contain_text(re.compile(f"{re.escape(RETRIES)}.*This conversation was deleted"))
    assert chat.stored_questions() == []
    chat.button("Ask in a new conversation").click()
    expect(chat.answered()).to_contain_text("three times")
    assert chat.stored_questions() == [[RETRIES]]


def test_a_double_click_sends_once_and_stops_once(acme, explain):
    chat = explain("On thermal paper [1].", *[Reply("It is thirty", stalls=True, finishes=False)] * 2)
    chat.ask(LABELS)  # after which the box stays where it is
    chat.question.fill(TIMEOUT)
    chat.button("Send").dblclick(delay=50)
    expect(chat(".draft .prose")).to_contain_text("It is")
    chat.button("Stop").dblclick(delay=50)
    expect(chat.turn).to_contain_text("Stopped")
    expect(chat.question).to_have_value(TIMEOUT)
    chat.button("Discard").click()
    expect(chat(".turn h2")).to_have_text([LABELS])


def test_a_full_queue_is_explained_and_the_question_can_be_sent_after_the_wait(acme, serve, visit, monkeypatch):
    chat = visit(serve().base_url)
    chat.expected.add("429")
    with monkeypatch.context() as full:
        full.setattr(WorkQueue, "admit", Mock(side_effect=BusyError("The service is busy.", 2)))
        chat.send(TIMEOUT)
        expect(chat.turn).to_contain_text(re.compile(r"as many questions as it can.*send it again in \d s"))
    chat.button("Retry").click()
    expect(chat.answered()).to_contain_text("TIMEOUT_SECONDS = 30")


def test_an_answer_that_was_not_saved_says_so_and_cannot_be_rated_or_shared(chat, workspace):
    with closing(sqlite3.connect(workspace / ".sempkg/state.db")) as state:
        state.execute("CREATE TRIGGER full BEFORE INSERT ON turns BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    turn = chat.ask(TIMEOUT)
    expect(turn.locator(".notice")).to_have_text("This answer was not saved.")
    expect(turn.locator(".tools button")).to_have_count(2)
    expect(chat("#history")).to_have_text(f"Not saved yet{TIMEOUT}")


def test_a_comment_outlives_a_failed_vote_a_reload_and_the_thumbs(chat):
    def stored():
        turn = chat.page.request.get(chat.page.url.replace("#/c/", "v1/sessions/")).json()["turns"][0]
        return turn["rating"], turn["comment"]

    chat.ask(TIMEOUT)
    chat.expected.add("ERR_FAILED")
    chat.page.route("**/v1/feedback", lambda route: route.abort(), times=2)
    comment, saved = chat.page.get_by_label("Add a comment"), chat(".comment q")
    chat.button("Not helpful").click()
    comment.fill("Too terse")
    with chat.page.expect_event("requestfailed", lambda request: "terse" in request.post_data):
        comment.press("Enter")
    expect(chat.button("Not helpful")).to_have_attribute("aria-pressed", "false")
    expect(saved).to_have_count(0)
    chat.page.reload()
    chat.button("Save comment").click()
    expect(saved).to_have_text("Too terse")
    assert stored() == ("down", "Too terse")

    with chat.page.expect_response("**/v1/feedback"):
        chat.button("Helpful").click()
    chat.button("Helpful").click()
    expect(chat.button("Helpful")).to_have_attribute("aria-pressed", "true")
    assert stored() == ("up", "Too terse")
    chat.button("Remove vote and comment").click()
    expect(comment).to_have_count(0)
    assert stored() == (None, None)
