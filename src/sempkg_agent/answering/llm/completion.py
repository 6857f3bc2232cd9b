"""Getting one reply from a model: each try is metered, and a passing failure is tried again."""

import asyncio
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import httpx2
from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from sempkg_agent.answering.llm import failures
from sempkg_agent.answering.llm.provider import Provider
from sempkg_agent.answering.llm.tokens import Cost, Meter, estimate_tokens

FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.25, 8
MAX_CHARS_PER_TOKEN = 6  # plain English has under 5
MAX_SCHEMA_CHARS_PER_TOKEN = 10  # some servers rewrite the schemas of tools in a shorter form
MIN_TRUSTED_COUNT = 500  # no window is smaller, so a lower count of input tokens is a placeholder

log = logging.getLogger(__name__)


@dataclass
class Completion:
    """A request, and the tries that it takes to get a reply. Without a `meter` nothing is booked."""

    provider: Provider
    http: httpx2.AsyncClient
    meter: Meter | None
    messages: list[m.ModelMessage]
    input_tokens: int
    """An estimate, which is booked if the provider counts none."""
    options: ModelSettings
    retries: int
    tools: list[ToolDefinition] = field(default_factory=list)
    is_usable: Callable[[m.ModelResponse], bool] = lambda response: bool((response.text or "").strip())
    on_try: Callable[[], None] = lambda: None
    on_event: Callable[[m.ModelResponseStreamEvent], None] = lambda _: None

    async def response(self) -> m.ModelResponse:
        """Return a whole and usable reply, or raise a `ModelError` that names the cause and the fix."""
        retried = 0
        while True:
            self.on_try()
            dialect = self.provider.dialect
            outcome = await self._try(self.provider.model(self.http, with_tools=bool(self.tools)))
            if isinstance(outcome, Exception):
                self.provider.learn_from(outcome)
                if self.provider.dialect != dialect:
                    continue
                failure = failures.explain_error(outcome)
            elif outcome.finish_reason and self.is_usable(outcome):
                return outcome
            else:
                failure = failures.explain_reply(outcome)
            is_empty_again = retried and failure is failures.EMPTY  # each such reply is paid for
            if retried == self.retries or is_empty_again or not failures.may_pass(outcome):
                raise failure.error(self.provider.name)
            await asyncio.sleep(min(FIRST_PAUSE_SECONDS * 2**retried, MAX_PAUSE_SECONDS))
            retried += 1

    def truncation_warning(self, response: m.ModelResponse) -> str | None:
        """Return a warning if the server read far less than it was sent. Ollama drops the rest without an error."""
        sent = (
            str(getattr(part, "content", "")) for each in self.messages if each.kind == "request" for part in each.parts
        )
        at_least = len(re.sub(r"(\W)\1+", r"\1", "".join(sent))) // MAX_CHARS_PER_TOKEN  # padding takes few tokens
        if not self.provider.has_reported_window:  # or else what is missing is tools that a chat template left out
            schemas = "".join(f"{tool.description}{tool.parameters_json_schema}" for tool in self.tools)
            at_least += len(schemas) // MAX_SCHEMA_CHARS_PER_TOKEN
        if not MIN_TRUSTED_COUNT <= (read := response.usage.input_tokens) < at_least:
            return None
        return (
            f"The model read only {read:,} of about {self.input_tokens:,} tokens: its context window is too small. "
            f"{failures.MORE_CONTEXT}, or set SEMPKG_AGENT_CONTEXT_TOKENS to its size."
        )

    async def _try(self, model: Model) -> m.ModelResponse | Exception:
        if self.meter:
            await self.meter.reserve(self.provider.cost(self.input_tokens, self.options["max_tokens"]))
        sent: list[httpx2.Request] = []
        stream: StreamedResponse | None = None
        was_refused = False

        async def note(request: httpx2.Request) -> None:
            sent.append(request)

        self.http.event_hooks = {"request": [note]}
        try:
            async with model_request_stream(
                model,
                self.messages,
                model_settings=self.options,
                model_request_parameters=ModelRequestParameters(function_tools=self.tools),
                instrument=False,
            ) as stream:
                async for event in stream:
                    self.on_event(event)
                return stream.get()
        except Exception as error:  # noqa: BLE001 - clients raise anything at all on a malformed stream
            if failures.could_not_connect(error):
                sent.clear()
            was_refused = not stream and isinstance(error, ModelHTTPError)
            return error
        finally:
            if self.meter:
                cost = Cost() if was_refused else self._cost(stream.get() if stream else m.ModelResponse([]))
                await self.meter.settle(cost if sent else None)

    def _cost(self, response: m.ModelResponse) -> Cost:
        """Return the cost that the provider reports, or else an estimate."""
        usage = response.usage
        is_counted = response.finish_reason and usage.output_tokens
        cost = self.provider.cost(
            usage.input_tokens or self.input_tokens,
            usage.output_tokens if is_counted else estimate_tokens(output_text(response)),
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        return replace(cost, usd=float(usage.cost), is_priced=True) if usage.cost else cost


async def complete(provider: Provider, instructions: str, prompt: str, max_tokens: int, meter: Meter | None) -> str:
    """Send one prompt that needs no tools and little thought, and return the reply's text. Raises `ModelError`."""
    messages: list[m.ModelMessage] = [m.ModelRequest([m.SystemPromptPart(instructions), m.UserPromptPart(prompt)])]
    options = ModelSettings(max_tokens=max_tokens)
    if provider.thinks_by_default:  # any other model would take this as a request to start thinking
        options["thinking"] = "low"
    async with provider.connect() as http:
        input_tokens = estimate_tokens(instructions, prompt)
        completion = Completion(provider, http, meter, messages, input_tokens, options, provider.max_retries)
        response = await completion.response()
    if warning := completion.truncation_warning(response):
        log.warning("%s", warning)
    return response.text or ""


def output_text(response: m.ModelResponse) -> str:
    return "".join([response.thinking or "", response.text or "", *(c.args_as_json_str() for c in response.tool_calls)])
