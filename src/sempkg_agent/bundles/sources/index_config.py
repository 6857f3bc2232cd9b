"""The package indexes, credentials and certificates that the user's pip and uv are configured with."""

import configparser
import os
import posixpath
import re
import ssl
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import certifi
import platformdirs
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.bundles.sources.fetched import PUBLIC_INDEX, Lock
from sempkg_agent.errors import SourceError

_PUBLIC_WHEEL_SERVERS = {"pytorch", "piwheels"}  # a label of their hosts' names
_UV_VARIABLES = ("index-url", "extra-index-url", "find-links", "index-strategy")


@dataclass(frozen=True)
class Index:
    """A place that lists a package's files: a URL, or a `file:` URL."""

    url: str
    name: str = ""
    is_flat: bool = False
    """Whether it is one page or folder of all its files, as for `--find-links`."""
    is_cache: bool = False
    """Whether it holds copies of public packages, so that a name in it is no sign of a private one."""

    @property
    def is_public(self) -> bool:
        return self.url.rstrip("/") == PYPI_SIMPLE_ENDPOINT.rstrip("/")


class IndexConfig:
    """The settings of pip and uv as they apply in a project's folder. Those of both tools count."""

    def __init__(self, lock: Lock) -> None:
        self._lock = lock
        self.locked_index = lock.index and Index(PYPI_SIMPLE_ENDPOINT if lock.index == PUBLIC_INDEX else lock.index)
        self._pip = _pip_settings(lock)
        self._uv = list(_uv_settings(lock.folder))

    def indexes(self, project: str) -> list[Index]:
        """Return the indexes to ask for `project`, in order. The public one is last, if it is asked at all."""
        locked = self.locked_index
        if only := (locked if locked and not locked.is_public else self._assigned_index(project)):
            return [only]
        extra, defaults = self._configured()
        if locked:  # it is public: only a mirror stands in
            extra, defaults = [index for index in extra if index.is_cache], [*defaults, locked]
        is_offline = _is_on(self._pip.get("no-index")) or any(each.get("no-index") for each in self._uv)
        indexes = [*extra, *(defaults or [Index(PYPI_SIMPLE_ENDPOINT)])]
        usable = {index.url.rstrip("/"): index for index in indexes if index.is_flat or not is_offline}
        return sorted(usable.values(), key=lambda index: index.is_public)

    @property
    def may_mix_indexes(self) -> bool:
        """Whether a version that the first index with its name lacks may come from a later one."""
        strategy = next((each["index-strategy"] for each in self._uv if "index-strategy" in each), "")
        return str(strategy).startswith("unsafe") or bool(self._lock.index)

    def request_options(self, url: str, scratch: Path) -> dict[str, Any]:
        """Return the options with which `requests` is to get `url`. Without `auth`, it reads `~/.netrc`."""
        address = urlsplit(url)
        insecure = [*self._pip.get("trusted-host", "").split(), *_all(self._uv, "allow-insecure-host")]
        hosts = {address.hostname, f"{address.hostname}:{address.port}"}
        is_insecure = any(str(each).rpartition("//")[2].rstrip("/") in hosts for each in insecure)
        proxy = self._pip.get("proxy")
        return {
            "auth": self._credentials(address),
            "verify": not is_insecure and address.scheme == "https" and self._authorities(scratch),
            "cert": _existing(self._pip.get("client-cert") or os.environ.get("SSL_CLIENT_CERT")),
            "proxies": proxy and {"http": proxy, "https": proxy},
        }

    def _configured(self) -> tuple[list[Index], list[Index]]:
        """Return the additional indexes of both tools, and their default ones."""
        pip = [
            *(_pip_index(url, is_flat=True) for url in self._pip.get("find-links", "").split()),
            *map(_pip_index, self._pip.get("extra-index-url", "").split()),
        ]
        stated = " ".join(self._lock.options.values()).split()
        extra = [replace(each, is_cache=False) if each.url in stated and _is_on_disk(each) else each for each in pip]
        extra += [index for index, table in self._uv_indexes if not (table.get("default") or table.get("explicit"))]
        uv_defaults = [index for index, table in self._uv_indexes if table.get("default")]
        return extra, [*(Index(_url(url)) for url in self._pip.get("index-url", "").split()[-1:]), *uv_defaults[:1]]

    @cached_property
    def _uv_indexes(self) -> list[tuple[Index, Mapping[str, Any]]]:
        return [(_uv_index(table, each["folder"]), table) for each in self._uv for table in _uv_index_tables(each)]

    def _assigned_index(self, project: str) -> Index | None:
        """Return the index that `[tool.uv.sources]` ties `project` to."""
        tables = (each.get("sources", {}) for each in self._uv)
        sources = [source for table in tables for name, source in table.items() if normal_name(name) == project]
        names = [each.get("index") for source in sources for each in (source if isinstance(source, list) else [source])]
        return next((index for index, _ in self._uv_indexes if index.name in names), None)

    def _credentials(self, address: SplitResult) -> tuple[str, str] | None:
        """Return the user and password for the same scheme, host and port. Of several, the nearest path's."""
        logins = [
            (known, login) for known, login in self._logins() if any(login) and _origin(known) == _origin(address)
        ]
        nearest = max(logins, key=lambda each: _shared_folders(each[0], address), default=None)
        return nearest and nearest[1]

    def _logins(self) -> Iterator[tuple[SplitResult, tuple[str, str]]]:
        pip = " ".join(self._pip.get(name, "") for name in ("index-url", "extra-index-url", "find-links")).split()
        urls = filter(None, [self._lock.index, *self._lock.files, *pip])
        for index in [*map(Index, urls), *(index for index, _ in self._uv_indexes)]:
            address, prefix = urlsplit(index.url), f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', index.name.upper())}"
            user = os.environ.get(f"{prefix}_USERNAME") or unquote(address.username or "")
            if (password := os.environ.get(f"{prefix}_PASSWORD") or unquote(address.password or "")) or user:
                yield address, (user, password)
        store = os.environ.get("UV_CREDENTIALS_DIR") or _uv_folder("XDG_DATA_HOME", "~/.local/share") / "credentials"
        for stored in _read_toml(Path(store, "credentials.toml")).get("credential", []):  # from `uv auth login`
            yield urlsplit(stored.get("service", "")), (stored.get("username", ""), stored.get("password", ""))

    def _authorities(self, scratch: Path) -> str:
        """Write one file of every certificate authority that the system or either tool trusts, and return its path."""
        named = self._pip.get("cert"), os.environ.get("REQUESTS_CA_BUNDLE"), ssl.get_default_verify_paths().cafile
        files = [Path(file) for each in (certifi.where(), *named) if (file := _existing(each))]
        (bundle := scratch / "authorities.pem").write_bytes(b"\n".join(file.read_bytes() for file in files))
        return str(bundle)


def _pip_settings(lock: Lock) -> dict[str, str]:
    """Merge pip's files, its environment variables and a requirements file's options, as pip does."""
    parser = configparser.RawConfigParser(strict=False)
    for file in filter(Path.is_file, _pip_files(lock.folder)):
        try:
            parser.read_string(decode(file.read_bytes()))
        except configparser.Error:  # whose own text quotes the line, and so any password in it
            raise SourceError(f"{file} cannot be read as pip's settings. Check it with `pip config list`.") from None
    written = [item for name in ("global", "download", "install") if name in parser for item in parser[name].items()]
    written += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_") and value]
    settings = {name.lower().replace("_", "-").removeprefix("--"): value for name, value in written}
    return settings | {name: f"{settings.get(name, '')} {value}".strip() for name, value in lock.options.items()}


def _pip_files(project: Path) -> list[Path]:
    """Return pip's files, the weakest first."""
    name, chosen = "pip.ini" if os.name == "nt" else "pip.conf", os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    system = [*platformdirs.site_config_dir("pip", False, multipath=True).split(os.pathsep), "/etc"]
    users = "~/pip", "~/.pip", "~/.config/pip", platformdirs.user_config_dir("pip", False, roaming=True)
    environment = os.environ.get("VIRTUAL_ENV") or sys.prefix, project / ".venv"
    folders = [*system, *(() if Path(chosen).is_file() else users), *environment]
    return [*(Path(folder, name).expanduser() for folder in folders), Path(chosen)]


def _pip_index(location: str, *, is_flat: bool = False) -> Index:
    """pip asks all of its indexes for every name, so users list folders of downloaded wheels among them."""
    index = Index(_url(location), is_flat=is_flat)
    return replace(index, is_cache=_is_on_disk(index) or _is_wheel_server(index.url))


def _uv_settings(project: Path) -> Iterator[dict[str, Any]]:
    """Yield each level of uv's settings, the strongest first, with the `folder` where its relative paths start."""
    variables = {name: os.environ.get(f"UV_{name.upper().replace('-', '_')}") for name in _UV_VARIABLES}
    indexes = [_named_index(each) for each in os.environ.get("UV_INDEX", "").split()]
    indexes += [_named_index(each) | {"default": True} for each in os.environ.get("UV_DEFAULT_INDEX", "").split()]
    insecure = os.environ.get("UV_INSECURE_HOST", "")
    yield {name: value for name, value in variables.items() if value} | {
        "index": indexes,
        "allow-insecure-host": insecure,
        "folder": Path.cwd(),
    }
    for file in _uv_files(project):
        settings = _read_toml(file)
        settings = settings.get("tool", {}).get("uv", {}) if file.name == "pyproject.toml" else settings
        yield settings | {"folder": file.parent}
        yield settings.get("pip", {}) | {"folder": file.parent}


def _uv_files(project: Path) -> list[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen)]
    if _is_on(os.environ.get("UV_NO_CONFIG")):
        return []
    system = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), ["/etc", os.environ.get("PROGRAMDATA", "/etc")]
    return [
        *(folder / name for folder in (project, *project.parents) for name in ("uv.toml", "pyproject.toml")),
        _uv_folder("XDG_CONFIG_HOME", "~/.config") / "uv.toml",
        *(Path(folder, "uv/uv.toml") for folders in system for folder in folders),
    ]


def _uv_folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get("APPDATA" if os.name == "nt" else variable) or usual, "uv").expanduser()


def _uv_index_tables(settings: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield uv's `[[index]]` tables, and its older settings in the same form."""
    yield from settings.get("index", [])
    yield from ({"url": url, "format": "flat"} for url in _all([settings], "find-links"))
    yield from ({"url": url} for url in _all([settings], "extra-index-url"))
    yield from ({"url": url, "default": True} for url in _all([settings], "index-url"))


def _uv_index(table: Mapping[str, Any], folder: Path) -> Index:
    if not isinstance(table, Mapping) or not isinstance(url := table.get("url"), str):
        raise SourceError(f"An index in uv's settings in {folder} has no `url`. Write each as an [[index]] table.")
    return Index(_url(url, folder), table.get("name", ""), table.get("format") == "flat", _is_wheel_server(url))


def _named_index(written: str) -> dict[str, Any]:
    """Read `NAME=URL` or `URL`."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", written)
    return {"name": named[1], "url": named[2]} if named else {"url": written}


def _all(levels: Iterable[Mapping[str, Any]], name: str) -> Iterator[str]:
    """Yield the values of a setting that is a list in a file, and words in a variable."""
    for value in (level.get(name, []) for level in levels):
        yield from value.replace(",", " ").split() if isinstance(value, str) else value


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(file.read_bytes())) if file.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise SourceError(f"{file} may name package indexes, but cannot be read: {error}. Correct it.") from None


def _url(location: str, folder: Path = Path()) -> str:
    return location if re.match(r"\w{2,}:/", location) else (folder / Path(location).expanduser()).resolve().as_uri()


def _existing(certificate: str | None) -> str | None:
    if certificate and not Path(certificate).expanduser().is_file():
        raise SourceError(f"There is no certificate file {certificate}. Correct it in the settings of pip or uv.")
    return certificate and str(Path(certificate).expanduser())


def _origin(address: SplitResult) -> tuple[object, ...]:
    return address.scheme, address.hostname, address.port or {"http": 80, "https": 443}.get(address.scheme)


def _shared_folders(one: SplitResult, other: SplitResult) -> int:
    return len(posixpath.commonpath([f"/{one.path}", f"/{other.path}"]).rstrip("/").split("/"))


def _is_on_disk(index: Index) -> bool:
    return index.url.startswith("file:")


def _is_wheel_server(url: str) -> bool:
    return not _PUBLIC_WHEEL_SERVERS.isdisjoint((urlsplit(url).hostname or "").split("."))


def _is_on(value: str | None) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")
