"""Running the user's own git and npm, so that their configuration, credential helpers and SSH keys apply."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.errors import SourceError

TIMEOUT_S = 1_800
_MAX_STDERR_CHARS = 400

# A repository's content must never become a command.
_GIT_OPTIONS = ("protocol.ext.allow=never", f"core.hooksPath={os.devnull}", "core.fsmonitor=false")
_LONG_PATHS = "core.longpaths=true"  # or Git for Windows writes no path beyond 260 characters
# Set when we are run from a git hook, these would turn our commands on the hook's repository.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class ProgramError(SourceError):
    """A program failed. The message is its standard error, without credentials."""


def git(folder: Path, *arguments: str, may_prompt: bool = True) -> str:
    """Run git in `folder` with hooks disabled, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_LOCATIONS}
    if not (may_prompt and sys.stdin and sys.stdin.isatty()):
        environment.setdefault("GIT_TERMINAL_PROMPT", "0")  # nobody is there to type a password
    options = [word for option in (*_GIT_OPTIONS, _LONG_PATHS) for word in ("-c", option)]
    return run("git", ["--no-optional-locks", *options, *arguments], folder, environment)


def run(program: str, arguments: list[str], folder: Path, environment: dict[str, str] | None = None) -> str:
    """Run a program without a shell, and return its output."""
    if not (path := shutil.which(program)):
        raise SourceError(f"This source needs {program}, which is not installed. Install it, or add a copy by path.")
    try:
        done = subprocess.run(
            [path, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise SourceError(f"{program} did not finish in {TIMEOUT_S // 60} minutes. Check the network.") from None
    if done.returncode:
        raise ProgramError(" ".join(without_credentials(done.stderr).split())[:_MAX_STDERR_CHARS].rstrip("."))
    return done.stdout.strip()
