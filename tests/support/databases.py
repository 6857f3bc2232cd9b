"""PostgreSQL: empty databases on the server that `TEST_POSTGRES_URL` names, a server of our own, and outages."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from sqlalchemy import make_url

from support.servers import free_port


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


class Postgres:
    """A server of our own on loopback, which may be stopped. As root it is run by the user `postgres`."""

    def __init__(self, folder):
        self._data, self._port = Path(folder, "data"), free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")

    def start(self):
        options = f"-c listen_addresses=127.0.0.1 -c port={self._port} -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "--log", self._data / "log", "--options", options)

    def crash(self):
        """No checkpoint is written, so the next start must recover from the log."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *arguments):
        debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        line = [debian[-1] if debian else program, "-D", self._data, *arguments]
        subprocess.run(line, user=self._user, cwd=self._data.parent, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        try:
            server.start()
            yield server
        finally:
            server.crash()


class Line:
    """The network between a service and its database, which can be made to refuse or to hang."""

    def __init__(self, url):
        self._target, self._flowing, self._sockets = make_url(url), threading.Event(), []
        self._listening = None
        self._port = socket.socket()  # bound but never listening, so that the port stays ours while it refuses
        self._port.bind(("127.0.0.1", 0))
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)  # only now, or it might get another's port
        through = self._target.set(host="127.0.0.1", port=self._port.getsockname()[1])
        self.url = through.set(password=self._target.password or "hunter2").render_as_string(hide_password=False)
        self.mend()

    def mend(self):
        if not self._listening:
            listener = socket.create_server(self._port.getsockname(), reuse_port=True)
            self._listening = listener, threading.Thread(target=self._accept, args=(listener,), daemon=True)
            self._listening[1].start()
        self._flowing.set()

    def hang(self):
        self._flowing.clear()

    def refuse(self):
        if self._listening:
            (listener, accepting), self._listening = self._listening, None
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()  # or a connection that it has just taken would outlive the outage
            listener.close()
        while self._sockets:
            with self._sockets.pop(0) as each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._flowing.set()

    def close(self):
        self.refuse()
        self._port.close()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((self._target.host, self._target.port or 5432))
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and self._flowing.wait():
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
