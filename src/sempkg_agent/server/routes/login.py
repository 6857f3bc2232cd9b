"""The login, logout and `/v1/me` routes, which manage a browser's cookie."""

import secrets

from fastapi import APIRouter, Request, Response

from sempkg_agent.contract.base import Message
from sempkg_agent.contract.callers import Me
from sempkg_agent.server.auth.cookies import BrowserSession
from sempkg_agent.server.auth.identity import Authenticator
from sempkg_agent.server.auth.middleware import unauthorised
from sempkg_agent.server.auth.token_cache import TokenCache
from sempkg_agent.state.spend import BROWSER_PREFIX


class Login(Message, frozen=True):
    token: str | None = None
    """A named token or `AUTH_TOKEN`. Not needed on an open service, or while the cookie still holds."""


def routes(authenticator: Authenticator, token_cache: TokenCache) -> APIRouter:
    router, cookies = APIRouter(), authenticator.cookies

    @router.get("/v1/me")
    async def me(request: Request) -> Me:
        """Who the caller is, and whether a login is needed. It needs no token."""
        identity, locked = await authenticator.authenticate(request), await token_cache.is_locked()
        if not identity:
            return Me(locked=locked, login_needed=True)
        name = identity.name if identity.is_named else None
        return Me(locked=locked, login_needed=False, kind=identity.kind, name=name)

    @router.post("/v1/login", status_code=204)
    async def login(request: Request, response: Response, body: Login | None = None) -> None:
        """Give a browser its cookie. One that has been here before keeps its conversations."""
        await token_cache.ensure_fresh()
        session, token = await cookies.read(request), body and body.token
        identity = await (
            authenticator.authenticate_token(token.strip(), request) if token else authenticator.authenticate(request)
        )
        if not identity:
            wrong = "That is not an access token of this service, or no longer. Ask whoever runs it for one."
            raise unauthorised(wrong if token else "This service needs an access token.")
        if identity.kind != "user":  # whose access must end when the proxy says so
            browser = session.browser if session else BROWSER_PREFIX + secrets.token_hex(16)
            cookies.write(BrowserSession(browser, True, identity.name if identity.is_named else ""), request, response)

    @router.post("/v1/logout", status_code=204)
    async def logout(request: Request, response: Response) -> None:
        """End this browser's access. Its conversations wait for the next login."""
        if session := await cookies.read(request):
            cookies.write(BrowserSession(session.browser, authenticated=False), request, response)

    return router
