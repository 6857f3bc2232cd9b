"""A number as a spreadsheet shows it under a format code, such as `0.0%` or `#,##0 "rpm"`.

Dates are written year first whatever their format, since `03/04` means one day here and another there.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile
from operator import eq, ge, gt, le, lt, ne

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].|(?i:General)|[eE][-+]0+|[#?]+/[#?\d]+|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<>|[<>]=?|=) *(-?\d+\.?\d*)]")
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
_PLACEHOLDERS = ("0", "#", "?")
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)  # enough for any float under any code
_MAX_CODE_CHARS = 255
_MAX_PLAIN_DIGITS = 15


def formatted(number: float, code: str) -> str:
    """Return `number` with the code's digits, signs and units."""
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import from_excel

    value = Decimal(f"{number:.15g}")  # a spreadsheet keeps 15 digits
    if code == "General" or len(code) > _MAX_CODE_CHARS or not value.is_finite():
        return _general(value)
    if is_date_format(code):
        return date_text(from_excel(number))
    sections = _sections(code)
    if _CONDITION.search(code):
        met = next((section for section in sections if _meets(value, section)), ["General"])
        return "-" * (value < 0 and "-" not in met) + _section_text(abs(value), met)
    position = 1 if value < 0 else 2 if value == 0 else 0
    if position < len(sections):
        text = _section_text(abs(value), sections[position])
        is_signed_by_colour = value < 0 and text and not re.search(r"[-−(]", text)
        return "-" * bool(is_signed_by_colour) + text
    return "-" * (value < 0) + _section_text(abs(value), sections[0])


def formatted_text(text: str, code: str) -> str:
    """Return `text` with what a code such as `@" pcs"` puts around it."""
    section = next((tokens for tokens in _sections(code) if "@" in tokens), ["@"])
    return "".join(text if token == "@" else _literal(token) for token in section)


def date_text(moment: date | time | timedelta) -> str:
    """Write a date, a time or a duration, without the parts at its end that are zero."""
    if isinstance(moment, timedelta):
        minutes, seconds = divmod(round(abs(moment.total_seconds())), 60)
        return f"{'-' * (moment.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(moment, datetime) and moment.time() == time():
        return moment.date().isoformat()
    return str(moment).removesuffix(":00")


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    """Split a code into the tokens for positive numbers, negative ones and zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _meets(value: Decimal, section: list[str]) -> bool:
    conditions = filter(None, map(_CONDITION.fullmatch, section))
    return all(_COMPARISONS[each[1]](value, Decimal(each[2])) for each in conditions)


def _section_text(value: Decimal, tokens: list[str]) -> str:
    value *= 100 ** tokens.count("%")
    if fraction := next((token for token in tokens if re.fullmatch(r"[#?]+/[#?\d]+", token)), None):
        prefix = _literals(list(takewhile(lambda token: token not in (*_PLACEHOLDERS, fraction), tokens)))
        return prefix + _fraction(value, fraction.partition("/")[2]) + _literals(tokens[tokens.index(fraction) + 1 :])
    places = [at for at, token in enumerate(tokens) if token in _PLACEHOLDERS]
    if not places:
        return "".join(_general(value) if t.lower() in ("general", "@") else _literal(t) for t in tokens).strip()
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    while tokens[end : end + 1] == [","]:  # each comma after the digits drops three of them
        value, end = value / 1000, end + 1
    mask, suffix = tokens[start : places[-1] + 1], tokens[end:]
    if suffix and re.fullmatch(r"[eE][-+]0+", suffix[0]):
        decimals = len(mask) - mask.index(".") - 1 if "." in mask else 0
        return f"{_literals(tokens[:start])}{float(value):.{decimals}E}{_literals(suffix[1:])}".strip()
    return f"{_literals(tokens[:start])}{_digits(value, mask)}{_literals(suffix)}".strip()


def _digits(value: Decimal, mask: list[str]) -> str:
    """Fill a mask such as `#,##0.0#` or `000-00` with a number."""
    point = mask.index(".") if "." in mask else len(mask)
    decimals = [token for token in mask[point:] if token in _PLACEHOLDERS]
    whole, _, fraction = f"{value.quantize(Decimal(10) ** -len(decimals), context=_EXACT):f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    whole = whole.lstrip("0").rjust(mask[:point].count("0"), "0")
    if "," in mask[:point]:
        whole = f"{int(whole):,}" if whole else ""
    else:
        rest, whole = whole, ""
        for token in reversed(mask[:point]):
            if token in _PLACEHOLDERS:
                rest, whole = rest[:-1], rest[-1:] + whole
            else:
                whole = _literal(token) + whole
        whole = rest + whole
    return f"{whole}.{fraction}" if fraction else whole


def _fraction(value: Decimal, denominator: str) -> str:
    if denominator.isdigit():
        nearest = Fraction(round(value * int(denominator)), int(denominator))
    else:
        nearest = Fraction(value).limit_denominator(10 ** len(denominator) - 1)
    return " ".join(str(part) for part in divmod(nearest, 1) if part) or "0"


def _general(value: Decimal) -> str:
    return f"{value:f}" if abs(value.adjusted()) < _MAX_PLAIN_DIGITS else f"{value:E}"


def _literals(tokens: list[str]) -> str:
    return "".join(map(_literal, tokens))


def _literal(token: str) -> str:
    match token[0]:
        case '"':
            return token[1:-1]
        case "[":  # a colour, or a currency as in `[$€-407]`
            return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
        case "\\":
            return token[1:]
        case "_" | "*":  # padding
            return ""
    return token
