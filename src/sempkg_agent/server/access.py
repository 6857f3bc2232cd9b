"""The one lock, in front of every transport. A route is shut unless it is named here."""

import hmac
import secrets
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import SecretStr
from starlette.types import ASGIApp

from sempkg_agent.contract.fields import Message
from sempkg_agent.server.cookies import Cookies, Visitor
from sempkg_agent.server.middleware import Guard
from sempkg_agent.settings import Settings

ADMIN = "/v1/admin/"
CARDS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
SHARED = ""  # the caller of every client that has no cookie


class Login(Message, frozen=True):
    token: str | None = None
    """`AUTH_TOKEN`. Not needed where none is set, or while the cookie still holds."""


def is_open(method: str, path: str) -> bool:
    if method in ("GET", "HEAD"):
        return path in ("/", "/healthz", *CARDS) or path.startswith("/assets/")
    return (method, path) == ("POST", "/v1/login")


class Lock(Guard):
    """Leaves `caller` and `admitted` in the request's state."""

    def __init__(self, app: ASGIApp, settings: Settings, cookies: Cookies) -> None:
        super().__init__(app)
        self._settings, self._cookies = settings, cookies

    async def check(self, request: Request) -> None:
        path, token = request.scope["path"], self._settings.auth_token
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        bearer = given if scheme.lower() == "bearer" else ""
        visitor = await self._cookies.read(request)
        admitted = not token or _matches(bearer, token) or bool(visitor and visitor.admitted)
        request.state.admitted = admitted
        request.state.caller = visitor.caller if visitor and admitted else SHARED
        if path.startswith(ADMIN):
            self._check_admin(bearer)
        elif not (admitted or is_open(request.method, path)):
            raise _unauthorised("This needs the access token. Send `Authorization: Bearer <token>`.")

    def _check_admin(self, bearer: str) -> None:
        if not self._settings.admin_token:
            raise HTTPException(403, "The admin routes are off. Set SEMPKG_AGENT_ADMIN_TOKEN to use them.")
        if not _matches(bearer, self._settings.admin_token):
            raise _unauthorised("This needs the admin token. Send `Authorization: Bearer <admin token>`.")


async def _caller(request: Request) -> str:
    return str(request.state.caller)


Caller = Annotated[str, Depends(_caller)]
"""A route's parameter for whose conversations the request may touch."""


def routes(settings: Settings, cookies: Cookies) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/login", status_code=204)
    async def login(request: Request, response: Response, body: Login | None = None) -> None:
        """Give a browser its cookie. One that has been here before keeps its conversations."""
        given, token = body and body.token, settings.auth_token
        if token and given and not _matches(given, token):
            raise _unauthorised("That is not the access token. Ask whoever runs this service for it.")
        if not (given or request.state.admitted):
            raise _unauthorised("This service needs an access token.")
        known = await cookies.read(request)
        caller = known.caller if known else f"browser-{secrets.token_hex(16)}"
        await cookies.write(Visitor(caller, admitted=True), request, response)

    @router.post("/v1/logout", status_code=204)
    async def logout(request: Request, response: Response, caller: Caller) -> None:
        """End this browser's access. Its conversations wait for the next login."""
        if caller != SHARED:
            await cookies.write(Visitor(caller, admitted=False), request, response)

    return router


def _matches(given: str, token: SecretStr) -> bool:
    """Digests are compared, so that the time taken does not even tell the length."""
    ours, theirs = token.get_secret_value().encode(), given.strip().encode(errors="replace")
    return bool(theirs) and hmac.compare_digest(sha256(ours).digest(), sha256(theirs).digest())


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
