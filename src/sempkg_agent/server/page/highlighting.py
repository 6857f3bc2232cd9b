"""Highlight source code as HTML, line by line."""

from html import escape
from pathlib import PurePosixPath

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.util import ClassNotFound

MAX_HIGHLIGHTED_CHARS = 300_000  # about a second of lexing; anything longer is shown plain
MAX_HIGHLIGHTED_LINE = 2_000  # lexers backtrack badly on minified text

# The first that contains a token names its colour.
_COLOURS = {
    token.Comment: "t-comment",
    token.String: "t-string",
    token.Number: "t-number",
    token.Keyword.Constant: "t-number",
    token.Keyword: "t-keyword",
    token.Operator.Word: "t-keyword",
    token.Name.Tag: "t-keyword",
    token.Name.Function: "t-name",
    token.Name.Class: "t-name",
    token.Name.Decorator: "t-name",
    token.Generic.Heading: "t-name",
    token.Generic.Subheading: "t-name",
    token.Generic.Inserted: "t-string",
    token.Generic.Deleted: "t-removed",
}
COLOUR_CLASSES = set(_COLOURS.values())


def highlighted_lines(text: str, language: str = "", path: str = "") -> list[str]:
    """Return one piece of HTML for each line of `text`, whose characters it keeps."""
    lines = text.split("\n")
    is_small = len(text) <= MAX_HIGHLIGHTED_CHARS and max(map(len, lines)) <= MAX_HIGHLIGHTED_LINE
    lexer = _lexer(language, path) if is_small else None
    tokens = [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(f"{text}\n")] if lexer else []
    if "".join(value for _, value in tokens) != f"{text}\n":  # some lexers drop or reorder text
        return list(map(escape, lines))
    rows = [""]
    for kind, value in tokens:
        colour = next((name for family, name in _COLOURS.items() if token.is_token_subtype(kind, family)), None)
        first, *rest = (
            f'<span class="{colour}">{escape(piece)}</span>' if colour and piece else escape(piece)
            for piece in value.split("\n")
        )
        rows[-1] += first
        rows += rest
    return rows[:-1]


def code_block(text: str, language: str = "") -> str:
    """Return `text` as a highlighted `<pre>` block."""
    rows = "\n".join(highlighted_lines(text.strip("\n"), language))
    return f"<pre><code>{rows}</code></pre>"


def _lexer(language: str, path: str) -> Lexer | None:
    try:
        return find_lexer_class_by_name(language)()
    except ClassNotFound:
        by_name = find_lexer_class_for_filename(PurePosixPath(path).name) if path else None
        return by_name() if by_name else None
