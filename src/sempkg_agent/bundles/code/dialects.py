"""Each language's rules for names and calls. The dialects named here have rules of their own in `diff`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Dialect:
    """The traits of a language that decide whether a change breaks its callers."""

    name: str
    """As Pygments knows it."""
    module: Literal["file", "folder", "bundle"]
    """What a caller must name to reach a symbol. A move within it is no move."""
    enforces_types: bool = True
    """Whether a parameter's type is more than an annotation."""
    has_keywords: bool = False
    """Whether a caller may pass any argument by its name."""
    type_comes_first: bool = False


PYTHON = Dialect("python", "file", enforces_types=False, has_keywords=True)
ECMA = Dialect("typescript", "file", enforces_types=False)
RUST = Dialect("rust", "file")
GO = Dialect("go", "folder")
C = Dialect("cpp", "bundle", type_comes_first=True)
RUBY = Dialect("ruby", "bundle", enforces_types=False)
SWIFT = Dialect("swift", "bundle", has_keywords=True)
