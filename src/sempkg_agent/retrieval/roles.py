"""What a file is for, going by the conventions of paths."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache

from sempkg_agent.contract.excerpts import Kind


class Role(IntEnum):
    CODE = 0
    DOCS = 1
    DATA = 2
    TEST = 3
    EXAMPLE = 4
    HISTORY = 5
    DERIVED = 6
    """Generated, translated or copied from other files."""


_CONVENTIONS = {
    Role.DERIVED: r"(^|/)(dist|_static|_modules|_?vendor(ed)?|third_party|[^/]+\.(egg|dist)-info)/"
    r"|\.(pot?|map|lock|svg|pyi|min\.\w+)$"
    r"|(^|/)(pkg-info|package-lock\.json|search_?index\.js(on)?|genindex\.html)$",
    Role.TEST: r"(^|/)(tests?|testing|__tests__|testdata|fixtures)/"
    r"|(^|/)(test_[^/]+|conftest)\.py$|[._](test|spec|unittest)\.\w+$"
    r"|(^|/)test[-_][^/]+\.(rb|c|cc|cpp)$|(^|/)spec/.+\.rb$|\.(unit|integration)?tests?/",
    Role.EXAMPLE: r"(^|/)(examples?|samples?|demos?|benchmarks?)/",
    Role.HISTORY: r"(^|/)(change(log|s)|history|news|release[-_]?notes|releases|announce)(/|(\.(md|rst|txt|html))?$)",
}
# Here the letter case tells `PumpTest.java` from `Latest.java`.
_NAMED_AS_TEST = re.compile(r"[a-z0-9](Tests?|TestCase)(/|\.(java|kt|scala|cs|php|swift|cpp)$)|\w(Spec|Suite)\.scala$")
_CODE_ONLY = (Role.TEST, Role.EXAMPLE)
_IN_MANUAL = re.compile(r"(^|/)(docs?|documentation|manual)/|(^|/)testing/.*\.html$", re.IGNORECASE)
_BUILT_SITE = re.compile(r"(.*?/|)(?:_sources/|searchindex\.js$|search/search_index\.json$|sitemap\.xml$)")
_SOURCE_SUFFIX = re.compile(r"\.(?:rst|md|txt)(?:\.txt)?$")
_BY_KIND = {"code": Role.CODE, "docs": Role.DOCS}


@lru_cache(maxsize=1 << 12)
def role_of(path: str, kind: Kind) -> Role:
    for role, pattern in _CONVENTIONS.items():
        # Prose under `example/` or `testing/` inside a manual is still the manual.
        if re.search(pattern, path.lower()) and not (role in _CODE_ONLY and kind == "docs" and _IN_MANUAL.search(path)):
            return role
    if kind == "code" and _NAMED_AS_TEST.search(path):
        return Role.TEST
    return _BY_KIND.get(kind, Role.DATA)


def built_copies(paths: Sequence[str]) -> set[str]:
    """Return the files of a built manual that repeat others among `paths`.

    Of each page the source is kept, else the HTML, else the copy in `_sources`.
    """
    copies = set()
    for site in {match[1] for path in paths if (match := _BUILT_SITE.match(path))}:
        built = [path.removeprefix(site) for path in paths if path.startswith(site)]
        originals = _page_names(p for p in paths if _SOURCE_SUFFIX.search(p) and not p.startswith(f"{site}_sources/"))
        pages = {
            page: {page[: -len(".html")], page.removesuffix("/index.html")} for page in built if page.endswith(".html")
        }
        shown = originals.union(*pages.values())
        copies |= {site + page for page, names in pages.items() if not originals.isdisjoint(names)}
        copies |= {
            site + page
            for page in built
            if page.startswith("_sources/") and _SOURCE_SUFFIX.sub("", page.removeprefix("_sources/")) in shown
        }
        if pages:
            copies |= {f"{site}sitemap.xml"}.intersection(paths)
    return copies


def _page_names(sources: Iterable[str]) -> set[str]:
    """Return each ending of each path, without its suffix: `docs/a/b.rst` may be built as `a/b` or as `b`."""
    split = (_SOURCE_SUFFIX.sub("", path).split("/") for path in sources)
    return {"/".join(parts[start:]) for parts in split for start in range(len(parts))}
