"""The outermost middleware: request ids, the access log, request metrics and unhandled exceptions."""

import logging
import re
import time
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sempkg_agent.server import logs, metrics
from sempkg_agent.server.deferred import LazyTransport
from sempkg_agent.server.middleware import error_response

_POLLED = ("/healthz", "/metrics")
_SECRET_ID = re.compile(r"(?si)(/(?:sessions|shares)/).+")  # whoever has such an id may read what it names
MAX_PATH_CHARS = 200
CLIENT_CLOSED_REQUEST = 499  # as nginx has it

log = logging.getLogger(__name__)


class RequestLogMiddleware:
    """Gives every request an id, a log line and a count, and turns an unhandled exception into a 500."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id = logs.begin_request(Headers(scope=scope).get("x-request-id", ""))
        started, status = time.perf_counter(), None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            with metrics.IN_FLIGHT.track_inprogress():
                await self._app(scope, receive, send_with_headers)
        except Exception as error:  # noqa: BLE001 - reported without its text
            detail = logs.report_error(error)
            if status is None:
                await error_response(500, detail)(scope, receive, send_with_headers)
        finally:
            _record(scope, status or CLIENT_CLOSED_REQUEST, time.perf_counter() - started)
        return None


def _route(scope: Scope) -> str:
    """Return the route's metrics label, one of a fixed few whatever the path."""
    if isinstance(scope.get("endpoint"), LazyTransport):
        return str(scope["path"])
    return getattr(scope.get("route"), "path", "other")


def _record(scope: Scope, status: int, seconds: float) -> None:
    route = _route(scope)
    metrics.REQUESTS.labels(route, status).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    level = logging.DEBUG if route in _POLLED and status == 200 else logging.INFO
    client, _ = scope.get("client") or ("-", 0)
    path = quote(_SECRET_ID.sub(r"\1ID", scope["path"])[:MAX_PATH_CHARS])
    log.log(level, "%s %s %s %d %.0f ms", client, scope["method"], path, status, 1000 * seconds)
