"""A small corpus, tokens made on the command line, further clients, and outages of the state database."""

import json
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import httpx2
import psycopg
import pytest
from sqlalchemy import make_url

from sempkg_agent.server.auth import rate_limit, token_cache
from sempkg_agent.state import postgres as server
from sempkg_agent.state.schema import metadata


@pytest.fixture(autouse=True)
def corpus(add, monkeypatch):
    add({"config.py": "TIMEOUT = 5\n"})
    monkeypatch.setattr(token_cache, "READ_SECONDS", 0.05)
    for module in (
        token_cache,
        rate_limit,
    ):  # on a busy machine a sound database may take longer than the product allows
        monkeypatch.setattr(module, "DATABASE_TIMEOUT_SECONDS", 30)
    monkeypatch.setattr(server, "PING_TIMEOUT_SECONDS", 30)


@pytest.fixture
def token(cli):
    """Run `token COMMAND --json`, and return the secret if there is one."""

    def token(*arguments):
        outcome = cli("token", *arguments, "--json")
        assert outcome.status == 0, outcome.err
        printed = json.loads(outcome.out)
        return printed.get("token", printed)

    return token


@pytest.fixture
def client_of():
    """Another client of a service, with cookies of its own. It may connect from another loopback address."""
    with ExitStack() as stack:

        def client_of(service, token=None, source="127.0.0.1", **options):
            headers = options.pop("headers", {}) | ({"Authorization": f"Bearer {token}"} if token else {})
            transport = httpx2.HTTPTransport(local_address=source, verify=False)
            address = getattr(service, "base_url", service)
            client = httpx2.Client(base_url=address, headers=headers, transport=transport, timeout=60, **options)
            return stack.enter_context(client)

        yield client_of


@pytest.fixture
def outage(state_db):
    """Within `with outage():`, every use of the test's own database fails."""
    return lambda: _closed(state_db) if "://" in state_db else _tables_gone(state_db)


@contextmanager
def _closed(url):
    name, server = make_url(url).database, make_url(url).set(database="postgres")
    with psycopg.connect(server.render_as_string(hide_password=False), autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        try:
            yield
        finally:
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


@contextmanager
def _tables_gone(file):
    def rename(pattern):
        with closing(sqlite3.connect(file, timeout=60)) as connection:
            connection.executescript(f"BEGIN IMMEDIATE; {''.join(map(pattern.format, metadata.tables))} COMMIT;")

    rename("ALTER TABLE {0} RENAME TO gone_{0};")
    try:
        yield
    finally:
        rename("ALTER TABLE gone_{0} RENAME TO {0};")
