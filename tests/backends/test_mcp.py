"""Retrieval through `MCP_COMMAND`: an imitation of the original, and our own `mcp`."""

import asyncio
import json
import random
import shlex
from contextlib import aclosing
from pathlib import Path

import psutil
import pytest
from support.models import Reply
from support.original_mcp import Original
from support.servers import COMMAND, service, serving
from support.waiting import until

from sempkg_agent import AskRequest, Assistant, NotInstalledError, SempkgAgentError
from sempkg_agent.backends.attachment import Attachment
from sempkg_agent.retrieval.evidence import Evidence

QUESTION = "What is the timeout?"
LISTING = """**Local packages:**
  • **tool** [indexed]  /srv/tool  — A tool

**Installed bundles:**
  • **acme** @ 1.10.0  [indexed]  [workspace]  +lance  +code  — Pumps
  • **acme** @ 1.9.0  [indexed]  [workspace]"""
RETRY = "**retry** (function) @ config.py:40-41\ndef retry():\n\n```\ndef retry():\n    return 3\n```"


def hit(number, package, text):
    rows = f"| **Package** | `{package}` |\n| **Origin** | code |\n| **Source** | `config.py` |\n| **Lines** | 1 – 2 |"
    head = f"### {number}. `timeout` (function) · score 0.033\n\n| Field | Value |\n|-------|-------|"
    return f"{head}\n{rows}\n**Signature:** `def timeout():`\n```\n{text}\n```"


def code(seconds):
    return f"def timeout():\n    return {seconds}"


def citing(place, quote):
    return f"So [1] and [9].\n<citations>\n[9] {place}\n> {quote}\n</citations>"


@pytest.fixture
def original(tmp_path, configure):
    hits = "\n\n---\n\n".join([hit(1, "acme@1.9.0", code(5)), hit(2, "acme@1.10.0", code("30\n```\n\n---\n\nx"))])
    replies = {"list_packages": LISTING, "query": f"## Query results for: `x`\n\n{hits}", "read_symbol": RETRY}
    server = Original(tmp_path / "original", **replies)
    configure(mcp_command=server.command, mcp_pool_size=1)
    yield server
    assert not server.alive()


def tell(workspace, story):
    async def told():
        async with aclosing(Assistant(workspace)) as assistant:
            await assistant.start()
            return await story(assistant)

    return asyncio.run(told())


def test_the_original_is_quoted_from_one_version_only(original, cli, configure, workspace):
    configure(mcp_extra_args="--note 'two words'")
    for arguments, version, text in (
        ([], "1.10.0", code("30\n```\n\n---\n\nx")),
        (["--version", "1.9.0"], "1.9.0", code(5)),
    ):
        (finding,) = cli.json("ask", QUESTION, *arguments)["result"]["findings"]
        assert [finding[key] for key in ("version", "check", "end_line", "snippet")] == [version, "seen", 2, text]
    asked = {call["arguments"]["package"] for call in original.calls() if call["name"] == "query"}
    assert asked == {"acme@1.10.0", "tool", "acme@1.9.0"}
    assert original.starts()[0]["arguments"] == ["mcp", "-C", str(workspace), "--note", "two words"]
    assert "acme@1.10.0, acme@1.9.0, tool@local" in cli("ask", QUESTION, "--version", "3").err
    refusal = cli.json("ask", "capital of Peru")["result"]
    assert (refusal["status"], refusal["findings"]) == ("not_found", [])
    assert [each["version"] for each in cli.json("search", "timeout", "--package", "acme@1.9.0")["hits"]] == ["1.9.0"]


@pytest.mark.parametrize(("quote", "check"), [("return 3", "seen"), ("return 4000", "failed")])
def test_a_model_cannot_widen_the_originals_scope(original, cli, use_model, quote, check):
    calls = [
        ("read_symbol", {"symbol": "retry"}),
        ("read_symbol", {"symbol": "retry", "package": "acme@1.10.0"}),
        ("get_callers", {"symbol": "retry"}),
        ("list_packages", {}),
    ]
    model = use_model(Reply(calls=calls), citing("acme@1.9.0 config.py:41", quote), unverified_policy="flag")
    findings = cli.json("ask", QUESTION, "--package", "acme@1.9.0")["result"]["findings"]
    assert [finding["check"] for finding in findings] == ["seen", check]
    assert [(call["name"], call["arguments"].get("package")) for call in original.calls()] == [
        ("list_packages", None),
        ("query", "acme@1.9.0"),
        ("read_symbol", "acme@1.9.0"),
    ]
    sent = json.dumps(model.requests[1])
    assert ("return 30" in sent, "cannot be held to acme@1.9.0" in sent, '"search_docs"' in sent) == (
        False,
        True,
        False,
    )


def test_a_stopped_child_costs_no_answer_and_shows_in_health(original, workspace):
    async def story(assistant):
        await assistant.ask(QUESTION)
        assert (await assistant.health()).pool.restarts == 0
        original.kill()
        assert (await assistant.ask("Where is timeout?")).result.status == "answered"
        return await assistant.health()

    health = tell(workspace, story)
    assert (health.status, health.pool.restarts, health.pool.last_fault) == ("ok", 1, "closed the connection")


def test_failures_are_tried_again_and_results_are_kept_until_a_refresh(original, workspace):
    request = AskRequest(prompt=QUESTION, package="acme@1.9.0")

    async def story(assistant):
        for acts, message in ((["error"], "could not list"), (["none", "error"], "search failed")):
            original.on_next_call(*acts)
            with pytest.raises(SempkgAgentError, match=message):
                await assistant.ask(request)
        assert ["return 5" in (await assistant.ask(request)).markdown for _ in range(2)] == [True, True]
        assert [call["name"] for call in original.calls()] == ["list_packages"] * 2 + ["query"] * 2
        original.reply(list_packages=LISTING, query="## Query results\n\n" + hit(1, "acme@1.9.0", code(9)))
        await assistant.refresh()
        assert "return 9" in (await assistant.ask(request)).markdown
        await until(lambda: len(original.alive()) == 1)

    tell(workspace, story)


def test_nothing_in_a_file_passes_for_a_heading_of_our_own_tools(add, workspace, configure, tmp_path):
    chance = random.Random(1)
    pieces = ["acme@9.9 b.md:1-2 (x)", "7|seven", "  at c.py:3|three", "", "[Cut: 2 more]", "plain", "\f", "\u2028"]
    files = {f"{n} (a).md": "\n".join(["top", *chance.choices(pieces, k=8), "end"]) for n in range(20)}
    add(files)
    (empty := tmp_path / "empty").mkdir()

    async def story(assistant):
        for path, text in files.items():
            output = await assistant.snapshot.backend.call("read_docs", {"file": path})
            assert output.evidence == [Evidence("acme", "1.0", path, 1, 10, text)]

    with serving(workspace) as address:
        configure(mcp_command=f"{address}/mcp")
        tell(empty, story)


def test_our_own_server_without_structured_results_is_named_as_too_old(add, workspace, configure, monkeypatch):
    add({"config.py": f"{code(5)}\n"})
    monkeypatch.setattr(Attachment, "as_meta", lambda _: {})
    with service(workspace) as client:
        configure(mcp_command=str(client.base_url.join("/mcp")))
        with pytest.raises(SempkgAgentError, match=r"earlier release of sempkg-agent\. Upgrade it"):
            tell(workspace, lambda assistant: assistant.ask(QUESTION))


def test_a_package_that_the_original_cannot_search_is_named(original, cli):
    original.reply(list_packages=LISTING, query="Package 'tool' is registered but not indexed.")
    result = cli.json("ask", QUESTION, "--package", "tool")["result"]
    assert result["warnings"] == ["The MCP server has no index of tool@local, so it was not searched."]


def test_a_server_that_cannot_start_is_a_clear_error(original, workspace):
    original.on_start("die")

    async def story(assistant):
        with pytest.raises(SempkgAgentError, match="SEMPKG_AGENT_MCP_COMMAND"):
            await assistant.ask(QUESTION)
        return await assistant.health()

    assert tell(workspace, story).status == "degraded"


def test_our_own_server_is_re_read_and_starts_no_children_of_its_own(add, workspace, use_model, tmp_path):
    for version, seconds in (("1.0", 5), ("2.0", 30)):
        add({"config.py": f"{code(seconds)}\n", "net.py": "\n\ndef retry():\n    return 3\n"}, version=version)
    (empty := tmp_path / "empty").mkdir()
    command = shlex.join([*COMMAND, "mcp", "-C", str(workspace)])
    Path(".env").write_text(f"SEMPKG_AGENT_MCP_COMMAND={json.dumps(command)}\nSEMPKG_AGENT_MCP_POOL_SIZE=1\n")
    reads = Reply(calls=[("read_symbol", {"symbol": "retry"})])
    use_model(reads, citing("acme@1.0 net.py:9", "def retry():"), Reply(status=500))

    async def story(assistant):
        explained, quoted = [(await assistant.ask("What is the timeout in acme 1.0?")).result for _ in range(2)]
        assert [(f.check, f.start_line, f.snippet) for f in (*explained.findings, *quoted.findings)] == [
            ("exact", 1, code(5)),
            ("relocated", 3, "def retry():"),
            ("exact", 1, code(5)),
        ]
        assert "return 30" in await assistant.call_tool("read_symbol", {"symbol": "timeout"})
        with pytest.raises(NotInstalledError, match=r"acme@2\.0, acme@1\.0"):
            await assistant.ask(AskRequest(prompt=QUESTION, version="3"))
        assert len(psutil.Process().children(recursive=True)) == others + 1

    others = len(psutil.Process().children(recursive=True))
    tell(empty, story)


def test_a_backend_may_be_an_address(add, workspace, configure, tmp_path):
    add({"config.py": f"{code(5)}\n"})
    (empty := tmp_path / "empty").mkdir()
    with serving(workspace) as address:
        configure(mcp_command=f"{address}/mcp")
        (finding,) = tell(empty, lambda assistant: assistant.ask(QUESTION)).result.findings
    assert (finding.check, finding.snippet) == ("exact", code(5))
