"""Parsing the text output of the original `sempkg mcp`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sempkg_agent.bundles.names import UNVERSIONED, normal_name, split_reference, version_sort_key
from sempkg_agent.retrieval.evidence import Evidence

ERROR_PREFIXES = ("Error:", "Error searching", "Error reading", "Filter error:", "Unknown tool:")
"""How the original's failures begin. It never flags them."""
NOT_INDEXED_PREFIXES = ("Bundle '", "Package '", "Package scope '")
"""How it begins to say that it lacks a package, or that package's index."""

_LISTED = re.compile(r"^ *• \*\*(?P<name>.+?)\*\*(?: @ (?P<version>\S+))?.*?(?: — (?P<about>.*))?$", re.MULTILINE)
_NEXT_HIT = re.compile(r"(?:\A## .*|\n\n---)\n\n(?=### \d+\. )")
_HIT = re.compile(
    r"### \d+\. `?(?P<title>[^`\n]*?)(?:`[^\n]*| ·[^\n]*)?\n\n(?P<table>(?:\|[^\n]*\n)+).*?^```\w*\n(?P<text>.*)\n```",
    re.DOTALL | re.MULTILINE,
)
_ROW = re.compile(r"^\| \*\*(\w+)\*\* \| `?(.*?)`? \|$", re.MULTILINE)
_EXCERPT = re.compile(
    r"(?:\[[\d.]+\] )?\**(?:(?P<title>[^\n]+?)\** \(\w+\) @ )?(?P<file>[^\n*]+?):(?P<start>\d{1,9})-(?P<end>\d{1,9})"
    r"[^\n]*\n(?:.*?^```\w*\n(?P<fenced>.*)\n```|\n(?P<bare>.+))",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class ListedPackage:
    """One version of a package, as a server lists it."""

    spelling: str
    version: str
    description: str
    is_default: bool = False

    @property
    def name(self) -> str:
        return normal_name(self.spelling)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def bundle(self) -> Self:
        """The package itself, which is both a `Searchable` and its `Release`."""
        return self


def parse_packages(listing: str) -> list[ListedPackage]:
    """Return the packages in the result of `list_packages`."""
    return [ListedPackage(e["name"], e["version"] or UNVERSIONED, e["about"] or "") for e in _LISTED.finditer(listing)]


def by_package(listed: Iterable[ListedPackage]) -> dict[str, list[ListedPackage]]:
    """Return each package's versions, the default one last."""
    packages: dict[str, list[ListedPackage]] = {}
    distinct = {each.label: each for each in listed}.values()
    for each in sorted(distinct, key=lambda each: (each.name, each.is_default, version_sort_key(each.version, ""))):
        packages.setdefault(each.name, []).append(each)
    return packages


def parse_hits(output: str) -> list[Evidence]:
    """Return the hits of `query` that show any text. Lines that the server does not know are 0."""
    hits = []
    for hit in filter(None, map(_HIT.match, _NEXT_HIT.split(output))):
        row = dict(_ROW.findall(hit["table"]))
        name, version = split_reference(row.get("Package", ""))
        lines = [int(number) for number in re.findall(r"\d{1,9}", row.get("Lines", ""))] or [0]
        place = normal_name(name), version or UNVERSIONED, row.get("Source", ""), lines[0], lines[-1]
        hits.append(
            Evidence(*place, hit["text"], hit["title"], "docs" if row.get("Origin") == "docs" else "code", False)
        )
    return hits


def parse_excerpts(output: str, tool: str, package: ListedPackage) -> list[Evidence]:
    """Return the excerpts in the result of any tool but `query`. Such a result does not name its package."""
    blocks = [output] if tool.startswith("read_") else output.split("\n\n---\n\n")
    return [
        Evidence(
            *(package.name, package.version, at["file"], int(at["start"]), int(at["end"])),
            text=at["fenced"] or at["bare"] or "",
            title=at["title"] or "",
            kind="docs" if tool.endswith("_docs") else "code",
            is_aligned=False,
        )
        for at in filter(None, map(_EXCERPT.match, blocks))
    ]
