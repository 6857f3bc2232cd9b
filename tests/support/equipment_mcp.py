"""A real MCP server with `get_equipment_kb`, over a folder of `<cell id>.json` files.

Run as a script it speaks over stdio; `equipment_url` serves it over HTTP from this process.
"""

import json
import shlex
import socket
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def equipment_server(folder):
    server = MCPServer("equipment", log_level="CRITICAL")

    @server.tool()
    def get_equipment_kb(cell_id: int) -> dict[str, Any]:
        """The record of one cell."""
        if not (path := folder / f"{cell_id}.json").exists():
            raise ToolError(f"no equipment_kb row for cell {cell_id}")
        return json.loads(path.read_text())

    return server


def equipment_command(folder):
    return shlex.join([sys.executable, __file__, str(folder)])


@contextmanager
def equipment_url(folder, port=0):
    import uvicorn

    app = equipment_server(folder).streamable_http_app(json_response=True)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    equipment_server(Path(sys.argv[1])).run("stdio")
