"""Finding the names and numbers in an answer that its sources do not hold, and marking them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from sempkg_agent.answering.llm.citations import EvidenceSet
from sempkg_agent.answering.llm.code_names import FLAG, NAME, CodeNames
from sempkg_agent.answering.llm.sources import NUMBER, Sources, is_converted, numbers_in, plain_number
from sempkg_agent.answering.markdown import CODE, UNVERIFIED, standing_alone

REMOVED = "[…]"
SENTENCE_CHARS = 200  # on either side of a number
MAX_SUBJECTS = 20

_SKIPPED = r"\[\d+\]|\]\([^()\s]*\)|\w{2,9}://\S+|^[ >#*]*\d+[.)] |\b(?i:step|option|line)s? \d+(?:[-–]\d+)?"
_AMOUNT = rf"(?<![\w.:/#])(?<!\w-)v?(?P<number>(?>{NUMBER}))(?![-:/]\d|st\b|nd\b|rd\b|th\b)"
_IN_PROSE = rf"{FLAG}|(?<![\w./])_*[A-Za-z]\w*(?:\.{NAME})*(?:\(\))?"
_PIECE = re.compile(
    rf"(?P<code>{CODE})|{_SKIPPED}|{_AMOUNT}|(?P<word>{_IN_PROSE})", re.DOTALL | re.MULTILINE | re.ASCII
)
# Of words in prose. A product's name, such as GitHub or macOS, has none of these shapes.
_IDENTIFIER = re.compile(r"^--|[^\W_]_[^\W_]|\(\)|\b[a-z]{2,}[A-Z][a-z]|[a-z](?:Error|Exception|Warning)$")
_PATH = re.compile(r"\S*[/\\]\S*|[\w.-]+\.(?:[cm]?[jt]s|py|md|rst|txt|json|toml|ya?ml|ini|cfg|log|html)")
_HYPHENATED = re.compile(r"[A-Za-z]\w*(?:-\w+)+")
_VALUE = re.compile(rf"(?:[\w.-]+ ?[=: ] ?)?v?({NUMBER})")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?](?=\s)|\n")
_SUGGESTS = re.compile(r"\b(?:for example|for instance|such as|e\.g\.|say|like)(?!\w)", re.IGNORECASE)


@dataclass(frozen=True)
class Piece:
    """A block of code, a span of it, or a word or number in prose."""

    kind: Literal["block", "span", "word", "number"]
    text: str
    start: int
    end: int
    language: str = ""


Faults = dict[Piece, list[str]]
"""The unsupported names and numbers of each piece that has any."""


def find_unsupported(answer: str, shown: EvidenceSet) -> Faults:
    """Find what neither the evidence, the question nor the bundles hold, and the answer's examples do not define."""
    pieces, sources = list(_pieces(answer)), Sources(shown)
    code, holds = CodeNames(sources.modules), cache(sources.holds_name)
    blocks = [piece.text for piece in pieces if piece.kind == "block"]
    code.learn("\n".join(blocks))
    uses = {piece: list(_names(piece, code)) for piece in pieces}
    numbers = {piece: number for piece in pieces if (number := _stated_number(piece, answer))}
    named = (name for piece in pieces if piece.kind != "block" for name, is_certain in uses[piece] if is_certain)
    subjects, chosen = tuple(dict.fromkeys(named))[:MAX_SUBJECTS], numbers_in("\n".join(blocks))
    holds_number = cache(sources.holds_number)

    def is_held(number: str, sentence: str) -> bool:
        if plain_number(number) in chosen and not _tells_default(sentence):
            return True
        return holds_number(number, sentence, tuple(name for name in subjects if name in sentence) or subjects)

    held = {piece for piece, number in numbers.items() if is_held(number, "".join(_sentence_around(piece, answer)))}
    given = sources.asked_numbers | {plain_number(numbers[piece]) for piece in held}
    converts = cache(lambda number: is_converted(plain_number(number), given))
    faults: Faults = {}
    for piece in pieces:
        found = [
            name for name, is_certain in uses[piece] if not holds(name) and (is_certain or sources.nearly_holds(name))
        ]
        if piece in numbers and not (piece in held or converts(numbers[piece])):
            found.append(numbers[piece])
        if found:
            faults[piece] = list(dict.fromkeys(found))
    return faults


def marked(answer: str, faults: Faults, *, drop: bool) -> str:
    """Mark each fault where it stands, or with `drop` remove it. A block of code is marked on the line after it."""
    for piece, names in reversed(faults.items()):
        written = answer[piece.start : piece.end]
        if drop:
            written = REMOVED if piece.kind == "number" else standing_alone(names).sub(REMOVED, written)
        elif piece.kind == "block":
            indent, fence = re.findall(r"^( *)(`+|~+)", written)[0]
            closing = "" if "\n" in written and written.rstrip().endswith(fence) else f"\n{indent}{fence}"
            listed = ", ".join(f"`{name}` {UNVERIFIED}" for name in names)
            written += f"{closing}\n{indent}In this example: {listed}.\n"
        else:
            written += f" {UNVERIFIED}"
        answer = answer[: piece.start] + written + answer[piece.end :]
    return answer.strip()


def _pieces(answer: str) -> Iterator[Piece]:
    for match in _PIECE.finditer(answer):
        if match["fence"]:
            opening, _, body = match[0].partition("\n")
            language = "".join(opening.strip(" `~").lower().split()[:1])
            yield Piece("block", body.rstrip().removesuffix(match["fence"]), *match.span(), language)
        elif match["ticks"]:
            yield Piece("span", match[0].strip("` "), *match.span())
        elif match["number"]:
            unit = re.match(r"[A-Za-z%]*", answer[match.end() : match.end() + 20])
            yield Piece("number", match["number"], match.start(), match.end() + len(unit[0] if unit else ""))
        elif match["word"] and _IDENTIFIER.search(match[0]):
            yield Piece("word", match[0], *match.span())


def _names(piece: Piece, code: CodeNames) -> Iterator[tuple[str, bool]]:
    """Yield the names that a piece relies on, each with whether it must be the package's."""
    if piece.kind == "block":
        yield from code.uses(piece.text, piece.language)
    elif _HYPHENATED.fullmatch(piece.text):
        yield piece.text, False
    elif setting := re.match(rf"({NAME}) ?[=:] ?(?!=)[^(]*$", piece.text):
        yield from [] if code.is_exempt(setting[1]) else [(setting[1], True)]
    elif piece.kind != "number" and not _PATH.fullmatch(piece.text):
        yield from code.uses(piece.text.removesuffix("()") if piece.kind == "word" else piece.text, "")


def _stated_number(piece: Piece, answer: str) -> str | None:
    """Return the number that a piece gives as a fact. One that is only suggested, or used in code, is none."""
    if piece.kind == "block" or not (value := _VALUE.fullmatch(piece.text)):
        return None
    before, after = _sentence_around(piece, answer)
    is_alone = value.start(1) <= 1
    return value[1] if not _SUGGESTS.search(before) and (is_alone or _tells_default(before + after)) else None


def _tells_default(sentence: str) -> bool:
    return "default" in sentence.lower()


def _sentence_around(piece: Piece, answer: str) -> tuple[str, str]:
    """Return a piece's sentence in two parts: what comes before the piece, and the rest."""
    before = _SENTENCE_END.split(answer[max(piece.start - SENTENCE_CHARS, 0) : piece.start])[-1]
    return before, piece.text + _SENTENCE_END.split(answer[piece.end : piece.end + SENTENCE_CHARS])[0]
