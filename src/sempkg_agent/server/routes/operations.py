"""The health, metrics and admin routes, which are there whatever the transport."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.assistant.embedding import BackgroundEmbedding
from sempkg_agent.contract.service import Health, Refreshed, SyncInfo
from sempkg_agent.server import metrics
from sempkg_agent.server.background import BackgroundTasks


def routes(assistant: Assistant, embedding: BackgroundEmbedding) -> APIRouter:
    background = BackgroundTasks(assistant, embedding)
    assistant.queue.listener = metrics.record_queued
    router = APIRouter(lifespan=lambda _: background.running())

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    async def health() -> Health:
        """How the service is. It needs no token, and so names no package."""
        return await assistant.health()

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> PlainTextResponse:
        """Counters in Prometheus's text format."""
        metrics.BUNDLES.set(len(assistant.corpus().bundles))
        metrics.record_queue_size(assistant.queue)
        return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.post("/v1/admin/refresh")
    async def refresh() -> Refreshed:
        """Sync the workspace and serve the result. The other replicas follow. Needs the admin token."""
        return await background.refresh()

    @router.get("/v1/admin/sync")
    def sync() -> SyncInfo:
        """Each bundle's last sync and last error. Needs the admin token."""
        return assistant.refresher.status()

    return router
