"""Decoding files of unknown encoding, and sanitizing text for storage."""

import re

import chardet

# Left to choose among all code pages, a detector reads a short Western text as Baltic or Arabic.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Return the text in `data`, with `\\r\\n` as `\\n`. Binary data comes out with NUL characters in it."""
    return decode_and_name(data)[0]


def decode_and_name(data: bytes) -> tuple[str, str]:
    """Return what `decode` does, and the name of the encoding."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n"), encoding


def storable(text: str) -> str:
    """Sanitize a parser's text: end lines with `\\n`, and replace the NULs and lone surrogates that escapes allow."""
    return _UNSTORABLE.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n")
