"""Replicas on a PostgreSQL of their own, behind nginx with the configuration that ships."""

import asyncio
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template

import httpx2
from support.databases import Postgres, postgres_server
from support.servers import free_port, server_process

from loading.common import PATIENCE_SECONDS, connect

TEMPLATE = Path(__file__).parents[2] / "deploy/nginx.conf.template"
_AROUND = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    client_body_temp_path nginx; proxy_temp_path nginx;
    fastcgi_temp_path nginx; uwsgi_temp_path nginx; scgi_temp_path nginx;
    {}
}}
"""


@dataclass
class Replica:
    process: subprocess.Popen
    client: httpx2.AsyncClient
    """Past the proxy."""

    async def answered(self):
        lines = (await self.client.get("/metrics")).text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("sempkg_answers_total"))


@dataclass
class Cluster:
    postgres: Postgres
    replicas: list[Replica]
    client: httpx2.AsyncClient
    """Through the proxy."""


@asynccontextmanager
async def cluster(workspace, count=2, *, shared=True, edit=str, **settings):
    """Unless `shared`, each replica has a database of its own. `edit` changes nginx's configuration."""
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(postgres_server())

        def start(n):
            state = postgres.url if shared else workspace / f"state-{n}.db"
            return stack.enter_context(server_process(workspace, log_name=f"{n}.log", state_db=state, **settings))

        started = await asyncio.gather(*(asyncio.to_thread(start, n) for n in range(count)))
        replicas = [Replica(process, await stack.enter_async_context(connect(at))) for process, at in started]
        proxy = stack.enter_context(nginx(workspace, [address for _, address in started], edit))
        running = Cluster(postgres, replicas, await stack.enter_async_context(connect(proxy)))
        if not await all_report(running, "ok"):
            sys.exit(f"The replicas did not get ready.\n{(workspace / '0.log').read_text()}")
        yield running


async def all_report(running, database):
    """Whether each replica, and the proxy, soon say this of the database."""
    clients = [*(each.client for each in running.replicas), running.client]
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                with suppress(httpx2.HTTPError):
                    replies = [(await each.get("/healthz")).raise_for_status() for each in clients]
                    if all(reply.json()["database"] == database for reply in replies):
                        return True
                await asyncio.sleep(0.1)
    return False


@contextmanager
def nginx(folder, addresses, edit):
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        sys.exit("This scenario needs nginx. Install it: apt-get install nginx")
    first, last = (address.removeprefix("http://") for address in (addresses[0], addresses[-1]))
    listen = f"127.0.0.1:{free_port()}"
    site = Template(TEMPLATE.read_text()).safe_substitute(PROXY_LISTEN=listen, REPLICA_1=first, REPLICA_2=last)
    (folder / "nginx.conf").write_text(_AROUND.format(edit(site)))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        try:
            yield f"http://{listen}"
        finally:
            process.terminate()
