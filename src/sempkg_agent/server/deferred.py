"""Transports whose SDKs are slow to import, and so must not hold up the first reply of another."""

import asyncio
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from starlette.types import ASGIApp, Receive, Scope, Send

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.lazy_imports import IMPORTING, QUIET_SECONDS
from sempkg_agent.server.logs import report_fault
from sempkg_agent.server.middleware import refusal


class Deferred:
    """Stands in for the ASGI app that `module.transport(assistant)` yields."""

    def __init__(self, assistant: Assistant, sdk: str, module: str) -> None:
        self._assistant, self._sdk, self._module = assistant, sdk, module
        self._wanted, self._ready = asyncio.Event(), asyncio.Event()
        self._app: ASGIApp = refusal(503, "The service is stopping. Try again.")

    async def run(self) -> None:
        """Until cancelled. One task opens and closes the transport, as the SDKs demand."""
        with suppress(TimeoutError):
            async with asyncio.timeout(QUIET_SECONDS):
                await self._wanted.wait()
        try:
            module = await asyncio.to_thread(self._load)
            async with module.transport(self._assistant) as self._app:
                self._ready.set()
                await asyncio.Future()
        except Exception as error:  # noqa: BLE001 - the other transports go on
            self._app = refusal(503, report_fault(error))
        finally:
            self._ready.set()

    def _load(self) -> ModuleType:
        """From the SDK's top, where a thread that does not hold the lock would also enter it."""
        with IMPORTING:
            import_module(self._sdk)
            return import_module(self._module)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._wanted.set()
        await self._ready.wait()
        await self._app(scope, receive, send)
