"""Writing in plain text what a page shows by position or by font: raised and lowered runs, and symbols."""

import re
from collections.abc import Iterable
from enum import Enum
from itertools import groupby

UNKNOWN = "\ufffd"
SYMBOL = re.compile("[\uf000-\uf0ff]")  # where Windows keeps the 256 characters of a symbol font

_SYMBOL_FONT = re.compile(r"(?:[A-Z]{6}\+)?(Symbol|Webdings|Wingdings) ?([23])?(?:MT|-Regular)?")
_PLAIN_WHEN_RAISED = re.compile(r"st|nd|rd|th|[®™©°*†‡]+")


class Script(Enum):
    """Where a run stands against its line: its mark, the characters that Unicode has in that place, and those."""

    NORMAL = ("", "", "")
    SUPER = ("^", "0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
    SUB = ("_", "0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")

    def write(self, text: str) -> str:
        """Return `text` as in `10⁶` and `H₂O`, or else as in `e^(kt)` and `V_max`."""
        mark, plain, shifted = self.value
        if not mark or not (core := text.strip()) or (self is Script.SUPER and _PLAIN_WHEN_RAISED.fullmatch(core)):
            return text
        if set(core) <= set(plain):
            return text.translate(str.maketrans(plain, shifted))
        is_one_piece = len(core) == 1 or (self is Script.SUB and core.isalnum())
        return text.replace(core, f"{mark}{core}" if is_one_piece else f"{mark}({core})")


SCRIPTS = {"superscript": Script.SUPER, "subscript": Script.SUB}
"""By the names that Word and Excel give them."""


def join_runs(runs: Iterable[tuple[str, Script]]) -> str:
    """Join runs of text, so that neighbours in the same place are raised or lowered as one."""
    groups = groupby((run for run in runs if run[0]), key=lambda run: run[1])
    return "".join(script.write("".join(text for text, _ in group)) for script, group in groups)


def in_font(text: str, font: str) -> str:
    """Return the characters that `text` shows in `font`, where `m` in Symbol is `μ`."""
    if not (family := _SYMBOL_FONT.fullmatch(font)):
        return text
    from mammoth.docx.dingbats import dingbats

    name = " ".join(filter(None, family.groups()))
    codes = (ord(character) & 0xFF if SYMBOL.match(character) else ord(character) for character in text)
    return "".join(chr(dingbats.get((name, code), code if code > 0xFF else ord(UNKNOWN))) for code in codes)
