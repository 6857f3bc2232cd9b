"""The caches of answers and of tool results."""

import asyncio
import threading

import pytest
from support.models import Reply
from support.waiting import until

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.backends import base
from sempkg_agent.retrieval.selection import Selection
from sempkg_agent.retrieval.vectors import vectors_file
from sempkg_agent.tools import toolbox

QUESTION = "What is the timeout?"
GOOD = "It is 30 [1]."


@pytest.fixture(autouse=True)
def corpus(add, configure, state_db):
    configure(answer_cache=True, model_catalog='[{"id": "other"}]')
    for version in ("1.0", "2.0"):
        add({"config.py": "def timeout():\n    return 30\n"}, version=version)


def asker(assistant):
    def ask(prompt=QUESTION, caller="ann", ephemeral=False, **fields):
        return asyncio.run(assistant.ask(AskRequest(prompt=prompt, **fields), caller=caller, ephemeral=ephemeral))

    return ask


def test_a_cached_answer_is_free_and_is_a_turn_of_its_own(use_model, workspace):
    model, assistant = use_model(GOOD), Assistant(workspace)
    first, again = asker(assistant)(), asker(assistant)("what is  the Timeout", caller="bob")
    assert (len(model.requests), again.result, again.usage.cached, again.usage.cost_usd) == (1, first.result, True, 0)
    assert {again.answer_id, again.session_id}.isdisjoint({first.answer_id, first.session_id})
    (turn,) = asyncio.run(assistant.conversations.get("bob", again.session_id)).turns
    assert (turn.request.prompt, turn.answer) == ("what is  the Timeout", again)


def test_another_scope_model_or_conversation_is_another_question(use_model, workspace, configure):
    use_model(GOOD)
    ask = asker(Assistant(workspace))
    assert not ask(ephemeral=True).usage.cached
    first = ask()
    others = [{"version": "1.0"}, {"model": "other"}, {"max_findings": 1}, {"ephemeral": True}]
    assert not any(each.usage.cached for each in [first, *(ask(**fields) for fields in others)])
    for prompt in (QUESTION, "And the timeout then?"):
        assert not ask(prompt, session_id=first.session_id).usage.cached
    assert (ask("And the timeout then?").usage.cached, ask(version="2.0").usage.cached) == (False, True)
    configure(answer_cache=False)
    ask = asker(Assistant(workspace))
    assert [ask().usage.cached for _ in range(2)] == [False, False]


@pytest.mark.parametrize("reply", [Reply(status=500), Reply("It i", finishes=False), Reply("It cites nothing.")])
def test_an_incomplete_answer_is_not_cached(use_model, workspace, reply):
    model = use_model(reply)
    ask = asker(Assistant(workspace))
    assert ask().result.status == "incomplete"
    model.replies = [GOOD]
    assert ask().result.status == "answered"


def test_questions_in_flight_share_one_run_that_outlives_its_first_asker(use_model, workspace):
    model = use_model(Reply(GOOD, gate=(gate := threading.Event())))

    async def story(assistant):
        streams = [assistant.stream(QUESTION, caller=str(n)) for n in range(4)]
        firsts = [await anext(stream) for stream in streams]
        await until(lambda: model.requests)
        await streams[0].aclose()
        gate.set()
        for first, stream in zip(firsts[1:], streams[1:], strict=True):
            *deltas, last = [event async for event in stream]
            assert "".join(delta.text for delta in deltas) == last.answer.result.answer == GOOD
            assert last.answer.session_id == first.session_id
        assert len({first.session_id for first in firsts}) == 4

    asyncio.run(story(Assistant(workspace)))
    assert len(model.requests) == 1


def test_a_shared_run_stops_when_its_last_asker_leaves(use_model, workspace):
    model = use_model(Reply("It is", finishes=False, stalls=True), GOOD)

    async def story(assistant):
        streams = [assistant.stream(QUESTION) for _ in range(2)]
        for stream in streams * 2:
            await anext(stream)
        for stream in streams:
            await stream.aclose()
        await until(model.abandoned.is_set)
        return await assistant.ask(QUESTION)

    assert asyncio.run(story(Assistant(workspace))).result.answer == GOOD


def test_a_tool_result_is_kept_until_its_bundle_gets_vectors(workspace, configure, monkeypatch):
    searched = []
    monkeypatch.setattr(
        toolbox, "select_passages", lambda asked, *_: searched.append(asked.scope.labels) or Selection([])
    )
    configure(embedding_model="any")
    assistant = Assistant(workspace)
    for arguments in ({"query": "a"}, {"limit": None, "query": " a "}, {"query": "a", "version": "1.0"}):
        asyncio.run(assistant.call_tool("query", arguments))
    assert searched == [["acme@2.0"], ["acme@1.0"]]
    vectors_file(assistant.snapshot.corpus.packages["acme"][-1], "any").touch()
    asyncio.run(assistant.call_tool("query", {"query": "a"}))
    assert len(searched) == 3


def test_the_tool_cache_forgets_the_result_that_was_used_longest_ago(workspace, monkeypatch):
    searched = []
    monkeypatch.setattr(toolbox, "select_passages", lambda asked, *_: searched.append(asked.text) or Selection([]))
    monkeypatch.setattr(base, "TOOL_CACHE_CHARS", 2.9 * base.ENTRY_CHARS)
    assistant = Assistant(workspace)
    for query in "abacab":
        asyncio.run(assistant.call_tool("query", {"query": query}))
    assert searched == list("abcb")
