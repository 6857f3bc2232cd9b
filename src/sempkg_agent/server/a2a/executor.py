"""Run one A2A message as one turn of the assistant. It only translates."""

from contextlib import aclosing
from typing import Any

from a2a.helpers import get_data_parts, new_data_part, new_task, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Message, TaskState
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from pydantic import ValidationError

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import Answer, AskRequest
from sempkg_agent.contract.events import Finished, ToolCall, Working
from sempkg_agent.errors import BusyError, SempkgAgentError, describe_invalid
from sempkg_agent.server import metrics
from sempkg_agent.server.a2a.tasks import caller_of
from sempkg_agent.server.limits import Slots
from sempkg_agent.server.logs import report_error

QUEUED_AS = "queued_as"  # in a call's state: whom its work takes turns as


class Executor(AgentExecutor):
    """Answers a message, and reports the turn's progress and result as task events."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        # A task can outlive the request that began it, and so escapes the limit on requests.
        self._slots = Slots(assistant.settings.max_concurrent_requests)

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = _updater(context, event_queue)
        if not context.current_task:
            history = [context.message] if context.message else []
            await event_queue.enqueue_event(
                new_task(task.task_id, task.context_id, TaskState.TASK_STATE_SUBMITTED, history=history)
            )
        try:
            with self._slots.hold(context.call_context.state[QUEUED_AS]):
                await self._answer(context, task)
        except Exception as error:  # noqa: BLE001 - the SDK would send the client its text
            advice = {"code": "busy", "retry_after": error.retry_seconds} if isinstance(error, BusyError) else None
            await task.failed(_agent_message(task, f"Retrieval failed: {_error_message(error)}", advice))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """Mark the task cancelled. The SDK then cancels `execute`, which stops the turn."""
        await _updater(context, event_queue).cancel()

    async def _answer(self, context: RequestContext, task: TaskUpdater) -> None:
        turn = self._assistant.stream(_ask_request(context), caller=caller_of(context.call_context))
        async with aclosing(turn) as events:
            async for event in events:
                if isinstance(event, Working):
                    await task.start_work()
                elif isinstance(event, ToolCall):
                    await task.start_work(_agent_message(task, f"{event.name} {event.input}"))
                elif isinstance(event, Finished):
                    answer = event.answer
        await _deliver(answer, task)


def _ask_request(context: RequestContext) -> AskRequest:
    """Build the `AskRequest` for a message. Data parts beat the message's metadata, which beats the request's."""
    message = context.message or Message()
    fields: dict[str, Any] = {}
    for given in (context.metadata, MessageToDict(message.metadata), *get_data_parts(message.parts)):
        fields |= given if isinstance(given, dict) else {}
    prompt = context.get_user_input() or fields.get("prompt", "")
    return AskRequest.model_validate(fields | {"prompt": prompt, "session_id": context.context_id})


async def _deliver(answer: Answer, task: TaskUpdater) -> None:
    """Send the answer and the final status. The artifact goes first: a client stops listening at the final status."""
    metrics.record_answer(answer, "a2a")
    rest = answer.model_dump(mode="json", exclude={"kind", "markdown"})
    outcome = {name: rest.pop(name) for name in ("result", "clarification")}
    parts = [new_data_part(outcome["result"] or outcome["clarification"]), new_text_part(answer.markdown)]
    await task.add_artifact(parts, name=answer.kind, metadata=rest, last_chunk=True)
    if answer.clarification:
        await task.requires_input(_agent_message(task, answer.clarification.question))
    else:
        await task.complete()


def _error_message(error: Exception) -> str:
    if isinstance(error, ValidationError) and error.title == AskRequest.__name__:
        return describe_invalid(error.errors())
    return str(error) if isinstance(error, SempkgAgentError) else report_error(error)


def _updater(context: RequestContext, queue: EventQueue) -> TaskUpdater:
    return TaskUpdater(queue, context.task_id or "", context.context_id or "")


def _agent_message(task: TaskUpdater, text: str, metadata: dict[str, Any] | None = None) -> Message:
    return task.new_agent_message([new_text_part(text)], metadata)
