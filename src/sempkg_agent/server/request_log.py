"""The outermost layer: every request gets an id, a line in the log and a count, and no fault gets past."""

import logging
import re
import time
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sempkg_agent.server import logs, metrics
from sempkg_agent.server.deferred import Deferred
from sempkg_agent.server.middleware import refusal

_POLLED = ("/healthz", "/metrics")
_KEY = re.compile(r"(?si)(/(?:sessions|shares)/).+")  # whoever has such an id may read what it names
MAX_PATH_CHARS = 200
CLIENT_LEFT = 499  # as nginx has it

log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id = logs.begin_request(Headers(scope=scope).get("x-request-id", ""))
        started, status = time.perf_counter(), None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            with metrics.IN_FLIGHT.track_inprogress():
                await self._app(scope, receive, send_marked)
        except Exception as error:  # noqa: BLE001 - reported without its text
            detail = logs.report_fault(error)
            if status is None:
                await refusal(500, detail)(scope, receive, send_marked)
        finally:
            _record(scope, status or CLIENT_LEFT, time.perf_counter() - started)
        return None


def _route(scope: Scope) -> str:
    """One of a fixed few labels, whatever the path."""
    if isinstance(scope.get("endpoint"), Deferred):
        return str(scope["path"])
    return getattr(scope.get("route"), "path", "other")


def _record(scope: Scope, status: int, seconds: float) -> None:
    route = _route(scope)
    metrics.REQUESTS.labels(route, status).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    level = logging.DEBUG if route in _POLLED and status == 200 else logging.INFO
    client, _ = scope.get("client") or ("-", 0)
    path = quote(_KEY.sub(r"\1ID", scope["path"])[:MAX_PATH_CHARS])
    log.log(level, "%s %s %s %d %.0f ms", client, scope["method"], path, status, 1000 * seconds)
