"""Reading one file of a source into a document, or saying why it is left out."""

from pathlib import Path, PurePosixPath

from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.documents import DATA, MARKDOWN, PLAIN, RST, Document
from sempkg_agent.bundles.text import decode

MAX_FILE_BYTES = 10_000_000
MINIFIED_LINE_CHARS = 1_000  # the mean length of a line, beyond which code was not written for reading


def _each(language: str, suffixes: str) -> dict[str, str]:
    return dict.fromkeys(suffixes.split(), language)


_UNPARSED = {
    **_each(MARKDOWN, ".md .markdown"),
    **_each(RST, ".rst .rest"),
    **_each(PLAIN, ".txt .text .adoc .asciidoc .org .tex .pod"),
    **_each("source", ".c .h .cc .cpp .hpp .cs .go .java .kt .php .rb .rs .scala .swift .pyx .sh .ps1 .sql .lua .vue"),
}
_BINARY = _each("", ".png .jpg .jpeg .gif .ico .webp .mo .pyc .so .dll .exe .woff .woff2 .ttf .eot .gz .zip .whl .jar")


class UnreadableError(Exception):
    """A file cannot be indexed. The message is the reason, short enough to group files by."""


def read_document(file: Path, path: str) -> Document:
    """The document for `file`, known in its bundle as `path`."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in _BINARY:
        raise UnreadableError("binary")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"larger than {MAX_FILE_BYTES // 1_000_000} MB")
    text = decode(file.read_bytes())
    if "\0" in text:
        raise UnreadableError("binary")
    if not text.strip():
        raise UnreadableError("empty")
    parsed = language_of(path)
    document = Document(path, parsed.name if parsed else _UNPARSED.get(suffix, DATA if suffix else PLAIN), text)
    if document.kind != "docs" and len(text) > MINIFIED_LINE_CHARS * (text.count("\n") + 5):
        raise UnreadableError("minified")
    return document
