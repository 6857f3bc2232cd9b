"""List, read, rename, delete and rate a caller's conversations. Another caller's appear not to exist."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, exists, func, or_, select

from sempkg_agent.contract.conversations import (
    MAX_LISTED,
    Conversation,
    ConversationInfo,
    ConversationList,
    FeedbackRequest,
    PastTurn,
    RenameRequest,
)
from sempkg_agent.errors import ForbiddenError, NotFoundError, UsageError
from sempkg_agent.retrieval.terms import terms
from sempkg_agent.state.database import Database
from sempkg_agent.state.history import Turn, searchable
from sempkg_agent.state.schema.common import storable, utc
from sempkg_agent.state.schema.history import conversation_key, conversations, turns

MAX_OFFSET = 10**9
MAX_QUERY_CHARS = 300

_SELECT_INFO = select(*conversations.c["session_id", "title", "created_at", "updated_at"])


class Conversations:
    """The stored conversations, by caller.

    The caller "" stands for all who share a token: only a conversation's id keeps it from the others.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def list(self, caller: str, *, query: str = "", limit: int = 50, offset: int = 0) -> ConversationList:
        """Return a page of the conversations that have each word of `query` in their title, a question or an answer."""
        if not caller:
            raise ForbiddenError("Conversations are listed only for a known caller. Ask for one by its id.")
        if not (1 <= limit <= MAX_LISTED and 0 <= offset <= MAX_OFFSET and len(query) <= MAX_QUERY_CHARS):
            raise UsageError(
                f"Give a limit from 1 to {MAX_LISTED}, an offset from 0 to {MAX_OFFSET:,} "
                f"and a query of at most {MAX_QUERY_CHARS} characters."
            )
        matching = _SELECT_INFO.where(conversations.c.owner == caller)
        matching = matching.where(*map(_has_word, storable(query).split()))
        page = matching.order_by(conversations.c.updated_at.desc(), conversations.c.key).limit(limit).offset(offset)

        def read(connection: Connection) -> ConversationList:
            sessions = [_info(row) for row in connection.execute(page)]
            if len(sessions) < limit and not offset:  # that took a whole search, and another would find no more
                return ConversationList(sessions=sessions, total=len(sessions))
            total = connection.execute(select(func.count()).select_from(matching.subquery())).scalar_one()
            return ConversationList(sessions=sessions, total=total)

        return await self._database.transact(read)

    async def get(self, caller: str, session_id: str) -> Conversation:
        """Return a conversation with every turn and its vote."""
        key = conversation_key(caller, session_id)

        def read(connection: Connection) -> Conversation:
            info = _require_conversation(connection, key)
            rows = connection.execute(select(turns).where(turns.c.conversation == key).order_by(turns.c.id))
            return Conversation(**dict(info), turns=[_past_turn(row) for row in rows])

        return await self._database.transact(read)

    async def rename(self, caller: str, session_id: str, request: RenameRequest) -> ConversationInfo:
        key, title = conversation_key(caller, session_id), storable(request.title)
        change = conversations.update().where(conversations.c.key == key)

        def write(connection: Connection) -> ConversationInfo:
            connection.execute(change.values(title=title))  # locks the row, so that no new turn's words are missed
            rows = connection.execute(select(*turns.c["question", "content"]).where(turns.c.conversation == key)).all()
            answers = [Turn.model_validate_json(row.content).answer.markdown for row in rows]
            typed = " ".join([title, *(row.question for row in rows)])
            connection.execute(change.values(words=searchable(typed, answers)))
            return _require_conversation(connection, key)

        return await self._database.transact(write)

    async def delete(self, caller: str, session_id: str) -> None:
        """Delete a conversation with its turns and votes. What it cost still counts against the budgets."""
        key = conversation_key(caller, session_id)

        def write(connection: Connection) -> None:
            _require_conversation(connection, key)
            connection.execute(conversations.delete().where(conversations.c.key == key))

        await self._database.transact(write)

    async def rate(self, caller: str, request: FeedbackRequest) -> None:
        """Store or clear the caller's vote on an answer."""
        is_own = exists().where(conversations.c.key == turns.c.conversation, conversations.c.owner == caller)
        vote = turns.update().where(turns.c.answer_id == storable(request.answer_id), is_own)
        vote = vote.values(
            rating=request.rating,
            comment=request.rating and (storable(request.comment or "").strip() or None),
            rated_at=request.rating and datetime.now(UTC),
        )
        if not await self._database.transact(lambda connection: connection.execute(vote).rowcount):
            raise NotFoundError("You have no answer with this id. Check it; its conversation may have been deleted.")


def _has_word(word: str) -> ColumnElement[bool]:
    """Return the SQL condition that a conversation holds `word`, as part of one of its own or in another form."""
    words = " " + conversations.c.words + " "
    as_typed = conversations.c.words.contains(word.casefold(), autoescape=True)
    stemmed = [words.contains(f" {term} ", autoescape=True) for term in dict.fromkeys(terms(word))]
    return or_(as_typed, and_(*stemmed)) if stemmed else as_typed


def _require_conversation(connection: Connection, key: str) -> ConversationInfo:
    if row := connection.execute(_SELECT_INFO.where(conversations.c.key == key)).first():
        return _info(row)
    raise NotFoundError("You have no conversation with this id. Check it, or start a new one.")


def _info(row: Row[Any]) -> ConversationInfo:
    times = {"created_at": utc(row.created_at), "updated_at": utc(row.updated_at)}
    return ConversationInfo(session_id=row.session_id, title=row.title, **times)


def _past_turn(row: Row[Any]) -> PastTurn:
    turn = Turn.model_validate_json(row.content)
    vote = {"rating": row.rating, "comment": row.comment}
    answer = turn.answer.model_copy(update={"kept_scope": turn.picked})  # which older answers do not hold
    return PastTurn(request=turn.request, answer=answer, created_at=utc(row.created_at), **vote)
