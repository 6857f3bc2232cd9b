"""Splitting and quoting command lines as this system's users write them. On Windows a backslash escapes nothing."""

import re
import shlex
from collections.abc import Iterable
from subprocess import list2cmdline

from sempkg_agent import filesystem
from sempkg_agent.errors import UsageError

_DECODED_ESCAPE = re.compile(r"\S[\a\b\f\n\r\t\v]\S")  # what .env makes of "C:\tools" in double quotes


def split_command(text: str, setting: str) -> list[str]:
    """Split the value of the variable `setting` into words, which single or double quotes hold together."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if filesystem.IS_WINDOWS:
        lexer.escape = ""
        if _DECODED_ESCAPE.search(text):
            raise UsageError(
                f"A backslash in {setting} was read as an escape. In .env, put its value in single quotes."
            )
    try:
        return list(lexer)
    except ValueError:
        raise UsageError(f"{setting} has a quote that is never closed. Close it.") from None


def join_command(words: Iterable[str]) -> str:
    """Return a command line to paste into this system's shell."""
    return list2cmdline(words) if filesystem.IS_WINDOWS else shlex.join(words)
