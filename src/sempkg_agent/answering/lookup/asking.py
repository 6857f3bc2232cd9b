"""The one request to a model."""

from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.settings import ModelSettings

from sempkg_agent.answering.lookup.prompt import INSTRUCTIONS
from sempkg_agent.answering.model.metering import Cost, Meter, estimate
from sempkg_agent.answering.model.provider import Provider
from sempkg_agent.settings import Settings


class Asker:
    def __init__(self, settings: Settings, model: str, max_tokens: int) -> None:
        """Slow: it loads the provider's library."""
        self._provider = Provider(settings.model_copy(update={"max_retries": 0}), model)
        self._provider.warm()
        self._max_tokens = max_tokens

    async def reply(self, brief: str, meter: Meter | None) -> str:
        most = self._provider.cost(estimate(INSTRUCTIONS, brief), self._max_tokens)
        spent = None
        try:
            if meter:
                await meter.reserve(most)
            spent = most  # unless the provider counts: it may bill a request that was cut short
            response = await self._request(brief)
            if response.usage.input_tokens:
                spent = self._provider.cost(response.usage.input_tokens, response.usage.output_tokens)
            return response.text or ""
        except ModelHTTPError:
            spent = Cost()
            raise
        finally:
            if meter:
                await meter.settle(spent)

    async def _request(self, brief: str) -> m.ModelResponse:
        request = m.ModelRequest([m.SystemPromptPart(INSTRUCTIONS), m.UserPromptPart(brief)])
        options = ModelSettings(max_tokens=self._max_tokens)
        async with (
            self._provider.connect() as model,
            model_request_stream(model, [request], model_settings=options, instrument=False) as stream,
        ):
            async for _ in stream:
                pass
            return stream.get()
