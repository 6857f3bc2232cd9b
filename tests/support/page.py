"""Driving the chat page."""

import json
import re
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.servers import QuietFiles, http_server

TIMEOUT_MS = 60_000
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

TIMEOUT = "What is TIMEOUT_SECONDS?"
RETRIES = "How often is a failed delivery retried?"
LABELS = "What are labels printed on?"

_MORE = "The depot keeps a record of each one, and the driver signs for it on the morning round. " * 2
MANUAL = {
    "docs/retries.rst": "Retries\n=======\n\nA failed delivery is retried by :class:`~acme.Courier` three times.\n"
    f"{_MORE}\n\n.. versionadded:: 1.0\n   Retries back off.\n",
    "docs/labels.md": f"# Printing labels\n\nLabels are printed on **thermal** paper. {_MORE}\n",
}


class Chat:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.expected = set()  # the failures that the test brings about, as the console names them
        self._errors, self._fetched = [], []
        page.on("console", lambda message: message.type == "error" and self._errors.append(message.text))
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.on("request", lambda request: self._fetched.append(request.url))
        page.goto(address)
        page.locator("#question:visible, #gate:visible, #gaps:visible").first.wait_for()
        self.question, self.turn = page.get_by_label("Your question"), page.locator(".turn").last

    def problems(self):
        home = self.address.partition("#")[0]
        errors = [error for error in self._errors if not any(each in error for each in self.expected)]
        return errors + [url for url in self._fetched if not url.startswith((home, "blob:"))]

    def __call__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).last

    def sign_in(self, secret):
        self.page.get_by_label("Access token").fill(secret)
        self.button("Continue").click()
        return self

    def pick(self, **choices):
        """Choose a `package`, a `version` or a version to `compare` with."""
        for picker, value in choices.items():
            self(f"#{picker}").select_option(value)

    def expect_picked(self, *labels):
        expect(self("#composer select:visible:not(#model)").locator("option:checked")).to_have_text(list(labels))

    def stored_questions(self):
        """The questions of each conversation that the server holds for this browser, the last used first."""
        get = self.page.request.get
        sessions = get(f"{self.address}/v1/sessions").json()["sessions"]
        turns = (get(f"{self.address}/v1/sessions/{each['session_id']}").json()["turns"] for each in sessions)
        return [[turn["request"]["prompt"] for turn in each] for each in turns]

    def send(self, question):
        self.question.fill(question)
        self.question.press("Enter")

    def ask(self, question):
        self.send(question)
        expect(self.turn.locator("h2")).to_have_text(question)
        return self.answered()

    def answered(self):
        expect(self.turn.locator("footer")).to_be_visible()
        expect(self.page).to_have_url(re.compile("#/c/"))
        expect(self("#send")).to_be_visible()
        return self.turn

    def accessibility_violations(self):
        """Return what axe-core finds serious in either theme, and any sideways scrolling."""
        if not AXE.exists():
            pytest.skip("axe-core is missing: run `npm install`")
        self.page.evaluate(AXE.read_text("utf-8"))
        found = []
        for theme in ("dark", "light"):
            self.page.emulate_media(color_scheme=theme)
            violations = self.page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
            serious = [each for each in violations if each["impact"] in ("serious", "critical")]
            found += [(theme, each["id"], [node["html"][:150] for node in each["nodes"]]) for each in serious]
        overflows = "[document.documentElement, scroller].some((each) => each.scrollWidth > each.clientWidth)"
        return found + ["scrolls sideways"] * self.page.evaluate(overflows)


def without_starters(*replies):
    """A scripted model's reply: each of `replies` in turn, except to a request for starter questions."""
    waiting = list(replies)
    return lambda asked: "None." if "newcomer" in json.dumps(asked) else waiting.pop(0)


@contextmanager
def proxy(prefix, target):
    """Yields the address of a proxy that serves `target()` under `prefix`, and nothing elsewhere."""

    class Handler(QuietFiles):
        def relay(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            upstream = HTTPConnection(urlsplit(str(target())).netloc)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, "/" + self.path.removeprefix(prefix), body, dict(self.headers))
            reply = upstream.getresponse()
            self.send_response(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
            return upstream.close()

        do_GET = do_POST = relay  # noqa: N815

    with http_server(Handler) as address:
        yield address + prefix
