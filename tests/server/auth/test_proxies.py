"""A user header, believed only from the configured proxies."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from support.replicas import eventually
from support.servers import service

from sempkg_agent import Assistant
from sempkg_agent.contract.callers import casefold_name
from sempkg_agent.server.app import create_app

HEADER, PROXY = "X-Forwarded-Email", "127.0.0.2"
BEHIND = {"user_header": HEADER, "trusted_proxies": f"10.0.0.0/8, {PROXY}"}
QUESTION = {"prompt": "What is TIMEOUT?"}
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port};
        auth_basic knowledge;
        auth_basic_user_file users;
        location / {{
            proxy_pass {upstream};
            proxy_set_header X-Forwarded-Email $remote_user;
            proxy_set_header X-Forwarded-For $remote_addr;
        }}
    }}
}}
"""


def name(client, *values, **headers):
    sent = [*((HEADER, value) for value in values), *((k.replace("_", "-"), v) for k, v in headers.items())]
    reply = client.get("/v1/me", headers=sent)
    return reply.json()["name"] if reply.is_success else reply.status_code


def test_the_header_is_judged_by_the_sockets_own_peer(workspace, client_of):
    with service(workspace, "rest", **BEHIND) as direct:
        proxy = client_of(direct, source=PROXY)
        assert name(proxy, "ann") == name(proxy, "ann", x_forwarded_for="192.0.2.1") == "ann"
        for claim in (PROXY, f"{PROXY}:4000", "10.0.0.1"):  # uvicorn believes these, as they come from 127.0.0.1
            assert name(direct, "ann", x_forwarded_for=claim) is None
        refusal = direct.get("/v1/corpus", headers={HEADER: "ann"})
        assert refusal.status_code == proxy.get("/v1/corpus").status_code == 401
        assert "127.0.0.1 is not in SEMPKG_AGENT_TRUSTED_PROXIES" in refusal.text


@pytest.mark.parametrize(
    ("trusted", "peer", "believed"),
    [
        ("10.0.0.0/8", "::ffff:10.1.2.3", True),
        ("::ffff:10.0.0.0/104", "10.1.2.3", True),
        ("fd00::/8", "fd00::1", True),
        ("10.0.0.0/8", "::10.1.2.3", False),
        ("127.0.0.1", "::1", False),
    ],
)
def test_ipv4_is_known_in_ipv6_dress(workspace, configure, trusted, peer, believed):
    configure(user_header=HEADER, trusted_proxies=trusted)
    client = TestClient(create_app(Assistant(workspace), "rest"), client=(peer, 4000))
    assert (name(client, "ann") == "ann") == believed
    assert name(client, "ann", x_forwarded_for=peer) is None  # here the socket is out of sight


def test_a_name_is_one_line_of_utf_8_in_any_case(workspace, client_of):
    with service(workspace, "rest", **BEHIND) as direct:
        proxy = client_of(direct, source=PROXY)
        assert name(proxy, "JÖRG@Corp.example".encode()) == "jörg@corp.example"
        assert name(proxy, "李 雷".encode()) == "李 雷"
        assert name(proxy, "\N{KELVIN SIGN}ate".encode()) not in ("kate", None, 400)
        assert name(proxy, "") is None
        for values in (["ann", "bob"], ["", "ann"], ["ann,bob"], [b"J\xf6rg"], ["a" * 255], ["ann\u200b".encode()]):
            assert name(proxy, *values) == 400, values


@settings(derandomize=True, database=None)
@given(st.text())
def test_folding_is_stable_and_makes_no_ascii_of_other_letters(text):
    assert casefold_name(casefold_name(text)) == casefold_name(text)
    assert casefold_name(text).isascii() == text.strip().isascii()


def test_a_user_cannot_pass_for_a_token_or_a_browser_nor_outlast_the_proxy(workspace, token, client_of):
    secret = token("add", "ann")
    with service(workspace, "rest", auth_token="sesame", **BEHIND) as browser:
        client_of(browser, secret).post("/v1/ask", json=QUESTION).raise_for_status()
        proxy = client_of(browser, secret, source=PROXY)
        for user in ("ann", "token:ann"):
            assert proxy.get("/v1/sessions", headers={HEADER: user}).json()["total"] == 0
        assert proxy.get("/v1/sessions").json()["total"] == 1

        proxy = client_of(browser, source=PROXY)
        assert proxy.post("/v1/login", headers={HEADER: "ann"}).status_code == 204
        assert (dict(proxy.cookies), proxy.get("/v1/corpus").status_code) == ({}, 401)


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"user_header": HEADER}, "needs SEMPKG_AGENT_TRUSTED_PROXIES"),
        ({"trusted_proxies": PROXY}, "needs SEMPKG_AGENT_USER_HEADER"),
        (BEHIND | {"trusted_proxies": "nginx"}, "no host names"),
        (BEHIND | {"trusted_proxies": "0.0.0.0/0"}, "anyone"),
        (BEHIND | {"user_header": "X-User: ann"}, "one header"),
        (BEHIND | {"locked": "false"}, "unset one"),
    ],
)
def test_half_a_configuration_names_its_fix(cli, configure, given, fix):
    configure(**given)
    outcome = cli("card")
    assert (outcome.status, fix in outcome.err) == (2, True), outcome.err


@contextmanager
def nginx(folder, upstream):
    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "users").write_text("Ann:{PLAIN}a\nJörg:{PLAIN}j\n", "utf-8")
    (folder / "nginx.conf").write_text(NGINX_CONF.format(port=port, upstream=upstream))
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_behind_nginx_each_user_has_a_history(workspace, tmp_path, client_of):
    with (
        service(workspace, "rest", user_header=HEADER, trusted_proxies="127.0.0.1") as direct,
        nginx(tmp_path, direct.base_url) as front,
    ):
        ann, other = (client_of(front, source="127.0.0.3", auth=user) for user in (("Ann", "a"), ("Jörg", "j")))
        assert '"answered"' in ann.post("/v1/ask/stream", json=QUESTION).text
        assert (name(ann), name(other, "ann")) == ("ann", "jörg")
        assert [client.get("/v1/sessions").json()["total"] for client in (ann, other)] == [1, 0]
        assert name(client_of(direct, source="127.0.0.3"), "ann") is None
