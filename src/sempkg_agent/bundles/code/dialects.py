"""What a language counts as part of a name and of a call. Those named here have rules of their own in `diff`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Dialect:
    name: str
    """As Pygments knows it."""
    module: Literal["file", "folder", "bundle"]
    """What a caller must name to reach a symbol. A move within it is no move."""
    types_bind: bool = True
    """Whether a parameter's type is more than an annotation."""
    has_keywords: bool = False
    """Whether a caller may pass any argument by its name."""
    type_comes_first: bool = False


PYTHON = Dialect("python", "file", types_bind=False, has_keywords=True)
ECMA = Dialect("typescript", "file", types_bind=False)
RUST = Dialect("rust", "file")
GO = Dialect("go", "folder")
C = Dialect("cpp", "bundle", type_comes_first=True)
RUBY = Dialect("ruby", "bundle", types_bind=False)
SWIFT = Dialect("swift", "bundle", has_keywords=True)
