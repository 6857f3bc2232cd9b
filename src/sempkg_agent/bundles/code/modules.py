"""Locating the module where an import's path begins.

A module is named by its file's path without the suffix, or by its folder.
"""

import posixpath
import re
from collections.abc import Callable, Container
from functools import lru_cache
from pathlib import PurePosixPath

Start = tuple[str, list[str]] | None
"""A module, and the names to follow from it; None for a module outside the bundle."""
Locator = Callable[[str, str, Container[str]], Start]
"""From the module as written, the importing file, and the bundle's modules and files."""


def locate_python(written: str, file: str, known: Container[str]) -> Start:
    """Locate a Python import.

    `..a.b` starts from the file's folder; `a.b` from a folder above it that is no package, or from its `src` or `lib`.
    """
    names = re.findall(r"\w+", written)
    folders = _folders_above(file)
    if dots := len(written) - len(written.lstrip(".")):
        return (folders[dots - 1], names) if dots <= len(folders) else None
    outside = (folder for folder in folders if join_path(folder, "__init__.py") not in known)
    roots = (root for folder in outside for root in (folder, join_path(folder, "src"), join_path(folder, "lib")))
    return next(((root, names) for root in roots if names and join_path(root, names[0]) in known), None)


def join_path(folder: str, name: str) -> str:
    """Join a folder and a name.

    Every reference comes through here, and `PurePath` would take a sixth of a build's time.
    """
    return name if folder == "." else f"{folder}/{name}"


@lru_cache(maxsize=256)
def _folders_above(file: str) -> list[str]:
    return list(map(str, PurePosixPath(file).parents))


def locate_ecma(written: str, file: str, known: Container[str]) -> Start:
    """Locate a JavaScript import such as `./a/b.js`, whose suffix may be missing or be that of the compiled file."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file), written))
    module = re.sub(r"(^|/)index$", "", re.sub(r"\.[cm]?[jt]sx?$", "", path)) or "."
    return (module, []) if written.startswith(".") and module in known else None


def locate_rust(written: str, file: str, known: Container[str]) -> Start:
    """Locate a Rust import: `crate::a`, `super::a`, or `a` within the file's own module."""
    names, path = re.findall(r"\w+", written), PurePosixPath(file)
    module = path.parent if path.stem in ("lib", "main", "mod") else path.with_suffix("")
    if names[:1] == ["crate"]:
        module = next((f for f in path.parents if str(f / "lib.rs") in known or str(f / "main.rs") in known), module)
    for _ in range(names.count("super")):
        module = module.parent
    return str(module), [name for name in names if name not in ("crate", "super", "self")]
