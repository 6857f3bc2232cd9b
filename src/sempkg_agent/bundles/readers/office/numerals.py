"""The numbers of list items, in the styles that Word and PowerPoint share."""

_ROMAN = [
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc")),
    *((50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
]
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
_MAX_IN_LETTERS = 4_000


def numeral(number: int, style: str) -> str:
    """Write `number` in one of Word's styles, such as `lowerRoman`. Styles of other scripts give digits."""
    if style == "none":
        return ""
    if not (style.startswith(("lower", "upper")) and 0 < number < _MAX_IN_LETTERS):
        return f"{number:02}" if style == "decimalZero" else str(number)
    repeats, letter = divmod(number - 1, len(_ALPHABET))
    text = _roman(number) if style.endswith("Roman") else _ALPHABET[letter] * (repeats + 1)
    return text.upper() if style.startswith("upper") else text


def _roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN:
        count, number = divmod(number, value)
        text += letters * count
    return text
