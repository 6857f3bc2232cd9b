"""The MCP server over streamable HTTP."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.server.mcp import create_server


@asynccontextmanager
async def transport(assistant: Assistant) -> AsyncIterator[ASGIApp]:
    """Stateless: no session grows in memory, outlives its token or is lost in a restart."""
    server = await asyncio.to_thread(create_server, assistant)
    checked_already = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # by `KnownOrigins`
    server.streamable_http_app(stateless_http=True, transport_security=checked_already)
    async with server.session_manager.run():
        yield server.session_manager.handle_request
