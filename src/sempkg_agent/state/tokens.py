"""Named tokens. A secret is random and long, so a plain digest of it is all that needs to be stored."""

import re
import secrets
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Row, select

from sempkg_agent.contract.callers import NewToken, TokenInfo, TokenList, casefold_name
from sempkg_agent.errors import NotFoundError, UsageError
from sempkg_agent.state.database import Database, insert_if_absent
from sempkg_agent.state.schema.callers import tokens
from sempkg_agent.state.schema.common import utc

PREFIX = "sempkg_"  # by which people and secret scanners know one
SECRET_BYTES = 24
TOKEN_PATTERN = re.compile(f"{PREFIX}[0-9a-f]{{{2 * SECRET_BYTES}}}")
_NAME = re.compile(r"\w[\w.@+-]{0,63}")


class Tokens:
    """Manages named tokens. History and spend belong to a token's name, so they outlast its secret."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, name: str) -> NewToken:
        """Create a token and return its secret. A name that is taken raises `UsageError`."""
        name, token = _validate_name(name), _new_secret()

        def write(connection: Connection) -> NewToken:
            insert_if_absent(connection, tokens, {"name": name, "digest": digest(token), "created_at": _now()})
            row = _require_token(connection, name)
            if row.digest != digest(token):
                raise UsageError(
                    f"The name {name} is taken. Choose another, "
                    f"or give it a new secret and keep its history with `sempkg-agent token rotate {name}`."
                )
            return NewToken(**dict(_info(row)), token=token)

        return await self._database.transact(write)

    async def rotate(self, name: str) -> NewToken:
        """Replace a token's secret, which ends the old one. A revoked name becomes valid again."""
        name, token = _validate_name(name), _new_secret()
        change = tokens.update().values(digest=digest(token), rotated_at=_now(), revoked_at=None)

        def write(connection: Connection) -> NewToken:
            connection.execute(change.where(tokens.c.name == name))
            return NewToken(**dict(_info(_require_token(connection, name))), token=token)

        return await self._database.transact(write)

    async def revoke(self, name: str) -> TokenInfo:
        name = _validate_name(name)
        change = tokens.update().values(revoked_at=_now())

        def write(connection: Connection) -> TokenInfo:
            connection.execute(change.where(tokens.c.name == name, tokens.c.revoked_at.is_(None)))
            return _info(_require_token(connection, name))

        return await self._database.transact(write)

    async def list(self) -> TokenList:
        rows = await self._database.transact(lambda connection: connection.execute(select(tokens)).all())
        return TokenList(tokens=sorted(map(_info, rows), key=lambda token: token.name))

    async def digests(self) -> dict[str, str | None]:
        """Return the tokens' digests by name. A revoked token has none."""
        query = select(tokens.c.name, tokens.c.digest, tokens.c.revoked_at)
        return await self._database.transact(
            lambda connection: {row.name: None if row.revoked_at else row.digest for row in connection.execute(query)}
        )


def digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def _new_secret() -> str:
    return PREFIX + secrets.token_hex(SECRET_BYTES)


def _now() -> datetime:
    return datetime.now(UTC)


def _validate_name(name: str) -> str:
    if TOKEN_PATTERN.search(name):
        raise UsageError("That is a token's secret. Give its name, as `sempkg-agent token list` shows it.")
    if not _NAME.fullmatch(name := casefold_name(name)):
        raise UsageError("A token's name has up to 64 letters, digits and `_.@+-`, such as ci or ann@corp.example.")
    return name


def _require_token(connection: Connection, name: str) -> Row[Any]:
    if row := connection.execute(select(tokens).where(tokens.c.name == name)).first():
        return row
    raise NotFoundError(f"No token is named {name}. See `sempkg-agent token list`.")


def _info(row: Row[Any]) -> TokenInfo:
    changes = {"rotated_at": row.rotated_at, "revoked_at": row.revoked_at}
    return TokenInfo(
        name=row.name, created_at=utc(row.created_at), **{name: time and utc(time) for name, time in changes.items()}
    )
