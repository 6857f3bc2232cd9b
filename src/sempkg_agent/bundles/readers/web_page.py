"""Reading HTML: breaking up overlong lines, and extracting the headings and visible text of each line."""

import re
from html.parser import HTMLParser

from sempkg_agent.bundles.documents import HTML, REFLOWED, Document
from sempkg_agent.bundles.readers.outline import Heading, Outline

EMBEDDED_LINE_CHARS = 2_000  # a longer line that shows nothing is a picture or a font
REFLOW_LINE_CHARS = 2_000  # a longer line that holds several blocks is too much to cite at once
REFLOW_LINE_BLOCKS = 3

_INVISIBLE_TAGS = frozenset({"script", "style", "svg"})
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_INLINE = frozenset({"a", "abbr", "b", "code", "em", "font", "i", "kbd", "mark", "span", "strong", "sub", "sup", "u"})
_PERMALINK_MARKS = "¶#🔗\u200b\uf0c1 "


_TEMPLATE_FOLDER = re.compile(r"(^|/)(_?templates|jinja2)/")
_TEMPLATE_TAGS = ("{%", "{{", "{#")
_CODE = re.compile(r"(`++).*?\1", re.DOTALL)
_LANDMARK = re.compile(r"""<main\b|role=["']?main\b""", re.IGNORECASE)
_BLOCK_EDGE = re.compile(
    r"(?=<(?:h[1-6]|p|li|dt|tr|pre|div|table|section|body|title|img|script|style|svg)[\s>])"
    r"|(?<=</script>)|(?<=</style>)|(?<=</svg>)|(?<=<br>)",
    re.IGNORECASE,
)


class WebPage(HTMLParser):
    """The visible text, outline and hidden lines of an HTML document."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.outline = Outline([])
        self._visible: list[list[str]] = [[] for _ in range(len(document.lines) + 2)]
        self._non_text_lines: set[int] = set()
        self._opened: dict[str, int] = {}  # the line of each <pre> or unseen element that is still open
        self._heading: Heading | None = None
        self.feed(document.text.replace("<![", "<!-"))  # some Pythons raise on Word's marked sections
        self.rawdata = self.rawdata.replace("<", "&lt;")  # an unfinished tag, which `close` would rescan at each `<`
        self.close()
        self._non_text_lines.update(n for n, line in enumerate(document.lines, 1) if len(line) > EMBEDDED_LINE_CHARS)
        self.hidden = {line for line in self._non_text_lines if not self.words(line, line)}
        """The lines that hold only scripts, styles and pictures."""

    def words(self, start: int, end: int) -> str:
        """Return the text of these lines, without tags and with entities resolved."""
        return " ".join(" ".join(map("".join, self._visible[start : end + 1])).split())

    def is_bare(self, heading: Heading, end: int) -> bool:
        """Return whether the section that ends at `end` shows its heading alone."""
        return without_permalink(self.words(heading.line, end)) == heading.title

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        line = self.getpos()[0]
        if tag in _LEVELS or tag == "p":
            self._end_heading()
        if tag in _LEVELS:
            self._heading = Heading(line, _LEVELS[tag], "")
        elif tag in _INVISIBLE_TAGS or tag == "pre":
            self._opened.setdefault(tag, line)
        if tag == "sup" and "".join(self._visible[line][-1:])[-1:].isdigit():
            self.handle_data("^")  # or 10<sup>6</sup> would be found as 106
        elif tag not in _INLINE:
            self.handle_data(f" {' '.join((dict(attrs).get('alt') or '').split())} ")

    def handle_endtag(self, tag: str) -> None:
        if tag in _LEVELS:
            self._end_heading()
        elif tag in self._opened:
            lines = range(self._opened.pop(tag), self.getpos()[0] + 1)
            (self.outline.fenced if tag == "pre" else self._non_text_lines).update(lines)
        if tag not in _INLINE:
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if not _INVISIBLE_TAGS.isdisjoint(self._opened):
            return
        for line, text in enumerate(data.split("\n"), self.getpos()[0]):
            self._visible[min(line, len(self._visible) - 2)].append(text)  # `&#10;` is a break in the data alone
        if self._heading:
            self._heading = self._heading._replace(title=(self._heading.title + data)[:EMBEDDED_LINE_CHARS])

    def _end_heading(self) -> None:
        heading, self._heading = self._heading, None
        if heading and (title := without_permalink(" ".join(heading.title.split()))):
            self.outline.headings.append(heading._replace(title=title))


def read_html(path: str, text: str) -> Document | None:
    """Return the content of a site's page, or any other page with its overlong lines reflowed.

    A template is source code and not a page, and gives None.
    """
    from sempkg_agent.bundles.readers.site_page import read_site_page  # Beautiful Soup is slow to load

    if text.lstrip().startswith(_TEMPLATE_TAGS):
        return None
    page = read_site_page(path, text) if _LANDMARK.search(text) else None
    if _TEMPLATE_FOLDER.search(path) and "{" in text:  # which a manual's page about templates holds only as code
        prose = _CODE.sub("", page.text) if page else ""
        return None if any(tag in prose for tag in _TEMPLATE_TAGS) else page
    if page:
        return page
    reflowed = "\n".join(map(_reflow, text.split("\n")))
    return Document(path, HTML if reflowed == text else HTML + REFLOWED, reflowed)


def without_permalink(title: str) -> str:
    return title if title.endswith(("C#", "F#")) else title.strip(_PERMALINK_MARKS)


def _reflow(line: str) -> str:
    if len(line) <= REFLOW_LINE_CHARS:
        return line
    blocks = list(filter(None, _BLOCK_EDGE.split(line)))
    return "\n".join(blocks) if len(blocks) > REFLOW_LINE_BLOCKS else line
