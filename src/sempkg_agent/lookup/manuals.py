"""With no model, a manual answers only by one line that has a figure and every telling word of the question."""

import re
from collections.abc import Iterator, Sequence

from sempkg_agent.lookup.concepts import FILLERS, concepts_of
from sempkg_agent.lookup.outcome import MAX_ANSWER_CHARS, Outcome, found
from sempkg_agent.lookup.question import Question
from sempkg_agent.retrieval.index import Passage

CONFIDENCE = 0.5  # a line is not a field: nothing says that its figure is the one asked for

_FIGURE = re.compile(r"(?<![\w.-])-?\d")


def quote_line(question: Question, passages: Sequence[Passage]) -> Outcome | None:
    """None unless exactly one line fits."""
    wanted = question.asked - FILLERS - question.machine - {"count", "limit"}
    fitting = {
        text: source
        for passage in passages
        for text, source, heading in _lines(passage)
        if wanted & concepts_of(text) and wanted <= concepts_of(f"{heading} {text}")
    }
    if len(fitting) != 1:
        return None
    [(text, source)] = fitting.items()
    return found(text, source, CONFIDENCE)


def _lines(passage: Passage) -> Iterator[tuple[str, str, str]]:
    """Each line that could answer, with its source and the headings over it."""
    lines = passage.bundle.document(passage.file).lines
    header = ""
    for number in range(passage.start, passage.end + 1):
        text = " ".join(lines[number - 1].split())
        header = (header or text) if text.startswith("|") else ""
        quoted = f"{header} {text}" if header and header != text else text
        if _FIGURE.search(text) and not text.startswith("#") and len(quoted) <= MAX_ANSWER_CHARS:
            yield quoted, f"{passage.file}:{number}-{number}", passage.title
