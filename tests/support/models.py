"""A scripted model on loopback, which streams in the OpenAI or the Anthropic wire format according to the path."""

import json
import select
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from support.servers import QuietFiles, http_server

PIECE = 5  # characters a chunk: tags and references are split


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # of (tool, arguments)
    status: int = 200
    finishes: bool = True
    usage: tuple | None = (100, 20)
    same_index: bool = False
    delay: float = 0  # seconds before the first byte
    stalls: bool = False  # after the text, until the client leaves
    gate: threading.Event | None = None  # nothing is sent until it is set


class ScriptedModel:
    """Gives `replies` in order, and the last for ever. Each is a `Reply`, a text, or a function of the request."""

    def __init__(self, replies):
        self.replies, self.requests, self.address = list(replies), [], None
        self.stopped = threading.Event()
        self.abandoned = threading.Event()  # a client closed a reply that stalls

    def next_reply(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def hold(self, reply):
        self.stopped.wait(reply.delay)
        while reply.gate and not (reply.gate.wait(0.05) or self.stopped.is_set()):
            pass

    def stall(self, connection):
        while not self.stopped.is_set():
            if select.select([connection], [], [], 0.05)[0]:  # all that a client can send now is its leaving
                self.abandoned.set()
                return

    def environment(self, wire="openai"):
        return {"SEMPKG_AGENT_API_BASE": f"{self.address}/v1", "SEMPKG_AGENT_MAX_RETRIES": "0"} | {
            "openai": {"SEMPKG_AGENT_MODEL": "scripted"},
            "openrouter": {"OPENROUTER_API_KEY": "sk-secret"},
            "anthropic": {"SEMPKG_AGENT_MODEL": "anthropic:claude-sonnet-5-5", "ANTHROPIC_API_KEY": "sk-secret"},
        }[wire]


@contextmanager
def scripted_model(*replies):
    model = ScriptedModel(replies)

    class Handler(QuietFiles):
        def do_GET(self):  # noqa: N802
            self.begin(200, "application/json", {"data": [{"id": "scripted", "supported_parameters": []}]})

        def do_POST(self):  # noqa: N802
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = model.next_reply(request)
            model.hold(reply)
            with suppress(ConnectionError):
                if reply.status != 200:
                    self.begin(reply.status, "application/json", {"error": {"message": "no sk-secret"}})
                    return
                self.begin(200, "text/event-stream")
                for frame in (anthropic_frames if "/messages" in self.path else openai_frames)(reply, request["model"]):
                    name = f"event: {frame['type']}\n" if "type" in frame else ""
                    self.wfile.write(f"{name}data: {json.dumps(frame)}\n\n".encode())
                if reply.stalls:
                    model.stall(self.connection)

        def begin(self, status, content_type, body=None):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode() if body else b"")

    with http_server(Handler) as model.address:
        try:
            yield model
        finally:
            model.stopped.set()


def pieces(text):
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def openai_frames(reply, name):
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": name, "provider": "scripted"}

    def chunk(finish=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield from (chunk(content=piece) for piece in pieces(reply.text))
    for n, (tool, arguments) in enumerate(reply.calls):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        index = 0 if reply.same_index else n
        yield chunk(tool_calls=[{"index": index, "id": f"call{n}", "type": "function", "function": function}])
    if reply.finishes:
        yield chunk("tool_calls" if reply.calls else "stop")
        if reply.usage:
            counts = dict(zip(("prompt_tokens", "completion_tokens"), reply.usage, strict=True))
            yield head | {"choices": [], "usage": counts | {"total_tokens": sum(reply.usage)}}


def anthropic_frames(reply, name):
    read, written = reply.usage or (0, 0)
    message = {"id": "1", "type": "message", "role": "assistant", "model": name, "content": []}
    yield {"type": "message_start", "message": message | {"usage": {"input_tokens": read, "output_tokens": 0}}}
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", reply.text)] if reply.text else []
    for n, (tool, arguments) in enumerate(reply.calls):
        block = {"type": "tool_use", "id": f"call{n}", "name": tool, "input": {}}
        blocks.append((block, "input_json_delta", "partial_json", json.dumps(arguments)))
    for index, (block, kind, key, content) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for piece in pieces(content):
            yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
        yield {"type": "content_block_stop", "index": index}
    if reply.finishes:
        delta = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": written}}
        yield {"type": "message_stop"}
