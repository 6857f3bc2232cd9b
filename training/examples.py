"""Training examples: a question, parsed as the product parses it, with a label for any passage."""

import zlib
from dataclasses import dataclass
from functools import cached_property

from benchmarks.facts import states_a_fact
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import parse_follow_up, parse_question, topic_of
from sempkg_agent.retrieval.scope import resolve_scope
from sempkg_agent.retrieval.spelling import corrected

FOLDS = 2

# The labelled lines are not all that answer, and a passage may hold only a part of them.
RIGHT = 1.0
FACT_ELSEWHERE = 0.5
LINES_WITHOUT_FACT = 0.2


@dataclass(frozen=True, eq=False)
class Example:
    row: dict
    index: Index

    @cached_property
    def query(self):
        prompt, earlier = self.row["question"], self.row.get("earlier")
        scope = resolve_scope({self.index.bundle.name: [self.index]}, None, None, prompt)
        question = (
            parse_follow_up(prompt, topic_of(earlier, scope), scope) if earlier else parse_question(prompt, scope)
        )
        return corrected(Query(question))[0]

    @property
    def fold(self):
        """All questions on one package share a fold."""
        return zlib.crc32(self.row["package"].encode()) % FOLDS

    @property
    def is_answerable(self):
        return self.row["answerable"]

    def is_answered_by(self, text):
        return self.is_answerable and states_a_fact(self.row, text)

    def label(self, passage):
        if not self.is_answerable:
            return 0.0
        spans = self.row["spans"]
        overlaps = any(file == passage.file and a <= passage.end and passage.start <= b for file, a, b in spans)
        if self.is_answered_by(passage.text):
            return RIGHT if overlaps else FACT_ELSEWHERE
        return LINES_WITHOUT_FACT * overlaps
