"""Reaching a model: its client, its price and its context window."""

from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

import httpx2
from genai_prices import Usage, calc_price
from pydantic import ValidationError
from pydantic_ai.models import Model
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.settings import ModelSettings

from sempkg_agent.answering.llm.catalog import ANTHROPIC, catalog, is_openrouter
from sempkg_agent.answering.llm.failures import provider_message, stated_window
from sempkg_agent.answering.llm.listing import Listing, ollama_window
from sempkg_agent.answering.llm.tokens import Cost
from sempkg_agent.errors import UsageError
from sempkg_agent.settings import Settings

OPENROUTER = "https://openrouter.ai/api/v1"
ASSUMED_USD_PER_TOKEN = (5e-6, 25e-6)  # in and out: an expensive model's, so that a budget still holds without a price
CHECK_SECONDS = 10

_tls = cache(httpx2.create_ssl_context)  # reading the certificates is most of the cost of a client


class Dialect(NamedTuple):
    """What an OpenAI-compatible server has asked for in its refusals.

    A name cannot always tell: at Azure, and behind a gateway, the operator chooses it.
    """

    max_completion_tokens: bool = False
    responses_api: bool = False


class Provider:
    """One model at Anthropic, OpenRouter or an OpenAI-compatible server, and what has been learnt of it."""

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
        self.max_retries = settings.max_retries
        self.dialect = Dialect()
        self.context_tokens = settings.context_tokens
        """The window to size requests by: `CONTEXT_TOKENS`, or less once the server has reported less."""
        self.has_reported_window = False
        self._was_asked_for_window = False

    def connect(self) -> httpx2.AsyncClient:
        """Return a client for one turn. A longer-lived one would be tied to one event loop."""
        return httpx2.AsyncClient(verify=_tls(), timeout=self._settings.request_timeout)

    def model(self, http: httpx2.AsyncClient, *, with_tools: bool = False) -> Model:
        """Return pydantic-ai's model for one request."""
        retries = self.max_retries
        if self._kind == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            base = self._base and self._base.removesuffix("/v1")
            direct = AsyncAnthropic(api_key=self._key, base_url=base, http_client=http, max_retries=retries)
            return AnthropicModel(self.name, provider=AnthropicProvider(anthropic_client=direct))

        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
        from pydantic_ai.providers.openai import OpenAIProvider
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        from sempkg_agent.answering.llm.compat import CompatibleModel, RoutedModel

        client = AsyncOpenAI(
            api_key=self._key, base_url=self._base or OPENROUTER, http_client=http, max_retries=retries
        )
        profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
        if self._kind == "openrouter":
            return RoutedModel(self.name, provider=OpenRouterProvider(openai_client=client), profile=profile)
        provider, known = OpenAIProvider(openai_client=client), OpenAIProvider.model_profile(self.name) or {}
        reasons = known.get("thinking_enabled_by_default")
        needs_responses = with_tools and reasons and known.get("openai_chat_function_tools_require_reasoning_off")
        if needs_responses or self.dialect.responses_api:
            unstored = OpenAIResponsesModelSettings(openai_store=False)  # as chat completions are
            return OpenAIResponsesModel(self.name, provider=provider, settings=unstored)
        # Not for every server: Ollama ignores the newer name, and would write without limit.
        profile["openai_chat_supports_max_completion_tokens"] = bool(
            self.dialect.max_completion_tokens or reasons or client.base_url.host == "api.openai.com"
        )
        return CompatibleModel(self.name, provider=provider, profile=profile)

    def options(self, max_tokens: int) -> ModelSettings:
        """Return the settings of a question's requests."""
        options = ModelSettings(max_tokens=max_tokens, timeout=self._settings.request_timeout)
        if self._settings.temperature is not None:
            options["temperature"] = self._settings.temperature
        if self._kind and "claude" in self.name:  # other makers cache without being asked
            options["cache"] = True
        return options

    @cached_property
    def thinks_by_default(self) -> bool:
        profile = self.model(self.connect()).profile
        return bool(profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled"))

    def warm(self) -> None:
        """Do the slow imports and reads now. Nothing is sent."""
        _ = self.thinks_by_default, self.cost(1, 1)

    def learn_from(self, error: Exception) -> None:
        """Take from a refusal the size of the window, or the dialect that the server asks for."""
        self._narrow_window(stated_window(error))
        if not self._kind:
            message = provider_message(error)
            self.dialect = Dialect(
                self.dialect.max_completion_tokens or "use 'max_completion_tokens'" in message,
                self.dialect.responses_api or "/v1/responses" in message,
            )

    async def find_window(self) -> int:
        """Return `context_tokens`, after asking the server for its window if that has not been done.

        A service with known prices is not asked: its windows are large, and it refuses what does not fit.
        """
        if self._base and not (self._was_asked_for_window or self._kind or self.cost(1, 1).is_priced):
            with suppress(httpx2.RequestError):  # then the next question asks again
                with suppress(httpx2.HTTPStatusError, ValidationError):
                    self._narrow_window(await self._reported_window(self._base))
                self._was_asked_for_window = True
        return self.context_tokens

    async def _reported_window(self, base: str) -> int | None:
        listed = (await self.listing()).find(self.name)
        if listed and not listed.window and ":" in listed.id:  # Ollama lists each model with a tag
            async with self.connect() as http:
                http.headers["Authorization"] = f"Bearer {self._key}"
                return await ollama_window(http, base.removesuffix("/v1"), listed.id)
        return listed.window if listed else None

    def _narrow_window(self, tokens: int | None) -> None:
        if tokens and tokens > 0:
            self.context_tokens, self.has_reported_window = min(tokens, self.context_tokens), True

    def cost(
        self, input_tokens: int, output_tokens: int, *, cache_read_tokens: int = 0, cache_write_tokens: int = 0
    ) -> Cost:
        """Price a request, whose `input_tokens` include the cached ones. An unknown price is assumed."""
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
        )
        with suppress(LookupError, ValueError):
            if self._kind:
                price = calc_price(usage, self.name, provider_id=self._kind)
            else:
                price = calc_price(usage, self.name, provider_api_url=self._base)
            return Cost(input_tokens, output_tokens, float(price.total_price))
        assumed = input_tokens * ASSUMED_USD_PER_TOKEN[0] + output_tokens * ASSUMED_USD_PER_TOKEN[1]
        return Cost(input_tokens, output_tokens, assumed, is_priced=False)

    async def listing(self) -> Listing:
        """Fetch the provider's list of models. Raises `httpx2.HTTPError` or `ValidationError`."""
        url, headers = f"{self._base or OPENROUTER}/models", {"Authorization": f"Bearer {self._key}"}
        if self._kind == "anthropic":
            url = f"{(self._base or 'https://api.anthropic.com').removesuffix('/v1')}/v1/models?limit=1000"
            headers = {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
        async with self.connect() as http:
            reply = await http.get(url, headers=headers, timeout=CHECK_SECONDS)
        return Listing.model_validate_json(reply.raise_for_status().content)

    async def check_catalog(self) -> list[str]:
        """Return a warning for each model on offer that the provider does not list, or that takes no tools."""
        try:
            listing = await self.listing()
        except (httpx2.HTTPError, ValidationError) as error:
            return [f"The provider's list of models could not be read ({type(error).__name__})."]
        is_direct = self._kind == "anthropic"
        ids = [model.id for model in catalog(self._settings).models if model.id.startswith(ANTHROPIC) == is_direct]
        return [
            f"The model {name} {'takes no tools' if listed else 'is not listed by the provider'}."
            for name in (each.removeprefix(ANTHROPIC) for each in ids)
            if not ((listed := listing.find(name)) and listed.takes_tools)
        ]
