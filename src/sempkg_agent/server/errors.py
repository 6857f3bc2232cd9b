"""Map the project's exceptions to HTTP error responses."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from sempkg_agent import errors
from sempkg_agent.contract.base import Message
from sempkg_agent.server.middleware import error_response

BUDGET_RETRY_SECONDS = 60  # turns in flight may hand back what they reserved
_STATUS = {
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.NotInstalledError: 404,
    errors.BundleChangedError: 409,
    errors.UsageError: 422,
    errors.BudgetError: 429,
    errors.ModelError: 502,
}


class Refusal(Message, frozen=True):
    """Why a request was not served."""

    detail: str


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"default": {"model": Refusal, "description": "Refused, or failed."}}


def install(app: FastAPI) -> None:
    """Register the exception handlers on `app`."""

    @app.exception_handler(errors.SempkgAgentError)
    async def handle_error(_: Request, error: errors.SempkgAgentError) -> Response:
        status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 503)
        return error_response(status, str(error), {"Retry-After": str(BUDGET_RETRY_SECONDS)} if status == 429 else None)

    @app.exception_handler(RequestValidationError)
    async def handle_invalid_request(_: Request, error: RequestValidationError) -> Response:
        return error_response(422, errors.describe_invalid(error.errors()))
