"""Identify the caller: the user whom a trusted proxy names, else a named token, else a browser, else anyone."""

import hmac
from dataclasses import dataclass

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request

from sempkg_agent.contract.callers import Kind
from sempkg_agent.server.auth.cookies import BrowserSession, Cookies
from sempkg_agent.server.auth.login_throttle import LoginThrottle
from sempkg_agent.server.auth.proxies import client_network, proxy_user
from sempkg_agent.server.auth.token_cache import READ_SECONDS, TokenCache
from sempkg_agent.settings import Settings
from sempkg_agent.state.tokens import TOKEN_PATTERN, digest


@dataclass(frozen=True)
class Identity:
    """An authenticated caller."""

    kind: Kind
    name: str = ""
    login: str = ""
    """Of a browser that has shown `AUTH_TOKEN`."""

    @property
    def is_named(self) -> bool:
        return self.kind in ("user", "token")

    @property
    def caller(self) -> str:
        """The id that owns history and spend. The kind is part of it, so that no name can pass for another kind's."""
        return f"{self.kind}:{self.name}" if self.is_named else self.name

    @property
    def id(self) -> str:
        """A public id for the person at the client. Where all share one token, each login may be another person's."""
        return digest(self.caller if self.is_named else self.login)[:32]


ANYONE = Identity("shared")


class Authenticator:
    """Checks a request's credentials, and throttles wrong tokens."""

    def __init__(self, settings: Settings, token_cache: TokenCache) -> None:
        self.settings, self.cookies = settings, Cookies(settings, token_cache)
        self._token_cache, self._throttle = token_cache, LoginThrottle()

    async def authenticate(self, request: Request) -> Identity | None:
        """Return the caller's identity, or None if the request is not authenticated."""
        if user := proxy_user(request, self.settings):
            return Identity("user", user)
        token = bearer_token(request)
        if name := await self._token_name(token, request):
            return Identity("token", name)
        session = await self.cookies.read(request)
        if session and session.authenticated:
            name = session.token_name
            return Identity("token", name) if name else Identity("browser", session.browser, session.login)
        return _anonymous(session) if await self._allows_anonymous(token, request) else None

    async def authenticate_token(self, token: str, request: Request) -> Identity | None:
        """Return the identity that this token alone gives, or None."""
        if name := await self._token_name(token, request):
            return Identity("token", name)
        return ANYONE if await self._allows_anonymous(token, request) else None

    def is_admin(self, request: Request) -> bool:
        """Return whether the request carries the admin token."""
        return self._matches(bearer_token(request), self.settings.admin_token, request)

    async def _token_name(self, token: str, request: Request) -> str | None:
        """Return the name of a named token, or None.

        Such a token is too long to guess, so it works even from a throttled address.
        """
        if not TOKEN_PATTERN.fullmatch(token):
            return None
        await self._token_cache.ensure_fresh()
        if not (self._token_cache.name_of(token) or self._throttle.retry_after(client_network(request))):
            await self._token_cache.ensure_fresh(max_age=0)  # it may have been added a moment ago
        return self._token_cache.name_of(token)

    async def _allows_anonymous(self, token: str, request: Request) -> bool:
        if not await self._token_cache.is_locked() or self._matches(token, self.settings.auth_token, request):
            return True
        if TOKEN_PATTERN.fullmatch(token) and self._token_cache.is_database_down:
            detail = "This token cannot be checked while the state database is down. Try again shortly."
            raise HTTPException(503, detail, {"Retry-After": str(READ_SECONDS)})
        return False

    def _matches(self, given: str, token: SecretStr | None, request: Request) -> bool:
        """Return whether `given` is `token`, and count a failure."""
        if not given:
            return False
        client = client_network(request)
        self._throttle.check(client)
        if is_token(given, token):
            return True
        self._throttle.record_failure(client, given)
        return False


def is_token(given: str, token: SecretStr | None) -> bool:
    """Return whether `given` is `token`. Digests are compared, so that the time taken does not even tell the length."""
    return bool(token and hmac.compare_digest(digest(token.get_secret_value()), digest(given)))


def bearer_token(request: Request) -> str:
    """Return the request's bearer token, or an empty string."""
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def _anonymous(session: BrowserSession | None) -> Identity:
    return Identity("browser", session.browser) if session else ANYONE
