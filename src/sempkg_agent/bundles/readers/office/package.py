"""What all office files share: the zip around them with its limits, and the XML inside."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from sempkg_agent.bundles.documents import UnreadableError

MAX_PARTS = 50_000
MAX_UNZIPPED_BYTES = 1_000_000_000
MAX_XML_BYTES = 100_000_000  # parsed, it takes about ten times as much memory

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

HIDDEN = "hidden text, left out"
COMMENTS = "its comments, left out"
EMBEDDED = "an embedded file, left out"

Element = Any  # of lxml, which the libraries hand over without types
Part = Any  # of python-docx or python-pptx, which have the same interface

_DAMAGE: tuple[type[Exception], ...] = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError),  # a bad offset is an OSError
    # The libraries trust the parts.
    *(SyntaxError, LookupError, ValueError, AttributeError, TypeError, ArithmeticError),
)
_OLE = b"\xd0\xcf\x11\xe0"  # how both an encrypted file and a renamed one of the old formats begin


@contextmanager
def opened(file: Path, noun: str, *library_errors: type[Exception]) -> Iterator[IO[bytes]]:
    """Open an office file that is within the limits. Damage that shows inside the block raises `UnreadableError`."""
    with file.open("rb") as stream:
        if stream.read(len(_OLE)) == _OLE:
            raise UnreadableError(f"encrypted, or an old format; save it as {file.suffix.lower()} without a password")
        try:
            _check_size(zipfile.ZipFile(stream).infolist())
            yield stream
        except _DAMAGE + library_errors:
            raise UnreadableError(f"not a valid {noun}; open it and save it again") from None


def name_of(element: Element) -> str:
    """Return an element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def xml_of(part: Part) -> Element:
    from lxml import etree

    return etree.fromstring(part.blob, etree.XMLParser(resolve_entities=False))


def related(part: Part, *kinds: str) -> list[Part]:
    """Return the parts of these kinds, such as `styles`, that `part` refers to."""
    return [each.target_part for each in part.rels.values() if each.reltype.rpartition("/")[2] in kinds]


def _check_size(parts: list[zipfile.ZipInfo]) -> None:
    xml = sum(part.file_size for part in parts if part.filename.lower().endswith((".xml", ".rels")))
    if len(parts) > MAX_PARTS or xml > MAX_XML_BYTES or sum(part.file_size for part in parts) > MAX_UNZIPPED_BYTES:
        raise UnreadableError("too large once unzipped; split it")
