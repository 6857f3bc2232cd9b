"""The signed cookie that identifies a browser."""

import hmac
from dataclasses import dataclass

from itsdangerous import BadData, URLSafeSerializer
from starlette.requests import Request
from starlette.responses import Response

from sempkg_agent.server.auth.origins import public_origin
from sempkg_agent.server.auth.token_cache import TokenCache
from sempkg_agent.settings import Settings

FORMAT = "visitor-1"
LIFETIME_SECONDS = 400 * 86_400  # the most that browsers allow; each login begins it anew
_PREFIX = "sempkg_agent_"


@dataclass(frozen=True)
class BrowserSession:
    """The contents of a browser's cookie."""

    browser: str
    """A random id, which stays through every login and logout."""
    login: str = ""
    """A random id that all copies of the cookie share from a login to its logout. Empty after that."""
    authenticated: bool = False
    """Whether this browser has shown a token that is still in force, and has not logged out."""
    token_name: str = ""
    """Which one, unless it was `AUTH_TOKEN`."""


class Cookies:
    """Reads and writes the cookie, signed with the secret that all replicas share."""

    def __init__(self, settings: Settings, token_cache: TokenCache) -> None:
        self._settings, self._token_cache = settings, token_cache

    async def read(self, request: Request) -> BrowserSession | None:
        """Return the request's cookie, or None if it is missing or its signature is bad."""
        if not any(name.startswith(_PREFIX) for name in request.cookies):
            return None
        await self._token_cache.ensure_fresh()
        try:
            browser, proof, *rest = self._signer.loads(request.cookies.get(self._name, ""))
        except BadData:
            return None
        login = rest[0] if rest else browser  # a cookie of two parts names no login
        if login in self._token_cache.logouts:
            return BrowserSession(browser)
        token_name = proof.rpartition(" ")[0]
        if token_name and not self._is_valid(proof, token_name):
            await self._token_cache.ensure_fresh(max_age=0)  # the login may have been a moment ago, at another replica
        return BrowserSession(browser, login, self._is_valid(proof, token_name), token_name)

    def write(self, session: BrowserSession, request: Request, response: Response) -> None:
        """Set the cookie on `response`.

        Call it with no wait after the token was checked, or the proof might be of that token's successor.
        """
        settings, origin = self._settings, request.headers.get("origin", "")
        sub_path = settings.public_url.path if settings.public_url and origin == public_origin(settings) else None
        proof = self._proof(session.token_name) if session.authenticated else ""
        response.set_cookie(
            self._name,
            self._signer.dumps([session.browser, proof, session.login]),
            max_age=LIFETIME_SECONDS,
            path=(sub_path or "").rstrip("/") or "/",
            secure=request.scope["scheme"] == "https" or origin.startswith("https:"),
            httponly=True,
            samesite="lax",
        )

    def _is_valid(self, proof: str, token_name: str) -> bool:
        return bool(proof) and hmac.compare_digest(proof.encode(), self._proof(token_name).encode())

    def _proof(self, token_name: str) -> str:
        """Return a value that changes with the token and reveals nothing about it.

        It is empty where no such token is in force.
        """
        if token_name:
            digest = self._token_cache.digests.get(token_name)
            return f"{token_name} {self._hmac(f'named {digest}')}" if digest else ""
        token = self._settings.auth_token
        return self._hmac(f"token {token.get_secret_value()}") if token else ""

    @property
    def _signer(self) -> URLSafeSerializer:
        return URLSafeSerializer(self._token_cache.cookie_secret, FORMAT)

    @property
    def _name(self) -> str:
        """The cookie's name. Cookies ignore ports, so two services on one host need two names."""
        return _PREFIX + self._hmac("name")[:8]

    def _hmac(self, text: str) -> str:
        return hmac.new(self._token_cache.cookie_secret.encode(), text.encode(), "sha256").hexdigest()
