"""The files of an npm package that its users are meant to import."""

import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sempkg_agent.bundles.bundle import Bundle

_FIELDS = ("exports", "main", "module", "types", "typings")
_INNER_FOLDER = re.compile(r"(?:lib|src|dist\w*|build)/")
_SUFFIX = re.compile(r"(?:(?:^|/)index)?(?:\.d)?(?:\.[cm]?[jt]sx?)?$")


def inner_files(bundle: Bundle, paths: list[str]) -> set[str]:
    """Those that `exports` in package.json leaves out; without it, those beside `main` in a folder such as `lib`.

    None are, if package.json names no file that is here, as in a checkout that is not built.
    """
    manifest = _package_json(bundle)
    targets = [_stem(target) for field in _FIELDS for target in _strings(manifest.get(field))] or [""]
    named = {path for path in paths if any(fnmatchcase(_stem(path), target) for target in targets)}
    others = set(paths) - named if manifest and named else set()
    return others if "exports" in manifest else set(filter(_INNER_FOLDER.match, others))


def _package_json(bundle: Bundle) -> dict[str, object]:
    document = bundle.texts.get("package.json")
    try:
        manifest = json.loads(document.text) if document else {}
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _strings(value: object) -> Iterator[str]:
    waiting = [value]
    for each in waiting:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each


def _stem(path: str) -> str:
    """The same for a script, its typings, and the folder that it is the index of."""
    return _SUFFIX.sub("", posixpath.normpath(path), count=1)
