"""Store the turns of a conversation, and read the latest back."""

import re
from datetime import UTC, datetime

from pydantic import BaseModel
from sqlalchemy import Connection, select

from sempkg_agent.contract.answers import Answer, AskRequest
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


def recent_turns(connection: Connection, owner: str, session_id: str) -> list[Turn]:
    """Return a conversation's last `RECENT_TURNS` turns, oldest first."""
    ours = turns.c.conversation == conversation_key(owner, session_id)
    latest = connection.scalars(select(turns.c.content).where(ours).order_by(turns.c.id.desc()).limit(RECENT_TURNS))
    return [Turn.model_validate_json(content) for content in reversed(latest.all())]


def searchable(text: str) -> str:
    """Return the words of `text` for searching: case-folded, and each once."""
    return " ".join(dict.fromkeys(text.casefold().split()))


def record_turn(connection: Connection, owner: str, turn: Turn) -> None:
    """Append a turn, and create its conversation if it is the first."""
    answer, question, now = turn.answer, storable(turn.request.prompt), datetime.now(UTC)
    key = conversation_key(owner, answer.session_id)
    names = {"key": key, "owner": owner, "session_id": storable(answer.session_id), "title": question[:TITLE_CHARS]}
    touch = conversations.update().where(conversations.c.key == key).values(updated_at=now)
    # The update comes first because it locks the row, which can then not be deleted under the new turn.
    while (words := connection.scalar(touch.returning(conversations.c.words))) is None:
        insert_if_absent(connection, conversations, {**names, "created_at": now, "updated_at": now})
    connection.execute(touch.values(words=searchable(f"{words} {question}")))
    connection.execute(
        turns.insert().values(
            answer_id=answer.answer_id,
            conversation=key,
            created_at=now,
            question=question,
            status=answer.result.status if answer.result else answer.kind,
            model=answer.usage.model,
            elapsed_ms=answer.usage.elapsed_ms,
            content=turn.model_dump_json(),
        )
    )
