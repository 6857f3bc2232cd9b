"""`Host` and `Origin` checks, so that another site's page cannot reach the service through a visitor's browser."""

from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp

from sempkg_agent.server.middleware import Guard
from sempkg_agent.settings import Settings


class OriginMiddleware(Guard):
    """Refuses a `Host` that the operator has not named, and an `Origin` that is not the service's own."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(app)
        self._public = public_origin(settings)
        named = [*settings.allowed_hosts, settings.host, self._public or "localhost", "localhost"]
        self._names = [_host_name(name) for name in named]

    async def check(self, request: Request) -> None:
        host, origin = request.headers.get("host", "localhost"), request.headers.get("origin")
        name, (bound, _) = _host_name(host), request.scope.get("server") or (None, None)
        # Only a name can be rebound to this machine by someone else's DNS, so every address is welcome.
        if not (_is_address(name) or name == bound or any(fnmatchcase(name, pattern) for pattern in self._names)):
            raise HTTPException(
                403, f"This service does not answer as {name[:100]!r}. Add that name to SEMPKG_AGENT_ALLOWED_HOSTS."
            )
        # Behind a proxy that rewrites `Host`, the browser's own word for it is all there is.
        own = request.headers.get("sec-fetch-site") == "same-origin"
        if origin and not own and origin.lower() not in (self._public, *_origins(host)):
            raise HTTPException(
                403, "Another site's page may not call this service. Behind a proxy, set SEMPKG_AGENT_PUBLIC_URL."
            )


def public_origin(settings: Settings) -> str | None:
    """Return `PUBLIC_URL` as a browser writes it in `Origin`."""
    if not settings.public_url:
        return None
    url = urlsplit(str(settings.public_url))
    return f"{url.scheme}://{url.netloc}"


def _origins(host: str) -> tuple[str, str]:
    return f"http://{host.lower()}", f"https://{host.lower()}"


def _host_name(authority: str) -> str:
    try:
        return (urlsplit(authority if "://" in authority else f"//{authority}").hostname or "").rstrip(".")
    except ValueError:
        return authority


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
