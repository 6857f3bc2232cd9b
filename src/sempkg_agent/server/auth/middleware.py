"""Authentication in front of every transport. A route needs it unless it is named here."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.types import ASGIApp

from sempkg_agent.server.auth.identity import ANYONE, Authenticator, bearer_token
from sempkg_agent.server.auth.proxies import is_from_proxy, peer
from sempkg_agent.server.middleware import Guard

ADMIN_PREFIX = "/v1/admin/"
CALLER_HEADER = "Sempkg-Caller"  # the `id` from /v1/me of the caller whom a request is meant for
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
WRONG_TOKEN = "That is not an access token of this service, or no longer. Ask whoever runs it for one."
SHARED_CALLER = ANYONE.caller  # of every client that has no name and no cookie


def is_public(method: str, path: str) -> bool:
    """Return whether a route needs no authentication."""
    if method in ("GET", "HEAD"):
        return path in ("/", "/healthz", "/v1/me", *CARD_PATHS) or path.startswith("/assets/")
    return (method, path) == ("POST", "/v1/login")


class AuthMiddleware(Guard):
    """Rejects unauthenticated requests.

    It leaves `peer` in the request's state, and on a protected route also `identity` and its `caller`.
    """

    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        super().__init__(app)
        self._authenticator, self._settings = authenticator, authenticator.settings

    async def check(self, request: Request) -> None:
        path = request.scope["path"]
        request.state.peer = peer(request)
        if path.startswith(ADMIN_PREFIX):
            self._check_admin(request)
        elif not is_public(request.method, path):
            if not (identity := await self._authenticator.authenticate(request)):
                raise unauthorised(self._unauthorised_detail(request))
            if CALLER_HEADER in request.headers and request.headers[CALLER_HEADER] != identity.id:
                raise HTTPException(412, "Someone else has signed in since this request was made. Sign in again.")
            request.state.identity, request.state.caller = identity, identity.caller

    def _check_admin(self, request: Request) -> None:
        if not self._settings.admin_token:
            raise HTTPException(403, "The admin routes are off. Set SEMPKG_AGENT_ADMIN_TOKEN to use them.")
        if not self._authenticator.is_admin(request):
            raise unauthorised("This needs the admin token. Send `Authorization: Bearer <admin token>`.")

    def _unauthorised_detail(self, request: Request) -> str:
        header, detail = self._settings.user_header, "This needs an access token. Send `Authorization: Bearer <token>`."
        if bearer_token(request):
            detail = WRONG_TOKEN
        if not header:
            return detail
        if header in request.headers and not is_from_proxy(request, self._settings):
            return f"{detail} {header} is ignored, as {request.state.peer} is not in SEMPKG_AGENT_TRUSTED_PROXIES."
        return f"{detail} Or come through the sign-on proxy, which names the user in {header}."


async def _caller(request: Request) -> str:
    return str(request.state.caller)


Caller = Annotated[str, Depends(_caller)]
"""A route's parameter for whose conversations the request may touch."""


def unauthorised(detail: str) -> HTTPException:
    """Return a 401 with a bearer challenge."""
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
