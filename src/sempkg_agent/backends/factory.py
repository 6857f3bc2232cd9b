"""Choosing the backend from the settings, and managing an MCP backend's pool."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from sempkg_agent.backends.base import Backend
from sempkg_agent.backends.local import LocalBackend
from sempkg_agent.contract.service import PoolStatus
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.settings import Settings

if TYPE_CHECKING:
    from sempkg_agent.backends.pool import Pool


class BackendFactory:
    """Creates backends, and owns their pool. Without `MCP_COMMAND` there is none, and the MCP SDK is not imported."""

    def __init__(self, settings: Settings, encoders: Encoders) -> None:
        self._settings = settings
        self._encoders = encoders
        self._pool: Pool | None = None
        command = settings.mcp_command.get_secret_value() if settings.mcp_command else OFF
        if command.lower() != OFF:
            from sempkg_agent.backends.mcp import pool_for

            self._pool = pool_for(settings, command)

    @property
    def is_mcp(self) -> bool:
        return self._pool is not None

    def create(self, corpus: Corpus) -> Backend[Any]:
        """Return a backend over `corpus`, with empty caches."""
        if not self._pool:
            return LocalBackend(corpus, self._encoders, self._settings)
        from sempkg_agent.backends.mcp import McpBackend

        return McpBackend(self._pool, self._encoders, self._settings)

    def start(self) -> None:
        if self._pool:
            self._pool.start()

    async def restart(self) -> None:
        if self._pool:
            await self._pool.restart()

    async def aclose(self) -> None:
        if self._pool:
            await self._pool.aclose()

    def status(self) -> PoolStatus | None:
        return pool_status(self._pool)


def pool_status(pool: "Pool | None") -> PoolStatus | None:
    return PoolStatus(**asdict(pool.health())) if pool else None
