"""The two Lance tables in which sempkg keeps text. Importing this module takes seconds."""

# mypy: disable-error-code="import-untyped"

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import lancedb
import pyarrow
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet


class Table(NamedTuple):
    extension: str
    """Also the name of its folder."""
    name: str


DOCS = Table("lance", "docs")
CODE = Table("code", "code")


class DocsRow(NamedTuple):
    path: str
    """The file's path, `#` and the chunk's number."""
    content: str
    start_line: int = 0
    end_line: int = 0
    start_byte: int = 0
    end_byte: int = 0


class CodeRow(NamedTuple):
    path: str
    symbol: str
    kind: str
    signature: str
    content: str
    start_line: int
    end_line: int


Row = TypeVar("Row", DocsRow, CodeRow)

_TYPES = {str: pyarrow.string(), int: pyarrow.uint32()}  # sempkg misreads any wider type
_BASE_PATHS = 18  # the field of a Lance manifest that lists other folders or object stores


def is_comment(line: str) -> bool:
    """Return whether a line is a comment by sempkg's rule, which is the same for every language."""
    return line.lstrip().startswith(("//", "#", "/*", "*", "--", "%"))


def read_table(bundle: Path, table: Table, row: type[Row]) -> list[Row]:
    """Return the rows of a table. Raises ValueError if it is not such a table."""
    if any(map(_has_external_paths, (bundle / table.extension).rglob("*.manifest*"))):
        raise ValueError(f"{table.extension}/{table.name}.lance keeps its data outside the bundle")
    try:
        opened = lancedb.connect(bundle / table.extension).open_table(table.name)
        schema = pyarrow.schema(field for field in _schema(row) if field.name in opened.schema.names)
        found = opened.search().select(schema.names).limit(None).to_arrow().select(schema.names).cast(schema)
        return [row(**values) for values in found.to_pylist()]
    except (RuntimeError, OSError, ValueError, TypeError, pyarrow.ArrowException):
        raise ValueError(f"{table.extension}/{table.name}.lance cannot be read") from None


def write_table(bundle: Path, table: Table, rows: Sequence[Row]) -> None:
    """Write a table with the full-text index that sempkg needs to search it."""
    data = pyarrow.Table.from_pylist([row._asdict() for row in rows], _schema(type(rows[0])))
    written = lancedb.connect(bundle / table.extension).create_table(table.name, data)
    written.create_fts_index("content")  # deprecated, but the last release for Intel Macs lacks its successor


def _has_external_paths(manifest: Path) -> bool:
    """Return whether a Lance manifest names other locations, from which Lance would fetch.

    The file's last 16 bytes begin with where its message is, after a 4-byte length.
    """
    data = manifest.read_bytes()
    start = int.from_bytes(data[-16:-8], "little") + 4
    message = data[start : start + int.from_bytes(data[start - 4 : start], "little")]
    try:
        return any(field.field_number == _BASE_PATHS for field in UnknownFieldSet(Empty.FromString(message)))
    except DecodeError:
        raise ValueError(f"{manifest.name} cannot be read") from None


def _schema(row: type[Row]) -> pyarrow.Schema:
    return pyarrow.schema(
        pyarrow.field(name, _TYPES[kind], nullable=False) for name, kind in row.__annotations__.items()
    )
