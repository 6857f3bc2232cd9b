"""Time `add project:` against one `add` for each dependency, and an unchanged `sync`. It needs uv and npm."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

PYTHON = """
arrow==1.3.0 attrs==24.2.0 cachetools==5.5.0 click==8.1.7 flask==3.0.3 httpx==0.27.2 itsdangerous==2.2.0 jinja2==3.1.4
loguru==0.7.2 marshmallow==3.23.1 pyjwt==2.9.0 python-dotenv==1.0.1 requests==2.32.3 rich==13.9.4 starlette==0.41.2
structlog==24.4.0 tenacity==9.0.0 tqdm==4.67.0 typer==0.13.0 uvicorn==0.32.0
"""
JAVASCRIPT = """
axios@1.7.7 chalk@5.3.0 commander@12.1.0 cors@2.8.5 dayjs@1.11.13 debug@4.3.7 dotenv@16.4.5 express@4.21.2 helmet@8.0.0
joi@17.13.3 jsonwebtoken@9.0.2 ms@2.1.3 nanoid@5.0.8 p-queue@8.0.1 pino@9.5.0 semver@7.6.3 uuid@11.0.3 ws@8.18.0
yargs@17.7.2 zod@3.23.8
"""
PROJECTS = {
    "pypi": (PYTHON.split(), "uv init -q --bare --name app && uv add -q --no-sync"),
    "npm": (JAVASCRIPT.split(), "npm init -y --silent >/dev/null && npm install --silent --package-lock-only"),
}


def seconds(workspace, *arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "sempkg_agent", "-C", workspace, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def measure(scheme, releases, lock, folder):
    (app := folder / "app").mkdir()
    subprocess.run(f"{lock} {' '.join(releases)}", shell=True, cwd=app, check=True)
    seconds(folder / "warm", "add", f"project:{app}")  # so that both ways find the same caches
    one_by_one = sum(seconds(folder / "each", "add", f"{scheme}:{release}") for release in releases)
    project = seconds(folder / "project", "add", f"project:{app}")
    sync = median(seconds(folder / "project", "sync") for _ in range(5))
    figures = {"adds_s": one_by_one, "project_s": project, "ratio": project / one_by_one, "unchanged_sync_s": sync}
    return {name: round(value, 2) for name, value in figures.items()}


if __name__ == "__main__":
    for scheme, (releases, lock) in PROJECTS.items():
        with TemporaryDirectory() as temporary:
            print(scheme, json.dumps(measure(scheme, releases, lock, Path(temporary))), flush=True)
