"""The A2A task store: the newest tasks, in the state database, each visible to its caller alone."""

import asyncio
import re
import time
from contextlib import suppress
from functools import partial

from a2a.helpers import new_text_message
from a2a.server.cluster.task_store import ConcurrentTaskModificationError, StoredTask, VersionedTaskStore
from a2a.server.cluster.version import TaskVersion
from a2a.server.context import ServerCallContext
from a2a.types import ListTasksRequest, ListTasksResponse, Task, TaskState
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE, TERMINAL_TASK_STATES
from a2a.utils.errors import InternalError, InvalidParamsError
from google.protobuf.json_format import MessageToJson, Parse  # type: ignore[import-untyped]
from sqlalchemy import Connection

from sempkg_agent.errors import StateError
from sempkg_agent.server.auth.middleware import SHARED_CALLER
from sempkg_agent.state.database import Database
from sempkg_agent.state.expiry import trim
from sempkg_agent.state.schema.history import conversation_key
from sempkg_agent.state.schema.replicas import a2a_tasks
from sempkg_agent.state.tasks import TaskQuery, TaskRow, delete_task, list_tasks, read_task, renew_task, write_task

MAX_TASKS = 2_000  # a client fetches its task within seconds; the conversation itself is kept apart
MAX_CHARS = 64 << 20
MAX_UNSAVED_CHARS = 32 << 20
POLL_SECONDS = 0.5
IS_NEW = "begins_task"  # in a call's state
RUNNING = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_MAX_DEPTH = 200  # a request may nest 100 deep, and a task holds it
_ABANDONED = "Retrieval failed: the process that worked on this task has stopped. Ask again."


def caller_of(context: ServerCallContext) -> str:
    return str(context.state["caller"])


class DatabaseTaskStore(VersionedTaskStore):
    """Stores tasks where every replica can read them.

    A running task is always kept. Of the others, the one that stopped running first is dropped first.

    The last write wins, except over a task that has ended. What the database cannot take waits in memory until it can.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[str, TaskRow] = {}

    async def save(self, task: Task, *, context: ServerCallContext, **_: object) -> TaskVersion:
        row = await asyncio.to_thread(_to_row, task, caller_of(context))
        try:
            was_open = await self._database.transact(partial(_write, row=row))
        except StateError:
            self._buffer(row)
        else:
            self._unsaved.pop(row.key, None)
            if not was_open:
                raise ConcurrentTaskModificationError(task.id)
        return TaskVersion(row.version)

    async def get(self, task_id: str, context: ServerCallContext) -> StoredTask | None:
        key = _key(task_id, context)
        try:
            row = self._unsaved.get(key) or await self._database.transact(partial(read_task, key=key))
        except StateError as error:
            if context.state.get(IS_NEW):
                return None
            raise InternalError(message=str(error)) from None
        return StoredTask(await asyncio.to_thread(_from_row, row), TaskVersion(row.version)) if row else None

    async def list(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        """Return a page of the caller's tasks.

        Clients that share the token cannot be told apart, so each must name its own conversation.
        """
        if caller_of(context) == SHARED_CALLER and not params.context_id:
            return ListTasksResponse()
        size = params.page_size or DEFAULT_LIST_TASKS_PAGE_SIZE
        try:
            rows, total = await self._database.transact(partial(list_tasks, query=_query(params, context, size + 1)))
        except StateError as error:
            raise InternalError(message=str(error)) from None
        next_token = f"{rows[size - 1].status_micros}-{rows[size - 1].key}" if len(rows) > size else ""
        tasks = await asyncio.to_thread(lambda: [_from_row(row) for row in rows[:size]])
        return ListTasksResponse(tasks=tasks, total_size=total, page_size=size, next_page_token=next_token)

    async def delete(self, task_id: str, context: ServerCallContext) -> None:
        self._unsaved.pop(key := _key(task_id, context), None)
        await self._database.transact(partial(delete_task, key=key))

    async def until_cancelled(self, task_id: str, context: ServerCallContext) -> None:
        """Wait until another replica cancels the task. Meanwhile renew it, so that it is not taken for abandoned."""
        renew, state = partial(renew_task, key=_key(task_id, context)), None
        while state != TaskState.TASK_STATE_CANCELED:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(StateError):
                state = await self._database.transact(renew)

    async def flush_unsaved(self) -> None:
        """Save what an outage has left in memory, for as long as this runs."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(StateError):
                while row := next(iter(self._unsaved.values()), None):
                    await self._database.transact(partial(_write, row=row))
                    if self._unsaved.get(row.key) is row:
                        del self._unsaved[row.key]

    def _buffer(self, row: TaskRow) -> None:
        """Keep an unsaved row in memory, and drop the oldest beyond the limits."""
        unsaved = self._unsaved
        unsaved.pop(row.key, None)
        unsaved[row.key] = row
        while len(unsaved) > MAX_TASKS or sum(len(each.content) for each in unsaved.values()) > MAX_UNSAVED_CHARS:
            del unsaved[next(iter(unsaved))]


def _write(connection: Connection, row: TaskRow) -> bool:
    was_open = write_task(connection, row, TERMINAL_TASK_STATES)
    if row.state not in RUNNING:
        trim(connection, a2a_tasks, MAX_TASKS, MAX_CHARS, among=a2a_tasks.c.state.not_in(RUNNING))
    return was_open


def _key(name: str, context: ServerCallContext) -> str:
    return conversation_key(caller_of(context), name)


def _to_row(task: Task, caller: str) -> TaskRow:
    return TaskRow(
        key=conversation_key(caller, task.id),
        owner=caller,
        conversation=conversation_key(caller, task.context_id),
        state=task.status.state,
        status_micros=task.status.timestamp.ToMicroseconds(),
        version=time.time_ns(),
        content=MessageToJson(task, indent=None),
    )


def _from_row(row: TaskRow) -> Task:
    task: Task = Parse(row.content, Task(), ignore_unknown_fields=True, max_recursion_depth=_MAX_DEPTH)
    if row.is_abandoned and row.state in RUNNING:
        task.status.state = TaskState.TASK_STATE_FAILED
        task.status.message.CopyFrom(new_text_message(_ABANDONED, context_id=task.context_id, task_id=task.id))
    return task


def _query(params: ListTasksRequest, context: ServerCallContext, limit: int) -> TaskQuery:
    cursor = re.fullmatch(r"([0-9]{1,18})-([0-9a-f]{64})", params.page_token)
    if params.page_token and not cursor:
        raise InvalidParamsError(message="That is no page token of ours. Send the last page's nextPageToken, or none.")
    has_since = params.HasField("status_timestamp_after")
    return TaskQuery(
        owner=caller_of(context),
        conversation=params.context_id and _key(params.context_id, context),
        state=params.status,
        since_micros=params.status_timestamp_after.ToMicroseconds() if has_since else None,
        before=(int(cursor[1]), cursor[2]) if cursor else None,
        limit=limit,
    )
