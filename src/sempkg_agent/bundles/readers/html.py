"""HTML pages. The text stays the file's own; one that was saved without line breaks is given some."""

import re

from sempkg_agent.bundles.documents import HTML, REFLOWED, Document

CROWDED_LINE_CHARS = 2_000  # a longer line that holds several blocks is too much to cite at once
CROWDED_LINE_BLOCKS = 3

_TEMPLATE_FOLDER = re.compile(r"(^|/)(_?templates|jinja2)/")
_BLOCK_EDGE = re.compile(
    r"(?=<(?:h[1-6]|p|li|dt|tr|pre|div|table|section|body|title|img|script|style|svg)[\s>])"
    r"|(?<=</script>)|(?<=</style>)|(?<=</svg>)|(?<=<br>)",
    re.IGNORECASE,
)


def read_html(path: str, text: str) -> Document | None:
    """None for a template, which is a program's source rather than a page to read."""
    if text.lstrip().startswith(("{%", "{{", "{#")) or (_TEMPLATE_FOLDER.search(path) and "{" in text):
        return None
    reflowed = "\n".join(map(_reflowed, text.split("\n")))
    return Document(path, HTML if reflowed == text else HTML + REFLOWED, reflowed)


def _reflowed(line: str) -> str:
    if len(line) <= CROWDED_LINE_CHARS:
        return line
    blocks = list(filter(None, _BLOCK_EDGE.split(line)))
    return "\n".join(blocks) if len(blocks) > CROWDED_LINE_BLOCKS else line
