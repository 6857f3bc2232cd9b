"""What all tools share: their arguments, their way of failing, and the cap on their results."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, ParamSpec

from pydantic import Field

from sempkg_agent.contract.base import MAX_QUESTION_CHARS
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.tools.output import Output, capped, plain

P = ParamSpec("P")

Package = Annotated[str | None, Field(description="name or name@version. Default: every package.")]
Version = Annotated[str | None, Field(description="Exact version. Default: the package's default one.")]
File = Annotated[str, Field(description="A path as results show it, or its unique ending.")]
SymbolName = Annotated[str, Field(description="name, Class.name, or path:line.")]
SymbolKind = Annotated[str | None, Field(description="Such as function, method, class, struct, trait or constant.")]


class ToolError(SempkgAgentError):
    """A tool cannot do what it was asked. The message says what to try instead."""


def tool(method: Callable[P, Output]) -> Callable[P, Output]:
    """Cap what `method` returns, and report each failure that its caller can correct as a `ToolError`."""

    @wraps(method)
    def run(*arguments: P.args, **named: P.kwargs) -> Output:
        try:
            for argument in (*arguments, *named.values()):
                if isinstance(argument, str) and len(argument) > MAX_QUESTION_CHARS:
                    raise ToolError(f"An argument is too long. Shorten it to {MAX_QUESTION_CHARS:,} characters.")
            return capped(method(*arguments, **named))
        except SempkgAgentError as error:
            raise ToolError(capped(plain(str(error))).text) from None

    return run


def require_text(text: str, name: str) -> str:
    """Return the argument `name` stripped. Raises `ToolError` if it is blank."""
    if not text.strip():
        raise ToolError(f"`{name}` is empty. Say what to look for.")
    return text.strip()


def clamp_count(number: int, name: str, maximum: int) -> int:
    """Return the argument `name`, capped at `maximum`. Raises `ToolError` if it is below 1."""
    if number < 1:
        raise ToolError(f"`{name}` is {number}. Give a number from 1 to {maximum}.")
    return min(number, maximum)
