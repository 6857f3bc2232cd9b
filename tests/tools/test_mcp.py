import asyncio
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
            assert offered - {"ask_kb_builder"} == {*CALLS, "diff_versions"} == {*TOOL_NAMES, "ask"}
            for name, (given, expected) in CALLS.items():
                result = await client.call_tool(name, given | ({} if name == "list_packages" else {"version": "1.0"}))
                assert not result.is_error
                assert expected in result.content[0].text
                assert "glycol" not in result.content[0].text
            both = {"package": "acme", "old": "1.0", "new": "2.0"}
            assert "acme@2.0 guide.md:1-1 (new" in (await client.call_tool("diff_versions", both)).content[0].text
            for name in ("ask", "query"):
                refused = await client.call_tool(name, CALLS[name][0] | {"version": "3"})
                assert refused.is_error
                assert "Installed: acme@2.0, acme@1.0" in refused.content[0].text

    asyncio.run(session())


def test_a_setting_selects_the_tools(cli, workspace, monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_MCP_ALLOWED_TOOLS", "query,read_code")
    tools = asyncio.run(create_server(Assistant(workspace)).list_tools())
    assert [tool.name for tool in tools] == ["ask", "query", "read_code"]
    monkeypatch.setenv("SEMPKG_AGENT_MCP_ALLOWED_TOOLS", "qeury")
    assert "no tool 'qeury'" in cli("mcp").err
