"""The signed cookie by which a browser is known."""

import hmac
import logging
import secrets
from dataclasses import dataclass

from itsdangerous import BadData, URLSafeSerializer
from starlette.requests import Request
from starlette.responses import Response

from sempkg_agent.assistant import Assistant
from sempkg_agent.errors import StateError
from sempkg_agent.server.origins import public_origin

FORMAT = "visitor-1"
LIFETIME_SECONDS = 400 * 86_400  # the most that browsers allow; each login begins it anew
_PREFIX = "sempkg_agent_"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Visitor:
    caller: str
    admitted: bool
    """Whether this browser has shown the token that is now in force."""


class Cookies:
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._secret: str | None = None
        self._passing_secret = secrets.token_hex(32)

    async def read(self, request: Request) -> Visitor | None:
        if not any(name.startswith(_PREFIX) for name in request.cookies):
            return None
        secret = await self._signing_secret()
        try:
            caller, proof = URLSafeSerializer(secret, FORMAT).loads(request.cookies.get(_name(secret), ""))
        except BadData:
            return None
        return Visitor(caller, hmac.compare_digest(proof, self._proof(secret)))

    async def write(self, visitor: Visitor, request: Request, response: Response) -> None:
        settings, secret = self._assistant.settings, await self._signing_secret()
        origin = request.headers.get("origin", "")
        sub_path = settings.public_url.path if settings.public_url and origin == public_origin(settings) else None
        response.set_cookie(
            _name(secret),
            URLSafeSerializer(secret, FORMAT).dumps([visitor.caller, self._proof(secret) if visitor.admitted else ""]),
            max_age=LIFETIME_SECONDS,
            path=(sub_path or "").rstrip("/") or "/",
            secure=request.scope["scheme"] == "https" or origin.startswith("https:"),
            httponly=True,
            samesite="lax",
        )

    def _proof(self, secret: str) -> str:
        """Changes with the token, and tells nothing about it."""
        token = self._assistant.settings.auth_token
        return _keyed(secret, f"token {token.get_secret_value() if token else ''}")

    async def _signing_secret(self) -> str:
        try:
            self._secret = self._secret or await self._assistant.secret("cookies")
        except StateError as error:
            log.warning("Logins will not last. %s", error)
        return self._secret or self._passing_secret


def _name(secret: str) -> str:
    """Cookies ignore ports, so two services on one host need two names."""
    return _PREFIX + _keyed(secret, "name")[:8]


def _keyed(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()
