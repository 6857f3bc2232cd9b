"""The toolbox as a model calls it."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import ValidationError
from pydantic_ai import Tool
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from sempkg_agent.backends.base import DIFF, ScopedBackend
from sempkg_agent.contract.answers import Clarification
from sempkg_agent.contract.events import Event, ToolCall, ToolFailure, ToolResult
from sempkg_agent.errors import describe_invalid
from sempkg_agent.settings import Settings
from sempkg_agent.tools import ToolError
from sempkg_agent.tools.output import Output, plain
from sempkg_agent.tools.toolbox import tool_signatures

SMALL_CONTEXT_TOKENS = 8_192  # below this, the schemas of all tools would crowd out the evidence
ESSENTIAL_TOOLS = ("query", "read_docs", "read_symbol", DIFF)


def ask_user(question: str, rationale: str = "") -> Clarification:
    """Ask one clarifying question instead of answering, when the readings differ and no search can settle it."""
    return Clarification(question=question, rationale=rationale)


@cache
def signatures() -> dict[str, Tool[None]]:
    """Return each tool's schema by name. They are read once, from an empty toolbox: building them is slow."""
    functions: dict[str, Callable[..., object]] = {
        **tool_signatures(),
        "ask_user": ask_user,
    }
    tools: dict[str, Tool[None]] = {name: Tool(each, takes_ctx=False, strict=False) for name, each in functions.items()}
    for tool in tools.values():
        for parameter in tool.function_schema.json_schema["properties"].values():
            if "anyOf" in parameter:  # "or null, by default null" says no more than "optional", in every request
                del parameter["default"]
                parameter.update(parameter.pop("anyOf")[0])
    return tools


class Tools:
    """The tools that the model may call in one turn."""

    def __init__(
        self, backend: ScopedBackend[Any], settings: Settings, window: int, emit: Callable[[Event], None]
    ) -> None:
        is_small_context = window < SMALL_CONTEXT_TOKENS
        allowed = settings.mcp_allowed_tools or (ESSENTIAL_TOOLS if is_small_context else backend.tool_names)
        usable = (name for name in backend.tool_names if name != DIFF or backend.scope.is_comparing)
        self._names = ["ask_user", *(name for name in usable if name in allowed)]
        self._backend = backend
        self._emit = emit
        self.definitions: list[ToolDefinition] = [signatures()[name].tool_def for name in self._names]

    async def run(self, call: ToolCallPart) -> Output | Clarification:
        """Run one call and emit its events. A mistake of the model's comes back as text, for it to correct."""
        name, call_id = call.tool_name, call.tool_call_id
        self._emit(ToolCall(id=call_id, name=name, input=call.args_as_json_str()))
        try:
            if name not in self._names:
                raise ToolError(f"There is no tool {name!r}. Use one of: {', '.join(self._names)}.")
            arguments = signatures()[name].function_schema.validator.validate_json(call.args_as_json_str())
            output = ask_user(**arguments) if name == "ask_user" else await self._backend.call(name, arguments)
        except (ToolError, ValidationError) as error:
            problem = describe_invalid(error.errors()) if isinstance(error, ValidationError) else str(error)
            self._emit(ToolFailure(id=call_id, name=name, error=problem))
            return plain(f"Error: {problem}")
        self._emit(
            ToolResult(id=call_id, name=name, output=output.text if isinstance(output, Output) else output.question)
        )
        return output
