"""Reading and editing `corpus.toml`, the list of bundles and projects. Edits keep its comments and layout."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import tomlkit
from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator
from tomlkit.exceptions import InvalidCharInStringError, InvalidUnicodeValueError, TOMLKitError
from tomlkit.items import AoT, Date, Float, Integer, Table

from sempkg_agent.bundles.card import Card, StringList
from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.names import Key, normal_name, validate_name, validate_version
from sempkg_agent.errors import UsageError, WorkspaceError, describe_invalid

FORMAT = 1
PROJECT = "project:"
REPO = "repo"
"""As `docs`, the package's own repository at the tag of its release."""
NO_DOCS = "none"

_PATH_PATTERN = re.compile(r"(?!@).*/")
_NAMED_DOCS = re.compile(r"(@?\w[\w./-]*)=(.+)")

_BAD_ESCAPE = InvalidCharInStringError, InvalidUnicodeValueError
_BACKSLASH_HINT = " (a Windows path needs 'single quotes')"
_NEW_FILE = f"""\
# The packages that sempkg-agent answers from. `sempkg-agent add` writes here, and so may you.
format = {FORMAT}
"""


class Recipe(Card, frozen=True, extra="forbid"):
    """How to build a bundle. The source supplies a name or version that is not given."""

    name: Annotated[str, AfterValidator(validate_name)] | None = None
    version: Annotated[str, AfterValidator(validate_version)] | None = None
    source: str = Field(min_length=1)
    include: StringList = []
    exclude: StringList = []
    allow_secrets: StringList = []
    """Paths that are taken as they are, though they look like credentials or hold some."""
    docs: str | None = None
    """The source of a manual that joins the bundle, or `REPO`. It may hold `{version}`."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)] | None = None
    verify_key: str | None = None
    """The path of the PEM public key that a sembundle must be signed with."""


class Entry(Recipe, frozen=True, extra="forbid"):
    """One `[[bundle]]` table."""

    name: Annotated[str, AfterValidator(validate_name)]
    version: Annotated[str, AfterValidator(validate_version)]

    @property
    def key(self) -> Key:
        return self.name, self.version


class Project(BaseModel, frozen=True, extra="forbid"):
    """One `[[project]]` table. Its patterns and `local_only` apply to the bundle of each dependency."""

    source: str = Field(pattern=f"^{PROJECT}")
    all: bool = False
    """Whether the indirect dependencies are taken too."""
    skip: StringList = []
    """Patterns of the names of dependencies to leave out, or, with a slash, of the paths of lock files."""
    docs: StringList = []
    """`REPO` for every dependency, and `NAME=SOURCE` for one."""
    include: StringList = []
    exclude: StringList = []
    allow_secrets: StringList = []
    local_only: bool | None = None

    @property
    def key(self) -> str:
        return self.source

    @property
    def path(self) -> str:
        return self.source.removeprefix(PROJECT)

    @property
    def skipped_paths(self) -> list[str]:
        return [re.sub(r"^\./", "/", each) for each in self.skip if _PATH_PATTERN.match(each)]

    def skips(self, name: str, version: str) -> bool:
        """Return whether `skip` has `name`, a pattern of it, or `name@version`."""
        patterns = (each.lower() for each in self.skip if not _PATH_PATTERN.match(each))
        names = (re.sub(r"[^a-z0-9*?]+", "-", each).strip("-") for each in patterns)
        return f"{name}@{version}" in self.skip or any(fnmatchcase(normal_name(name), each) for each in names)

    def entry(self, name: str, version: str, source: str) -> Entry:
        """Return the entry of one dependency."""
        by_name = {owner and normal_name(owner): docs for owner, docs in map(split_docs, self.docs)}
        docs = by_name.get(name, by_name.get(None) if source.startswith(("pypi:", "npm:")) else None)
        shared = self.model_dump(include={"include", "exclude", "allow_secrets", "local_only"})
        return Entry(name=name, version=version, source=source, docs=None if docs == NO_DOCS else docs, **shared)

    @model_validator(mode="after")
    def _check_docs(self) -> Self:
        if any(not name and docs not in (REPO, NO_DOCS) for name, docs in map(split_docs, self.docs)):
            raise ValueError(f"docs: say which dependency the manual is for, as NAME=SOURCE, or give {REPO} for all")
        return self


def split_docs(written: str) -> tuple[str | None, str]:
    """Split one of a project's `docs` into the dependency's name, if it has one, and the source."""
    return (named[1], named[2]) if (named := _NAMED_DOCS.fullmatch(written)) else (None, written)


_Table = TypeVar("_Table", Entry, Project)
_TABLE_NAMES = {Entry: "bundle", Project: "project"}


class CorpusFile:
    """The parsed file; one that does not exist reads as empty."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._document = tomlkit.parse(decode(path.read_bytes()) if path.exists() else _NEW_FILE)
        except TOMLKitError as error:
            raise self._error(f"{error}{_BACKSLASH_HINT if isinstance(error, _BAD_ESCAPE) else ''}") from None
        self._check_structure()
        self.entries: dict[Key, Entry] = self._read_tables(Entry)
        self.projects: dict[str, Project] = self._read_tables(Project)

    def put(self, item: Entry | Project) -> None:
        """Add `item`, or update the table with its key in place."""
        name, listed, fields = _TABLE_NAMES[type(item)], self._listed(item), item.model_dump(exclude_defaults=True)
        if (old := listed.get(item.key)) is None:
            table = tomlkit.table()
            table.update({key: fields[key] for key in ("name", "version", "source") if key in fields} | fields)
            self._document = tomlkit.parse(f"{self.dumps().rstrip()}\n\n[[{name}]]\n{table.as_string()}".lstrip())
        else:
            table = self._tables(name)[list(listed).index(item.key)]
            for key in table.keys() - fields.keys():
                del table[key]
            table.update({key: value for key, value in fields.items() if value != getattr(old, key)})
        listed[item.key] = item

    def remove(self, item: Entry | Project) -> None:
        name, listed = _TABLE_NAMES[type(item)], self._listed(item)
        del self._tables(name)[list(listed).index(item.key)]
        del listed[item.key]
        if not listed:
            del self._document[name]

    def dumps(self) -> str:
        return tomlkit.dumps(self._document)

    def _listed(self, item: Entry | Project) -> dict[Any, Any]:
        return self.entries if isinstance(item, Entry) else self.projects

    def _tables(self, name: str) -> list[Table]:
        tables: list[Table] = self._document.get(name, [])
        return tables

    def _check_structure(self) -> None:
        if self._document.get("format", FORMAT) != FORMAT:
            raise self._error(f"this release reads format = {FORMAT} only; upgrade sempkg-agent")
        if unknown := self._document.keys() - {"format", *_TABLE_NAMES.values()}:
            raise self._error(f"{min(unknown)!r} is unknown; each package is a [[bundle]] table")
        for name in _TABLE_NAMES.values():
            if name in self._document and not isinstance(self._document[name], AoT):
                raise self._error(f"write each {name} as a [[{name}]] table, with double brackets")

    def _read_tables(self, kind: type[_Table]) -> dict[Any, _Table]:
        name, items = _TABLE_NAMES[kind], dict[Any, _Table]()
        for number, table in enumerate(self._tables(name), 1):
            fields: dict[str, Any] = table.unwrap()
            if isinstance(version := table.get("version"), Integer | Float | Date):
                fields["version"] = version.as_string()  # as typed: 1.10 is not 1.1
            try:
                item = kind.model_validate(fields)
            except (ValidationError, UsageError) as error:
                problem = describe_invalid(error.errors()) if isinstance(error, ValidationError) else str(error)
                known_as = fields.get("name", "no name") if kind is Entry else fields.get("source", "no source")
                raise self._error(f"in [[{name}]] {number} ({known_as}), {problem}") from None
            if items.setdefault(item.key, item) is not item:
                raise self._error(f"{'@'.join(item.key) if isinstance(item, Entry) else item.key} is listed twice")
        return items

    def _error(self, problem: str) -> WorkspaceError:
        return WorkspaceError(f"{self._path} cannot be used: {problem.rstrip('.')}. Correct the file and try again.")
