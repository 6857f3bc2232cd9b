"""Made-up packages on loopback and on disk: a public and a private registry of each kind, and a git repository.

Their bytes never change, so the lock files that real tools wrote against them keep their hashes.
"""

import base64
import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from support.files import write_files
from support.servers import http_server

REPOSITORY = "https://git.test/acme/gear.git"
PASSWORD = "hunter2"
CREDENTIALS = {f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}", f"Bearer {PASSWORD}"}

PUBLIC = {"pump": {"1.0.0": ["seal"], "2.0.0": ["seal"]}, "seal": {"0.3.0": []}, "gauge": {"4.1.0": []}}


@dataclass
class Registry:
    """Serves `files` by their paths, and remembers each request as (path, Authorization)."""

    is_private: bool = False
    address: str = ""
    files: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    @property
    def index(self):
        return f"{self.address}/simple"

    def publish_python(self, name, version, needs=(), files=None, metadata=""):
        stem, info = f"{name}-{version}", f"{name}-{version}.dist-info"
        requires = "".join(f"Requires-Dist: {each}\n" for each in needs)
        about = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{requires}{metadata}"
        code = {f"{name}.py": f"RELEASE = '{name} {version}'\n"}
        wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        sdist = code | {"PKG-INFO": about, "setup.py": "open('ran', 'w')\n"} | (files or {})
        archives = {
            f"{stem}.tar.gz": _tar({f"{stem}/{path}": text for path, text in sdist.items()}),
            f"{stem}-py3-none-any.whl": _zip(code | {f"{info}/METADATA": about, f"{info}/WHEEL": wheel}),
        }
        for filename, data in archives.items():
            self.files[f"/files/{filename}"] = data
            link = f'<a href="{self.address}/files/{filename}#sha256={hashlib.sha256(data).hexdigest()}">{filename}</a>'
            self.files[f"/simple/{name}/"] = self.files.get(f"/simple/{name}/", b"<!DOCTYPE html>") + link.encode()

    def publish_npm(self, name, version, needs=(), files=None, **fields):
        package = {"name": name, "version": version, "dependencies": dict.fromkeys(needs, "*"), **fields}
        own = {"package.json": json.dumps(package), "index.js": f"const RELEASE = '{name} {version}'\n"}
        data = _tar({f"package/{path}": text for path, text in (own | (files or {})).items()})
        path = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}"
        dist = {"tarball": self.address + path, "integrity": integrity, "shasum": hashlib.sha1(data).hexdigest()}
        listing = json.loads(self.files.get(f"/{name}", "{}"))
        versions = listing.get("versions", {}) | {version: package | {"dist": dist}}
        times = dict.fromkeys(versions, "2020-01-01T00:00:00.000Z")
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions, "time": times}
        self.files |= {path: data, f"/{name}": json.dumps(listing).encode()}


@contextmanager
def registry(is_private=False, serve=http_server):
    """Yields an empty registry. A private one wants `me` and `PASSWORD`, or `PASSWORD` as a token."""
    served = Registry(is_private)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, authorization = unquote(self.path), self.headers["Authorization"]
            served.requests.append((path, authorization))
            status = 401 if is_private and authorization not in CREDENTIALS else 200 if path in served.files else 404
            body = served.files[path] if status == 200 else b""
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if path.endswith("/") else "application/octet-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with serve(Handler) as served.address:
        yield served


@contextmanager
def registries():
    """Yields the public registry, with `PUBLIC`, and the private one, with `vault` and `@acme/vault`."""
    with registry() as public, registry(is_private=True) as private:
        for name, releases in PUBLIC.items():
            for version, needs in releases.items():
                public.publish_python(name, version, needs)
                public.publish_npm(name, version, needs)
        private.publish_python("vault", "7.0.0")
        private.publish_npm("@acme/vault", "7.0.0")
        yield public, private


def package_files(name, version):
    """A package that both Python's and JavaScript's tools can read without building it."""
    return {
        "pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\n',
        "package.json": json.dumps({"name": name, "version": version}),
        f"{name}.py": f"RELEASE = '{name} {version}'\n",
    }


def git_environment(folder):
    """Settings under which git finds `https://git.test/acme/` in `folder`, and reaches nothing but files."""
    only_files = '[protocol]\nallow = never\n[protocol "file"]\nallow = always\n'
    write_files(folder, {".gitconfig": f'[url "file://{folder}/"]\ninsteadOf = https://git.test/acme/\n{only_files}'})
    return {"GIT_CONFIG_GLOBAL": str(folder / ".gitconfig")}


def commit(repository, files, tag=None):
    """Commit `files`, to a new repository if need be, and return the commit, which depends on nothing else."""
    who = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": "2020-01-01T00:00:00Z"}
    environment = os.environ | {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
    write_files(repository, files)
    steps = [["init", "-qb", "main"]] * (not (repository / ".git").exists()) + [["add", "."], ["commit", "-qm", "Add"]]
    for arguments in [*steps, *([["tag", tag]] if tag else []), ["rev-parse", "HEAD"]]:
        printed = subprocess.check_output(["git", *arguments], cwd=repository, env=environment, text=True)
    return printed.strip()


def _tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=0, mtime=0) as stream:
        stream.write(buffer.getvalue())
    return packed.getvalue()


def _zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return buffer.getvalue()
