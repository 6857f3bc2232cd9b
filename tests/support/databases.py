"""Empty state databases. PostgreSQL's are made on the server that `TEST_POSTGRES_URL` names."""

import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import make_url


@contextmanager
def postgres_database():
    """The URL of a new database, which is dropped afterwards."""
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server")
    import psycopg

    name = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
