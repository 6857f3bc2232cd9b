"""Reading a page of a website: its content without the navigation, as Markdown, with the anchor of each heading."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from sempkg_agent.bundles.decoding import storable
from sempkg_agent.bundles.documents import SITE_PAGE, Document, Locator, UnreadableError
from sempkg_agent.bundles.readers.extracted import one_line
from sempkg_agent.bundles.readers.grids import Cell, table_text
from sempkg_agent.bundles.readers.web_page import without_permalink

MAX_SPAN = 100  # the columns or rows that one merged cell may cover

_HEADINGS = [f"h{level}" for level in range(1, 7)]
_UNSEEN = frozenset({"script", "style", "svg", "template", "noscript", "iframe", "nav", "input", "select"})
_NAVIGATION_ROLES = frozenset({"navigation", "search", "banner", "contentinfo"})
_THEME_CLASS = re.compile(
    r"headerlink|hash-link|header-anchor|anchorjs-link|sr-only|visually-hidden"  # permalinks
    r"|linenos?|line-numbers-rows|viewcode-link|toctree-wrapper|sphinxsidebar|footnote-backref"
    r"|nav|navheader|navfooter|nav-panel|md-content__button|md-source-file|md-feedback"
    r"|theme-doc-(toc-mobile|toc-desktop|footer|version-badge|version-banner)"
)
_TAB_ROW_CLASS = re.compile("tabbed-labels")
_TITLE_CLASS = re.compile(r"admonition-title|admonitionHeading\w*|rubric|sd-tab-label|code-block-caption|filename")
_LANGUAGE_CLASS = re.compile(r"(?:language|highlight)-(?!default$|none$)([\w+#-]+)")
_SIGNATURE_ID = re.compile(r"[A-Za-z]\w*(?:\.\w+)*")
_READS_AS_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|^(?= *(?:#+ |```|~~~|[=-]+ *$))", re.MULTILINE)
_ANCHOR_MARK = "\0"  # no parsed page holds one


def read_site_page(path: str, text: str) -> Document | None:
    """Return the content of a page, or None if the page does not mark any off from its navigation."""
    main = main_element(parse_html(text))
    if main is None:
        return None
    remove_navigation(main)
    _title_signatures(main)
    try:
        marked = _Converter(heading_style=ATX, bullets="-").convert_soup(main)
    except RecursionError:
        raise UnreadableError("nested too deeply") from None
    lines = [line.partition(_ANCHOR_MARK) for line in marked.strip().split("\n")]
    markdown = "".join(f"{storable(line).rstrip()}\n" for line, _, _ in lines)
    return Document(path, SITE_PAGE, markdown, tuple(_locators(lines)))


def parse_html(text: str) -> BeautifulSoup:
    return BeautifulSoup(f"<!doctype html>{storable(text)}", "lxml")  # or it warns of text that looks like a URL or XML


def main_element(page: BeautifulSoup) -> Tag | None:
    """Return the element that the page names as its content: the main landmark, or the article that fills it."""
    landmarks = page.find_all(lambda tag: tag.name == "main" or tag.get("role") == "main")
    if not landmarks:
        return None
    main = max(landmarks, key=lambda tag: len(tag.get_text()))
    articles = [each for each in main.find_all("article") if each.find("h1")]
    return articles[0] if len(articles) == 1 else main


def remove_navigation(content: Tag) -> None:
    """Remove menus, permalinks, buttons and line numbers, after giving each tab's label to its panel."""
    _label_tabs(content)
    for tag in content.find_all(_is_navigation):
        if tag.name == "a" and tag.has_attr("id"):  # a permalink that is the anchor too
            tag.clear()
        else:
            tag.extract()


def _is_navigation(tag: Tag) -> bool:
    if tag.name == "a" and str(tag.get("href")).startswith("#") and not without_permalink(tag.get_text()):
        return True
    if tag.name == "button":
        return not tag.find_parent(_HEADINGS) and not tag.has_attr("aria-controls")  # which title a folded part
    return tag.name in _UNSEEN or tag.get("role") in _NAVIGATION_ROLES or _has_class(tag, _THEME_CLASS)


def _has_class(tag: Tag, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, tag.get_attribute_list("class")))


def _label_tabs(content: Tag) -> None:
    """Move labels that stand in a row above their panels, so that each reads as the title of its own."""
    for row in content.find_all(lambda tag: tag.get("role") == "tablist" or _has_class(tag, _TAB_ROW_CLASS)):
        labels = row.find_all(True, recursive=False)
        panels = row.find_next_siblings()
        if len(panels) != len(labels) and panels:
            panels = panels[0].find_all(True, recursive=False)
        if len(panels) == len(labels):
            for label, panel in zip(labels, panels, strict=True):
                label.name, label.attrs = "summary", {}
                panel.insert(0, label)


def _title_signatures(content: Tag) -> None:
    """Give each of Sphinx's API signatures a heading with the full name, one level below whatever holds it."""
    level = 1
    for tag in content.find_all([*_HEADINGS, "dt"]):
        if tag.name != "dt":
            level = int(tag.name[1])
        elif name := tag.find(class_="descname"):
            anchor = str(tag.get("id", ""))
            title = anchor if _SIGNATURE_ID.fullmatch(anchor) else name.get_text()
            signature = one_line(tag.get_text())
            if anchor or not tag.find_previous_sibling("dt"):  # an overload shares the heading of the first
                heading = Tag(name=f"h{min(6, level + 1 + len(tag.find_parents('dd')))}", attrs={"id": anchor})
                code = Tag(name="code")
                code.string = title
                heading.append(code)
                tag.insert_before(heading)
            tag.name, tag.string = "pre", "" if title.endswith(signature) else signature


def _anchor(heading: Tag) -> str:
    """Return the id of a heading, of a part of it, of an empty link above it, or of the section that it opens."""
    holders = [heading, *heading.find_all(True)]
    above = heading.find_previous_sibling(lambda tag: tag.name != "span")
    if above and above.name == "a" and not above.get_text():
        holders.append(above)
    elif heading.parent and not above:
        holders.append(heading.parent)
    names = (tag.get("id") or (tag.name == "a" and tag.get("name")) for tag in holders)
    return quote(str(next(filter(None, names), "")), safe="/:@!$&*+,;=")


def _locators(lines: list[tuple[str, str, str]]) -> Iterator[Locator]:
    """Yield each anchor. A heading with nothing under it belongs to the next, as it does in a passage."""
    start, anchor = 0, ""
    for number, (text, is_heading, own) in enumerate(lines, 1):
        if is_heading:
            start, anchor = start or number, own or anchor
        elif text.strip():
            if anchor:
                yield start, f"#{anchor}"
            start, anchor = 0, ""
    if anchor:
        yield start, f"#{anchor}"


def _span(cell: Tag, attribute: str) -> int:
    written = str(cell.get(attribute, ""))[:4]
    return min(max(int(written), 1), MAX_SPAN) if written.isdecimal() else 1


class _Converter(MarkdownConverter):
    """Writes Markdown for reading and searching: links and pictures become their words, and names are not escaped."""

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return _READS_AS_MARKUP.sub(r"\\\g<0>", text)

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        above = parent_tags or set()
        is_block = "_inline" not in above
        if node.name == "pre":
            return self._code(node, is_block)
        if node.name == "table" and is_block and node.tr:
            return self._table(node, above)
        if is_block and (node.name in ("dt", "summary") or _has_class(node, _TITLE_CLASS)):
            title = one_line(self._children(node, above | {"_inline", "_noformat"}))
            return f"\n\n**{self.escape(title, above)}**\n\n" if title else ""
        text: str = super().process_tag(node, above)  # type: ignore[misc]  # its stubs leave this out
        if is_block and node.name in _HEADINGS:
            return f"{text.rstrip()}{_ANCHOR_MARK}{_anchor(node)}\n\n" if text.strip("#\n ") else ""
        return text

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    convert_em = convert_i = convert_a  # Sphinx sets each piece of a type in its own italics

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        words = one_line(str(el.get("alt", "")))
        return "" if str(el.get("src")).endswith(words) else self.escape(words, parent_tags)

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text and f"^{text}"  # or 10<sup>6</sup> would read as 106

    def convert_dd(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"

    def _children(self, tag: Tag, above: set[str]) -> str:
        name, attributes = tag.name, tag.attrs
        tag.name, tag.attrs = "div", {}
        text = self.process_tag(tag, above)
        tag.name, tag.attrs = name, attributes
        return text

    def _code(self, pre: Tag, is_block: bool) -> str:
        for line_break in pre.find_all("br"):
            line_break.replace_with("\n")
        for line in [*pre.find_all("div"), *pre.select(":scope > code:has(+ code)")]:  # which styles set as blocks
            if not line.get_text().endswith("\n"):
                line.append("\n")
        code = pre.get_text().strip("\n").rstrip()
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
        if not is_block:
            return f" {fence} {one_line(code)} {fence} "
        around = [*pre.find_all("code", limit=1), pre, *pre.find_parents(limit=6)]
        classes = (name for tag in around for name in tag.get_attribute_list("class"))
        language = next((match[1] for name in classes if (match := _LANGUAGE_CLASS.fullmatch(name))), "")
        return f"\n\n{fence}{language}\n{code}\n{fence}\n\n" if code else ""

    def _table(self, table: Tag, above: set[str]) -> str:
        rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
        cells = [row.find_all(["td", "th"], recursive=False) for row in rows]
        caption = self._children(title, above) if (title := table.find("caption", recursive=False)) else ""
        if table.find(_HEADINGS) or (table.find("pre") and not table.find("th")):  # it only lays out
            return caption + "".join(self._children(cell, above) for row in cells for cell in row)
        grid: list[dict[int, Cell]] = [{} for _ in rows]
        for number, row in enumerate(cells):
            column = 0
            for cell in row:
                while column in grid[number]:
                    column += 1
                columns = range(column, column + _span(cell, "colspan"))
                merged = dict.fromkeys(columns, Cell(self._children(cell, above | {"_inline"})))
                for covered in grid[number : number + _span(cell, "rowspan")]:
                    covered.update(merged)
        filled = [[row.get(column, Cell()) for column in range(max(row) + 1)] for row in grid if row]
        return f"{caption}\n\n{table_text(filled)}\n\n"
