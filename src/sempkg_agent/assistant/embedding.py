"""Giving bundles their vectors unasked: briefly before a first answer, and in a child process."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable

from sempkg_agent.bundles.progress import Progress
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.index import Index
from sempkg_agent.settings import Settings

WAIT_SECONDS = 12.0  # the longest that a question waits for vectors
_LOWEST_PRIORITY = 19


def embed_briefly(indexes: Iterable[Index], encoders: Encoders, progress: Progress) -> bool:
    """Compute missing vectors for `WAIT_SECONDS` at most, and return whether any are left that nobody is computing."""
    from sempkg_agent.retrieval.vectors import BusyError, embed, is_embedded

    model = encoders.embedding_model
    missing = [] if model.lower() == OFF else [index for index in indexes if not is_embedded(index, model)]
    if not missing or not (embedder := encoders.embedder()):
        return False
    deadline = time.monotonic() + WAIT_SECONDS
    try:
        for index in sorted(missing, key=lambda index: index.size):
            if time.monotonic() < deadline:
                embed(index, embedder, progress, deadline)
    except (BusyError, WorkspaceError):  # a full disk is no reason to withhold an answer
        return False
    return not all(is_embedded(index, model) for index in missing)


class BackgroundEmbedding:
    """Runs `sempkg-agent embed` as a child process at the lowest priority."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, *, detached: bool = False) -> None:
        """Start or restart embedding, on the workspace as it is now. What an earlier run computed is kept.

        A `detached` run is to outlive this process, so it holds none of its streams open.
        """
        self.stop()
        if self._settings.embedding_model.lower() == OFF:
            return
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sempkg_agent", "-C", self._settings.mcp_workspace, "embed"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if detached else None,
            start_new_session=detached,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self._process.pid, _LOWEST_PRIORITY)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
