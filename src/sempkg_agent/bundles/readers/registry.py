"""Reading one file of a source into a document, or saying why it is left out."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.decoding import decode_and_name
from sempkg_agent.bundles.documents import DATA, MARKDOWN, MDX, PLAIN, RST, Document, UnreadableError
from sempkg_agent.bundles.readers.built_sites import is_site_machinery
from sempkg_agent.bundles.readers.json_records import read_json
from sempkg_agent.bundles.readers.notebook import read_notebook
from sempkg_agent.bundles.readers.office.slides import read_slides
from sempkg_agent.bundles.readers.office.word import read_word
from sempkg_agent.bundles.readers.office.workbook import read_workbook
from sempkg_agent.bundles.readers.tables import read_table
from sempkg_agent.bundles.readers.web_page import read_html
from sempkg_agent.bundles.readers.wiki import is_wiki_export, read_wiki
from sempkg_agent.bundles.readers.yaml_records import read_yaml

__all__ = ["UnreadableError", "read_document"]

MAX_FILE_BYTES = 10_000_000
MAX_EXTRACTED_FILE_BYTES = 500_000_000  # a manual or a notebook is mostly pictures
MAX_EXTRACTED_CHARS = 50_000_000
MINIFIED_LINE_CHARS = 1_000  # the mean length of a line, beyond which code was not written for reading
MAX_POINTER_BYTES = 1_024

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_SPHINX_MARKUP = re.compile(
    r"^\.\. (?:[\w:-]+::|_[\w-]+:)|:[a-z]+:`|(?<!`)``\w", re.MULTILINE
)  # some manuals are all .txt


def _read_pdf(file: Path, path: str) -> Document:
    from sempkg_agent.bundles.readers.pdf.reader import read_pdf  # PDFium is slow to load

    return read_pdf(file, path)


_EXTRACTORS: dict[str, Callable[[Path, str], Document]] = {
    ".pdf": _read_pdf,
    **dict.fromkeys([".docx", ".docm", ".dotx"], read_word),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    ".pptx": read_slides,
    ".ipynb": read_notebook,
}
# Each takes the path and the text, and gives None for text that is not what its suffix says.
_PARSERS: dict[str, Callable[[str, str], Document | None]] = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], read_html),
    **dict.fromkeys([".json", ".jsonc", ".jsonl", ".ndjson"], read_json),
    **dict.fromkeys([".yaml", ".yml"], read_yaml),
    **dict.fromkeys([".csv", ".tsv"], read_table),
}


def _by_suffix(value: str, suffixes: str) -> dict[str, str]:
    return dict.fromkeys(suffixes.split(), value)


_UNPARSED = {
    **_by_suffix(MARKDOWN, ".md .markdown"),
    **_by_suffix(MDX, ".mdx"),
    **_by_suffix(RST, ".rst .rest"),
    **_by_suffix(PLAIN, ".txt .text .adoc .asciidoc .org .tex .pod"),
    **_by_suffix("source", ".pyx .sh .ps1 .sql .lua .vue"),
}
_UNSUPPORTED = {
    **_by_suffix("binary", ".png .jpg .jpeg .gif .ico .webp .mo .pyc .so .dll .exe .woff .woff2 .ttf .eot"),
    **_by_suffix("binary", ".gz .whl .jar"),
    **_by_suffix("an archive; add it by itself", ".zip"),
    **_by_suffix("another document format; save it as .docx or PDF", ".doc .odt .rtf .pages"),
    **_by_suffix("another spreadsheet format; save it as .xlsx", ".xls .xlsb .ods .numbers"),
    **_by_suffix("another presentation format; save it as .pptx", ".ppt .pptm .ppsx .odp"),
}


def read_document(file: Path, path: str) -> Document:
    """Read `file` as the document that its bundle knows as `path`, or raise `UnreadableError`."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in _UNSUPPORTED:
        raise UnreadableError(_UNSUPPORTED[suffix])
    if is_site_machinery(file, path):
        raise UnreadableError("a built site's theme or index")
    extract = read_wiki if suffix == ".xml" and is_wiki_export(file) else _EXTRACTORS.get(suffix)
    size, limit = file.stat().st_size, MAX_EXTRACTED_FILE_BYTES if extract else MAX_FILE_BYTES
    if size > limit:
        raise UnreadableError(f"larger than {limit // 1_000_000} MB")
    if size < MAX_POINTER_BYTES and file.read_bytes().startswith(_LFS_POINTER):
        raise UnreadableError("only a Git LFS pointer; run `git lfs pull` and add the folder")
    document = extract(file, path) if extract and size else _read_text(file, path, suffix)
    if not document.text.strip():
        raise UnreadableError("empty")
    if len(document.text) > MAX_EXTRACTED_CHARS:
        raise UnreadableError(f"more than {MAX_EXTRACTED_CHARS // 1_000_000} million characters; split it")
    return document


def _read_text(file: Path, path: str, suffix: str) -> Document:
    text, encoding = decode_and_name(file.read_bytes())
    if "\0" in text:
        raise UnreadableError("binary")
    is_certain = text.isascii() or encoding.lower().startswith("utf")
    return replace(_parse(text, path, suffix), guessed_encoding=None if is_certain else encoding)


def _parse(text: str, path: str, suffix: str) -> Document:
    if suffix in _PARSERS and (structured := _PARSERS[suffix](path, text)):
        return structured
    if suffix == ".txt" and _SPHINX_MARKUP.search(text):
        return Document(path, RST, text)
    parsed = language_of(path)
    document = Document(path, parsed.name if parsed else _UNPARSED.get(suffix, DATA if suffix else PLAIN), text)
    if document.kind != "docs" and len(text) > MINIFIED_LINE_CHARS * (text.count("\n") + 5) and text.strip():
        raise UnreadableError("minified")
    return document
