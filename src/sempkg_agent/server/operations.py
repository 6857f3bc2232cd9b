"""The operator's routes, which are there whatever the transport."""

import logging

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from sempkg_agent.assistant import Assistant
from sempkg_agent.contract.service import Health, Refreshed
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.server import metrics
from sempkg_agent.server.embedding import BackgroundEmbedding

log = logging.getLogger(__name__)


def routes(assistant: Assistant, embedding: BackgroundEmbedding) -> APIRouter:
    router = APIRouter()

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    async def health() -> Health:
        """How the service is. It needs no token, and so names no package."""
        return await assistant.health()

    @router.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> PlainTextResponse:
        """Counters in Prometheus's text format."""
        metrics.BUNDLES.set(len(assistant.corpus().bundles))
        return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.post("/v1/admin/refresh")
    async def refresh() -> Refreshed:
        """Sync the workspace and serve the result. Needs the admin token."""
        try:
            report = await assistant.refresh()
        except SempkgAgentError as error:
            metrics.REFRESHES.labels("failed").inc()
            log.warning("The refresh failed. %s", error)
            raise
        metrics.REFRESHES.labels("partial" if report.failed else "ok").inc()
        log.info("Refreshed: %s", report.model_dump_json(include={"digest", "added", "changed", "removed", "failed"}))
        embedding.start()
        return report

    return router
