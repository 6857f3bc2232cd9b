"""A real browser on a real server. Every test that opens the page also fails on an error in its console."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from support.page import FLAGS, MANUAL, TIMEOUT_MS, Chat, without_starters
from support.servers import service


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, no other test could start an event loop."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("the page's tests need `chromium` on PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def acme(add):
    """Two versions of one package, and a second package."""
    for version, seconds in (("1.0", 5), ("2.0", 30)):
        files = {
            **MANUAL,
            "acme/config.py": "# Settings\n" * 40 + f"\n\nTIMEOUT_SECONDS = {seconds}\n" + "\npass\n" * 900,
        }
        add(files, version=version, description="Sends parcels.", source_url="https://example.com/{path}#L{start}")
    add({"README.md": "# Kettles\n\nDescale the kettle monthly with citric acid.\n"}, name="brew")


@pytest.fixture
def serve(workspace):
    """Start the service, and return a client of it."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(service(workspace, "chat", **settings))


@pytest.fixture
def visit(browser, serve):
    """Open an address in a browser that has never been there, or in a new tab `beside` another."""
    chats = []

    def visit(address, beside=None, **options):
        options.setdefault("viewport", {"width": 1440, "height": 900})
        context = beside.page.context if beside else browser.new_context(**options)
        context.set_default_timeout(TIMEOUT_MS)
        chats.append(Chat(context.new_page(), str(address)))
        return chats[-1]

    yield visit
    for chat in chats:
        chat.page.context.close()
    assert [problem for chat in chats for problem in chat.problems()] == []


@pytest.fixture
def explain(use_model, serve, visit):
    """Open the page of a service whose model gives these replies, and no starters."""

    def explain(*replies, browser_options=None, **settings):
        use_model(without_starters(*replies))
        return visit(serve(**{"unverified_policy": "flag", **settings}).base_url, **browser_options or {})

    return explain


@pytest.fixture
def chat(acme, serve, visit):
    return visit(serve().base_url)
