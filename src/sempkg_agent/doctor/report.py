"""The findings and the report of `doctor`."""

import re
from typing import Literal, NamedTuple

from pydantic import BaseModel

Status = Literal["ok", "note", "fault"]

_LAST_SENTENCE = re.compile(r"(.*[.?])\s+([A-Z].*)", re.DOTALL)


class Finding(NamedTuple):
    status: Status
    text: str
    fix: str | None = None


class Check(BaseModel, frozen=True):
    area: str
    status: Status
    """A note is worth knowing, but stops nothing."""
    finding: str
    fix: str | None
    """Every fault has one."""


class Report(BaseModel, frozen=True):
    """What `doctor --json` prints."""

    format: int = 1
    faults: int
    checks: list[Check]


def fault_from_message(message: str, default_fix: str = "Mend that, and run `sempkg-agent doctor` again.") -> Finding:
    """Make a fault from one of our error messages, whose last sentence is its fix."""
    parts = _LAST_SENTENCE.fullmatch(message)
    return Finding("fault", parts[1], parts[2]) if parts else Finding("fault", message, default_fix)
