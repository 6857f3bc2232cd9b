import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

from sempkg_agent import Assistant
from sempkg_agent.server.mcp import create_server
from sempkg_agent.tools import TOOL_NAMES

CALLS = {
    "list_packages": ({}, "acme@1.0"),
    "query": ({"query": "prime the pump"}, "with water"),
    "search_symbols": ({"query": "prim"}, "def prime():"),
    "search_code": ({"query": "prime"}, "pump.py:"),
    "search_docs": ({"query": "prime"}, "with water"),
    "get_context": ({"task": "start"}, "calls: prime"),
    "docs_metadata": ({}, "1 markdown"),
    "list_files": ({"filter": "*.py"}, "pump.py"),
    "read_code": ({"file": "pump.py", "line": 2}, "1|def prime():"),
    "read_docs": ({"file": "guide.md"}, "1|Prime the pump with water."),
    "read_symbol": ({"symbol": "prime"}, "'water'"),
    "get_callers": ({"symbol": "prime"}, "(function start)"),
    "get_callees": ({"symbol": "start"}, "at pump.py:5|prime()"),
    "get_impact": ({"symbol": "prime"}, "(function start) calls prime"),
    "ask": ({"prompt": "Prime the pump with what?"}, "with water"),
}


def test_the_official_client_calls_every_tool_on_stdio(add, workspace):
    for version, fluid in (("1.0", "water"), ("2.0", "glycol")):
        code = f"def prime():\n    return {fluid!r}\n\ndef start():\n    prime()\n"
        add({"pump.py": code, "guide.md": f"Prime the pump with {fluid}.\n"}, version=version)
    arguments = ["-m", "sempkg_agent", "-C", str(workspace), "mcp"]

    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered - {"ask_kb_builder", "check"} == {*CALLS, "diff_versions"} == {*TOOL_NAMES, "ask"}
            for name, (given, expected) in CALLS.items():
                result = await client.call_tool(name, given | ({} if name == "list_packages" else {"version": "1.0"}))
                assert not result.is_error
                assert expected in result.content[0].text
                assert "glycol" not in result.content[0].text
            asked = await client.call_tool("ask", CALLS["ask"][0])
            assert asked.content[1].text == f"session_id: {asked.structured_content['session_id']}"
            both = {"package": "acme", "old": "1.0", "new": "2.0"}
            assert "acme@2.0 guide.md:1-1 (new" in (await client.call_tool("diff_versions", both)).content[0].text
            for name in ("ask", "query"):
                refused = await client.call_tool(name, CALLS[name][0] | {"version": "3"})
                assert refused.is_error
                assert "Installed: acme@2.0, acme@1.0" in refused.content[0].text

    asyncio.run(session())


def test_the_lean_tools_are_small_and_so_are_their_replies(add, workspace):
    code = "def prime():\n" + "    flush('the pump with water')\n" * 400
    add({"pump.py": code, "guide.md": "# Priming\n\nPrime the pump with water.\n"})
    arguments = ["-m", "sempkg_agent", "-C", str(workspace), "mcp", "--tools", "lean"]
    calls = {
        "ask": ({"prompt": "Prime the pump with what?", "session_id": "mine"}, "with water"),
        "query": ({"query": "flush", "package": "acme@1.0"}, "acme@1.0 pump.py:"),
        "read_symbol": ({"symbol": "acme.prime"}, "Go on with read_docs"),
        "read_docs": ({"file": "pump.py", "start_line": 400}, "401|"),
        "list_packages": ({}, "acme 1.0"),
        "check": ({"package": "acme", "old": "1.0", "new": "1.0", "paths": ["sources"]}, "Nothing found"),
    }

    async def session():
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools if tool.annotations.read_only_hint] == list(calls)
            assert len(json.dumps([tool.model_dump(exclude_none=True) for tool in tools])) < 900 * 3
            for name, (given, expected) in calls.items():
                result = await client.call_tool(name, given)
                assert (expected in result.content[0].text, result.structured_content) == (True, None)
                assert len(result.content[0].text) <= 4_000
                assert result.content[0].text.endswith("session_id: mine") == (name == "ask")
            refused = await client.call_tool("query", {"query": "prime", "package": "acme@3"})
            assert (refused.is_error, "Installed: acme@1.0" in refused.content[0].text) == (True, True)
            await asyncio.to_thread(add, {"guide.md": "Prime it with oil."}, version="3")
            assert "with oil" in (await client.call_tool("query", {"query": "prime"})).content[0].text

    asyncio.run(session())


def test_a_setting_selects_the_tools(cli, workspace, monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_MCP_ALLOWED_TOOLS", "query,read_code")
    tools = asyncio.run(create_server(Assistant(workspace)).list_tools())
    assert [tool.name for tool in tools] == ["ask", "query", "read_code"]
    monkeypatch.setenv("SEMPKG_AGENT_MCP_ALLOWED_TOOLS", "qeury")
    assert "no tool 'qeury'" in cli("mcp").err
