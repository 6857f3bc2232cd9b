"""Find a request's client address, and the user whom a trusted proxy names."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from starlette.exceptions import HTTPException
from starlette.requests import Request

from sempkg_agent.contract.callers import casefold_name
from sempkg_agent.settings import Settings

MAX_USER_CHARS = 254  # the longest email address
SUBSCRIBER_BITS = 64  # one IPv6 machine may use any address of such a network


def proxy_user(request: Request, settings: Settings) -> str | None:
    """Return the user header's name, or None unless it has a value and the connection is a trusted proxy's."""
    values = request.headers.getlist(settings.user_header) if settings.user_header else []
    if not (values and is_from_proxy(request, settings)):
        return None
    if len(values) > 1 or "," in values[0]:
        raise HTTPException(400, f"{settings.user_header} names several users. Have the proxy replace that header.")
    name = values[0].encode("latin-1").decode(errors="surrogateescape").strip(" \t")
    if len(name) > MAX_USER_CHARS or not name.isprintable():
        raise HTTPException(
            400,
            f"{settings.user_header} holds no name. Have the proxy send up to {MAX_USER_CHARS} characters of UTF-8.",
        )
    return casefold_name(name) or None


def is_from_proxy(request: Request, settings: Settings) -> bool:
    address = request.state.peer
    return address is not None and any(address in network for network in settings.trusted_proxies)


def peer(request: Request) -> IPv4Address | IPv6Address | None:
    """Return the address at the other end of the socket.

    `AuthMiddleware` leaves it in the request's state before any layer wraps `receive`.

    uvicorn overwrites `request.client` with what `X-Forwarded-For` claims, and keeps the truth only in the transport of
    the object whose method `receive` is. Under another server, such a request has no peer that can be trusted.
    """
    if transport := getattr(getattr(request.receive, "__self__", None), "transport", None):
        found = transport.get_extra_info("peername")
    else:
        found = None if "x-forwarded-for" in request.headers else request.client
    return _address(found[0]) if found else None


def client_network(request: Request) -> str:
    """Return the address or IPv6 network that tells anonymous clients apart.

    `X-Forwarded-For` counts, as far as uvicorn believes it.
    """
    address = _address(request.client.host) if request.client else None
    if isinstance(address, IPv6Address):
        return str(IPv6Network((int(address), SUBSCRIBER_BITS), strict=False))
    return str(address)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
