"""Reading and editing `corpus.toml`, the operator's list of bundles. Edits keep its comments and layout."""

from pathlib import Path
from typing import Annotated, Any

import tomlkit
from pydantic import AfterValidator, Field, ValidationError
from tomlkit.exceptions import InvalidCharInStringError, InvalidUnicodeValueError, TOMLKitError
from tomlkit.items import AoT, Date, Float, Integer, Table

from sempkg_agent.bundles.card import Card, StringList
from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.names import validate_name, validate_version
from sempkg_agent.errors import UsageError, WorkspaceError, describe_invalid

FORMAT = 1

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
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)] | None = None
    verify_key: str | None = None
    """The path of the PEM public key that a sembundle must be signed with."""


class Entry(Recipe, frozen=True, extra="forbid"):
    """One `[[bundle]]` table."""

    name: Annotated[str, AfterValidator(validate_name)]
    version: Annotated[str, AfterValidator(validate_version)]

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.version


class CorpusFile:
    """The parsed file; one that does not exist reads as empty."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._document = tomlkit.parse(decode(path.read_bytes()) if path.exists() else _NEW_FILE)
        except TOMLKitError as error:
            raise self._error(f"{error}{_BACKSLASH_HINT if isinstance(error, _BAD_ESCAPE) else ''}") from None
        self._check_structure()
        self.entries: dict[tuple[str, str], Entry] = {}
        for number, table in enumerate(self._tables, 1):
            entry = self._read_entry(number, table)
            if self.entries.setdefault(entry.key, entry) is not entry:
                raise self._error(f"{entry.name}@{entry.version} is listed twice")

    def put(self, entry: Entry) -> None:
        """Add `entry`, or update the table of the same name and version in place."""
        fields = entry.model_dump(exclude_defaults=True)
        old = self.entries.get(entry.key)
        if old is None:
            table = tomlkit.table()
            table.update({"name": entry.name, "version": entry.version, "source": entry.source} | fields)
            self._document = tomlkit.parse(f"{self.dumps().rstrip()}\n\n[[bundle]]\n{table.as_string()}".lstrip())
        else:
            table = self._tables[list(self.entries).index(entry.key)]
            for key in table.keys() - fields.keys():
                del table[key]
            table.update({key: value for key, value in fields.items() if value != getattr(old, key)})
        self.entries[entry.key] = entry

    def remove(self, key: tuple[str, str]) -> None:
        del self._tables[list(self.entries).index(key)]
        del self.entries[key]
        if not self.entries:
            del self._document["bundle"]

    def dumps(self) -> str:
        return tomlkit.dumps(self._document)

    @property
    def _tables(self) -> list[Table]:
        tables: list[Table] = self._document.get("bundle", [])
        return tables

    def _check_structure(self) -> None:
        if self._document.get("format", FORMAT) != FORMAT:
            raise self._error(f"this release reads format = {FORMAT} only; upgrade sempkg-agent")
        if unknown := self._document.keys() - {"format", "bundle"}:
            raise self._error(f"{min(unknown)!r} is unknown; each package is a [[bundle]] table")
        if "bundle" in self._document and not isinstance(self._document["bundle"], AoT):
            raise self._error("write each package as a [[bundle]] table, with double brackets")

    def _read_entry(self, number: int, table: Table) -> Entry:
        fields: dict[str, Any] = table.unwrap()
        if isinstance(version := table.get("version"), Integer | Float | Date):
            fields["version"] = version.as_string()  # as typed: 1.10 is not 1.1
        try:
            return Entry.model_validate(fields)
        except (ValidationError, UsageError) as error:
            problem = describe_invalid(error.errors()) if isinstance(error, ValidationError) else str(error)
            raise self._error(f"in [[bundle]] {number} ({fields.get('name', 'no name')}), {problem}") from None

    def _error(self, problem: str) -> WorkspaceError:
        return WorkspaceError(f"{self._path} cannot be used: {problem.rstrip('.')}. Correct the file and try again.")
