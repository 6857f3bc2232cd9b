"""Reading `yarn.lock`, in the format of Yarn 1 and in the YAML of its successors."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from sempkg_agent.bundles.lockfiles.dependency import LockFile, read_json, read_text, read_yaml
from sempkg_agent.bundles.lockfiles.npm import Package, add_packages, needs, split_descriptor, workspace_patterns
from sempkg_agent.errors import SourceError

_LOCAL = ("file:", "link:", "portal:")


def read_yarn(file: LockFile) -> None:
    """Read `yarn.lock`. What any workspace needs is direct."""
    text = read_text(file.path)
    add_packages(file, list(_berry(file) if re.search("(?m)^__metadata:", text) else _classic(file, text)))


def _classic(file: LockFile, text: str) -> Iterator[Package]:
    entries: dict[str, dict[str, str]] = {}
    entry: dict[str, str] = {}
    for line in text.splitlines():
        if field := re.fullmatch(r'  "?(\w+)"? "?(.*?)"?\s*', line):
            entry[field[1]] = field[2]
        elif re.fullmatch(r"[^\s#].*:\s*", line):
            entry = entries[line.strip().removesuffix(":").replace('"', "")] = {}
        elif line.strip() and line[0] not in "# ":
            raise SourceError(f"the line {line[:40]!r} is not Yarn's")
    root = read_json(file.folder / "package.json")
    paths = [path for pattern in workspace_patterns(root) for path in file.folder.glob(f"{pattern}/package.json")]
    members = {path.parent: read_json(path) for path in paths if "node_modules" not in path.parts}
    asked = [need for manifest in (root, *members.values()) for need in needs(manifest).items()]
    direct = _direct(entries, asked)
    for key, entry in entries.items():
        name, specifier = split_descriptor(key.split(", ")[0])
        name = split_descriptor(specifier[4:])[0] if specifier.startswith("npm:") else name
        resolved = specifier if specifier.startswith(_LOCAL) else entry.get("resolved", "")
        yield Package(name, entry["version"], key in direct, resolved, entry.get("integrity", ""))
    for folder, manifest in members.items():
        if manifest.get("name") in dict(asked):
            yield Package(manifest["name"], manifest.get("version"), True, f"file:{folder}")


def _berry(file: LockFile) -> Iterator[Package]:
    entries = {key: entry for key, entry in read_yaml(file.path).items() if key != "__metadata"}
    members = [entry for entry in entries.values() if split_descriptor(entry["resolution"])[1].startswith("workspace:")]
    direct = _direct(entries, [need for member in members for need in member.get("dependencies", {}).items()])
    settings = _settings(file.folder)
    for key, entry in entries.items():
        name, reference = split_descriptor(entry["resolution"])
        reference, _, bindings = reference.partition("::")
        bound = {name: values[0] for name, values in parse_qs(bindings).items()}
        if reference.startswith("npm:"):
            archive, is_binary = bound.get("__archiveUrl", ""), "conditions" in entry
            yield Package(name, entry["version"], key in direct, archive, "", is_binary, *_registry(name, settings))
        elif reference.startswith(_LOCAL):
            owner = bound.get("locator", "").partition("@workspace:")[2]
            path = posixpath.join(owner, reference.partition(":")[2].partition("#")[0])
            yield Package(name, None, key in direct, f"file:{path}")
        elif reference.startswith("workspace:"):
            yield from [Package(name, None, True, reference)] * (key in direct)
        elif not reference.startswith("patch:"):  # the package that it patches is listed too
            yield Package(name, entry["version"], key in direct, reference)


def _direct(entries: Mapping[str, Any], asked: list[tuple[str, str]]) -> set[str]:
    """Return the keys of the entries that were asked for as (name, range). An overridden one is found by its name."""
    by_name: dict[str, dict[str, str]] = {}
    for key in entries:
        for name, specifier in (split_descriptor(each.partition("::")[0]) for each in key.split(", ")):
            if not specifier.startswith("patch:"):
                by_name.setdefault(name, {})[specifier.removeprefix("npm:")] = key
    direct = set[str]()
    for name, specifier in asked:
        known = by_name.get(name, {})
        direct.update([exact] if (exact := known.get(specifier.removeprefix("npm:"))) else known.values())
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


def _registry(name: str, settings: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """Return the registry that Yarn's settings have for `name`, and its token."""
    scope = settings.get("npmScopes", {}).get(name[1:].partition("/")[0], {}) if name.startswith("@") else {}
    url = _expanded(scope.get("npmRegistryServer") or settings.get("npmRegistryServer", ""))
    by_address = {key.partition("//")[2].rstrip("/"): each for key, each in settings.get("npmRegistries", {}).items()}
    own = by_address.get(url.partition("//")[2].rstrip("/"), settings)
    return url or None, _expanded(scope.get("npmAuthToken") or own.get("npmAuthToken", "")) or None


def _expanded(value: str) -> str:
    """Fill in `${NAME}` and `${NAME:-fallback}`."""
    return re.sub(r"\$\{(\w+)(?::?-([^}]*))?\}", lambda found: os.environ.get(found[1]) or found[2] or "", value)
