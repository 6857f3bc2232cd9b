"""Named tokens, from the command line to every replica, and when the service counts as locked."""

import asyncio
import hmac
import logging
import shutil

import psycopg
import pytest
from itsdangerous import URLSafeSerializer
from support.replicas import eventually
from support.servers import service

from sempkg_agent.server import logs
from sempkg_agent.server.auth import login_throttle, rate_limit, token_cache
from sempkg_agent.settings import Settings

QUESTION = {"prompt": "What is TIMEOUT?"}


def status(client):
    return client.get("/v1/corpus").status_code


def test_a_token_is_shown_once_and_stored_as_a_digest(cli, token, workspace):
    secret = cli("token", "add", "Jörg").out.strip()
    [listed] = token("list")["tokens"]
    assert (listed["name"], listed["revoked_at"], "token" in listed) == ("jörg", None, False)
    assert "jörg" in cli("token", "list").out
    assert not any(secret.encode() in file.read_bytes() for file in workspace.rglob("*") if file.is_file())
    assert secret not in logs.RedactingFormatter(Settings()).format(logging.makeLogRecord({"msg": f"GET /{secret}"}))
    for arguments, advice in (
        (("add", "JÖRG"), "token rotate jörg"),
        (("add", "two words"), "letters"),
        (("add", "x" * 65), "64"),
        (("revoke", secret), "Give its name"),
        (("revoke", "nobody"), "token list"),
        (("rotate", "nobody"), "token list"),
    ):
        outcome = cli("token", *arguments)
        assert (bool(outcome.status), advice in outcome.err, secret in outcome.err) == (True, True, False)


def test_a_token_is_revoked_whatever_ails_the_corpus_and_the_database_is_named(cli, token, workspace):
    token("add", "ann")
    (workspace / "corpus.toml").write_text("[[bundle")
    outcome = cli("token", "revoke", "ann")
    assert (outcome.status, str(workspace / ".sempkg/state.db") in outcome.err) == (0, True)
    shutil.rmtree(workspace)
    assert ("no workspace" in cli("token", "add", "bob").err, workspace.exists()) == (True, False)


def test_no_token_is_made_where_it_would_be_lost(cli, configure):
    configure(state_db="OFF")
    assert "STATE_DB" in cli("token", "add", "ann").err


@pytest.mark.usefixtures("state_db")
def test_rotating_keeps_the_history_and_revoking_reaches_every_replica(workspace, token, client_of):
    with service(workspace, "rest") as one, service(workspace, "rest") as two:
        one.post("/v1/login")
        first = token("add", "ann")
        assert (status(one), one.post("/v1/login").status_code) == (401, 401)  # its cookie is from the open days
        assert one.get("/v1/me").json() == {
            "locked": True,
            "login_needed": True,
            "kind": None,
            "name": None,
            "id": None,
        }

        script = client_of(two, first)
        assert script.post("/v1/ask", json=QUESTION).status_code == 200
        one.post("/v1/login", json={"token": f" {first}\n"}).raise_for_status()
        one.post("/v1/login").raise_for_status()
        me = one.get("/v1/me").json()
        assert (me["locked"], me["login_needed"], me["kind"], me["name"]) == (True, False, "token", "ann")
        browser = client_of(two, cookies=one.cookies)
        assert browser.get("/v1/sessions").json()["total"] == 1

        second = token("rotate", "ann")
        eventually(lambda: {status(script), status(one), status(browser)} == {401})
        one.post("/v1/login", json={"token": second}).raise_for_status()
        assert one.get("/v1/sessions").json()["total"] == 1

        script = client_of(two, second)
        assert token("revoke", "ann") == token("revoke", "ann")
        eventually(lambda: {status(script), status(one)} == {401})
        assert status(two) == one.post("/v1/login", json={"token": second}).status_code == 401
        assert client_of(two, token("rotate", "ann")).get("/v1/sessions").json()["total"] == 1


def test_a_browser_keeps_its_own_history_and_gains_nothing_from_a_named_login(workspace, token):
    secret = token("add", "ann")
    with service(workspace, "rest", auth_token="sesame") as browser:
        browser.post("/v1/login", json={"token": "sesame"})
        browser.post("/v1/ask", json=QUESTION)
        browser.post("/v1/login", json={"token": secret})
        browser.post("/v1/login")
        assert browser.get("/v1/sessions").json()["total"] == 0
        token("revoke", "ann")
        eventually(lambda: status(browser) == 401)
        browser.post("/v1/login", json={"token": "sesame"})
        assert (browser.get("/v1/me").json()["kind"], browser.get("/v1/sessions").json()["total"]) == ("browser", 1)


def test_a_cookie_of_the_first_release_still_admits(workspace):
    with service(workspace, "rest", auth_token="sesame") as browser:
        secret = asyncio.run(browser.assistant.secret("cookies"))
        name, proof = (hmac.new(secret.encode(), text, "sha256").hexdigest() for text in (b"name", b"token sesame"))
        browser.cookies[f"sempkg_agent_{name[:8]}"] = URLSafeSerializer(secret, "visitor-1").dumps(["browser-1", proof])
        asyncio.run(browser.assistant.ask(QUESTION["prompt"], caller="browser-1"))
        assert browser.get("/v1/sessions").json()["total"] == 1


def test_an_outage_neither_opens_the_service_nor_shuts_out_those_it_knows(workspace, token, outage, client_of):
    secret, revoked = token("add", "ann"), token("add", "bob")
    token("revoke", "bob")
    (workspace / ".sempkg/locked").unlink()  # as for a replica on another machine
    with service(workspace, "rest", caller_requests_per_minute=2) as browser:
        browser.post("/v1/login", json={"token": secret}).raise_for_status()
        script = client_of(browser, secret)
        with outage():
            assert browser.post("/v1/ask", json=QUESTION).json()["result"]["findings"]
            assert [script.post("/v1/search", json={"query": "TIMEOUT"}).status_code for _ in "12"] == [200, 429]
            assert (status(client_of(browser)), status(client_of(browser, revoked))) == (401, 503)
            with service(workspace, "rest") as restarted:
                assert (status(restarted), status(client_of(restarted, secret))) == (401, 503)
            (workspace / ".sempkg/locked").unlink()
            with service(workspace, "rest", locked=True) as fresh:
                assert status(fresh) == 401


def test_a_database_that_hangs_holds_up_no_search(workspace, token, postgres, configure, client_of, monkeypatch):
    configure(state_db=postgres)
    secret = token("add", "ann")
    with service(workspace, "rest", caller_requests_per_minute=9) as browser, psycopg.connect(postgres) as blocker:
        browser.post("/v1/login", json={"token": secret}).raise_for_status()
        blocker.execute("LOCK TABLE tokens, rates, secrets")
        for module in (token_cache, rate_limit):
            monkeypatch.setattr(module, "DATABASE_TIMEOUT_SECONDS", 0.1)
        for client in (browser, client_of(browser, secret)):
            assert client.post("/v1/search", json={"query": "TIMEOUT"}).json()["hits"]


def test_a_service_that_never_had_authentication_answers_without_its_database(workspace, tmp_path):
    with service(workspace, "rest", state_db=tmp_path) as client:
        assert client.post("/v1/login").status_code == 204
        me = client.get("/v1/me").json()
        assert (me["locked"], me["login_needed"], me["kind"], me["name"]) == (False, False, "browser", None)
        assert client.post("/v1/ask", json=QUESTION).json()["result"]["findings"]


def test_only_the_setting_opens_a_locked_service(workspace, token, client_of, tmp_path):
    secret = token("add", "ann")
    with service(workspace, "rest", locked=False) as client:
        assert (status(client), client_of(client, secret).get("/v1/me").json()["name"]) == (200, "ann")
    shutil.move(workspace / ".sempkg/state.db", tmp_path)
    with service(workspace, "rest") as client:
        assert status(client) == 401


def test_guessing_is_slowed_and_shuts_out_as_few_as_can_be(workspace, token, client_of):
    secret = token("add", "ann")
    with service(workspace, "rest", auth_token="sesame", admin_token="operator") as browser:
        browser.post("/v1/login", json={"token": "sesame"})
        stale, guesser = client_of(browser, "stale"), client_of(browser)
        assert {status(stale) for _ in range(2 * login_throttle.MAX_FAILURES)} == {401}

        def tries(token):
            header = {"Authorization": f"Bearer {token}"}
            yield guesser.post("/v1/login", json={"token": token})
            yield from (guesser.get(path, headers=header) for path in ("/v1/corpus", "/v1/me", "/v1/admin/gaps"))

        for guess in range(login_throttle.MAX_FAILURES - 1):
            assert next(tries(f"guess-{guess}")).status_code == 401
        for reply in (*tries("wrong"), *tries("sesame"), *tries("operator")):
            assert (reply.status_code, 0 < int(reply.headers["retry-after"]) <= 60) == (429, True)
        admitted = browser, client_of(browser, secret), client_of(browser, "sesame", source="127.0.0.2")
        assert [status(client) for client in admitted] == [200] * 3


def test_failed_logins_expire_and_take_bounded_room(monkeypatch):
    monkeypatch.setattr(login_throttle, "MAX_CLIENTS", 1)
    counted = login_throttle.LoginThrottle()
    for client, seconds in (("first", 60), ("second", 60), ("third", -1)):
        monkeypatch.setattr(login_throttle, "WINDOW_SECONDS", seconds)
        for guess in range(login_throttle.MAX_FAILURES):
            counted.record_failure(client, str(guess))
        assert bool(counted.retry_after(client)) == (seconds > 0)
        assert bool(counted.retry_after("first")) == (client == "first")
