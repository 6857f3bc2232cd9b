"""Render quoted documentation as sanitised HTML, as its author meant it to be read."""

import re
from collections.abc import Callable, Iterator
from html import escape
from itertools import takewhile
from textwrap import dedent

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from sempkg_agent.bundles import documents
from sempkg_agent.server.page.highlighting import COLOUR_CLASSES, code_block
from sempkg_agent.server.page.rst import CODE_DIRECTIVES, directive_html, role_html, rst_html

MAX_PROSE_CHARS = 12_000  # twice the longest quotation; more is shown as lines

_FENCE = re.compile(r" *(`{3,}|~{3,})(.*)")
# MyST, Sphinx's Markdown: a role, a label, and a fence that holds a directive.
_MYST_ROLE = re.compile(r"\{([\w:-]+)\}(`[^`]+`)")
_ALERT = re.compile(r"^> *\[!([A-Z]+)\] *$", re.MULTILINE)  # GitHub's
_TABLE_RULE = re.compile(r"[ :|]*-[-: |]*")
_MYST_LABEL = re.compile(r"^\([\w.:-]+\)=$", re.MULTILINE)
_MYST_DIRECTIVE = re.compile(r"\{([\w:.-]+)\}(.*)")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_TAGS = {
    *("p", "br", "hr", "h3", "h4", "blockquote", "pre", "code", "span", "a", "em", "strong", "b", "i", "s", "kbd"),
    *("sub", "sup", "ul", "ol", "li", "dl", "dt", "dd", "table", "thead", "tbody", "tr", "th", "td"),
}


def sanitise(html: str, *, chips: bool = False) -> str:
    """Strip HTML down to text and web links.

    No image, script or style stays, and only an answer can hold a citation's chip.
    """
    chip_classes = {"cite", "unverified", "number", "place", "pending", "flag"} if chips else set()
    return nh3.clean(
        html,
        tags=_TAGS | ({"button", "figure"} if chips else set()),
        attributes={"*": set(), "a": {"href"}, "ol": {"start"}, "button": {"data-n", "aria-label", "title"}},
        allowed_classes={"span": COLOUR_CLASSES | chip_classes, "button": chip_classes},
        set_tag_attribute_values={"a": {"target": "_blank"}, "pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
        url_schemes={"http", "https"},
        url_relative="deny",
    )


def markdown_parser(*, html: bool) -> MarkdownIt:
    """Build a Markdown parser for the page.

    Headings rank below the page's own, code is highlighted, and an image is its description.
    """
    parser = MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])
    rules = {
        "heading_open": lambda _: "<h3>",
        "heading_close": lambda _: "</h3>",
        "image": lambda token: escape(token.content),
        "fence": lambda token: code_block(token.content, token.info.strip().partition(" ")[0]),
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, lambda _, tokens, at, *__, rule=rule: rule(tokens[at]))
    return parser


def _fence(token: Token) -> str:
    if not (directive := _MYST_DIRECTIVE.match(token.info)):
        return code_block(token.content, token.info.strip().partition(" ")[0])
    if directive[1] == "eval-rst":
        return rst_html(token.content)
    return directive_html(directive[1], directive[2].strip(), token.content, _MARKDOWN.render)


def _myst_role(state: StateInline, silent: bool) -> bool:
    if not (role := _MYST_ROLE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = role_html(f":{role[1]}:{role[2]}")
    state.pos = role.end()
    return True


_MARKDOWN = markdown_parser(html=True)
_MARKDOWN.add_render_rule("fence", lambda _, tokens, at, *__: _fence(tokens[at]))
_MARKDOWN.inline.ruler.before("backticks", "role", _myst_role)


def prose_html(text: str, syntax: str, above: list[str]) -> str | None:
    """Render documentation as HTML, or return None if `text` is better shown as lines.

    `above` is the file up to it, which may have opened a block of code.
    """
    if len(text) > MAX_PROSE_CHARS:
        return None
    try:
        html = sanitise(_html(text, syntax, above))
    except Exception:  # noqa: BLE001 - docutils fails in many ways on broken tables and deep nesting
        return None
    return html if nh3.clean(html, tags=set()).strip() else None


def _html(text: str, syntax: str, above: list[str]) -> str:
    match syntax:
        case documents.RST:
            return "".join(
                rst_html(f"::\n\n{part}" if _is_in_literal_block(part, before) else dedent(part))
                for part, before in _by_margin(text, above, _is_in_literal_block)
            )
        case _ if syntax in (documents.MARKDOWN, documents.MDX, *documents.EXTRACTED_AS_MARKDOWN):
            body = text if above else _FRONT_MATTER.sub(r"```yaml\n\g<0>```\n", text)
            parts = _by_margin(body, above, lambda _, before: bool(_open_fence(before)))
            return "".join(_markdown_html(*part) for part in parts)
        case documents.HTML:
            return re.sub(r"(?i)<(/?)h\d\b", r"<\1h4", text)
        case documents.PLAIN | documents.PDF | documents.WIKI:
            return "".join(f"<p>{escape(part)}</p>".replace("\n", "<br>") for part in re.split(r"\n\s*\n", text))
    return ""


def _by_margin(
    text: str, above: list[str], is_code: Callable[[str, list[str]], bool]
) -> Iterator[tuple[str, list[str]]]:
    """Split a passage that begins inside an indented block where it leaves that. Each part comes with what is above."""
    lines, start = text.split("\n"), 0
    for at, line in enumerate(lines):
        if line.strip() and _indent(line) < _indent(lines[start]) and not is_code(line, above + lines[:at]):
            yield "\n".join(lines[start:at]), above + lines[:start]
            start = at
    yield "\n".join(lines[start:]), above + lines[:start]


def _markdown_html(text: str, above: list[str]) -> str:
    body = _ALERT.sub(lambda alert: f"> **{alert[1].title()}**\n>", _MYST_LABEL.sub("", dedent(text)))
    return str(_MARKDOWN.render((_open_fence(above) or _open_table(text, above)) + body))


def _open_table(text: str, above: list[str]) -> str:
    """Return the header of the table that `text` begins inside, or an empty string."""
    rows = [*reversed(list(takewhile(lambda line: "|" in line, reversed(above)))), text.partition("\n")[0]]
    is_inside = len(rows) > 1 and "|" in rows[-1] and _TABLE_RULE.fullmatch(rows[1])
    return "".join(f"{row.strip()}\n" for row in rows[:-1][:2]) if is_inside else ""


def _open_fence(above: list[str]) -> str:
    """Return the opening line of the code fence that `above` leaves open, or an empty string."""
    opened = ""
    for fence in filter(None, map(_FENCE.match, above)):
        if not opened:
            opened = f"{fence[1]}{fence[2]}\n"
        elif not fence[2].strip() and fence[1].startswith(opened[: len(opened) - len(opened.lstrip("`~"))]):
            opened = ""
    return opened


def _is_in_literal_block(text: str, above: list[str]) -> bool:
    depth = _indent(text.lstrip("\n"))
    for line in reversed(above):
        if line.strip() and _indent(line) < depth:
            directive = re.match(r" *\.\. +([\w:-]+)::", line)
            if directive[1] in CODE_DIRECTIVES if directive else line.rstrip().endswith("::"):
                return True
            depth = _indent(line)
    return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
