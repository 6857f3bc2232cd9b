"""The login, logout and `/v1/me` routes, which manage a browser's cookie."""

import secrets

from fastapi import APIRouter, Request, Response

from sempkg_agent.contract.base import Message
from sempkg_agent.contract.callers import Me
from sempkg_agent.server.auth.cookies import BrowserSession
from sempkg_agent.server.auth.identity import Authenticator, is_token
from sempkg_agent.server.auth.middleware import WRONG_TOKEN, unauthorised
from sempkg_agent.server.auth.token_cache import TokenCache
from sempkg_agent.state.spend import BROWSER_PREFIX

_ADMIN_TOKEN = "That is the admin token, which only opens Gaps. Sign in with an access token first."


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
        return Me(locked=locked, login_needed=False, kind=identity.kind, name=name, id=identity.id)

    @router.post("/v1/login", status_code=204)
    async def login(request: Request, response: Response, body: Login | None = None) -> None:
        """Give a browser its cookie. One that has been here before keeps its conversations."""
        await token_cache.ensure_fresh()
        session, token = await cookies.read(request), body.token if body else None
        identity = await (
            authenticator.authenticate_token(token.strip(), request) if token else authenticator.authenticate(request)
        )
        if not identity:
            if not token:
                raise unauthorised("This service needs an access token.")
            is_admin = is_token(token.strip(), authenticator.settings.admin_token)  # the guess has been counted
            raise unauthorised(_ADMIN_TOKEN if is_admin else WRONG_TOKEN)
        if identity.kind != "user":  # whose access must end when the proxy says so
            session = session or BrowserSession(BROWSER_PREFIX + secrets.token_hex(16))
            login_id, name = session.login or secrets.token_hex(16), identity.name if identity.is_named else ""
            cookies.write(BrowserSession(session.browser, login_id, True, name), request, response)

    @router.post("/v1/logout", status_code=204)
    async def logout(request: Request, response: Response) -> None:
        """End this browser's cookie, and every copy of it. Its conversations wait for the next login."""
        if not (session := await cookies.read(request)):
            return
        cookies.write(BrowserSession(session.browser), request, response)
        if session.authenticated:
            token_cache.logouts.add(session.login)
            await token_cache.ensure_fresh(max_age=0)  # which stores it

    return router
