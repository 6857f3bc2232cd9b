"""A workaround for OpenAI-compatible servers that number every tool call 0, which would merge their calls into one."""

from collections.abc import AsyncIterator
from typing import Any

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterStreamedResponse


class _CallsById(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        numbers: dict[str, int] = {}
        latest: dict[int, int] = {}  # a chunk without an id continues the last call at its index
        async for chunk in super().validate_chunks():
            for call in (c for choice in chunk.choices or () if choice.delta for c in choice.delta.tool_calls or ()):
                if call.id:
                    latest[call.index] = numbers.setdefault(call.id, len(numbers))
                call.index = latest.get(call.index, call.index)
            yield chunk


class _RoutedCallsById(_CallsById, OpenRouterStreamedResponse):
    pass


class CompatibleModel(OpenAIChatModel):
    """An OpenAI-compatible model whose streamed tool calls are told apart by id."""

    @property
    def streamed_response_cls(self) -> Any:
        return _CallsById


class RoutedModel(OpenRouterModel):
    """An OpenRouter model whose streamed tool calls are told apart by id."""

    @property
    def streamed_response_cls(self) -> Any:
        return _RoutedCallsById
