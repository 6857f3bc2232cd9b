"""One request to a model, without tools."""

from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.settings import ModelSettings

from sempkg_agent.answering.llm.provider import Provider
from sempkg_agent.answering.llm.tokens import Cost, Meter, estimate_tokens


async def complete(provider: Provider, instructions: str, prompt: str, max_tokens: int, meter: Meter | None) -> str:
    """Send one prompt, meter its cost, and return the reply's text. Raises whatever the client does."""
    max_cost = provider.cost(estimate_tokens(instructions, prompt), max_tokens)
    spent = None
    try:
        if meter:
            await meter.reserve(max_cost)
        spent = max_cost  # unless the provider counts: it may bill a request that was cut short
        request = m.ModelRequest([m.SystemPromptPart(instructions), m.UserPromptPart(prompt)])
        response = await _response(provider, request, ModelSettings(max_tokens=max_tokens))
        if response.usage.input_tokens:
            spent = provider.cost(response.usage.input_tokens, response.usage.output_tokens)
        return response.text or ""
    except ModelHTTPError:
        spent = Cost()
        raise
    finally:
        if meter:
            await meter.settle(spent)


async def _response(provider: Provider, request: m.ModelRequest, options: ModelSettings) -> m.ModelResponse:
    async with (
        provider.connect() as model,
        model_request_stream(model, [request], model_settings=options, instrument=False) as stream,
    ):
        async for _ in stream:
            pass
        return stream.get()
