"""Mending the words that are broken at the end of a line, without losing a hyphen that belongs to them."""

import re
from collections.abc import Sequence

BROKEN_WORD = "\ufffe"  # PDFium's mark for a hyphen at the end of a line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BREAK = re.compile(rf"{BROKEN_WORD}(?:[\n ](?=([^\s|{BROKEN_WORD}]+)))?")
_LETTERS = re.compile(r"[^\W\d_]*")
_MAX_WORD_CHARS = 60


def mend_hyphens(pages: Sequence[str]) -> list[str]:
    """Join each broken word. How the document spells it elsewhere decides whether the hyphen stays."""
    if not any(BROKEN_WORD in page for page in pages):
        return list(pages)
    pieces = {piece for page in pages for piece in page.replace(f"{BROKEN_WORD}\n", BROKEN_WORD).lower().split()}
    words = set(_WORD.findall(" ".join(piece for piece in pieces if BROKEN_WORD not in piece)))
    words |= {part for word in words if "-" in word for part in word.split("-")}

    def joint(match: re.Match[str]) -> str:
        head = match.string[max(0, match.start() - _MAX_WORD_CHARS) : match.start()].split()[-1:]
        return "" if head and match[1] and not _is_own_hyphen(head[0], match[1], words) else "-"

    return [_BREAK.sub(joint, page) for page in pages]


def _is_own_hyphen(head: str, tail: str, words: set[str]) -> bool:
    left, right = _letters(head[::-1])[::-1], _letters(tail)
    if not (left and right):
        return True  # no typesetter breaks beside a digit or a sign
    hyphenated, solid = f"{left}-{right}".lower(), (left + right).lower()
    if (hyphenated in words) != (solid in words):
        return hyphenated in words
    if "-" in head or "-" in tail or left[-1].isupper() != right[0].isupper():
        return True
    return solid not in words and left.lower() in words and right.lower() in words


def _letters(text: str) -> str:
    match = _LETTERS.match(text)
    return match[0] if match else ""
