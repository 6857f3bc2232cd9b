"""Who the caller is: the user whom a trusted proxy names, else a named token, else a browser, else anyone."""

import hmac
from dataclasses import dataclass

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request

from sempkg_agent.contract.callers import Kind
from sempkg_agent.server.auth.cookies import Cookies, Visitor
from sempkg_agent.server.auth.login_throttle import LoginThrottle
from sempkg_agent.server.auth.proxies import client_network, proxy_user
from sempkg_agent.server.auth.token_cache import READ_SECONDS, TokenCache
from sempkg_agent.settings import Settings
from sempkg_agent.state.tokens import SHAPE, digest


@dataclass(frozen=True)
class Identity:
    kind: Kind
    name: str = ""

    @property
    def is_named(self) -> bool:
        return self.kind in ("user", "token")

    @property
    def caller(self) -> str:
        """What owns history and spend. The kind is part of it, so that no name can pass for another kind's."""
        return f"{self.kind}:{self.name}" if self.is_named else self.name


ANYONE = Identity("shared")


class Identities:
    def __init__(self, settings: Settings, token_cache: TokenCache) -> None:
        self.settings, self.cookies = settings, Cookies(settings, token_cache)
        self._token_cache, self._guesses = token_cache, LoginThrottle()

    async def of(self, request: Request) -> Identity | None:
        """None if the request is not admitted."""
        if user := proxy_user(request, self.settings):
            return Identity("user", user)
        token = bearer(request)
        if name := await self._token_name(token, request):
            return Identity("token", name)
        visitor = await self.cookies.read(request)
        if visitor and visitor.admitted:
            return Identity("token", visitor.token_name) if visitor.token_name else _unnamed(visitor)
        return _unnamed(visitor) if await self._admits_unnamed(token, request) else None

    async def of_token(self, token: str, request: Request) -> Identity | None:
        """Whom this token alone admits."""
        if name := await self._token_name(token, request):
            return Identity("token", name)
        return ANYONE if await self._admits_unnamed(token, request) else None

    def is_admin(self, request: Request) -> bool:
        return self._matches(bearer(request), self.settings.admin_token, request)

    async def _token_name(self, token: str, request: Request) -> str | None:
        """A named token is too long to guess, so it works even from an address that has guessed too often."""
        if not SHAPE.fullmatch(token):
            return None
        await self._token_cache.catch_up()
        if not (self._token_cache.name_of(token) or self._guesses.wait(client_network(request))):
            await self._token_cache.catch_up(max_age=0)  # it may have been added a moment ago
        return self._token_cache.name_of(token)

    async def _admits_unnamed(self, token: str, request: Request) -> bool:
        if not await self._token_cache.is_locked() or self._matches(token, self.settings.auth_token, request):
            return True
        if SHAPE.fullmatch(token) and self._token_cache.is_cut_off:
            detail = "This token cannot be checked while the state database is down. Try again shortly."
            raise HTTPException(503, detail, {"Retry-After": str(READ_SECONDS)})
        return False

    def _matches(self, given: str, token: SecretStr | None, request: Request) -> bool:
        """Digests are compared, so that the time taken does not even tell the length."""
        if not given:
            return False
        client = client_network(request)
        self._guesses.check(client)
        if token and hmac.compare_digest(digest(token.get_secret_value()), digest(given)):
            return True
        self._guesses.note(client, given)
        return False


def bearer(request: Request) -> str:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def _unnamed(visitor: Visitor | None) -> Identity:
    return Identity("browser", visitor.browser) if visitor else ANYONE
