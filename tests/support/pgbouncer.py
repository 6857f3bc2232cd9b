"""PgBouncer in transaction mode, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from support.replicas import eventually
from support.servers import free_port

SETTINGS = """
[databases]
{server.database} = host={server.host} port={server_port} user={server.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {connections}
server_round_robin = 1
server_login_retry = 0.1
"""


@contextmanager
def pgbouncer(url, connections=2):
    """Yields the URL of a pooler whose clients take turns on that many connections to `url`."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("pgbouncer is not installed")
    server, port = make_url(url), free_port()
    password = f"password={server.password}" if server.password else ""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pgbouncer.ini")
        file.write_text(
            SETTINGS.format(
                server=server, server_port=server.port or 5432, password=password, port=port, connections=connections
            )
        )
        not_as_root = ["--user", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([program, "--quiet", *not_as_root, file]) as pooler:
            try:
                eventually(lambda: pooler.poll() is not None or _is_listening(port))
                assert pooler.poll() is None
                yield server.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
            finally:
                pooler.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
