"""A passage as the encoders read it. They were trained on prose, and markup only costs them tokens."""

import re

from sempkg_agent.retrieval.chunking import HEADING_SEPARATOR
from sempkg_agent.retrieval.index import Passage

_MARKUP = re.compile(
    r"""
      ^[ \t]*([=\-~^"'*+#:.<>|_])(?:[ \t]?\1){2,}[ \t]*$   # a rule or an underline
    | ^[ \t]*\.\.[ ](?:_[^\n]*|code(?:-block)?::[^\n]*|[\w:-]+::)  # a label, or a directive's name
    | :[\w:-]+:(?=`)                                       # a role
    | (?<=\])\([^)\s]*\) | <[^<>\s]+>(?=`)                 # a link's target
    | ^\#+[ ] | [`~*]+ | \"{3}
    """,
    re.MULTILINE | re.VERBOSE,
)


def plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).replace("_", " ").split())


def as_read(passage: Passage) -> str:
    """Where it stands, then what it says."""
    place = passage.title.split(HEADING_SEPARATOR)[-2:] if passage.kind == "docs" and passage.title else []
    return plain(f"{' - '.join(place) or f'{passage.file} {passage.title}'}: {passage.words or passage.text}")
