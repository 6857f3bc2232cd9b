"""The newest tasks, in memory, each visible to its caller alone."""

from collections import OrderedDict

from a2a.server.context import ServerCallContext
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import ListTasksRequest, ListTasksResponse, Task, TaskState

from sempkg_agent.server.access import SHARED

MAX_TASKS = 500  # a client fetches its task within seconds; the conversation itself is in the state database
MAX_BYTES = 32 << 20
_RUNNING = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)


def caller_of(context: ServerCallContext) -> str:
    return str(context.state["caller"])


class RecentTasks(InMemoryTaskStore):
    """A running task is always kept. Of the others, the one that came to rest first is dropped first."""

    def __init__(self) -> None:
        super().__init__(owner_resolver=caller_of)
        self._resting: OrderedDict[str, tuple[str, int]] = OrderedDict()  # a task's caller and size
        self._bytes = 0

    async def save(self, task: Task, context: ServerCallContext) -> None:
        await super().save(task, context)
        self._bytes -= self._resting.pop(task.id, ("", 0))[1]
        if task.status.state not in _RUNNING:
            self._resting[task.id] = caller_of(context), task.ByteSize()
            self._bytes += task.ByteSize()
        while len(self._resting) > MAX_TASKS or self._bytes > MAX_BYTES:
            oldest, (caller, size) = self._resting.popitem(last=False)
            self._bytes -= size
            await self.delete(oldest, ServerCallContext(state={"caller": caller}))

    async def list(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        """Clients that share the token cannot be told apart, so each must name its own conversation."""
        if caller_of(context) == SHARED and not params.context_id:
            return ListTasksResponse()
        return await super().list(params, context)
