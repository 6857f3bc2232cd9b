"""Building missing vectors while the service runs.

It is the `embed` command, in a process of the lowest priority: questions get the cores first, and no lock is shared.
Searches pick up each bundle's vectors as soon as they are there.
"""

import os
import subprocess
import sys

from sempkg_agent.retrieval.encoders import OFF
from sempkg_agent.settings import Settings

_LOWEST_PRIORITY = 19


class BackgroundEmbedding:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Begin again, on the workspace as it is now. What an earlier run computed is kept."""
        self.stop()
        if self._settings.embedding_model.lower() == OFF:
            return
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sempkg_agent", "-C", self._settings.mcp_workspace, "embed"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self._process.pid, _LOWEST_PRIORITY)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
