"""Describe a failure to an HTTP client: a status, a message, and a code that a program can act on."""

import logging
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field

from sempkg_agent import errors
from sempkg_agent.contract.base import Message
from sempkg_agent.server.middleware import error_response

BUDGET_RETRY_SECONDS = 60  # turns in flight may hand back what they reserved
_KINDS: dict[type[errors.SempkgAgentError], tuple[int, str]] = {
    errors.ForbiddenError: (403, "forbidden"),
    errors.NotFoundError: (404, "not_found"),
    errors.NotInstalledError: (404, "not_installed"),
    errors.BundleChangedError: (409, "bundle_changed"),
    errors.ConflictError: (409, "conflict"),
    errors.UsageError: (422, "invalid"),
    errors.BudgetError: (429, "budget"),
    errors.ConversationBudgetError: (429, "conversation_budget"),
    errors.BusyError: (429, "busy"),
    errors.ModelError: (502, "model"),
    errors.SempkgAgentError: (503, "unavailable"),
}

log = logging.getLogger(__name__)


class Refusal(Message, frozen=True):
    """Why a request was not served."""

    detail: str
    code: str | None = Field(None, examples=["not_installed", "busy"])
    """The kind of failure, where the status alone does not tell."""


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"default": {"model": Refusal, "description": "Refused, or failed."}}


@dataclass(frozen=True)
class Failure:
    """What a client is told of one of the project's exceptions."""

    status: int
    code: str
    retry_seconds: int | None


def report_failure(error: errors.SempkgAgentError) -> Failure:
    """Classify `error`, and log it if it is the operator's to mend."""
    status, code = next(_KINDS[kind] for kind in type(error).__mro__ if kind in _KINDS)
    if isinstance(error, errors.BudgetError) or status >= 500:
        log.warning("%s", error)
    if isinstance(error, errors.BusyError):
        return Failure(status, code, error.retry_seconds)
    return Failure(status, code, BUDGET_RETRY_SECONDS if isinstance(error, errors.BudgetError) else None)


def failure_response(error: errors.SempkgAgentError) -> Response:
    """Report `error`, and return the response that tells the client of it."""
    failure = report_failure(error)
    headers = {"Retry-After": str(failure.retry_seconds)} if failure.retry_seconds else None
    return error_response(failure.status, str(error), headers, code=failure.code)


def install(app: FastAPI) -> None:
    """Register the exception handlers on `app`."""

    @app.exception_handler(errors.SempkgAgentError)
    async def handle_error(_: Request, error: errors.SempkgAgentError) -> Response:
        return failure_response(error)

    @app.exception_handler(RequestValidationError)
    async def handle_invalid_request(_: Request, error: RequestValidationError) -> Response:
        return error_response(422, errors.describe_invalid(error.errors()), code="malformed")
