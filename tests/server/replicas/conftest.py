import asyncio
import threading
from contextlib import ExitStack, closing

import pytest
from support.databases import Line
from support.servers import service

from sempkg_agent import Curator
from sempkg_agent.assistant import refresh
from sempkg_agent.server import background
from sempkg_agent.state import postgres as server

UNHURRIED = 30  # seconds; on a busy machine a sound database may take longer than the product allows


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(background, "QUIET_SECONDS", 0)
    monkeypatch.setattr(background, "FOLLOW_SECONDS", 0.1)
    monkeypatch.setattr(server, "PING_TIMEOUT_SECONDS", UNHURRIED)
    monkeypatch.setattr(server, "RETRY_SECONDS", 0.05)


@pytest.fixture(autouse=True)
def sync_on_a_thread(monkeypatch, request):
    """A child takes a second to start, so only the test that chooses a `volume` has real ones."""
    if "volume" not in request.fixturenames:
        monkeypatch.setattr(refresh, "_sync_in_child", lambda folder: asyncio.to_thread(refresh.sync, folder.root))


@pytest.fixture(autouse=True)
def publish(add, tmp_path):
    """The workspace holds acme@1.0, whose source this changes."""
    add({"config.py": "TIMEOUT = 5\n"})
    return lambda seconds: (tmp_path / "sources/acme-1.0/config.py").write_text(f"TIMEOUT = {seconds}\n")


@pytest.fixture
def other_workspace(publish, tmp_path):
    Curator(folder := tmp_path / "other").add(tmp_path / "sources/acme-1.0", name="acme", version="1.0")
    return folder


@pytest.fixture
def line(postgres, monkeypatch):
    """Only while it hangs is the service quick to take it for silent."""

    class Timed(Line):
        def hang(self):
            monkeypatch.setattr(server, "PING_TIMEOUT_SECONDS", 0.2)
            for thread in threading.enumerate():
                if thread.name == "state-pulse" and thread.is_alive():
                    thread.join(UNHURRIED)  # one that is under way still has the long limit
            super().hang()

        def mend(self):
            monkeypatch.setattr(server, "PING_TIMEOUT_SECONDS", UNHURRIED)
            super().mend()

    with closing(Timed(postgres)) as line:
        yield line


@pytest.fixture
def replica(workspace, request):
    """Start a service, and give its client. All are stopped before any database goes."""
    for name in {"postgres", "state_db", "line", "use_model"} & set(request.fixturenames):
        request.getfixturevalue(name)
    with ExitStack() as stack:

        def replica(transport="rest", folder=workspace, **settings):
            return stack.enter_context(service(folder, transport, admin_token="operator", **settings))

        yield replica
