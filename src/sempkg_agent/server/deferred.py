"""Lazy loading of transports whose SDKs are slow to import, so that they never delay another's first reply."""

import asyncio
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from starlette.types import ASGIApp, Receive, Scope, Send

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.lazy_imports import IMPORTING, QUIET_SECONDS
from sempkg_agent.server.logs import report_error
from sempkg_agent.server.middleware import error_response


class LazyTransport:
    """An ASGI app that stands in for the one that `module.transport(assistant)` yields, until it is loaded."""

    def __init__(self, assistant: Assistant, sdk: str, module: str) -> None:
        self._assistant, self._sdk, self._module = assistant, sdk, module
        self._requested, self._ready = asyncio.Event(), asyncio.Event()
        self._app: ASGIApp = error_response(503, "The service is stopping. Try again.")

    async def run(self) -> None:
        """Load the transport and keep it open until cancelled. One task opens and closes it, as the SDKs demand."""
        with suppress(TimeoutError):
            async with asyncio.timeout(QUIET_SECONDS):
                await self._requested.wait()
        try:
            module = await asyncio.to_thread(self._load)
            async with module.transport(self._assistant) as self._app:
                self._ready.set()
                await asyncio.Future()
        except Exception as error:  # noqa: BLE001 - the other transports go on
            self._app = error_response(503, report_error(error))
        finally:
            self._ready.set()

    def _load(self) -> ModuleType:
        """Import the transport's module.

        The SDK's top package comes first, as it would in a thread that does not hold the import lock.
        """
        with IMPORTING:
            import_module(self._sdk)
            return import_module(self._module)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._requested.set()
        await self._ready.wait()
        await self._app(scope, receive, send)
