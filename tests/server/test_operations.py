"""What an operator relies on: refreshes, limits, heartbeats, metrics and logs."""

import logging

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis import GenerationMode
from support.models import Reply, scripted_model
from support.servers import service, using

from sempkg_agent.server import limits, logs, sse
from sempkg_agent.settings import Settings

ADMIN = {"Authorization": "Bearer operator"}
QUESTION = {"prompt": "What is TIMEOUT?"}


@pytest.fixture(autouse=True)
def corpus(add):
    add({"config.py": "TIMEOUT = 5\n"})


def test_a_refresh_serves_the_republished_version_and_a_failed_one_keeps_it(workspace, tmp_path):
    with service(workspace, "rest", admin_token="operator", answer_cache=True) as client:
        [old] = client.post("/v1/ask", json=QUESTION).json()["result"]["findings"]
        place = {name: old[name] for name in ("package", "version", "file", "digest")}
        assert client.get("/v1/source", params=place).json()["snippet"] == "TIMEOUT = 5"

        (tmp_path / "sources/acme-1.0/config.py").write_text("TIMEOUT = 9\n")
        report = client.post("/v1/admin/refresh", headers=ADMIN).json()
        assert report["changed"] == ["acme@1.0"]
        assert report["previous_digest"] != report["digest"] == client.get("/healthz").json()["corpus_digest"]
        assert client.get("/v1/source", params=place).status_code == 409

        (workspace / "corpus.toml").write_text("[[bundle")
        failed = client.post("/v1/admin/refresh", headers=ADMIN)
        assert (failed.status_code, "corpus.toml" in failed.json()["detail"]) == (503, True)
        answer = client.post("/v1/ask", json=QUESTION).json()
        assert (answer["result"]["findings"][0]["snippet"], answer["usage"]["cached"]) == ("TIMEOUT = 9", False)


def test_a_silent_model_brings_heartbeats_and_holds_its_place(workspace, monkeypatch):
    monkeypatch.setattr(sse, "PING_SECONDS", 0.05)
    with (
        scripted_model(Reply("It is 5 [1].", delay=60)) as model,
        service(workspace, max_concurrent_requests=1, **using(model)) as client,
        client.stream("POST", "/v1/ask/stream", json=QUESTION, headers={"Accept-Encoding": "gzip"}) as reply,
    ):
        assert ("content-encoding" in reply.headers, reply.headers["x-accel-buffering"]) == (False, "no")
        lines = reply.iter_lines()
        assert all(next(line for line in lines if line.startswith(":")) for _ in range(3))

        for path in ("/v1/ask", "/mcp", "/a2a"):
            busy = client.post(path, json=QUESTION)
            assert (busy.status_code, busy.headers["retry-after"]) == (429, "1")
        assert client.head("/healthz").status_code == client.get("/metrics").status_code == 200

        model.stopped.set()
        assert '"status": "answered"' in "".join(lines)


def test_a_body_too_large_or_too_deep_is_refused(workspace):
    large = b" " * (limits.MAX_BODY_BYTES + 1)
    with service(workspace) as client:
        for path in ("/v1/ask", "/v1/login", "/mcp", "/"):
            for content in (large, iter([large])):
                reply = client.post(path, content=content)
                assert (reply.status_code, "too large" in reply.json()["detail"]) == (413, True)
            for content in (b"[" * 100_000, b"\xff", rb'{"prompt": "\ud800", "id": "\ud800", "token": "\ud800"}'):
                assert (
                    client.post(path, content=content, headers={"Content-Type": "application/json"}).status_code < 500
                )


def test_metrics_count_by_route_and_name_nothing_private(workspace, caplog):
    caplog.set_level(logging.INFO, "sempkg_agent")

    def total(name, **labels):
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def counts():
        return total("sempkg_answers_total", status="answered"), total("sempkg_requests_total", status="404")

    with service(workspace, "rest") as client:
        answers, misses = counts()
        client.post("/v1/ask", json=QUESTION)
        client.get("/v1/sessions/private")
        client.get("/private")
        assert counts() == (answers + 1, misses + 2)
        assert "private" not in client.get("/metrics").text
    assert "GET /v1/sessions/ID 404" in caplog.text


def test_a_log_line_holds_no_secret_and_no_exception_text():
    error = RuntimeError("hunter2")
    record = logging.makeLogRecord({"msg": "sent\nsesame", "exc_info": (RuntimeError, error, None)})
    line = logs.RedactingFormatter(Settings(auth_token="sesame")).format(record)
    assert line.endswith("sent\\n***\n  RuntimeError")


def test_the_reference_page_shows_every_route_and_loads_nothing(workspace):
    with service(workspace, "rest") as client:
        page = client.get("/docs")
        assert all(f" {path}</h3>" in page.text for path in client.get("/openapi.json").json()["paths"])
        assert ("<script" in page.text, "://" in page.text) == (False, False)


def test_schemathesis_finds_no_server_error(workspace):
    with service(workspace, "rest") as client:
        client.post("/v1/login")
        cookie = {"Cookie": "; ".join(map("=".join, client.cookies.items()))}
        schema = schemathesis.openapi.from_url(str(client.base_url.join("/openapi.json")))

        @settings(max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
        @given(schema.as_strategy() | schema.as_strategy(generation_mode=GenerationMode.NEGATIVE))
        def never_fails(case):
            assert case.call(headers=cookie, timeout=60).status_code < 500

        never_fails()
