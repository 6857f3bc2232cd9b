"""Real servers on loopback."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

COMMAND = [sys.executable, "-m", "sempkg_agent"]


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class RoomyServer(ThreadingHTTPServer):
    request_queue_size = 256  # beyond the default of 5, a client waits a second and tries again


@contextmanager
def http_server(handler, tls=None):
    """Yields the address of a server that answers with the `http.server` class `handler`."""
    with RoomyServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def file_server(folder):
    return http_server(partial(QuietFiles, directory=folder))


def free_port():
    """For a program that cannot pick its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def dead_address():
    """An address on loopback that is ours, and at which nothing answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def serving(workspace, *arguments, **settings):
    """Yields the address of `sempkg-agent serve`, run as its own process with these `SEMPKG_AGENT_*` settings."""
    with server_process(workspace, *arguments, **settings) as (_, address):
        yield address


@contextmanager
def server_process(workspace, *arguments, log_name="serve.log", **settings):
    """As `serving`, but yields the process too."""
    environment = os.environ | _variables(settings)
    log = workspace / log_name
    command = [*COMMAND, "-C", workspace, "serve", "--port", "0", *arguments]
    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 120
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield server, address[0]
        finally:
            server.terminate()


@contextmanager
def serving_app(app):
    """Yields the address of an ASGI app on a thread of this process: quicker than `serving`, and as real to clients."""
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def service(workspace, transport="all", **settings):
    """Yields an HTTP client of the service, run in this process with these `SEMPKG_AGENT_*` settings.

    The client's `app` and `assistant` are those that answer it.
    """
    import httpx2

    from sempkg_agent import Assistant
    from sempkg_agent.server.app import create_app

    with patch.dict(os.environ, _variables(settings)):
        assistant = Assistant(workspace)
        app = create_app(assistant, transport)
        with serving_app(app) as address, httpx2.Client(base_url=address, timeout=60) as client:
            client.app, client.assistant = app, assistant
            yield client


def using(model):
    """The settings that make a service ask this scripted model."""
    return {name.removeprefix("SEMPKG_AGENT_"): value for name, value in model.environment().items()}


def _variables(settings):
    return {f"SEMPKG_AGENT_{name.upper()}": str(value) for name, value in settings.items()}
