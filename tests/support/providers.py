"""Strict imitations of the providers, on loopback. Each refuses what the real service is documented to refuse.

None was recorded from a hosted service. llama.cpp's list and its refusals are those of a real llama-server.
"""

import json
from contextlib import contextmanager
from dataclasses import dataclass

from support.models import Reply, ScriptedModel, anthropic_frames, openai_frames, pieces
from support.servers import QuietFiles, http_server

KEY = "sk-right-key"
CHARS_PER_TOKEN = 4


@dataclass
class Ending(Reply):
    """A reply that ends badly."""

    error: dict | None = None  # sent in mid-stream, after the text
    thinking: str = ""  # all that there is room for
    refusal: str = ""


class RefusedError(Exception):
    def __init__(self, status, message, **fields):
        self.status, self.error = status, {"message": message} | fields


def refuse_if(condition, status, message, **fields):
    if condition:
        raise RefusedError(status, message, **fields)


def tokens_of(request):
    sent = [request.get(part) for part in ("tools", "system", "messages", "input")]
    return len(json.dumps(sent)) // CHARS_PER_TOKEN


class Service(ScriptedModel):
    """`requests` are those that it answered, and `refusals` the messages of the others."""

    root, paths, needs_key, window = "/v1", ("/chat/completions",), True, 200_000
    refusal = None  # what every request is refused with, if anything

    def __init__(self, replies, model, **options):
        super().__init__(replies)
        self.model, self.refusals = model, []
        vars(self).update(options)

    def listing(self):
        return [{"id": self.model}]

    def respond(self, path, headers, request):
        """Return a JSON body, or the frames of a stream."""
        refuse_if(self.needs_key and not self.has_key(headers), 401, f"Not {KEY}.", code="invalid_api_key")
        if path.partition("?")[0] == f"{self.root}/models":
            return {"data": self.listing()}
        refuse_if(path.partition("?")[0].removeprefix(self.root) not in self.paths, 404, "Not found")
        if self.refusal:
            raise self.refusal
        refuse_if(not self.knows(request["model"]), 404, "The model does not exist.", code="model_not_found")
        self.check(request)
        return self.frames(self.next_reply(request), request)

    def has_key(self, headers):
        return headers["Authorization"] == f"Bearer {KEY}"

    def knows(self, name):
        return name == self.model

    def check(self, request):
        called = {call["id"] for message in request["messages"] for call in message.get("tool_calls", ())}
        answered = {message["tool_call_id"] for message in request["messages"] if message["role"] == "tool"}
        refuse_if(called != answered, 400, "Each tool call must be followed by its tool message.")
        refuse_if("tool_choice" in request and not request.get("tools"), 400, "'tool_choice' needs 'tools'.")

    def frames(self, reply, request):
        reply = type(reply)(**vars(reply) | {"usage": (min(tokens_of(request), self.window), 20)})
        *text, finish, usage = openai_frames(reply, request["model"])
        (choice,) = finish["choices"]
        if isinstance(reply, Ending):
            if reply.error:
                return [*text, {"error": reply.error}]
            choice["delta"] = {"refusal": reply.refusal} if reply.refusal else {"reasoning_content": reply.thinking}
            choice["finish_reason"] = "stop" if reply.refusal else "length"
        return [*text, finish, usage]


class OpenAI(Service):
    paths = ("/chat/completions", "/responses")
    family = "gpt-6"  # of the model, whatever it is called

    def check(self, request):
        refuse_if(
            "max_tokens" in request,
            400,
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
        )
        refuse_if(request.get("temperature", 1) != 1, 400, "Unsupported value: 'temperature'.")
        if "input" in request:
            calls, outputs = (
                {item["call_id"] for item in request["input"] if item.get("type") == kind}
                for kind in ("function_call", "function_call_output")
            )
            refuse_if(calls != outputs, 400, "No tool output found for function call.")
            thoughts = [item for item in request["input"] if item.get("type") == "reasoning"]
            is_lost = request.get("store") is False and not all(each.get("encrypted_content") for each in thoughts)
            refuse_if(is_lost, 404, "Items are not persisted when `store` is set to false.")
            return
        super().check(request)
        refuse_if(
            self.family == "gpt-6" and request.get("tools") and request.get("reasoning_effort") != "none",
            400,
            "Function tools with reasoning_effort are not supported here. Please use /v1/responses instead.",
        )

    def frames(self, reply, request):
        return responses_frames(reply, request) if "input" in request else super().frames(reply, request)


class Azure(OpenAI):
    root = "/openai/v1"

    def listing(self):
        return [{"id": "gpt-5-2025-08-07"}]  # the models that could be deployed, not the deployments


class Anthropic(Service):
    paths = ("/messages",)

    def has_key(self, headers):
        return (headers["x-api-key"] == KEY or super().has_key(headers)) and headers["anthropic-version"]

    def check(self, request):
        limit = request["max_tokens"]
        refuse_if(json.dumps(request).count('"cache_control"') > 4, 400, "A maximum of 4 blocks with cache_control.")
        refuse_if(request.get("thinking", {}).get("budget_tokens", 0) >= limit, 400, "max_tokens is too small.")
        refuse_if("temperature" in request and "5-5" in self.model, 400, "'temperature' is not supported.")
        used = tokens_of(request)
        refuse_if(used > self.window, 400, f"prompt is too long: {used} tokens > {self.window} maximum")

    def frames(self, reply, request):
        start, *blocks, finish, stop = anthropic_frames(reply, request["model"])
        if "cache_control" in request:
            kind = "read" if len(self.requests) > 1 else "creation"
            start["message"]["usage"][f"cache_{kind}_input_tokens"] = 10_000
        if isinstance(reply, Ending):
            if reply.error:
                return [start, *blocks, {"type": "error", "error": reply.error}]
            finish["delta"]["stop_reason"] = "refusal" if reply.refusal else "max_tokens"
        return [start, *blocks, finish, stop]


class OpenRouter(Service):
    root = "/api/v1"

    def listing(self):
        others = "google/gemini-3.8-flash anthropic/claude-haiku-5.5 openai/gpt-6-luna deepseek/deepseek-v4.1-flash"
        return [{"id": name, "supported_parameters": ["tools"]} for name in (self.model, *others.split())]

    def knows(self, name):
        return name.removesuffix(":nitro") == self.model


class Ollama(Service):
    """It reads what fits its window, and says nothing of the rest."""

    needs_key, window, is_loaded, has_native_api = False, 4096, False, True

    def listing(self):
        return [{"id": f"{self.model}:latest", "owned_by": "library"}]

    def knows(self, name):
        return name.removesuffix(":latest") == self.model

    def respond(self, path, headers, request):
        if self.has_native_api and path == "/api/ps":
            return {"models": [{"name": f"{self.model}:latest", "context_length": self.window}] * self.is_loaded}
        if self.has_native_api and path == "/api/generate":
            self.is_loaded = self.knows(request["model"])
            return {"done": True, "done_reason": "load"}
        return super().respond(path, headers, request)

    def check(self, request):
        super().check(request)
        refuse_if("max_tokens" not in request, 500, "The real one would write without limit.")


class VLLM(Service):
    needs_key, window, has_tools, lists_window = False, 32_768, True, True

    def listing(self):
        return [{"id": self.model, "owned_by": "vllm", "max_model_len": self.window if self.lists_window else None}]

    def check(self, request):
        super().check(request)
        refuse_if(
            request.get("tools") and request.get("tool_choice", "auto") == "auto" and not self.has_tools,
            400,
            '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        )
        wanted = tokens_of(request) + request["max_tokens"]
        message = f"This model's maximum context length is {self.window} tokens. However, you requested {wanted}."
        refuse_if(wanted > self.window, 400, message)


class LlamaCpp(Service):
    needs_key, window, has_tools, lists_window = False, 16_384, True, True

    def listing(self):
        return [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": self.window} if self.lists_window else None}]

    def knows(self, name):
        return True

    def check(self, request):
        super().check(request)
        refuse_if(request.get("tools") and not self.has_tools, 500, "tools param requires --jinja flag")
        used = tokens_of(request)
        message = f"request ({used} tokens) exceeds the available context size ({self.window} tokens)"
        refuse_if(used > self.window, 400, message, type="exceed_context_size_error")


SERVICES = {
    "OpenRouter": OpenRouter,
    "Anthropic": Anthropic,
    "OpenAI": OpenAI,
    "Azure": Azure,
    "Ollama": Ollama,
    "vLLM": VLLM,
    "llama.cpp": LlamaCpp,
}


def responses_frames(reply, request):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": request["model"], "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    if "reasoning.encrypted_content" in request.get("include", ()):
        thought["encrypted_content"] = "sealed"
    items = [thought]
    for n, (tool, arguments) in enumerate(reply.calls):
        call = {"id": f"fc_{n}", "call_id": f"call{n}", "name": tool, "arguments": json.dumps(arguments)}
        items.append(call | {"type": "function_call"})
    for index, item in enumerate(items):
        for stage in "added", "done":
            yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
    place = {"item_id": "msg_1", "output_index": len(items), "content_index": 0}
    for piece in pieces(reply.text):
        yield {"type": "response.output_text.delta", "delta": piece, "logprobs": []} | place
    usage = {"input_tokens": tokens_of(request), "output_tokens": 20, "total_tokens": tokens_of(request) + 20}
    response |= {"usage": usage, "status": "completed"}
    if isinstance(reply, Ending):
        if reply.error:
            response |= {"status": "failed", "error": reply.error}
        elif reply.refusal:
            yield {"type": "response.refusal.done", "refusal": reply.refusal} | place
        else:
            response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    yield {"type": f"response.{response['status']}", "response": response}


@contextmanager
def serving(service):
    class Handler(QuietFiles):
        def do_POST(self):  # noqa: N802
            request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            try:
                status, body = 200, service.respond(self.path, self.headers, request)
            except RefusedError as refusal:
                service.refusals.append(refusal.error["message"])
                status, body = refusal.status, {"type": "error", "error": refusal.error}
            self.send_response(status)
            self.send_header("Content-Type", "application/json" if isinstance(body, dict) else "text/event-stream")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write((json.dumps(body) if isinstance(body, dict) else "".join(map(event, body))).encode())

        do_GET = do_POST  # noqa: N815

    with http_server(Handler) as service.address:
        yield service


def event(frame):
    name = f"event: {frame['type']}\n" if "type" in frame else ""
    return f"{name}data: {json.dumps(frame)}\n\n"
