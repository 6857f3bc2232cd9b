"""What a file is for, going by the conventions of paths."""

import re
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    MAIN = 0
    TEST = 1
    EXAMPLE = 2
    HISTORY = 3
    DERIVED = 4
    """Generated, translated or copied from other files."""


_CONVENTIONS = {
    Role.DERIVED: r"(^|/)(dist|_?vendor(ed)?|third_party|[^/]+\.(egg|dist)-info)/|\.(pot?|map|lock|svg|pyi|min\.\w+)$"
    r"|(^|/)(pkg-info|package-lock\.json)$",
    Role.TEST: r"(^|/)(tests?|testing|__tests__|testdata|fixtures)/"
    r"|(^|/)(test_[^/]+|conftest)\.py$|[._](test|spec)\.\w+$",
    Role.EXAMPLE: r"(^|/)(examples?|samples?|demos?|benchmarks?)/",
    Role.HISTORY: r"(^|/)(change(log|s)|history|news|release[-_]?notes|releases|announce)(/|(\.(md|rst|txt))?$)",
}


@lru_cache(maxsize=1 << 12)
def role_of(path: str) -> Role:
    return next((role for role, pattern in _CONVENTIONS.items() if re.search(pattern, path.lower())), Role.MAIN)
