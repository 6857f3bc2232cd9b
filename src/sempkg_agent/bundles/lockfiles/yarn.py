"""Reading `yarn.lock`, in the format of Yarn 1 and in the YAML of its successors."""

import base64
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from sempkg_agent.bundles.lockfiles.dependency import LockFile, read_json, read_text, read_yaml
from sempkg_agent.bundles.lockfiles.npm import (
    Package,
    add_packages,
    needs,
    note_patches,
    split_descriptor,
    workspace_patterns,
)
from sempkg_agent.errors import SourceError

_LOCAL = ("file:", "link:", "portal:")
_LOGINS = {"npmAuthToken", "npmAuthIdent"}


def read_yarn(file: LockFile) -> None:
    """Read `yarn.lock`. What any workspace needs is direct."""
    text = read_text(file.path)
    add_packages(file, list(_berry(file) if re.search("(?m)^__metadata:", text) else _classic(file, text)))


def _classic(file: LockFile, text: str) -> Iterator[Package]:
    entries = _parse_classic(text)
    root = read_json(file.folder / "package.json")
    paths = [path for pattern in workspace_patterns(root) for path in file.folder.glob(f"{pattern}/package.json")]
    members = {path.parent: read_json(path) for path in paths if "node_modules" not in path.parts}
    asked = [need for manifest in (root, *members.values()) for need in needs(manifest).items()]
    direct = _direct(entries, asked)
    for key, entry in entries.items():
        name, specifier = split_descriptor(key.split(", ")[0])
        name = split_descriptor(specifier[4:])[0] if specifier.startswith("npm:") else name
        resolved, integrity = (
            specifier if specifier.startswith(_LOCAL) else entry.get("resolved", ""),
            entry.get("integrity", ""),
        )
        yield Package(name, entry["version"], key in direct, resolved, integrity, is_alias=direct.get(key) != name)
    for folder, manifest in members.items():
        if manifest.get("name") in dict(asked):
            yield Package(manifest["name"], manifest.get("version"), True, f"file:{folder}")


def _parse_classic(text: str) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    entry: dict[str, Any] = {}
    for line in text.splitlines():
        if field := re.fullmatch(r'  (  )?"?([^\s"]+)"? "?(.*?)"?\s*', line):
            (entry.setdefault("dependencies", {}) if field[1] else entry)[field[2]] = field[3]
        elif re.fullmatch(r"[^\s#].*:\s*", line):
            entry = entries[line.strip().removesuffix(":").replace('"', "")] = {}
        elif line.strip() and line[0] not in "# ":
            raise SourceError(f"the line {line[:40]!r} is not Yarn's")
    return entries


def _berry(file: LockFile) -> Iterator[Package]:
    entries = {key: entry for key, entry in read_yaml(file.path).items() if key != "__metadata"}
    members = [entry for entry in entries.values() if split_descriptor(entry["resolution"])[1].startswith("workspace:")]
    settings = _settings(file.folder)
    catalogs = {f"catalog:{name}": each for name, each in settings.get("catalogs", {}).items()}
    catalogs["catalog:"] = settings.get("catalog", {})
    asked = [need for member in members for need in member.pop("dependencies", {}).items()]
    direct = _direct(entries, [(name, catalogs.get(asks, {}).get(name, asks)) for name, asks in asked])
    note_patches(file, [split_descriptor(key)[0] for key in entries if "@patch:" in key and "builtin<" not in key])
    for key, entry in entries.items():
        name, reference = split_descriptor(entry["resolution"])
        reference, _, bindings = reference.partition("::")
        bound = {name: values[0] for name, values in parse_qs(bindings).items()}
        version = None if entry["version"].endswith("use.local") else entry["version"]
        if reference.startswith("npm:"):
            traits = "conditions" in entry, direct.get(key) != name, _registry_options(name, settings)
            yield Package(name, version, key in direct, bound.get("__archiveUrl", ""), "", *traits)
        elif reference.startswith(_LOCAL):
            owner = bound.get("locator", "").partition("@workspace:")[2]
            path = posixpath.join(owner, reference.partition(":")[2].partition("#")[0])
            yield Package(name, version, key in direct, f"file:{path}")
        elif reference.startswith("workspace:"):
            if key in direct:
                yield Package(name, None, True, reference)
        elif not reference.startswith("patch:"):  # the package that it patches is listed too
            yield Package(name, version, key in direct, reference)


def _direct(entries: Mapping[str, Any], asked: list[tuple[str, str]]) -> dict[str, str]:
    """Return the key of each entry that was asked for as (name, range), with that name.

    For a range that was overridden, it is an entry of that name that no other package asks for, if there is one.
    """
    by_name: dict[str, dict[str, str]] = {}
    for key in entries:
        for name, specifier in (split_descriptor(each.partition("::")[0]) for each in key.split(", ")):
            if not specifier.startswith("patch:"):
                by_name.setdefault(name, {})[specifier.removeprefix("npm:")] = key
    needs_of_others = (need for entry in entries.values() for need in entry.get("dependencies", {}).items())
    indirect = {(name, specifier.removeprefix("npm:")) for name, specifier in needs_of_others}
    direct: dict[str, str] = {}
    for name, specifier in asked:
        known, wanted = by_name.get(name, {}), specifier.removeprefix("npm:")
        unclaimed = [key for each, key in known.items() if (name, each) not in indirect]
        direct |= dict.fromkeys([known[wanted]] if wanted in known else unclaimed or known.values(), name)
    return direct


def _settings(folder: Path) -> dict[str, Any]:
    """Merge the `.yarnrc.yml` files that apply in `folder`. Yarn reads no `.npmrc`, and its lock names no registry."""
    merged: dict[str, Any] = {}
    for each in (Path.home(), *reversed(folder.parents), folder):
        merged = _merged(merged, read_yaml(each / ".yarnrc.yml"))
    variables = {"npmRegistryServer": "YARN_NPM_REGISTRY_SERVER", "npmAuthToken": "YARN_NPM_AUTH_TOKEN"}
    return merged | {name: os.environ[variable] for name, variable in variables.items() if variable in os.environ}


def _merged(weaker: Any, stronger: Any) -> Any:
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    return weaker | {key: _merged(weaker.get(key), value) for key, value in stronger.items()}


def _registry_options(name: str, settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the registry and the credentials that Yarn's settings have for `name`, as npm's settings."""
    scope = name.partition("/")[0] if name.startswith("@") else ""
    of_scope = settings.get("npmScopes", {}).get(scope[1:], {})
    if not (url := _expanded(of_scope.get("npmRegistryServer") or settings.get("npmRegistryServer", ""))):
        return {}
    address = url.partition("//")[2].rstrip("/")
    by_address = {key.partition("//")[2].rstrip("/"): each for key, each in settings.get("npmRegistries", {}).items()}
    login = next((each for each in (of_scope, by_address.get(address, {})) if _LOGINS & each.keys()), settings)
    token, ident = (_expanded(login.get(key, "")) for key in ("npmAuthToken", "npmAuthIdent"))
    options = {
        f"{scope}:registry" if "npmRegistryServer" in of_scope else "registry": url,
        f"//{address}/:_authToken": token,
        f"//{address}/:_auth": base64.b64encode(ident.encode()).decode() if ":" in ident else ident,
    }
    return {name: value for name, value in options.items() if value}


def _expanded(value: str) -> str:
    """Fill in `${NAME}` and `${NAME:-fallback}`."""
    return re.sub(r"\$\{(\w+)(?::?-([^}]*))?\}", lambda found: os.environ.get(found[1]) or found[2] or "", value)
