"""What each language counts as part of a symbol's name and of a call."""

from dataclasses import dataclass
from typing import Literal

from sempkg_agent.bundles.code.languages import language_of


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

_BY_LANGUAGE = {
    "python": PYTHON,
    "javascript": ECMA,
    "typescript": ECMA,
    "tsx": ECMA,
    "rust": RUST,
    "go": GO,
    "c": C,
    "cpp": C,
    "ruby": RUBY,
    "swift": SWIFT,
    "java": Dialect("java", "folder", type_comes_first=True),
    "kotlin": Dialect("kotlin", "folder", has_keywords=True),
    "scala": Dialect("scala", "folder", has_keywords=True),
    "csharp": Dialect("csharp", "bundle", has_keywords=True, type_comes_first=True),
    "php": Dialect("php", "bundle", types_bind=False, has_keywords=True, type_comes_first=True),
}


def dialect_of(path: str) -> Dialect | None:
    """None for a file in no parsed language."""
    language = language_of(path)
    return _BY_LANGUAGE.get(language.name, Dialect(language.name, "folder")) if language else None
