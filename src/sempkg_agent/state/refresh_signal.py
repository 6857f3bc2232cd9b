"""The signal that tells replicas of a refresh. It stays until the next, so a replica that was away still finds it."""

from secrets import token_hex

from sqlalchemy import Connection, select

from sempkg_agent.state.answer_cache import clear_answer_cache
from sempkg_agent.state.database import insert_if_absent
from sempkg_agent.state.schema.replicas import announcements

_REFRESH = "refresh"


def latest_refresh(connection: Connection) -> str:
    """Return the latest refresh's token, which is empty if there has been none."""
    return connection.scalar(select(announcements.c.token).where(announcements.c.name == _REFRESH)) or ""


def announce_refresh(connection: Connection) -> tuple[str, str]:
    """Signal a refresh and empty the answer cache. Return the previous token and the new one."""
    ours, token = announcements.c.name == _REFRESH, token_hex(16)
    insert_if_absent(connection, announcements, {"name": _REFRESH, "token": ""})
    before = connection.execute(select(announcements.c.token).where(ours).with_for_update()).scalar_one()
    connection.execute(announcements.update().where(ours).values(token=token))
    clear_answer_cache(connection)
    return before, token
