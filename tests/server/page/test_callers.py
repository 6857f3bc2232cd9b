"""Signing in, limits and shared answers in the page."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from support.page import LABELS, PHONE, RETRIES
from support.releases import NEW, OLD
from support.replicas import eventually

PLAIN_HTTP = "delete Navigator.prototype.clipboard"  # loopback counts as secure, and an intranet host does not


@pytest.fixture
def token(add, cli):
    """Run a `token` command on a workspace with two releases, and return what it prints."""
    add(OLD, version="1.0")
    add(NEW, version="2.0")
    with ThreadPoolExecutor(1) as thread:  # Playwright holds this thread's event loop
        yield lambda *arguments: thread.submit(cli, "token", *arguments).result().out.strip()


def expect_nothing_of(chat, word):
    """The page is as on a first visit, and neither it nor the browser's storage holds `word`."""
    expect(chat("#history")).to_have_text("No conversations yet.")
    expect(chat.question).to_have_value("")
    assert "#/c/" not in chat.page.url
    assert word not in chat.page.content() + chat.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def pasted(chat):
    chat.question.press("ControlOrMeta+v")
    return chat.question.input_value()


def test_a_link_leads_a_colleague_through_the_login_to_one_answer_until_it_is_taken_back(token, serve, visit):
    secrets = {name: token("add", name) for name in ("ann", "bob")}
    ann = visit(serve().base_url).sign_in(secrets["ann"])
    expect(ann("#caller")).to_have_text("Signed in as ann")
    ann.ask(LABELS)
    ann.page.get_by_label("Package", exact=True).select_option("acme")
    ann.page.get_by_label("Compare with").select_option("1.0")
    ann.ask(RETRIES)
    ann.page.evaluate(PLAIN_HTTP)
    ann.button("Share").click()
    expect(ann("#toast")).to_have_text("Link copied.")
    link = pasted(ann)
    assert re.fullmatch(r"http://[^#?]+/#/s/\w{32}", link)
    ann.page.reload()
    expect(ann.turn.get_by_label("Link to this answer")).to_have_value(link)
    expect(ann(".share:visible")).to_have_count(1)
    assert ann.accessibility_violations() == []

    bob = visit(link, **PHONE).sign_in(secrets["bob"])
    expect(bob(".turn h2")).to_have_text([RETRIES])
    expect(bob(".side.old")).to_contain_text("three times")
    expect(bob(".side.new")).to_contain_text("five times")
    expect(bob(".tools button")).to_have_accessible_name("Copy as Markdown")
    expect(bob.question).to_be_hidden()
    assert bob.accessibility_violations() == []

    ann.button("Stop sharing").click()
    expect(ann(".share:visible")).to_have_count(0)
    bob.expected.add("404")
    bob.page.reload()
    expect(bob("#shared")).to_contain_text("Nothing is shared under this link")


def test_a_shared_follow_up_shows_its_subject(chat):
    chat.ask(RETRIES)
    chat.ask("And how do I change it?")
    chat.button("Share").click()
    chat.page.goto(chat.page.get_by_label("Link to this answer").input_value())
    expect(chat("#shared .question")).to_contain_text(f"A follow-up to {RETRIES}")


def test_a_shared_refusal_offers_nothing_and_an_open_service_has_no_sign_out(chat):
    chat.ask("Who painted the Sistine Chapel?")
    chat.button("Share").click()
    chat.page.goto(chat.page.get_by_label("Link to this answer").input_value())
    expect(chat(".banner")).to_be_visible()
    expect(chat.turn).to_contain_text("No answer in these packages")
    expect(chat(".actions, #caller:visible, #sign-out:visible")).to_have_count(0)
    chat.page.get_by_role("link", name="Ask your own question").click()
    expect(chat.question).to_be_visible()


def test_an_ended_token_keeps_the_question_and_sends_it_only_for_the_same_caller(token, serve, visit):
    first, bob = token("add", "ann"), token("add", "bob")
    chat = visit(serve().base_url).sign_in(first)
    chat.ask(LABELS)
    chat.expected.add("401")

    def ask_after(command, question):
        printed = token(command, "ann")
        eventually(lambda: chat.page.request.get(f"{chat.address}/v1/me").json()["login_needed"])
        chat.send(question)
        expect(chat("#gate")).to_contain_text("Your sign-in has ended")
        return printed

    chat.sign_in(ask_after("rotate", RETRIES))
    expect(chat.answered()).to_contain_text("five times")
    expect(chat(".turn")).to_have_count(2)

    ask_after("revoke", "And parcels?")
    chat.sign_in(bob)
    expect(chat("#caller")).to_have_text("Signed in as bob")
    expect_nothing_of(chat, "parcels")


def test_a_change_of_caller_clears_every_tab(token, serve, visit):
    secrets = {name: token("add", name) for name in ("ann", "bob")}
    first = visit(serve().base_url).sign_in(secrets["ann"])
    first.ask(LABELS)
    first.button("Not helpful").click()
    first.page.get_by_label("Add a comment").fill("A comment on labels")
    second = visit(first.address, beside=first)
    expect(second("#history a")).to_have_text([LABELS])
    for tab in (first, second):
        tab.question.fill("A draft on labels")
    copied = first.page.context.cookies()

    first.button("Sign out").click()
    expect(second.page.get_by_label("Access token")).to_be_visible()
    first.sign_in(secrets["bob"])
    for tab in (first, second):
        expect(tab("#caller")).to_have_text("Signed in as bob")
        expect_nothing_of(tab, "labels")

    thief = visit(first.address)
    thief.page.context.add_cookies(copied)
    thief.page.reload()
    expect(thief.page.get_by_label("Access token")).to_be_visible()


def test_a_tab_that_missed_the_change_saves_nothing_to_the_next_caller(token, serve, visit):
    secrets = {name: token("add", name) for name in ("ann", "bob")}
    chat = visit(serve().base_url).sign_in(secrets["ann"])
    chat.ask(RETRIES)
    chat.expected.add("412")
    chat.page.request.post(f"{chat.address}/v1/login", data={"token": secrets["bob"]})
    chat.send(LABELS)
    expect(chat("#caller")).to_have_text("Signed in as bob")
    expect_nothing_of(chat, "labels")
    assert chat.stored_questions() == []


def test_an_ended_token_signs_out_in_one_step_and_the_admin_token_gets_a_hint(token, serve, visit):
    secret = token("add", "ann")
    chat = visit(serve(admin_token="operator").base_url)
    chat.expected.add("401")
    expect(chat.sign_in("operator")("#gate")).to_contain_text("That is the admin token")
    chat.sign_in(secret).question.fill("A draft on labels")
    secret = token("rotate", "ann")
    eventually(lambda: chat.page.request.get(f"{chat.address}/v1/me").json()["login_needed"])
    chat.button("Sign out").click()
    expect(chat("#gate")).to_contain_text("Enter your access token once")
    expect_nothing_of(chat.sign_in(secret), "labels")


def test_the_agent_card_asks_for_a_token_once_a_named_one_locks_the_service(token, cli):
    assert "securitySchemes" not in json.loads(cli("card").out)
    token("add", "ann")
    assert "bearer" in json.loads(cli("card").out)["securitySchemes"]


def test_a_proxys_user_is_named_and_is_told_how_long_to_wait(acme, serve, visit):
    client = serve(user_header="X-User", trusted_proxies="127.0.0.1", caller_requests_per_minute=1)
    chat = visit(client.base_url, extra_http_headers={"X-User": "<b>ann@example.com"})
    expect(chat("#caller")).to_have_text("Signed in as <b>ann@example.com")
    expect(chat("#sign-out")).to_be_hidden()
    chat.page.clock.install()
    chat.expected.add("429")
    chat.ask(RETRIES)
    chat.send(LABELS)
    expect(chat.turn).to_contain_text(re.compile(r"limit of 1 a minute.*send it again in \d+ s"))
    expect(chat.question).to_have_value(LABELS)
    expect(chat.button("Retry")).to_be_disabled()
    chat.page.clock.fast_forward("01:00")
    expect(chat.turn).to_contain_text("send it again now")
    expect(chat.button("Retry")).to_be_enabled()


def test_a_local_only_package_is_marked_wherever_packages_are_listed(chat):
    corpus = chat.page.request.get(f"{chat.address}/v1/corpus").json()
    for bundle in corpus["bundles"]:
        bundle["local_only"] = bundle["version"] != "2.0"
    expect(chat(".local")).to_have_count(0)
    chat.page.route("**/v1/corpus", lambda route: route.fulfill(json=corpus))
    chat.page.reload()
    expect(chat(".local")).to_have_text(["local only: 1.0", "local only"])
    chat("#package").select_option(label="brew · local only")
    expect(chat("#package")).to_have_value("brew")
    chat.question.press_sequentially("@br")
    expect(chat("#mentions")).to_contain_text("local only")
    assert chat.accessibility_violations() == []
