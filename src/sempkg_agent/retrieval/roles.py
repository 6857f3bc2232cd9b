"""What a file is for, going by the conventions of paths."""

import re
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
    Role.DERIVED: r"(^|/)(dist|_?vendor(ed)?|third_party|[^/]+\.(egg|dist)-info)/|\.(pot?|map|lock|svg|pyi|min\.\w+)$"
    r"|(^|/)(pkg-info|package-lock\.json)$",
    Role.TEST: r"(^|/)(tests?|testing|__tests__|testdata|fixtures)/"
    r"|(^|/)(test_[^/]+|conftest)\.py$|[._](test|spec|unittest)\.\w+$"
    r"|(^|/)test[-_][^/]+\.(rb|c|cc|cpp)$|(^|/)spec/.+\.rb$|\.(unit|integration)?tests?/",
    Role.EXAMPLE: r"(^|/)(examples?|samples?|demos?|benchmarks?)/",
    Role.HISTORY: r"(^|/)(change(log|s)|history|news|release[-_]?notes|releases|announce)(/|(\.(md|rst|txt))?$)",
}
# Here the letter case tells `PumpTest.java` from `Latest.java`.
_NAMED_AS_TEST = re.compile(r"[a-z0-9](Tests?|TestCase)(/|\.(java|kt|scala|cs|php|swift|cpp)$)|\w(Spec|Suite)\.scala$")
_CODE_ONLY = (Role.TEST, Role.EXAMPLE)
_IN_MANUAL = re.compile(r"(^|/)(docs?|documentation|manual)/", re.IGNORECASE)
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
