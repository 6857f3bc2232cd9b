"""A public API as the parsed symbols show it, in any language, and in a bundle that holds only parts of files."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import PYTHON, RUST, Dialect
from sempkg_agent.bundles.code.modules import join_path, locate_rust
from sempkg_agent.bundles.code.symbols import TYPE_KINDS, Import, Symbol
from sempkg_agent.diff import definitions, exports
from sempkg_agent.diff.definitions import IMPORTED, Definition, Part, Path, imported
from sempkg_agent.diff.files import python_module_name
from sempkg_agent.diff.modules import Module
from sempkg_agent.diff.public_api import MAX_HOPS, PublicApi, Target


class SymbolApi(PublicApi):
    """Follows Rust's `use`. Elsewhere a name is looked up among the symbols of its module."""

    def __init__(self, bundle: Bundle, dialect: Dialect, paths: list[str], changed: Collection[str]) -> None:
        """Index the code files in `paths`. Of a module of several, only the `changed` ones are read as a rule."""
        super().__init__(bundle, dialect, paths)
        self._changed = changed
        self._modules: dict[tuple[str, ...], Module] = {}
        self._resolved: dict[tuple[str, str], Target | None] = {}
        self._exported: dict[str, list[str]] = {}
        self._members: dict[Definition, dict[str, Definition]] = {}

    def is_public(self, key: str) -> bool:
        return key in self._files and self._is_declared_public(key) if self.dialect is RUST else super().is_public(key)

    def exported(self, key: str) -> list[str]:
        if key not in self._exported and (module := self._module(key)):
            self._exported[key] = []  # first, so that modules that import each other come to an end
            stars = (self._follow_import(module, entry, 0) for entry in module.reexports if entry.alias == "*")
            starred = [name for star in stars if isinstance(star, str) for name in self.exported(star)]
            self._exported[key] = list(dict.fromkeys([*module.exports, *starred]))
        return self._exported.get(key, [])

    def find(self, key: str, name: str) -> Target | None:
        if name in self.exported(key):
            return self._resolve(key, name, 0)
        if self.dialect.module == "file":
            return None
        own = module.definitions.get(name) if (module := self._module(key)) else None
        found = own or next((each for each in self.named(name) if each.name == name and each.module == key), None)
        return found if found and all(map(exports.is_visible, (found, *found.owners))) else None

    def definitions_in(self, path: str) -> Iterable[Definition]:
        key = self.key_of(path)
        module = self._module(key) if path in self._changed else self._module_of(key, [path])
        return module.definitions.values() if module else ()

    def all_members(self, owner: Definition, hops: int = 0) -> dict[str, Definition]:
        if owner not in self._members:
            self._members[owner] = {}
            found = {}
            for base in reversed(self.bases(owner) if hops < MAX_HOPS else []):
                found.update(self.all_members(base, hops + 1))
            own = {name: member for name, member in owner.members.items() if exports.is_visible(member)}
            self._members[owner] = found | own
        return self._members[owner]

    def base(self, subclass: Definition, path: Path) -> Definition | None:
        target: Target | None = subclass.module
        if self.dialect is RUST and self.bundle.manifest.has_texts:
            for name in path:
                target = (
                    self._resolve(target, name, 0) if isinstance(target, str) else target and target.members.get(name)
                )
        else:
            types = [each for each in self.named(path[-1]) if each.symbol.kind in (*TYPE_KINDS, "module")]
            others = (each for each in types if each is not subclass)
            target = max(others, key=lambda each: each.module == subclass.module, default=None)
        if isinstance(target, Definition) and target is not subclass and target.symbol.kind != IMPORTED:
            return target
        return None

    def label(self, key: str, name: str = "") -> str:
        if self.dialect is not PYTHON:
            return super().label(key, name)
        return ".".join(filter(None, (python_module_name(key, self._known), name and super().label(key, name))))

    def _module(self, key: str) -> Module | None:
        paths = self._files.get(key, [])
        chosen = paths[:1] if self.dialect.module == "file" else [path for path in paths if path in self._changed]
        return self._module_of(key, chosen) if chosen else None

    def _module_of(self, key: str, paths: list[str]) -> Module:
        if (identity := tuple(paths)) not in self._modules:
            files = map(self._file, paths)
            self._modules[identity] = Module(key, self.dialect, [(file, definitions.read(file)) for file in files])
        return self._modules[identity]

    def _resolve(self, key: str, name: str, hops: int) -> Target | None:
        if (key, name) not in self._resolved and hops < MAX_HOPS:
            inner = join_path(key, name)
            submodule = self._resolved[key, name] = inner if inner in self._known else None
            if module := self._module(key):
                self._resolved[key, name] = self._resolve_binding(module, name, hops) or submodule
        return self._resolved.get((key, name))

    def _resolve_binding(self, module: Module, name: str, hops: int) -> Target | None:
        own = module.definitions.get(name)
        if self.dialect is not RUST or (own and not own.is_value):
            return own
        for entry in module.imports:
            if entry.alias == name and entry.module:
                return self._follow_import(module, entry, hops) or own or self._external_definition(module, entry)
        stars = (self._follow_import(module, entry, hops) for entry in module.imports if entry.alias == "*")
        starred = (self._resolve(star, name, hops + 1) for star in stars if isinstance(star, str))
        return own or next(filter(None, starred), None)

    def _follow_import(self, module: Module, entry: Import, hops: int) -> Target | None:
        if not (start := locate_rust(entry.module, module.files[0].document.path, self._known)):
            return None
        key, names = start
        for name in names:
            key = join_path(key, name)
        if key not in self._known:
            return None
        return self._resolve(key, entry.name, hops + 1) if entry.name else key

    def _external_definition(self, module: Module, entry: Import) -> Definition:
        file = module.files[0]
        symbol = Symbol(IMPORTED, entry.alias, entry.alias, file.document.path, entry.line, entry.line)
        return Definition(entry.alias, module.key, self.dialect, [Part(file, symbol)], value=imported(entry.module))

    def _is_declared_public(self, key: str) -> bool:
        """Return whether a Rust module is public. A file is a module that the file above it declares."""
        folder = PurePosixPath(key)
        for parent in self._files.get(str(folder.parent), [])[:1] if folder.name else ():
            declared = rf"^\s*(?:pub\(.*\)\s+)?mod\s+{re.escape(folder.name)}\s*;"
            is_private = re.search(declared, self.bundle.document(parent).text, re.MULTILINE)
            return not is_private and self._is_declared_public(str(folder.parent))
        return True
