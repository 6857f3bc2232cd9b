from contextlib import ExitStack

import pytest
from support.sites import website

from sempkg_agent.bundles.sources.site import client
from sempkg_agent.bundles.workspace import Workspace


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(client, "REQUESTS_PER_SECOND", 10_000)
    monkeypatch.setattr(client, "RETRY_WAITS_S", (0, 0))


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda routes: stack.enter_context(website(routes))


@pytest.fixture
def texts(workspace):
    """The text of each file in the only bundle."""

    def texts():
        (bundle,) = Workspace(workspace).open_bundles()[0]
        return {document.path: document.text for document in bundle.documents()}

    return texts
