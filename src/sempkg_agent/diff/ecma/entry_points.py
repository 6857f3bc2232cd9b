"""The files that an npm package's imports lead to, by its package.json."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Any

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.languages import only_declares

ROOT = "."
MAX_CONDITIONS = 10  # within one another

_CONDITIONS = ("types", "node", "import", "default", "require", "module")
_SUFFIX = re.compile(r"(?:\.d)?\.([cm]?)[jt]sx?$")
_NO_MODULE = re.compile(r"/$|\.json$|/bin/")
_BUILT = re.compile(r"^(?:dist|build|lib|out)(?:/(?:cjs|commonjs|esm?|types))?/")


class EntryPoints:
    """Finds the file of a subpath such as `.` or `./v4`, and of a relative import."""

    def __init__(self, bundle: Bundle, paths: Collection[str]) -> None:
        self._paths = set(paths)
        self._manifest = _package_json(bundle)
        self.package = name if isinstance(name := self._manifest.get("name"), str) else bundle.name
        exports = self._manifest.get("exports")
        self._exports: dict[str, Any] = {ROOT: exports} if exports else {}
        if isinstance(exports, dict) and any(key.startswith(ROOT) for key in exports):
            self._exports = exports
        self.subpaths = [subpath for subpath in dict.fromkeys(self._subpaths()) if self.files(subpath)]
        """Those that the package offers. There are none if its entry points are not here, as before a build."""

    def files(self, subpath: str) -> list[str]:
        """Return the files of a subpath: declarations first, then the code for `require`, then that for `import`."""
        targets = list(self._targets(subpath))
        found = [self.resolve(target, declared=declared) for declared in (True, False) for target in targets]
        if not any(found):
            found = [self.resolve(_BUILT.sub("src/", posixpath.normpath(target))) for target in targets]
        paths = dict.fromkeys(filter(None, found))
        return sorted(paths, key=lambda path: (not re.search(r"\.[cm]?tsx?$", path), path.endswith(".mjs")))

    def promises(self, subpath: str) -> bool:
        """Return whether a subpath may be imported though it leads to no code here: it is minified, unbuilt or data."""
        is_data = bool(posixpath.splitext(subpath)[1]) and not _SUFFIX.search(subpath)
        is_listed = subpath in self._exports and any(self._targets(subpath))
        return subpath == ROOT or is_listed or (is_data and any(self._targets(subpath)))

    def resolve(self, written: str, *, declared: bool = True) -> str | None:
        """Return the file that a path from the package's root means, whose suffix may be missing or be another."""
        path = posixpath.normpath(written)
        flavor = found[1] if (found := _SUFFIX.search(path)) else ""
        typed = [f".d.{flavor}ts", ".d.ts"] if declared else []
        suffixes = [*typed, f".{flavor}ts", ".tsx", f".{flavor}js", ".jsx", ".cjs", ".mjs"]
        stems = (_SUFFIX.sub("", path), posixpath.normpath(f"{path}/index"))
        return next((stem + each for stem in stems for each in suffixes if stem + each in self._paths), None)

    def _subpaths(self) -> Iterator[str]:
        if self._manifest:
            yield ROOT
        for pattern, value in self._exports.items():
            if "*" not in pattern:
                if not _NO_MODULE.search(pattern):
                    yield pattern
                continue
            for target in _leaves(value):
                before, _, after = map(re.escape, posixpath.normpath(target).partition("*"))
                matches = (re.fullmatch(f"{before}(.+){after}", path) for path in sorted(self._paths))
                yield from (
                    pattern.replace("*", match[1]) for match in matches if match and not only_declares(match[1])
                )

    def _targets(self, subpath: str) -> Iterator[str]:
        if subpath in self._exports:
            yield from _leaves(self._exports[subpath])
        for pattern, value in self._exports.items() if subpath not in self._exports else ():
            before, star, after = pattern.partition("*")
            if (star or pattern.endswith("/")) and subpath.startswith(before) and subpath.endswith(after):
                inner = subpath[len(before) : len(subpath) - len(after)]
                yield from (each.replace("*", inner) if star else each + inner for each in _leaves(value))
        if subpath == ROOT and (not self._exports or ROOT in self._exports):
            fields = [
                value for name in ("types", "typings", "main") if isinstance(value := self._manifest.get(name), str)
            ]
            yield from fields
            if "main" not in self._manifest or "index.d.ts" in self._paths:
                yield "index"
        elif not self._exports:
            yield subpath


def _leaves(value: object, depth: int = 0) -> Iterator[str]:
    """Yield the targets of an entry in `exports`, under the conditions that Node and TypeScript meet."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < MAX_CONDITIONS:
        for each in value if isinstance(value, list) else map(value.get, _CONDITIONS):
            yield from _leaves(each, depth + 1)


def _package_json(bundle: Bundle) -> dict[str, Any]:
    document = bundle.texts.get("package.json")
    try:
        manifest = json.loads(document.text) if document else {}
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}
