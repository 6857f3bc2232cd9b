"""Follow and cancel a task that another replica runs. All of it goes through the stored task."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from a2a.server.agent_execution import RequestContext, SimpleRequestContextBuilder
from a2a.server.cluster.event_stream import TaskEventStream, VersionedEvent
from a2a.server.cluster.version import TaskVersion
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.types import SendMessageRequest, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.server.a2a.executor import Executor
from sempkg_agent.server.a2a.tasks import IS_NEW, POLL_SECONDS, RUNNING, DatabaseTaskStore

_WITH_ARTIFACT = (TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_INPUT_REQUIRED)
_LATEST = TaskVersion(2**63)  # what is read from the store is never older than what the subscriber has


class NewTaskMarker(SimpleRequestContextBuilder):
    """Marks a call that starts a new task.

    A new task is known to be in no store, so it can begin while the database is down.
    """

    async def build(
        self,
        context: ServerCallContext,
        params: SendMessageRequest | None = None,
        task_id: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> RequestContext:
        context.state[IS_NEW] = not task_id
        return await super().build(context, params, task_id, *args, **kwargs)


class CancellableExecutor(Executor):
    """An executor that polls the store for a cancellation made at another replica.

    The SDK would notice one only at the task's next event, and the model would write on.
    """

    def __init__(self, assistant: Assistant, tasks: DatabaseTaskStore) -> None:
        super().__init__(assistant)
        self._tasks = tasks

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        watch = asyncio.create_task(self._watch(context, event_queue))
        try:
            await super().execute(context, event_queue)
        finally:
            watch.cancel()

    async def _watch(self, context: RequestContext, event_queue: EventQueue) -> None:
        await self._tasks.until_cancelled(context.task_id or "", context.call_context)
        await self.cancel(context, event_queue)  # saving that fails, at which the SDK stops `execute`


class PollingEventStream(TaskEventStream):
    """Streams a task's events by polling the store.

    A subscriber gets the latest status whenever it has changed, and the artifact before the last.
    """

    def __init__(self, tasks: DatabaseTaskStore) -> None:
        self._tasks = tasks

    async def publish(self, task_id: str, event: VersionedEvent, context: ServerCallContext | None = None) -> None:
        """Do nothing: saving the task has published it."""

    async def destroy(self, task_id: str) -> None:
        """Do nothing: no state is held for a task."""

    async def subscribe(
        self, task_id: str, *, after: TaskVersion, context: ServerCallContext | None = None
    ) -> AsyncGenerator[VersionedEvent, None]:
        seen = after
        while context and (stored := await self._tasks.get(task_id, context)):
            task, state = stored.task, stored.task.status.state
            if stored.version != seen or state not in (*RUNNING, TaskState.TASK_STATE_INPUT_REQUIRED):
                seen = stored.version
                ids: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
                if state in _WITH_ARTIFACT and task.artifacts:
                    artifact = TaskArtifactUpdateEvent(artifact=task.artifacts[-1], last_chunk=True, **ids)
                    yield VersionedEvent(artifact, _LATEST)
                yield VersionedEvent(TaskStatusUpdateEvent(status=task.status, **ids), _LATEST)
            await asyncio.sleep(POLL_SECONDS)
