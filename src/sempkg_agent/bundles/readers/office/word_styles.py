"""The formatting and the automatic number of a Word paragraph, which its styles may set as well as it does."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sempkg_agent.bundles.readers.office.numerals import numeral
from sempkg_agent.bundles.readers.office.package import Element, Part, name_of, related, xml_of

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_HEADING_STYLE = re.compile(r"heading ([1-9])", re.IGNORECASE)
_OFF = ("0", "false", "off")
_BODY_LEVEL = 9

Properties = dict[str, Element]
"""The elements that format a paragraph or a run, by their names."""


def setting(element: Element, path: str = "", attribute: str = "val") -> str:
    """Return the value at a path such as `tcPr/gridSpan`, or an empty string."""
    found = element.find(W + path.replace("/", f"/{W}")) if path and element is not None else element
    return "" if found is None else str(found.get(W + attribute, ""))


def is_on(switch: Element) -> bool:
    return switch is not None and switch.get(f"{W}val") not in _OFF


class Styles:
    """Resolves the properties of paragraphs and runs through the styles that they are based on."""

    def __init__(self, part: Part) -> None:
        styles = (style for each in related(part, "styles") for style in xml_of(each).iter(f"{W}style"))
        self._styles = {style.get(f"{W}styleId"): style for style in styles}
        self._inherited: dict[tuple[str, str], Properties] = {}

    def of_paragraph(self, paragraph: Element) -> Properties:
        return self._of_style(setting(paragraph, "pPr/pStyle"), "pPr") | _own(paragraph, "pPr")

    def of_run(self, run: Element, paragraph_style: str) -> Properties:
        own = _own(run, "rPr")
        return self._of_style(paragraph_style, "rPr") | self._of_style(setting(own.get("rStyle")), "rPr") | own

    def heading_level(self, properties: Properties) -> int:
        """Return a paragraph's level from 1, or 0 for body text. Built-in styles have English names in any language."""
        name = setting(self._styles.get(setting(properties.get("pStyle"))), "name")
        if heading := _HEADING_STYLE.fullmatch(name):
            return int(heading[1])
        level = int(setting(properties.get("outlineLvl")) or _BODY_LEVEL)
        return level + 1 if level < _BODY_LEVEL else int(name == "Title")

    def list_of(self, style: str) -> str:
        """Return the id of the list that a numbering style stands for."""
        return setting(self._of_style(style, "pPr").get("numId"))

    def _of_style(self, name: str, kind: str) -> Properties:
        if (name, kind) not in self._inherited:
            self._inherited[name, kind] = {}  # for a style that is based on itself
            if (style := self._styles.get(name)) is not None:
                self._inherited[name, kind] = self._of_style(setting(style, "basedOn"), kind) | _own(style, kind)
        return self._inherited[name, kind]


class Numbering:
    """Counts the items of lists and headings as Word does. Ask for each paragraph's label once, in order."""

    def __init__(self, part: Part, styles: Styles) -> None:
        def by_id(tag: str) -> dict[str, Element]:
            return {each.get(f"{W}{tag}Id"): each for xml in parts for each in xml.findall(W + tag)}

        parts = list(map(xml_of, related(part, "numbering")))
        self._styles = styles
        self._lists, self._definitions = by_id("num"), by_id("abstractNum")
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)  # lists of one definition count together
        self._begun: set[tuple[str, int]] = set()

    def label(self, properties: Properties) -> str:
        """Return a paragraph's number as shown, such as `4.2` or `(b)`; `-` for a bullet; or an empty string."""
        list_id = setting(properties.get("numId"))
        if (items := self._lists.get(list_id)) is None:
            return ""
        definition = setting(items, "abstractNumId")
        if link := setting(self._definitions.get(definition), "numStyleLink"):
            definition = setting(self._lists.get(self._styles.list_of(link)), "abstractNumId")
        levels = {int(level.get(f"{W}ilvl")): level for level in _levels(self._definitions.get(definition), items)}
        depth = int(setting(properties.get("ilvl")) or 0)
        if setting(levels.get(depth), "numFmt") == "bullet" or depth not in levels:
            return "-"
        counts = self._count(list_id, definition, depth, levels)
        is_legal = is_on(levels[depth].find(f"{W}isLgl"))

        def number(match: re.Match[str]) -> str:
            level = int(match[1]) - 1
            style = "decimal" if is_legal else setting(levels.get(level), "numFmt")
            return numeral(counts.setdefault(level, _start(levels.get(level))), style)

        return re.sub(r"%([1-9])", number, setting(levels[depth], "lvlText"))

    def _count(self, list_id: str, definition: str, depth: int, levels: dict[int, Element]) -> dict[int, int]:
        counts = self._counts[definition]
        counts[depth] = counts[depth] + 1 if depth in counts else _start(levels[depth])
        restart = setting(self._lists[list_id].find(f"{W}lvlOverride[@{W}ilvl='{depth}']"), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        self._begun.add((list_id, depth))
        for deeper in [level for level in counts if level > depth]:
            if depth < int(setting(levels.get(deeper), "lvlRestart") or deeper):
                del counts[deeper]
        return counts


def _own(element: Element, kind: str) -> Properties:
    found = (each for group in element.findall(W + kind) for each in group)
    return {name_of(each): each for group in found for each in (group if name_of(group) == "numPr" else [group])}


def _levels(definition: Element, items: Element) -> Iterator[Element]:
    """Yield the definition's levels, then those that the list has in their place."""
    yield from () if definition is None else definition.findall(f"{W}lvl")
    yield from items.iter(f"{W}lvl")


def _start(level: Element) -> int:
    return int(setting(level, "start") or 0)
