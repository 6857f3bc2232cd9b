"""Models for the authenticated caller and for named tokens."""

from datetime import datetime
from typing import Literal

from sempkg_agent.contract.base import Message

Kind = Literal["user", "token", "browser", "shared"]


class Me(Message, frozen=True):
    """The caller, as the service sees it."""

    locked: bool
    """Whether the service admits only those who show a token or come through its sign-on."""
    login_needed: bool
    kind: Kind | None = None
    """Null while a login is needed. `shared` has no name and no cookie, and so no history."""
    name: str | None = None
    """Of a user or a named token."""
    id: str | None = None
    """Changes when someone else may be at the client. A request that sends another as `Sempkg-Caller` is refused."""


class TokenInfo(Message, frozen=True):
    """A named token, without its secret."""

    name: str
    created_at: datetime
    rotated_at: datetime | None
    revoked_at: datetime | None


class NewToken(TokenInfo, frozen=True):
    """A named token, at the one time when its secret is known."""

    token: str


class TokenList(Message, frozen=True):
    """By name, the revoked ones too."""

    tokens: list[TokenInfo]


def casefold_name(name: str) -> str:
    """Return `name` in lower case.

    Look-alikes such as the Kelvin sign are kept, as they would turn into another person's `k`.
    """
    return "".join(letter.lower() if letter.lower().upper() == letter else letter for letter in name.strip())
