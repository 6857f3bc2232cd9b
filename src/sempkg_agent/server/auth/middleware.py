"""The one lock, in front of every transport. A route is shut unless it is named here."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.types import ASGIApp

from sempkg_agent.server.auth.identity import ANYONE, Identities
from sempkg_agent.server.auth.proxies import is_from_proxy, peer
from sempkg_agent.server.middleware import Guard

ADMIN = "/v1/admin/"
CARDS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
SHARED = ANYONE.caller  # of every client that has no name and no cookie


def is_open(method: str, path: str) -> bool:
    if method in ("GET", "HEAD"):
        return path in ("/", "/healthz", "/v1/me", *CARDS) or path.startswith("/assets/")
    return (method, path) == ("POST", "/v1/login")


class AuthMiddleware(Guard):
    """Leaves `peer` in the request's state, and behind the lock also `identity` and its `caller`."""

    def __init__(self, app: ASGIApp, identities: Identities) -> None:
        super().__init__(app)
        self._identities, self._settings = identities, identities.settings

    async def check(self, request: Request) -> None:
        path = request.scope["path"]
        request.state.peer = peer(request)
        if path.startswith(ADMIN):
            self._check_admin(request)
        elif not is_open(request.method, path):
            if not (identity := await self._identities.of(request)):
                raise unauthorised(self._what_is_missing(request))
            request.state.identity, request.state.caller = identity, identity.caller

    def _check_admin(self, request: Request) -> None:
        if not self._settings.admin_token:
            raise HTTPException(403, "The admin routes are off. Set SEMPKG_AGENT_ADMIN_TOKEN to use them.")
        if not self._identities.is_admin(request):
            raise unauthorised("This needs the admin token. Send `Authorization: Bearer <admin token>`.")

    def _what_is_missing(self, request: Request) -> str:
        header, detail = self._settings.user_header, "This needs an access token. Send `Authorization: Bearer <token>`."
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
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
