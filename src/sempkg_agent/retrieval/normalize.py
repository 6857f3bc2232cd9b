"""A passage as the encoders read it. They were trained on prose, and markup only costs them tokens."""

import re

from sempkg_agent.retrieval.chunking import HEADING_SEPARATOR
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.markup import ROLE_NAME

MAX_QUESTION_CHARS = 400

_MARKUP = re.compile(
    rf"""
      ^[ \t]*([=\-~^"'*+#:.<>|_])(?:[ \t]?\1){{2,}}[ \t]*$   # a rule or an underline
    | ^[ \t]*\.\.[ ](?:_[^\n]*|code(?:-block)?::[^\n]*|[\w:-]+::)  # a label, or a directive's name
    | {ROLE_NAME}
    | (?<=\])\([^)\s]*\) | <[^<>\s]+>(?=`)                 # a link's target
    | ^\#+[ ] | [`~*]+ | \"{{3}}
    """,
    re.MULTILINE | re.VERBOSE,
)
_SYNTAX = re.compile(r"[^\w\s.,?']+|[.,?'](?!\s|$)|(?<!\w)[.,?']|(?<=[a-z])(?=[A-Z][a-z])")


def plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).replace("_", " ").split())


def abridged(question: str) -> str:
    """Return a question without markup. Of a long one the end is kept too, where a traceback names its error."""
    question, half = plain(question), MAX_QUESTION_CHARS // 2
    return f"{question[:half]} {question[-half:]}" if len(question) > MAX_QUESTION_CHARS else question


def as_read(passage: Passage) -> str:
    """Return a passage as the encoders read it: where it stands, then what it says."""
    place = passage.title.split(HEADING_SEPARATOR)[-2:] if passage.kind == "docs" and passage.title else []
    return plain(f"{' - '.join(place) or f'{passage.file} {passage.title}'}: {passage.words or passage.text}")


def words_only(text: str) -> str:
    """Return `text` for the embedder: without the punctuation of code, a fifth of its tokens, and camelCase split."""
    return " ".join(_SYNTAX.sub(" ", text).split())
