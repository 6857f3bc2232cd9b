"""Bind the sockets, and run the app under uvicorn until a signal stops it."""

import socket
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI
from sse_starlette.sse import AppStatus

from sempkg_agent.errors import SempkgAgentError

DRAIN_SECONDS = 25  # for requests in flight: inside the 30 s that Kubernetes allows before it kills
KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's 60 s, so that it never reuses a connection as we close it


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise an error that says which option to change."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = error.strerror if isinstance(error, OSError) else "there is no such port"
        raise SempkgAgentError(f"Cannot listen on {host}:{port}: {cause}. Try another --port or --host.") from None
    # asyncio does this only for sockets that it made itself. Without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_local(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, listeners: list[socket.socket]) -> None:
    """Serve `app` on `listeners` until a signal comes, then drain the requests in flight."""
    AppStatus.enable_automatic_graceful_drain = False  # which would cut every stream off at the signal
    config = uvicorn.Config(
        app,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    uvicorn.Server(config).run(listeners)
