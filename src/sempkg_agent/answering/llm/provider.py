"""Reaching a model: its client, its price, and what its failures mean."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

import httpx2
from genai_prices import Usage, calc_price
from pydantic_ai.exceptions import ModelHTTPError, ModelTimeoutError
from pydantic_ai.models import Model

from sempkg_agent.answering.llm.catalog import ANTHROPIC, catalog, is_openrouter
from sempkg_agent.answering.llm.tokens import Cost
from sempkg_agent.errors import UsageError
from sempkg_agent.settings import Settings

OPENROUTER = "https://openrouter.ai/api/v1"
ASSUMED_USD_PER_TOKEN = (5e-6, 25e-6)  # in and out: an expensive model's, so that a budget still holds without a price
CHECK_SECONDS = 10

_HTTP_CAUSES = {
    401: "the provider refused the key; check it",
    402: "the provider's account is out of credit",
    404: "the provider does not know it; check SEMPKG_AGENT_MODEL and SEMPKG_AGENT_API_BASE",
    429: "the provider is limiting requests; try again shortly",
}
_tls = cache(httpx2.create_ssl_context)  # reading the certificates is most of the cost of a client


class Provider:
    """The client and the prices of one model, at Anthropic, OpenRouter or an OpenAI-compatible server."""

    def __init__(self, settings: Settings, model: str) -> None:
        self._settings = settings
        self.name = model.removeprefix(ANTHROPIC)
        self._base = str(settings.api_base).rstrip("/") if settings.api_base else None
        self._kind = "anthropic" if model != self.name else "openrouter" if is_openrouter(settings) else None
        is_direct = self._kind == "anthropic"
        key = (
            settings.anthropic_api_key or settings.api_key
            if is_direct
            else settings.api_key or settings.openrouter_api_key
        )
        if is_direct and not (key or self._base):
            raise UsageError(f"The model {model} needs a key. Set ANTHROPIC_API_KEY.")
        if self._kind == "openrouter" and "/" not in model:
            raise UsageError(f"OpenRouter has no model {model!r}. Name it as MAKER/MODEL in SEMPKG_AGENT_MODEL.")
        self._key = key.get_secret_value() if key else "none"  # given no key, a client would look for another

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Model]:
        """Open a client for one turn. A longer-lived one would be tied to one event loop."""
        async with httpx2.AsyncClient(verify=_tls(), timeout=self._settings.request_timeout) as http:
            yield self.model(http)

    def model(self, http: httpx2.AsyncClient) -> Model:
        retries = self._settings.max_retries
        if self._kind == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            base = self._base and self._base.removesuffix("/v1")
            direct = AsyncAnthropic(api_key=self._key, base_url=base, http_client=http, max_retries=retries)
            return AnthropicModel(self.name, provider=AnthropicProvider(anthropic_client=direct))

        from openai import AsyncOpenAI
        from pydantic_ai.profiles.openai import OpenAIModelProfile
        from pydantic_ai.providers.openai import OpenAIProvider
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        from sempkg_agent.answering.llm.compat import CompatibleModel, RoutedModel

        client = AsyncOpenAI(
            api_key=self._key, base_url=self._base or OPENROUTER, http_client=http, max_retries=retries
        )
        profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
        if self._kind == "openrouter":
            return RoutedModel(self.name, provider=OpenRouterProvider(openai_client=client), profile=profile)
        profile["openai_chat_supports_max_completion_tokens"] = str(client.base_url.host) == "api.openai.com"
        return CompatibleModel(self.name, provider=OpenAIProvider(openai_client=client), profile=profile)

    def warm(self) -> None:
        """Do the slow imports and reads now. Nothing is sent."""
        self.model(httpx2.AsyncClient(verify=_tls()))
        self.cost(1, 1)

    def cost(self, input_tokens: int, output_tokens: int) -> Cost:
        """Price a request. A model without a known price gets an assumed one."""
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        with suppress(LookupError):
            if self._kind:
                price = calc_price(usage, self.name, provider_id=self._kind)
            else:
                price = calc_price(usage, self.name, provider_api_url=self._base)
            return Cost(input_tokens, output_tokens, float(price.total_price))
        assumed = input_tokens * ASSUMED_USD_PER_TOKEN[0] + output_tokens * ASSUMED_USD_PER_TOKEN[1]
        return Cost(input_tokens, output_tokens, assumed, is_priced=False)

    async def check_catalog(self) -> list[str]:
        """Return a warning for each model on offer that the provider lacks, or that takes no tools."""
        url, headers = f"{self._base or OPENROUTER}/models", {"Authorization": f"Bearer {self._key}"}
        if is_direct := self._kind == "anthropic":
            url = f"{(self._base or 'https://api.anthropic.com').removesuffix('/v1')}/v1/models?limit=1000"
            headers = {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
        try:
            async with httpx2.AsyncClient(verify=_tls(), timeout=CHECK_SECONDS) as http:
                listed = (await http.get(url, headers=headers)).raise_for_status().json()["data"]
            tools = {model["id"]: "tools" in model.get("supported_parameters", ["tools"]) for model in listed}
        except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
            return [f"The provider's list of models could not be read ({type(error).__name__})."]
        ids = [model.id for model in catalog(self._settings).models if model.id.startswith(ANTHROPIC) == is_direct]
        return [
            f"The model {name} {'takes no tools' if name in tools else 'is not listed by the provider'}."
            for name in (each.removeprefix(ANTHROPIC) for each in ids)
            if not tools.get(name)
        ]


def describe_failure(error: Exception) -> str:
    """Describe a failed request in our own words: a provider's may hold a key."""
    if isinstance(error, ModelHTTPError):
        return f"HTTP {error.status_code}: {_HTTP_CAUSES.get(error.status_code, 'the provider reported an error')}"
    if isinstance(error, ModelTimeoutError):
        return "it timed out; see SEMPKG_AGENT_REQUEST_TIMEOUT"
    return f"no whole reply came: {type(error).__name__}"
