"""The structure of a prose document: its headings, and the code fences that must stay whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt

from sempkg_agent.bundles.documents import EXTRACTED_AS_MARKDOWN, MARKDOWN, MDX, Document

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "text_join"])
_MDX = MarkdownIt("commonmark").disable(["inline", "text_join", "html_block", "code"])  # components hold Markdown
_PARSERS = {**dict.fromkeys([MARKDOWN, *EXTRACTED_AS_MARKDOWN], _MARKDOWN), MDX: _MDX}
_COMPONENT_TAG = re.compile(r"^[ \t]*<[^\n]*>[ \t]*$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n.*?\n\1[ \t]*(?=\n)", re.DOTALL)  # YAML or TOML
_FRONT_TITLE = re.compile(r"""^title *[:=] *(["']?)([^\s>|].*?)\1 *$""", re.MULTILINE)

_RULE = re.compile(r"([=\-~^\"'`#*+_:.<>])\1{2,}\s*")
_LABEL = re.compile(r"\.\. (?:_[^:]+:|[\w:-]+::.*)\s*")
# Sphinx's directives that describe one named thing, with or without a domain or autodoc's prefix.
_DESCRIPTION = re.compile(
    r"( *)\.\. (?:\w+:)?(?:auto)?(?:attribute|class|classmethod|confval|data|decorator|describe|directive|envvar"
    r"|event|exception|function|macro|member|method|option|property|role|staticmethod|struct|type):: +([^(\n]+)"
)
_BELOW_ALL_TITLES = 100


class Heading(NamedTuple):
    line: int
    """Where its section begins, which may be a label above the title."""
    level: int
    title: str
    describes_name: bool = False


@dataclass(frozen=True)
class Outline:
    """A document's headings and fenced lines."""

    headings: list[Heading]
    fenced: set[int] = field(default_factory=set)
    """The lines inside code fences."""


def outline_of(document: Document) -> Outline:
    """Return a document's outline.

    Anything but Markdown is read as reStructuredText, whose underlined titles plain text uses too.
    """
    if parser := _PARSERS.get(document.syntax):
        text = _COMPONENT_TAG.sub("", document.text) if parser is _MDX else document.text
        return _markdown_outline(text, parser)
    return Outline(list(_rst_headings(document.lines)))


def _markdown_outline(text: str, parser: MarkdownIt) -> Outline:
    outline = Outline([])
    if front := _FRONT_MATTER.match(text):
        outline.headings.extend(Heading(1, 1, title) for _, title in _FRONT_TITLE.findall(front[0])[:1])
        text = "\n" * front[0].count("\n") + text[front.end() :]
    blocks = parser.parse(text.replace("\r", " "))  # the parser would count a lone \r as a line
    for position, block in enumerate(blocks):
        if block.map and block.type == "heading_open" and block.level == 0:
            title = " ".join(blocks[position + 1].content.split())
            outline.headings.append(Heading(block.map[0] + 1, int(block.tag[1]), title))
        elif block.map and block.type == "fence":
            outline.fenced.update(range(block.map[0] + 1, block.map[1] + 1))
    return outline


def _rst_headings(lines: list[str]) -> Iterator[Heading]:
    levels: dict[tuple[str, bool], int] = {}  # each style of adornment ranks by its first use
    taken = 0  # lines before this one belong to an earlier heading
    for row, line in enumerate(lines):
        if described := _DESCRIPTION.match(line):
            yield Heading(row + 1, _BELOW_ALL_TITLES + len(described[1]), described[2].strip(), describes_name=True)
            taken = row + 1
        elif row > taken and _RULE.fullmatch(line) and (title := lines[row - 1].strip()) and not _RULE.fullmatch(title):
            overlined = row - 2 >= taken and lines[row - 2].rstrip() == line.rstrip()
            start = row - 1 - overlined
            if not overlined and (lines[start][0].isspace() or (start > taken and lines[start - 1].strip())):
                continue  # a table's border, or a rule under a paragraph
            while start > taken and (not lines[start - 1].strip() or _LABEL.fullmatch(lines[start - 1])):
                start -= 1
            yield Heading(start + 1, levels.setdefault((line[0], overlined), len(levels)), title)
            taken = row + 1
