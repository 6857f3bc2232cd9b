"""The public API of one version in one dialect. A file is parsed only when a name leads to it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import RUST, Dialect
from sempkg_agent.bundles.code.languages import is_javascript, language_of, only_declares
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.diff import deprecation, exports
from sempkg_agent.diff.definitions import Definition, Path
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.files import File, strip_layout
from sempkg_agent.diff.modules import module_key
from sempkg_agent.diff.signatures import Signature, read_signature

MAX_HOPS = 30  # through re-exports, and through base classes
UNIVERSAL_BASES = frozenset({"object", "Generic", "Protocol", "ABC", "Object"})

_BUILT = re.compile(r"(?:^|/)(?:dist|build)/")

Target = Definition | str
"""A definition, or a module's key."""


class PublicApi(ABC):
    """Resolves the modules, exports, members and bases that a version's callers can reach."""

    def __init__(self, bundle: Bundle, dialect: Dialect, paths: list[str]) -> None:
        """Index the code files in `paths`."""
        self.bundle, self.dialect, self.paths = bundle, dialect, paths
        self._is_built = sum(not _BUILT.search(path) for path in paths) <= 1  # at most a stub that loads the rest
        self._files: dict[str, list[str]] = {}
        for path in sorted(paths, key=only_declares):
            self._files.setdefault(self.key_of(path), []).append(path)
        self._shifted = {strip_layout(f"{key}/").removeprefix("./"): key for key in self._files}
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        self._known = {*paths, *folders, *self._files}

    @abstractmethod
    def exported(self, key: str) -> list[str]:
        """Return the module's public names."""

    @abstractmethod
    def find(self, key: str, name: str) -> Target | None:
        """Resolve `name` in a module as a caller would, through any re-exports."""

    @abstractmethod
    def all_members(self, owner: Definition) -> dict[str, Definition]:
        """Return the members that the bundle defines for `owner`, its own and inherited."""

    @abstractmethod
    def base(self, subclass: Definition, path: Path) -> Definition | None:
        """Return a base type, if the bundle defines it."""

    @abstractmethod
    def definitions_in(self, path: str) -> Iterable[Definition]:
        """Return what a file defines, public or not, with the members."""

    def key_of(self, path: str) -> str:
        """Return the key of a file's module."""
        return module_key(path, self.dialect)

    def counterpart(self, key: str) -> str:
        """Return the key that the other version's module `key` has in this one."""
        return key if key in self._files else self._shifted.get(strip_layout(f"{key}/").removeprefix("./"), key)

    def is_public(self, key: str) -> bool:
        """Return whether callers may name the module itself."""
        if key not in self._files:
            return False
        path = self._files[key][0]
        # A foreign bundle lacks the imports that would tell what hidden files export.
        is_hidden = exports.is_hidden(path) and self.bundle.manifest.has_texts
        return self.dialect.module == "bundle" or (not is_hidden and (self._is_built or not _BUILT.search(path)))

    def modules_to_compare(self, changed: Collection[str], only: Collection[str] | None) -> set[str]:
        """Return the modules of the `changed` files, and those that may re-export what they define.

        With `only`, the latter must mention one of those names.
        """
        keys = set(map(self.key_of, changed))
        if not keys or self.dialect.module != "file":
            return keys
        hidden = sorted(re.escape(PurePosixPath(key).name) for key in keys if not self.is_public(key))
        leads_to_hidden = re.compile(rf"\b(?:{'|'.join(hidden)})\b") if hidden else None
        for path in self.paths:
            language = language_of(path)
            is_index = language and PurePosixPath(path).name.partition(".")[0] in language.family.folder_files
            if is_index or leads_to_hidden:
                text = self.bundle.document(path).text
                is_relevant = only is None or "import *" in text or any(name in text for name in only)
                if is_relevant and (is_index or (leads_to_hidden and leads_to_hidden.search(text))):
                    keys.add(self.key_of(path))
        return keys

    def named(self, name: str) -> Iterator[Definition]:
        """Yield the definitions whose own name is the last part of `name`, in any file."""
        last = name.rpartition(SEPARATOR)[2]
        # A bundle built before its language was parsed has no symbols in its graph, but its files have names.
        by_stem = [path for path in self.paths if f"/{last}." in f"/{path}"]
        for path in dict.fromkeys([*(symbol.file for symbol in self.bundle.graph.named(last)), *by_stem]):
            if path in self._known:
                yield from (each for each in self.definitions_in(path) if each.symbol.name == last)

    def members(self, owner: Definition) -> dict[str, Definition]:
        """Return the public members of `owner`, its own and inherited."""
        return {name: member for name, member in self.all_members(owner).items() if exports.is_visible(member)}

    def member(self, owner: Target, name: str) -> Target | None:
        """Resolve a name within a module or a definition, public or not."""
        return self.find(owner, name) if isinstance(owner, str) else self.members(owner).get(name)

    def doubt(self, owner: Target, name: str) -> str | None:
        """Return, as a clause, why a name that `member` does not find may exist all the same."""
        return None

    def follow(self, definition: Definition) -> Definition:
        """Return what a definition is only another name for, or else itself."""
        return definition

    def bases(self, subclass: Definition) -> list[Definition]:
        """Return the base types that the bundle defines."""
        return [base for path in subclass.bases if (base := self.base(subclass, path))]

    def external_bases(self, subclass: Definition) -> set[str]:
        """Return the names of the bases that the bundle does not define."""
        paths = (path for path in subclass.bases if path[-1] not in UNIVERSAL_BASES and not self.base(subclass, path))
        return set(filter(None, map(".".join, paths)))

    def is_callable(self, definition: Definition) -> bool:
        """Return whether a definition is compared by its signatures."""
        return definition.is_callable

    def signatures(self, definition: Definition) -> list[Signature]:
        """Return the ways to call a definition, without the receiver. There are none if they are not known."""
        is_typed = not is_javascript(definition.symbol.file)
        owner = definition.dotted_name.split(".")[-2:][0]
        return [
            read_signature(
                re.sub(r"\bSelf\b", owner, part.code) if self.dialect is RUST else part.code,
                part.written_name,
                self.dialect,
                is_typed=is_typed,
                is_member=definition.owner is not None,
            )
            for part in definition.parts
        ]

    def notices(self, owner: Target | None, name: str, definition: Definition) -> list[Notice]:
        """Return the deprecation notices of a definition, where it is reached as the member `name` of `owner`."""
        return list(deprecation.notices(definition))

    def label(self, key: str, name: str = "") -> str:
        """Return a name as a caller writes it."""
        return name.replace(SEPARATOR, ".") or (
            self._files.get(key, [key])[0] if self.dialect.module == "file" else key
        )

    def _file(self, path: str) -> File:
        return File(self.bundle, self.bundle.document(path))
