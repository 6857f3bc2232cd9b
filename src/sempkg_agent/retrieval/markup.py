"""What the readers of manuals, changelogs and docstrings share: Sphinx's roles, and indentation."""

ROLE_NAME = r":[\w:-]+:(?=`)"
"""The `:py:meth:` before a role's text."""
ROLE = rf"{ROLE_NAME}`(?P<marks>[~!.]*)(?P<text>[^`<]+?)(?:\s*<[^`>]*>)?`"
"""A whole role. Its `text` is without the `marks` before it and the `<target>` after it."""


def indent_of(line: str) -> int:
    """Return how many characters of white space a line begins with."""
    return len(line) - len(line.lstrip())
