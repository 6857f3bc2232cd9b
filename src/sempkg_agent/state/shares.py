"""Links to single answers. A link lasts until its owner takes it back, or its conversation is deleted."""

import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from sempkg_agent.contract.shares import Share, SharedTurn, ShareList
from sempkg_agent.errors import ForbiddenError, NotFoundError
from sempkg_agent.state.database import Database, insert_if_absent
from sempkg_agent.state.history import Turn
from sempkg_agent.state.schema.callers import shares
from sempkg_agent.state.schema.common import storable, utc
from sempkg_agent.state.schema.history import conversation_key, conversations, turns


class Shares:
    """Creates, reads, lists and deletes the links to shared answers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, caller: str, answer_id: str) -> Share:
        """Return the link to one of the caller's answers. Sharing it again gives the same link."""
        has_id = turns.c.answer_id == storable(answer_id)
        own = select(turns.c.answer_id).join(conversations).where(has_id, conversations.c.owner == caller)

        def write(connection: Connection) -> Share:
            if not (found := connection.scalar(own.with_for_update(of=turns))):
                raise NotFoundError("You have no answer with this id. Only who asked the question can share it.")
            row = {"id": secrets.token_hex(16), "answer_id": found, "created_at": datetime.now(UTC)}
            insert_if_absent(connection, shares, row)
            return _share(connection.execute(_owned_by(caller).where(has_id)).one())

        return await self._database.transact(write)

    async def get(self, share_id: str) -> SharedTurn:
        query = select(turns.c.content, turns.c.created_at).join(shares).where(shares.c.id == storable(share_id))

        def read(connection: Connection) -> SharedTurn:
            if not (row := connection.execute(query).first()):
                raise NotFoundError("No answer is shared under this link. Check it, or ask its owner for a new one.")
            turn = Turn.model_validate_json(row.content)
            return SharedTurn(
                question=turn.request.prompt,
                subject=turn.subject if turn.is_follow_up else None,
                asked_at=utc(row.created_at),
                model=turn.answer.usage.model,
                kind=turn.answer.kind,
                result=turn.answer.result,
                clarification=turn.answer.clarification,
                markdown=turn.answer.markdown,
            )

        return await self._database.transact(read)

    async def list(self, caller: str, session_id: str | None, limit: int, offset: int) -> ShareList:
        if not (caller or session_id):
            raise ForbiddenError("Links are listed only for a known caller. Give the `session_id` of a conversation.")
        own = _owned_by(caller)
        if session_id:
            own = own.where(conversations.c.key == conversation_key(caller, session_id))
        page = own.order_by(shares.c.created_at.desc(), shares.c.id).limit(limit).offset(offset)

        def read(connection: Connection) -> ShareList:
            total = connection.execute(select(func.count()).select_from(own.subquery())).scalar_one()
            return ShareList(shares=[_share(row) for row in connection.execute(page)], total=total)

        return await self._database.transact(read)

    async def delete(self, caller: str, share_id: str) -> None:
        has_id = shares.c.id == storable(share_id)

        def write(connection: Connection) -> None:
            if not connection.execute(_owned_by(caller).where(has_id)).first():
                raise NotFoundError("You have no link with this id. Only who shared an answer can take it back.")
            connection.execute(shares.delete().where(has_id))

        await self._database.transact(write)


def _owned_by(caller: str) -> Select[Any]:
    columns = select(shares, turns.c.question, conversations.c.session_id)
    return columns.select_from(shares.join(turns).join(conversations)).where(conversations.c.owner == caller)


def _share(row: Row[Any]) -> Share:
    return Share(
        share_id=row.id,
        answer_id=row.answer_id,
        session_id=row.session_id,
        question=row.question,
        shared_at=utc(row.created_at),
    )
