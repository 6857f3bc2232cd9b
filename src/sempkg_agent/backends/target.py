"""Where an MCP server is: behind a URL, or behind a command that starts it."""

import os
import shlex
import sys
from dataclasses import dataclass, field

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from sempkg_agent.errors import UsageError
from sempkg_agent.settings import PREFIX

# Endings of our own variables that a child does not inherit: secrets, and what would make it start children in turn.
_WITHHELD = ("_KEY", "_TOKEN", "_SECRET", "STATE_DB", "MCP_COMMAND", "KB_MCP")


@dataclass(frozen=True)
class Target:
    setting: str
    """The variable that names the server. Messages quote this, since the address may hold a password."""
    address: str | tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, setting: str, text: str, *more_arguments: str) -> "Target":
        """A URL, or a command line with a shell's quoting. No shell runs it. A URL ignores `more_arguments`."""
        text = text.strip()
        if text.lower().startswith(("http://", "https://")):
            return cls(PREFIX + setting, text)
        try:
            words = [text] if os.path.isfile(text) else shlex.split(text)  # noqa: PTH113 (Path raises on long names)
        except ValueError:
            raise UsageError(f"{PREFIX}{setting} has a quote that is never closed. Close it.") from None
        if not words:
            raise UsageError(f"{PREFIX}{setting} is blank. Give it a URL or a command, or unset it.")
        return cls(PREFIX + setting, (*words, *more_arguments))

    def client(self) -> Client:
        """Not yet connected. It speaks the protocols that have a handshake and `ping`, as the original does."""
        if isinstance(self.address, str):
            return Client(self.address, mode="legacy", cache=None, validate_tool_results=False)
        command, *arguments = self.address
        child = StdioServerParameters(command=command, args=arguments, env=_inherited())
        transport = stdio_client(child, errlog=sys.__stderr__ or sys.stderr)
        return Client(transport, mode="legacy", cache=None, validate_tool_results=False)


def _inherited() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().startswith(PREFIX) and name.upper().endswith(_WITHHELD))
    }
