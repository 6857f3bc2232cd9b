"""The public API of one version in one dialect. A file is parsed only when a name leads to it."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, RUST, Dialect
from sempkg_agent.bundles.code.languages import language_of, only_declares
from sempkg_agent.bundles.code.modules import join_path
from sempkg_agent.bundles.code.symbols import SEPARATOR, TYPE_KINDS, Import, Parsed, Symbol
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import IMPORTED, Definition, Part
from sempkg_agent.diff.exports import internal_files
from sempkg_agent.diff.files import File, strip_layout
from sempkg_agent.diff.modules import Module, module_key

MAX_HOPS = 30  # through re-exports, and through base classes
UNIVERSAL_BASES = frozenset({"object", "Generic", "Protocol", "ABC", "Object", ""})

_BUILT = re.compile(r"(?:^|/)(?:dist|build)/")

Target = Definition | str
"""A definition, or a module's key."""


class PublicApi:
    """Resolves the modules, exports, members and bases that a version's callers can reach."""

    def __init__(
        self,
        bundle: Bundle,
        dialect: Dialect,
        paths: list[str],
        changed: Collection[str],
        read: Callable[[File], Parsed],
    ) -> None:
        """Index the code files in `paths`. Of a module of several files, only the `changed` ones are read as a rule."""
        self.bundle, self.dialect, self.paths, self.changed = bundle, dialect, paths, changed
        self._read = read
        self._is_built = sum(not _BUILT.search(path) for path in paths) <= 1  # at most a stub that loads the rest
        self._internal = internal_files(bundle, paths) if dialect is ECMA else set()
        self._files: dict[str, list[str]] = {}
        for path in sorted(paths, key=only_declares):
            self._files.setdefault(module_key(path, dialect), []).append(path)
        self._shifted = {strip_layout(f"{key}/").removeprefix("./"): key for key in self._files}
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        self._known = {*paths, *folders, *self._files, *(key.removesuffix(".d") for key in self._files)}
        self._modules: dict[tuple[str, ...], Module] = {}
        self._resolved: dict[tuple[str, str], Target | None] = {}
        self._exported: dict[str, list[str]] = {}
        self._members: dict[Definition, dict[str, Definition]] = {}

    def counterpart(self, key: str) -> str:
        """Return the key that the other version's module `key` has in this one."""
        return key if key in self._files else self._shifted.get(strip_layout(f"{key}/").removeprefix("./"), key)

    def module(self, key: str) -> Module | None:
        """Return the parsed module of that key, if there is one."""
        paths = self._files.get(key, [])
        chosen = paths[:1] if self.dialect.module == "file" else [path for path in paths if path in self.changed]
        return self._module_of(key, chosen) if chosen else None

    def is_public(self, key: str) -> bool:
        """Return whether callers may name the module itself."""
        if key not in self._files:
            return False
        path = self._files[key][0]
        if self.dialect.module == "bundle":
            return True
        if self.dialect is RUST:
            return self._is_declared_public(key)
        is_importable = self.dialect is not PYTHON or PurePosixPath(path).stem.isidentifier()
        # A foreign bundle lacks the imports that would tell what hidden files export.
        is_hidden = exports.is_hidden(path) and self.bundle.manifest.has_texts
        return is_importable and not is_hidden and (self._is_built or not _BUILT.search(path))

    def is_entry_point(self, key: str) -> bool:
        """Return whether the module is an entry point: callers are meant to name it, and not only able to."""
        return key in self._files and self._files[key][0] not in self._internal

    def exported(self, key: str) -> list[str]:
        """Return the module's public names, with those that come through `*`."""
        if key not in self._exported and (module := self.module(key)):
            self._exported[key] = []  # first, so that modules that import each other come to an end
            stars = (self._follow_import(module, entry, 0) for entry in module.reexports if entry.alias == "*")
            starred = [name for star in stars if isinstance(star, str) for name in self.exported(star)]
            self._exported[key] = list(dict.fromkeys([*module.exports, *(n for n in starred if n != "default")]))
        return self._exported.get(key, [])

    def find(self, key: str, name: str) -> Target | None:
        """Resolve `name` in a module as a caller would. In Python, it need not be public."""
        module = self.module(key)
        if self.dialect is PYTHON or name in self.exported(key):
            return self._resolve(key, module.exports.get(name, name) if module else name, 0)
        if self.dialect.module == "file":
            return None
        own = module.definitions.get(name) if module else None
        found = own or next((each for each in self.named(name) if each.name == name and each.module == key), None)
        return found if found and all(map(exports.is_visible, (found, *found.owners))) else None

    def named(self, name: str) -> Iterator[Definition]:
        """Yield the definitions whose own name is the last part of `name`, in any file."""
        last = name.rpartition(SEPARATOR)[2]
        # A bundle built before its language was parsed has no symbols in its graph, but its files have names.
        by_stem = [path for path in self.paths if f"/{last}." in f"/{path}"]
        for path in dict.fromkeys([*(symbol.file for symbol in self.bundle.graph.named(last)), *by_stem]):
            if path in self._known:
                key = module_key(path, self.dialect)
                module = self.module(key) if path in self.changed else self._module_of(key, [path])
                yield from (d for d in (module.definitions.values() if module else ()) if d.symbol.name == last)

    def members(self, owner: Definition, hops: int = 0) -> dict[str, Definition]:
        """Return the public members of `owner`, its own and inherited."""
        if owner not in self._members:
            self._members[owner] = {}
            found = {}
            for base in reversed(self.bases(owner) if hops < MAX_HOPS else []):
                found.update(self.members(base, hops + 1))
            own = {name: member for name, member in owner.members.items() if exports.is_visible(member)}
            self._members[owner] = found | own
        return self._members[owner]

    def bases(self, subclass: Definition) -> list[Definition]:
        """Return the base types that the bundle defines."""
        return [base for path in subclass.bases if (base := self._base(subclass, path))]

    def external_bases(self, subclass: Definition) -> set[str]:
        """Return the names of the bases that the bundle does not define, whose members are not known."""
        return {
            ".".join(path)
            for path in subclass.bases
            if path[-1] not in UNIVERSAL_BASES and not self._base(subclass, path)
        }

    def label(self, key: str, name: str = "") -> str:
        """Return a name as a caller writes it. Only Python's names say which module they come from."""
        name = name.replace(SEPARATOR, ".")
        if self.dialect is not PYTHON:
            return name or (self._files.get(key, [key])[0] if self.dialect.module == "file" else key)
        packages = [f for f in (PurePosixPath(key), *PurePosixPath(key).parents) if f"{f}/__init__.py" in self._known]
        path = str(PurePosixPath(key).relative_to(packages[-1].parent)) if packages else strip_layout(key)
        return f"{path.replace('/', '.')}.{name}".strip(".")

    def _base(self, subclass: Definition, path: tuple[str, ...]) -> Definition | None:
        target: Target | None = subclass.module
        if self.dialect.module == "file" and self.bundle.manifest.has_texts:
            for name in path:
                target = (
                    self._resolve(target, name, 0) if isinstance(target, str) else target and target.members.get(name)
                )
        else:
            types = [each for each in self.named(path[-1]) if each.symbol.kind in (*TYPE_KINDS, "module")]
            target = max(
                (each for each in types if each is not subclass),
                key=lambda d: d.module == subclass.module,
                default=None,
            )
        return (
            target
            if isinstance(target, Definition) and target is not subclass and target.symbol.kind != IMPORTED
            else None
        )

    def _resolve(self, key: str, name: str, hops: int) -> Target | None:
        if (key, name) not in self._resolved and hops < MAX_HOPS:
            inner = join_path(key, name)
            submodule = self._resolved[key, name] = inner if inner in self._known else None
            if module := self.module(key):
                self._resolved[key, name] = self._resolve_binding(module, name, hops) or submodule
        return self._resolved.get((key, name))

    def _resolve_binding(self, module: Module, name: str, hops: int) -> Target | None:
        own = module.definitions.get(name)
        for entry in module.imports:
            if entry.alias == name and entry.module and self.dialect.module == "file" and (not own or own.is_value):
                return self._follow_import(module, entry, hops) or own or self._external_definition(module, entry)
        if own:
            return own
        stars = (self._follow_import(module, entry, hops) for entry in module.imports if entry.alias == "*")
        return next(
            filter(None, (self._resolve_export(star, name, hops) for star in stars if isinstance(star, str))), None
        )

    def _resolve_export(self, key: str, name: str, hops: int) -> Target | None:
        """Resolve `name` as another module sees it."""
        module = self.module(key)
        return self._resolve(key, module.exports.get(name, name) if module else name, hops + 1)

    def _follow_import(self, module: Module, entry: Import, hops: int) -> Target | None:
        path = module.files[0].document.path
        language = language_of(path)
        locate = language.family.locate if language else None
        if not (start := locate(entry.module, path, self._known) if locate else None):
            return None
        key, names = start
        if self.dialect is ECMA:
            typings = [f"{key}.d", join_path(key, "index.d")]
            keys = [*typings, key] if only_declares(path) else [key, *typings]
            key = next((each for each in keys if each in self._files), key)
            if not entry.name and entry.alias != "*":
                return self._resolve_export(key, "default", hops) or key
        for name in names:
            key = join_path(key, name)
        if key not in self._known:
            return None
        return self._resolve_export(key, entry.name, hops) if entry.name else key

    def _external_definition(self, module: Module, entry: Import) -> Definition:
        file = module.files[0]
        symbol = Symbol(
            IMPORTED, entry.alias, entry.alias, file.document.path, entry.line, entry.line, signature=entry.module
        )
        return Definition(entry.alias, module.key, self.dialect, [Part(file, symbol)])

    def _module_of(self, key: str, paths: list[str]) -> Module:
        if (identity := tuple(paths)) not in self._modules:
            files = [File(self.bundle, self.bundle.document(path)) for path in paths]
            self._modules[identity] = Module(key, self.dialect, [(file, self._read(file)) for file in files])
        return self._modules[identity]

    def _is_declared_public(self, key: str) -> bool:
        """Return whether a Rust module is public. A file is a module that the file above it declares."""
        folder = PurePosixPath(key)
        for parent in self._files.get(str(folder.parent), [])[:1] if folder.name else ():
            declared = rf"^\s*(?:pub\(.*\)\s+)?mod\s+{re.escape(folder.name)}\s*;"
            is_private = re.search(declared, self.bundle.document(parent).text, re.MULTILINE)
            return not is_private and self._is_declared_public(str(folder.parent))
        return True
