"""Refreshing without a restart."""

import asyncio
import shutil
import threading

import pytest
from support.models import Reply
from support.waiting import until

from sempkg_agent import Assistant, Curator
from sempkg_agent.errors import UsageError, WorkspaceError

QUESTION = "What is the timeout?"


@pytest.fixture
def republish(add, tmp_path, configure):
    configure(answer_cache=True)
    add({"config.py": "def timeout():\n    return 5\n"})
    return lambda n: (tmp_path / "sources/acme-1.0/config.py").write_text(f"def timeout():\n    return {n}\n")


def test_a_republished_label_gives_the_new_text_a_new_digest_and_no_cache_hit(republish, workspace):
    async def story(assistant):
        before = [await assistant.ask(QUESTION) for _ in range(2)]
        assert [("return 5" in each.markdown, each.usage.cached) for each in before] == [(True, False), (True, True)]
        assert "return 5" in await assistant.call_tool("read_symbol", {"symbol": "timeout"})
        republish(9)
        first, second = await asyncio.gather(assistant.refresh(), assistant.refresh())
        assert (first.changed, second.changed, second.unchanged) == (["acme@1.0"], [], ["acme@1.0"])
        assert (
            first.previous_digest != first.digest == second.previous_digest == (await assistant.health()).corpus_digest
        )
        after = await assistant.ask(QUESTION)
        assert ("return 9" in after.markdown, after.usage.cached) == (True, False)
        assert "return 9" in await assistant.call_tool("read_symbol", {"symbol": "timeout"})

    asyncio.run(story(Assistant(workspace)))


def test_a_request_in_flight_keeps_its_corpus_and_shares_it_with_no_later_one(
    republish, workspace, use_model, tmp_path
):
    gate, prompt = threading.Event(), tmp_path / "prompt.md"
    prompt.write_text("Be brief.")
    reads = Reply(calls=[("read_symbol", {"symbol": "timeout"})], gate=gate)
    model = use_model(reads, "So [1].", system_prompt_file=prompt)

    async def story(assistant):
        early = asyncio.create_task(assistant.ask(QUESTION))
        await until(lambda: model.requests)
        republish(9)
        prompt.write_text("Be kind.")
        await assistant.refresh()
        late = await assistant.ask(QUESTION)
        gate.set()
        return await early, late, await assistant.ask(QUESTION)

    answers = asyncio.run(story(Assistant(workspace)))
    assert [answer.result.findings[0].snippet[-1] for answer in answers] == ["5", "9", "9"]
    assert [request["messages"][0]["content"][:8] for request in model.requests] == ["Be brief", "Be kind.", "Be brief"]
    assert "return 5" in model.requests[-1]["messages"][-1]["content"]


def test_a_refresh_says_what_changed_and_reopens_nothing_else(republish, add, workspace, tmp_path):
    for name in ("gone", "lost"):
        add({"a.md": "Words."}, name=name)
    assistant = Assistant(workspace)
    (kept,) = assistant.snapshot.corpus.packages["acme"]
    add({"a.md": "Words."}, version="2.0")
    Curator(workspace).remove("gone")
    shutil.rmtree(tmp_path / "sources/lost-1.0")
    report = asyncio.run(assistant.refresh())
    assert (report.added, report.removed, report.unchanged) == (["acme@2.0"], ["gone@1.0"], ["acme@1.0", "lost@1.0"])
    assert list(report.failed) == ["lost@1.0"]
    assert assistant.snapshot.corpus.packages["acme"][0] is kept


@pytest.mark.parametrize("failure", ["broken list", "lost list", "lost prompt"])
def test_a_failed_refresh_keeps_the_old_corpus(republish, workspace, tmp_path, configure, failure):
    (prompt := tmp_path / "prompt.md").write_text("Be brief.")
    configure(system_prompt_file=prompt)
    assistant = Assistant(workspace)
    republish(9)
    (prompt if failure == "lost prompt" else workspace / "corpus.toml").unlink()
    if failure == "broken list":
        (workspace / "corpus.toml").write_text("[[bundle")
    with pytest.raises((WorkspaceError, UsageError), match=r"corpus\.toml|prompt\.md"):
        asyncio.run(assistant.refresh())
    assert "return 5" in asyncio.run(assistant.ask(QUESTION)).markdown


def test_a_bundle_that_cannot_be_indexed_is_left_out_of_a_refresh(republish, add, workspace):
    assistant = Assistant(workspace)
    add({"a.md": "prime"}, name="other")
    index = workspace / ".sempkg/index" / Assistant(workspace).corpus().bundles[-1].digest
    shutil.rmtree(index)
    index.write_text("a file where its folder should be")
    republish(9)
    report = asyncio.run(assistant.refresh())
    assert (report.changed, report.added) == (["acme@1.0"], [])
    assert any("Could not index other@1.0" in warning for warning in report.warnings)
