"""Failures that are the user's to fix. Each message names the cause and the fix, and is safe to show anyone."""

from collections.abc import Iterable, Mapping
from typing import Any


class SempkgAgentError(Exception):
    """Base of every failure that is reported as a message instead of a traceback."""


class UsageError(SempkgAgentError):
    """An argument or a setting is not valid."""


class NotFoundError(SempkgAgentError):
    """There is no such conversation, answer, link or token, or it is another caller's."""


class NotInstalledError(SempkgAgentError):
    """The corpus has no such package, version or file."""


class ForbiddenError(SempkgAgentError):
    """This caller may not do that."""


class BundleChangedError(SempkgAgentError):
    """A bundle is no longer the one that a digest names."""


class ConflictError(SempkgAgentError):
    """A turn's id is that of another question."""


class SourceError(SempkgAgentError):
    """A source could not be fetched or read."""


class WorkspaceError(SempkgAgentError):
    """The workspace's own files are broken or cannot be written."""


class BudgetError(SempkgAgentError):
    """A conversation's, a caller's or the day's budget is spent."""


class ConversationBudgetError(BudgetError):
    """A conversation's budget is spent. A new conversation has one of its own."""


class BusyError(SempkgAgentError):
    """More work is waiting than the service takes on."""

    def __init__(self, message: str, retry_seconds: int) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class ModelError(SempkgAgentError):
    """A model gave nothing that can be shown."""


class StateError(SempkgAgentError):
    """The state database cannot be opened, read or written."""


def describe_invalid(problems: Iterable[Mapping[str, Any]]) -> str:
    """Format pydantic's validation errors as one line, without the offending values, which may be secrets."""
    described = []
    for problem in problems:
        field = ".".join(str(step) for step in problem["loc"])
        message = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        described.append(f"{field}: {message.removeprefix('Value error, ')}".removeprefix(": "))
    return "; ".join(described)
