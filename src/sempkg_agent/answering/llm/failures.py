"""What a failed request means, and how to fix it. The words are ours: a provider's may hold a key."""

import re
from typing import NamedTuple

from pydantic_ai import exceptions as e
from pydantic_ai.messages import ModelResponse

from sempkg_agent.errors import ModelError

MORE_CONTEXT = "Give the server a larger one (OLLAMA_CONTEXT_LENGTH, vLLM's --max-model-len, llama-server's -c)"


class Failure(NamedTuple):
    cause: str
    fix: str

    def error(self, model: str) -> ModelError:
        return ModelError(f"The model {model} failed: {self.cause}. {self.fix}.")


_TRY_LATER = "Try again shortly, or choose another model"
_CHECK_ADDRESS = "Check SEMPKG_AGENT_API_BASE, which often ends in /v1"

EMPTY = Failure("its reply was empty", _TRY_LATER)
_BROKEN = Failure("no whole reply came", f"Try again. {_CHECK_ADDRESS}")
_UNREACHABLE = Failure("the provider cannot be reached", "Check SEMPKG_AGENT_API_BASE, the network and any proxy")
_DECLINED = Failure("it declined to answer, or a content filter stopped it", "Reword it, or choose another model")
_ALL_THINKING = Failure(
    "it spent its whole reply on thinking",
    "Raise SEMPKG_AGENT_MAX_TOKENS, which gets at most a quarter of the window, or choose a model that thinks less",
)
_OVERFLOW = Failure(
    "the request does not fit its context window", f"{MORE_CONTEXT}, or lower SEMPKG_AGENT_CONTEXT_TOKENS"
)
_NO_TOOLS = Failure("it takes no tools", "Set SEMPKG_AGENT_MODEL to one that does")
_UNKNOWN_MODEL = Failure(
    "the provider does not know it",
    "Check SEMPKG_AGENT_MODEL (at Azure a deployment's name, at Ollama one that is pulled) and SEMPKG_AGENT_API_BASE",
)

# Refusals that pydantic-ai does not tell apart, by the words that their servers use.
_BY_MESSAGE = {
    "enable-auto-tool-choice": Failure(
        "the server has tools switched off", "Start vLLM with --enable-auto-tool-choice and --tool-call-parser"
    ),
    "requires --jinja": Failure("the server has tools switched off", "Start llama-server with --jinja"),
    "does not support tools": _NO_TOOLS,
    "support tool use": _NO_TOOLS,
    "data policy": Failure(
        "no host of it meets the account's data policy", "Change OpenRouter's privacy settings, or choose another model"
    ),
    "/v1/responses": Failure("it needs the Responses API", "Have the gateway pass on /v1/responses"),
    "exceed_context_size": _OVERFLOW,
    "not a valid model": _UNKNOWN_MODEL,
    "content_filter": _DECLINED,
    "flagged_input": _DECLINED,
    "'temperature'": Failure("it does not take this temperature", "Unset SEMPKG_AGENT_TEMPERATURE"),
}
_BY_CATEGORY: dict[type[Exception], Failure] = {  # the narrower come first
    e.ModelQuotaExceededError: Failure("the account is out of credit or quota", "Add credit, or raise its limit"),
    e.ModelContextWindowExceededError: _OVERFLOW,
    e.ModelAuthenticationError: Failure(
        "the provider refuses the key",
        "Put a valid one in SEMPKG_AGENT_API_KEY, OPENROUTER_API_KEY or ANTHROPIC_API_KEY, whichever is in use",
    ),
    e.ModelNotFoundError: _UNKNOWN_MODEL,
    e.ModelRateLimitError: Failure("the provider is limiting requests", _TRY_LATER),
    e.ModelUnavailableError: Failure("the provider is overloaded or not ready", _TRY_LATER),
    e.ModelServerError: Failure("the provider's server broke down", _TRY_LATER),
    e.ModelTimeoutError: Failure("it timed out", "Try again, or raise SEMPKG_AGENT_REQUEST_TIMEOUT"),
    e.ModelRequestRejectedError: Failure(
        "the provider rejects the request",
        "Check that it allows tools, SEMPKG_AGENT_MAX_TOKENS and SEMPKG_AGENT_TEMPERATURE; its own log says more",
    ),
    e.ModelHTTPError: Failure("the address does not answer as a model server does", _CHECK_ADDRESS),
}
_WINDOW = re.compile(r"(?:maximum context length is |available context size \(|tokens > )(\d{3,9})")


def explain_error(error: Exception) -> Failure:
    """Return the cause and the fix of an error that a client raised."""
    if could_not_connect(error):
        return _UNREACHABLE
    message = provider_message(error)
    matches = [
        *(failure for words, failure in _BY_MESSAGE.items() if words in message),
        *(failure for category, failure in _BY_CATEGORY.items() if isinstance(error, category)),
    ]
    cause, fix = matches[0] if matches else _BROKEN
    detail = f"HTTP {error.status_code}" if isinstance(error, e.ModelHTTPError) else type(error).__name__
    return Failure(f"{cause} ({detail})", fix)


def explain_reply(response: ModelResponse) -> Failure:
    """Return why a reply holds nothing of use."""
    by_reason = {None: _BROKEN, "length": _ALL_THINKING, "content_filter": _DECLINED}
    return by_reason.get(response.finish_reason, EMPTY)


def may_pass(outcome: ModelResponse | Exception) -> bool:
    """Whether another try may help, and the client has made none: it retries only until a reply begins."""
    if isinstance(outcome, ModelResponse):
        return outcome.finish_reason not in ("length", "content_filter")
    if isinstance(outcome, e.ModelRequestRejectedError | e.ModelQuotaExceededError | e.ModelTimeoutError):
        return False
    return outcome.in_stream if isinstance(outcome, e.ModelHTTPError) else not could_not_connect(outcome)


def could_not_connect(error: Exception) -> bool:
    return isinstance(error, e.ModelConnectionError) and error.phase in ("pool", "connect")


def stated_window(error: Exception) -> int | None:
    """Return the size of the context window, if the error is an overflow that states it."""
    match = _WINDOW.search(provider_message(error))
    return int(match[1]) if match else None


def provider_message(error: Exception) -> str:
    """Return what the provider said, in lower case. Search it, but never show it."""
    return str(getattr(error, "body", "")).lower()
