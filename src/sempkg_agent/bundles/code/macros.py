"""Blanking the preprocessor constructs that no grammar can parse. Every other byte keeps its offset."""

import re

MAX_CONDITIONS = 20  # nested deeper than this, every branch stays

_CONDITION = re.compile(
    rb"^[ \t]*#[ \t]*(?P<word>if(?:n?def)?|el(?:se|if)\w*|endif)\b(?P<never> +0\s*?$)?(?:\\\r?\n|(?!/\*).)*",
    re.MULTILINE,
)
_CAPITALS = rb"_*[A-Z][A-Z0-9_]{0,80}\b"
_MACRO = rb"(?:_*[A-Z][A-Z0-9_]{2,80}|__(?!attribute__|declspec)[a-z_]{1,80})\b"
_ARGUMENTS = rb"[ \t]*\((?:[^()\n]|\([^()\n]*\)){0,200}\)"
_SPECIFIER = (
    rb"(?:static|extern|inline|const|constexpr|virtual|explicit|friend|typedef|volatile|mutable|struct|enum|union)\b"
)
_STATEMENT = rb"(?:return|else|case|new|throw|if|while|for|do|class)\b"
_NAME_AFTER = rb"[\s*&]{1,80}[\w:~]+[ \t]*"
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))

# Each pattern's groups are blanked.
_DECORATIONS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # int name OF((int)); which wraps a prototype's parameters
        rb"(?:\b(?!define\b)_?[a-z]\w{0,80}|\w\))[ \t]{1,80}(%s[ \t]*\()\([^;{}]{0,1000}\)(\));" % _CAPITALS,
        # int (name) (int); which keeps a macro of that name away
        rb"^(?!%s)\w[\w \t]{0,200}[ *]{1,80}(\()\w{1,80}(\))[ \t]*\(" % _STATEMENT,
        # int name(a) int a; {
        rb"\w ?\([\w, \t\n]{1,500}\)[ \t]*\n((?:[ \t]*\w[^;{}=#\n]{0,200};[^\n]{0,200}\n){1,20})\{",
        # class API Name {
        rb"\b(?:class|struct) +(%s(?:%s)?)(?= +(?!final\b)\w+(?: +final)?\s*[:{])" % (_MACRO, _ARGUMENTS),
        # BEGIN_NAMESPACE, alone on a line after a declaration
        rb"(?:[;{}/] ?|^#.*|\A)\n\s{0,80}?^[ \t]*(%s)(?=[ \t]*\n\s{0,80}[^\s},=(|])(?!\s*\w+\s*\()" % _MACRO,
        # BASE_FIELDS, alone on a line beside another, or last in a struct
        rb"^((?:[ \t]*%s ?\n){2,20})(?!\s{0,80}\w+\s*\()" % _MACRO,
        rb"; ?\n\s{0,80}(%s)(?=\s{1,80}\})" % _MACRO,
        # API int name(
        rb"^[ \t]*(?:%s +)*(%s)(?=\s{1,80}(?:%s +)*(?!%s)[\w:]+(?:<[^;(){}\n]{0,200}>)?%s[\w(;])"
        % (_SPECIFIER, _MACRO, _SPECIFIER, _SPECIFIER, _NAME_AFTER),
        # int CALL name(
        rb"^[ \t]*(?:%s +)*(?!%s|%s)(?:\w+[ *]+){1,3}(%s)(?=%s[(\[=;])"
        % (_SPECIFIER, _SPECIFIER, _STATEMENT, _MACRO, _NAME_AFTER),
        # void name() const NOEXCEPT;
        rb"^[ \t]*(?!%s)[\w~][^=;{}#\n]{0,200}?\)(?: const)?\s{1,80}(%s(?:%s)?)(?=\s*(?:[;{:]|override|= ))"
        % (_STATEMENT, _MACRO, _ARGUMENTS),
        # int name GUARDED_BY(lock);
        rb"^[ \t]*(?:%s +)*(?!%s|%s)[\w:]+(?:<.{0,200}>)?[ *&]+(?!const\b)[a-z]\w* +(%s%s)(?= *[;=])"
        % (_SPECIFIER, _SPECIFIER, _STATEMENT, _MACRO, _ARGUMENTS),
        # local int name(
        rb"^(?!%s|%s|unsigned|signed|long|short|template|using)([a-z]+) +(?=(?!const\b)[a-z]\w*[ *]+\w)"
        % (_SPECIFIER, _STATEMENT),
    )
]


def blank_macros(source: bytes) -> bytes:
    """Blank the conditionals of C and C++, and the macros that decorate their declarations."""
    blanked = bytearray(blank_conditionals(source).replace(b"\r\n", b" \n"))
    for pattern in _DECORATIONS:
        for start, end in [span for found in pattern.finditer(blanked) for span in found.regs[1:]]:
            _blank(blanked, start, end)
    return bytes(blanked)


def blank_conditionals(source: bytes) -> bytes:
    """Blank conditional directives.

    The branches of each `#if` stay, but for `#if 0` and later ones that would open or close a bracket twice.
    """
    blanked = bytearray(source)
    branches: list[re.Match[bytes]] = []
    for found in _CONDITION.finditer(source):
        _blank(blanked, *found.span())
        if branches and not found["word"].startswith(b"if"):
            opening = branches.pop()
            branch = blanked[opening.end() : found.start()] if len(branches) < MAX_CONDITIONS else b""
            is_uneven = branch.count(b"{") != branch.count(b"}") or branch.count(b"(") != branch.count(b")")
            if branch and (opening["never"] or (is_uneven and opening["word"].startswith(b"el"))):
                _blank(blanked, opening.end(), found.start())
        if found["word"] != b"endif":
            branches.append(found)
    return bytes(blanked)


def _blank(source: bytearray, start: int, end: int) -> None:
    source[start:end] = source[start:end].translate(_BLANKS)
