"""Quoted answers on Flask, which nothing was trained on, with the real encoders. They skip where it cannot be had."""

import asyncio

import pytest

from sempkg_agent import AskRequest, Assistant, Curator, SempkgAgentError

ANSWERABLE = {
    "How do I limit the size of uploads?": "MAX_CONTENT_LENGTH",
    "How do I limit the size of uploads of UTF-8 files?": "MAX_CONTENT_LENGTH",
    "How do I limit the size of uploads in AvatarView?": "MAX_CONTENT_LENGTH",
    "How do I limit the size of uploads in a Flask-powered site?": "MAX_CONTENT_LENGTH",
    "How do I return JSON from a view to an iPhone?": "json",
    "How do I create a new blueprint in Flask 3.2?": "Blueprint",
    "How do I set a cookie?": "set_cookie",
    "send the user to another page after login": "redirect",
    "show my own page for a 404": "errorhandler",
    "how do I read a query string parameter": "args",
    "run some code before every request": "before_request",
    "how long does a permanant sesion last": "PERMANENT_SESSION_LIFETIME",
    "load settings from environment variables": "from_prefixed_env",
    "how do I make requests to my app in a test": "client",
    "add my own command to the flask CLI": "cli.command",
    "the port is already in use when I start the server": "--port",
}
OFF_TOPIC = ["How do I resize an EBS volume?", "How do I bake sourdough bread?", "???", "Who painted Guernica?"]
TRACEBACK = """Traceback (most recent call last):
  File "/srv/shop/jobs/nightly_invoices.py", line 14, in <module>
    total = summarise_invoices(current_app.config["LEDGER"])
  File "/srv/shop/.venv/lib/python3.12/site-packages/werkzeug/local.py", line 318, in __get__
    obj = instance._get_current_object()
RuntimeError: Working outside of application context."""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("flask")
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("SEMPKG_AGENT_MODEL", "off")
        try:
            Curator(workspace).add("pypi:flask==3.1.2")
            Curator(workspace).embed()
        except SempkgAgentError as error:
            pytest.skip(str(error))
        assistant = Assistant(workspace)
    yield lambda prompt, **fields: asyncio.run(assistant.ask(AskRequest(prompt=prompt, **fields))).result
    asyncio.run(assistant.aclose())


def test_answerable_questions_are_not_refused_and_most_get_their_fact(ask):
    results = {question: ask(question) for question in ANSWERABLE}
    refused = [question for question, result in results.items() if result.status != "answered"]
    missed = [question for question, fact in ANSWERABLE.items() if fact not in results[question].answer]
    assert len(refused) <= 2, refused
    assert len(missed) <= 4, missed


@pytest.mark.parametrize("question", OFF_TOPIC)
def test_an_off_topic_question_gets_no_passages(ask, question):
    result = ask(question)
    assert (result.status, result.findings, result.related) == ("not_found", [], [])


@pytest.mark.parametrize("question", ["How do I reset my VPN password?", "How do I submit an expense report?"])
def test_a_question_that_only_shares_words_with_the_package_is_refused(ask, question):
    assert ask(question).status == "not_found"


def test_when_it_is_not_sure_it_shows_the_nearest_passages_and_claims_none(ask):
    unsure, sure = ask("What is the default of SESSION_COOKIE_ROTATION?"), ask("How do I limit the size of uploads?")
    assert (unsure.status, unsure.findings) == ("not_found", [])
    assert "not sure" in unsure.answer
    assert "SESSION_COOKIE" in unsure.related[0].snippet + (unsure.related[0].symbol or "")
    assert 0 <= unsure.confidence < 0.5 < sure.confidence <= 1
    assert sure.related
    assert not {each.citation for each in sure.related} & {each.citation for each in sure.findings}


def test_a_question_for_the_source_gets_code(ask):
    result = ask("Where is the code that signs the session cookie?")
    assert (result.findings or result.related)[0].file == "src/flask/sessions.py"


def test_a_traceback_is_answered_as_its_last_line_is(ask):
    whole, last = ask(TRACEBACK), ask(TRACEBACK.splitlines()[-1])
    assert whole.findings == last.findings
    assert "app_context" in whole.answer


def test_a_follow_up_keeps_its_subject_and_a_new_subject_drops_it(ask):
    ask("How do I limit the size of uploads?", session_id="uploads")
    follow_up = ask("what happens when someone goes over the limit?", session_id="uploads")
    assert any("413" in each.snippet or "TooLarge" in each.snippet for each in follow_up.findings or follow_up.related)
    question = "How do I register a blueprint with a URL prefix?"
    assert ask(question, session_id="uploads").findings == ask(question).findings


def test_a_follow_up_does_not_repeat_what_was_shown(ask):
    first = ask("How do I enable debug mode?", session_id="debug")
    second = ask("and how do I turn it off?", session_id="debug")
    before = {each.citation for each in first.findings}
    assert {each.citation for each in second.findings or second.related} - before
    assert not {each.citation for each in second.findings} & before


@pytest.mark.parametrize(
    "question", ["Wie begrenze ich die Größe von hochgeladenen Dateien?", "クッキーを設定するには？"]
)
def test_a_question_in_another_language_is_told_so(ask, question):
    result = ask(question)
    assert (result.status, result.related) == ("not_found", [])
    assert "English" in result.warnings[0]
