"""The base of every message, and the types of their fields."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, StringConstraints

MAX_QUESTION_CHARS = 20_000  # room for a question with a long traceback pasted in


def _validate_question(text: str) -> str:
    if not text:
        raise ValueError("it is empty; say what you want to know")
    if len(text) > MAX_QUESTION_CHARS:
        raise ValueError(f"it has {len(text):,} characters; shorten it to {MAX_QUESTION_CHARS:,}")
    return text


Question = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_validate_question)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class Message(BaseModel, frozen=True, use_attribute_docstrings=True):
    """Base of everything that crosses a transport."""


def strip_controls(text: str) -> str:
    """Replace the control characters by which a document could drive a terminal with spaces."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)
