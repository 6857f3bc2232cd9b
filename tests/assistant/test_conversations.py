"""History, votes, sources and health, through the assistant."""

import asyncio

import pytest

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.contract.conversations import FeedbackRequest, RenameRequest
from sempkg_agent.contract.excerpts import SourceRequest
from sempkg_agent.errors import BundleChangedError, ForbiddenError, NotFoundError, NotInstalledError, UsageError

run = asyncio.run


@pytest.fixture
def assistant(add, workspace, state_db):
    add({"config.py": "def timeout():\n    return 30\n\nRETRIES = 3\n"})
    return Assistant(workspace)


def test_a_conversation_survives_a_restart_whole_with_its_vote(assistant, workspace):
    first = run(assistant.ask("What is the timeout?", caller="ann"))
    second = run(assistant.ask(AskRequest(prompt="RETRIES", session_id=first.session_id), caller="ann"))
    run(assistant.conversations.rate("ann", FeedbackRequest(answer_id=first.answer_id, rating="down", comment="No")))
    secret = run(assistant.secret("cookie"))
    run(assistant.aclose())

    later = Assistant(workspace)
    turns = run(later.conversations.get("ann", first.session_id)).turns
    assert [(turn.answer, turn.rating, turn.comment) for turn in turns] == [(first, "down", "No"), (second, None, None)]
    assert run(later.secret("cookie")) == secret != run(later.secret("other"))
    run(later.conversations.rate("ann", FeedbackRequest(answer_id=first.answer_id, rating=None, comment="No")))
    turn = run(later.conversations.get("ann", first.session_id)).turns[0]
    assert (turn.rating, turn.comment) == (None, None)


@pytest.mark.parametrize("other", ["bob", ""])
def test_to_another_caller_a_conversation_does_not_exist(assistant, other):
    answer, history = run(assistant.ask("timeout", caller="ann")), assistant.conversations
    for attempt in (
        history.get(other, answer.session_id),
        history.rename(other, answer.session_id, RenameRequest(title="Mine")),
        history.delete(other, answer.session_id),
        history.rate(other, FeedbackRequest(answer_id=answer.answer_id, rating="up")),
    ):
        with pytest.raises(NotFoundError):
            run(attempt)
    assert [each.title for each in run(history.list("ann")).sessions] == ["timeout"]
    assert run(history.list("bob")).total == 0
    with pytest.raises(ForbiddenError):
        run(history.list(""))


def test_conversations_are_searched_paged_renamed_and_deleted(assistant):
    history = assistant.conversations
    ids = [run(assistant.ask(text, caller="ann")).session_id for text in ("Größe timeout", "100% of it", "other")]
    run(assistant.ask("timeout", caller="ann", ephemeral=True))
    assert run(history.rename("ann", ids[0], RenameRequest(title="Limits"))).title == "Limits"

    def listed(**options):
        return [each.session_id for each in run(history.list("ann", **options)).sessions]

    assert (listed(), listed(limit=1, offset=1)) == (ids[::-1], [ids[1]])
    assert (listed(query="GRÖSSE limits"), listed(query="%"), listed(query="_")) == ([ids[0]], [ids[1]], [])
    run(history.rename("ann", ids[0], RenameRequest(title="Straße")))
    assert (listed(query="STRASSE grösse"), listed(query="limits")) == ([ids[0]], [])
    run(history.delete("ann", ids[0]))
    assert listed(query="timeout") == []


def test_source_gives_the_lines_of_the_bundle_that_was_cited(assistant):
    def source(**fields):
        return run(assistant.source(SourceRequest(**{"package": "acme", "file": "config.py"} | fields)))

    tail = source(start_line=4, end_line=99, digest=source().digest)
    assert (tail.snippet, tail.end_line, tail.total_lines, tail.language) == ("RETRIES = 3", 4, 4, "python")
    for fields, error in (
        ({"digest": "0"}, BundleChangedError),
        ({"start_line": 5}, UsageError),
        ({"file": "../corpus.toml"}, NotInstalledError),
    ):
        with pytest.raises(error):
            source(**fields)


def test_a_database_that_is_down_shows_in_health_and_stops_no_answer(add, workspace):
    add({"config.py": "def timeout():\n    return 30\n"})
    (workspace / ".sempkg/state.db").mkdir()
    assistant = Assistant(workspace)
    assert "not saved" in run(assistant.ask("timeout")).markdown
    health = run(assistant.health())
    assert (health.status, health.database, health.corpus_digest) == ("degraded", "down", assistant.corpus().digest)


def test_refresh_serves_what_was_republished(assistant, tmp_path):
    (tmp_path / "sources/acme-1.0/config.py").write_text("def timeout():\n    return 9\n")
    assert run(assistant.refresh()).changed == ["acme@1.0"]
    assert "return 9" in run(assistant.ask("timeout")).markdown
