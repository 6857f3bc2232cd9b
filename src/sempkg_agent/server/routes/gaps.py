"""The gap report's route."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.evaluation.gap_report import DEFAULT_DAYS, DEFAULT_GAPS, MAX_DAYS, MAX_GAPS, GapReport, as_csv
from sempkg_agent.evaluation.gaps import GapReporter

_PRIVATE = {"Cache-Control": "no-store"}
_DOWNLOAD = {"Content-Disposition": 'attachment; filename="gaps.csv"'}


def routes(assistant: Assistant) -> APIRouter:
    router, gaps = APIRouter(), GapReporter(assistant)

    @router.get("/v1/admin/gaps", response_model=GapReport, responses={200: {"content": {"text/csv": {}}}})
    async def gap_report(
        days: Annotated[int, Query(ge=1, le=MAX_DAYS)] = DEFAULT_DAYS,
        limit: Annotated[int, Query(ge=1, le=MAX_GAPS)] = DEFAULT_GAPS,
        shape: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
    ) -> Response:
        """What people ask that the corpus does not answer, with each day's questions, votes and spend."""
        report = await gaps.report(days, limit)
        if shape == "csv":
            return Response(as_csv(report), media_type="text/csv", headers=_PRIVATE | _DOWNLOAD)
        return Response(report.model_dump_json(), media_type="application/json", headers=_PRIVATE)

    return router
