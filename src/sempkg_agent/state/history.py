"""Store the turns of a conversation, and read them back."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import BaseModel
from sqlalchemy import Connection, select

from sempkg_agent.contract.answers import Answer, AskRequest
from sempkg_agent.errors import NotFoundError
from sempkg_agent.retrieval.terms import terms
from sempkg_agent.state.database import insert_if_absent
from sempkg_agent.state.schema.common import storable
from sempkg_agent.state.schema.history import conversation_key, conversations, turns

TITLE_CHARS = 120
RECENT_TURNS = 6


class Turn(BaseModel, frozen=True):
    """A stored turn, with enough to show it again with its evidence and to continue from it."""

    format: int = 1
    request: AskRequest
    answer: Answer
    corpus_digest: str
    picked: list[str]
    """The `package@version` labels to which the conversation is held, if any."""
    subject: str
    """The question that a follow-up leans on."""
    is_private: bool = False
    """Whether it may hold text of a `local_only` bundle. That outlasts the bundle."""
    read: list[str] | None = None
    """The bundles that its writer could read, itself or through earlier turns. The first release did not say."""

    @property
    def is_follow_up(self) -> bool:
        """Whether its subject is an earlier question's. Its own would be some of its own words."""
        return not set(re.findall(r"\w+", self.subject)) <= set(re.findall(r"\w+", self.request.prompt))


def recent_turns(connection: Connection, owner: str, session_id: str, until: str | None = None) -> list[Turn]:
    """Return a conversation's last `RECENT_TURNS` turns, oldest first. They end with the answer `until`, if given."""
    key = conversation_key(owner, session_id)
    ours = select(turns.c.content).where(turns.c.conversation == key)
    if until:
        ours = ours.where(turns.c.id <= _followed_id(connection, key, until))
    latest = connection.scalars(ours.order_by(turns.c.id.desc()).limit(RECENT_TURNS))
    return [Turn.model_validate_json(content) for content in reversed(latest.all())]


def _followed_id(connection: Connection, key: str, answer_id: str) -> int:
    """Return the row id of the turn that a question follows, or raise `NotFoundError`."""
    followed = select(turns.c.id).where(turns.c.conversation == key, turns.c.answer_id == storable(answer_id))
    if (found := connection.scalar(followed)) is None:
        raise NotFoundError("The answer that this question follows is not in the conversation, which may be deleted.")
    return int(found)


def recorded_turn(connection: Connection, answer_id: str) -> Turn | None:
    """Return the turn that gave an answer, if it is stored."""
    content = connection.scalar(select(turns.c.content).where(turns.c.answer_id == answer_id))
    return Turn.model_validate_json(content) if content else None


def searchable(typed: str, answers: Iterable[str] = (), known: str = "") -> str:
    """Return the words by which a conversation is found, each once, after those that are `known` already.

    They are the case-folded words of what was `typed`, and the search terms of that and of the `answers`.
    """
    return " ".join(dict.fromkeys([*known.split(), *typed.casefold().split(), *terms(" ".join([typed, *answers]))]))


def record_turn(connection: Connection, owner: str, turn: Turn) -> Turn | None:
    """Append a turn, and create its conversation if it is the first.

    If a turn with its answer's id is there already, return that one and add nothing.
    """
    answer, question, now = turn.answer, storable(turn.request.prompt), datetime.now(UTC)
    key = conversation_key(owner, answer.session_id)
    names = {"key": key, "owner": owner, "session_id": storable(answer.session_id), "title": question[:TITLE_CHARS]}
    touch = conversations.update().where(conversations.c.key == key).values(updated_at=now)
    # The update comes first because it locks the row, which can then not be deleted under the new turn.
    while (words := connection.scalar(touch.returning(conversations.c.words))) is None:
        insert_if_absent(connection, conversations, {**names, "created_at": now, "updated_at": now})
    if earlier := recorded_turn(connection, answer.answer_id):
        return earlier
    if turn.request.follows:  # so that a conversation which was deleted meanwhile does not come back
        _followed_id(connection, key, turn.request.follows)
    connection.execute(touch.values(words=searchable(question, [answer.markdown], known=words)))
    connection.execute(
        turns.insert().values(
            answer_id=answer.answer_id,
            conversation=key,
            created_at=now,
            question=question,
            packages=" ".join(sorted({label.rpartition("@")[0] for label in turn.picked})),
            subject=storable(turn.subject) if turn.is_follow_up else None,
            status=answer.result.status if answer.result else answer.kind,
            model=answer.usage.model,
            elapsed_ms=answer.usage.elapsed_ms,
            content=turn.model_dump_json(),
        )
    )
    return None
