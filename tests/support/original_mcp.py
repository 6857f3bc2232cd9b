"""An imitation of the original `sempkg mcp`: serial, protocol 2024-11-05, and errors as ordinary text.

A test holds an `Original`, which gives the command and steers the children through a folder. Run as a script, this
file is one child.
"""

import json
import os
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

TOOLS = {
    "list_packages": [],
    "query": ["query", "package", "limit"],
    "list_files": ["package", "filter", "limit"],
    "read_code": ["package", "file", "line"],
    "read_docs": ["package", "file", "start_line", "end_line"],
    "read_symbol": ["package", "symbol"],
    "get_callers": ["package", "symbol", "limit"],
    "get_callees": ["package", "symbol", "limit"],
    "get_impact": ["package", "symbol", "depth"],
}
INTEGERS = {"limit", "line", "start_line", "end_line", "depth"}
PACKAGES = "**Installed bundles:**\n  • **acme** @ 1.2.0  [indexed]  [workspace]  +lance  +code  — Pumps"


class Original:
    def __init__(self, folder, **replies):
        self.folder = folder
        (folder / "next").mkdir(parents=True)
        self.command = shlex.join([sys.executable, "-I", "-S", __file__, str(folder)])
        self.reply(**replies)

    def reply(self, **replies):
        """The text that each tool gives. As in the original, a child sees only what was there when it started."""
        (self.folder / "replies.json").write_text(json.dumps({"list_packages": PACKAGES} | replies))

    def on_next_call(self, *acts):
        """Each of the next calls, in any child, does one of: `die`, `hang`, `wait` (for `release`), `error`."""
        for act in acts:
            (self.folder / "next" / f"{time.monotonic_ns()}.{act}").touch()

    def release(self):
        (self.folder / "released").touch()

    def on_start(self, act):
        """New children `die` or `hang`, or with None start well again."""
        (self.folder / "start").write_text(act or "")

    def starts(self):
        """Of each child so far: `pid`, `arguments` and `variables` (names only)."""
        return self._read("starts")

    def calls(self):
        """Of each tool call so far: `pid`, `name` and `arguments`."""
        return self._read("calls")

    def alive(self):
        return [start["pid"] for start in self.starts() if _signal(start["pid"], 0)]

    def kill(self, how=signal.SIGKILL):
        """Send a signal to every child. SIGSTOP makes them hang."""
        for pid in self.alive():
            _signal(pid, how)

    def _read(self, log):
        path = self.folder / log
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def _signal(pid, number):
    with suppress(ProcessLookupError):
        os.kill(pid, number)
        return True
    return False


def _note(log, **facts):
    with log.open("a") as lines:
        lines.write(json.dumps({"pid": os.getpid()} | facts) + "\n")


def _act(act, folder):
    if act == "die":
        os._exit(1)
    give_up = time.monotonic() + 120
    while (act == "hang" or (act == "wait" and not (folder / "released").exists())) and time.monotonic() < give_up:
        time.sleep(0.01)


def _next_act(folder):
    for order in sorted((folder / "next").iterdir()):
        with suppress(FileNotFoundError):  # another child took it
            order.unlink()
            return order.suffix[1:]
    return None


def _call(folder, replies, name, arguments):
    act = _next_act(folder)
    _note(folder / "calls", name=name, arguments=arguments)
    _act(act, folder)
    if act == "error":
        return "Error: the index is locked"
    return replies.get(name, "No results." if name in TOOLS else f"Unknown tool: {name}")


def _described(name):
    properties = {each: {"type": "integer" if each in INTEGERS else "string"} for each in TOOLS[name]}
    return {
        "name": name,
        "description": f"The {name} tool.",
        "inputSchema": {"type": "object", "properties": properties},
    }


def _result(folder, replies, method, params):
    match method:
        case "initialize":
            server = {"name": "sempkg", "version": "1.0.0"}
            return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": server}
        case "ping":
            return {}
        case "tools/list":
            return {"tools": list(map(_described, TOOLS))}
        case "tools/call":
            text = _call(folder, replies, params["name"], params.get("arguments", {}))
            return {"content": [{"type": "text", "text": text}]}
    return None


def _serve(folder, arguments):
    _note(folder / "starts", arguments=arguments, variables=list(os.environ))
    replies = json.loads((folder / "replies.json").read_text())
    with suppress(FileNotFoundError):
        _act((folder / "start").read_text(), folder)
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "notifications/initialized":
            continue
        result = _result(folder, replies, request["method"], request.get("params"))
        outcome = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request.get("id")} | outcome), flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2:])
