"""Questions that a bundle's headings and names suggest. They are candidates: nothing here checks them."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.readers.outline import outline_of
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.terms import is_stop_word, terms

MAX_FILES_READ = 300  # the shallowest, which are the most general
MAX_TITLE_WORDS = 4
MIN_SECTION_WORDS = 30  # a shorter section only introduces others

# Headings that are about the document or the project's upkeep, not about the subject.
_FURNITURE = re.compile(
    r"(?i)\b(?:api|reference|index|contents|overview|intro\w*|welcome|quick ?start|getting started|tutorial|guide"
    r"|install\w*|usage|examples?|notes?|features|licen[cs]\w*|contribut\w*|changes|credits|links|faq|docs?|documentation"
    r"|advanced|basic|general|other|more|further|next|steps?|summary|see also|about|using|upgrad\w*|donate|sponsors"
    r"|dependencies|requirements)\b"
)
_PLAIN_TITLE = re.compile(r"[^\W\d_][\w '’-]+\??")


def suggested_questions(index: Index) -> Iterator[str]:
    """The most central topics first; then, for code without a manual, its largest public definitions."""
    paths = sorted(index.bundle.texts.paths, key=lambda path: path.count("/"))
    documents = [index.bundle.document(path) for path in paths[:MAX_FILES_READ]]
    by_role = {role: [d for d in documents if role_of(d.path, d.kind) is role] for role in (Role.DOCS, Role.CODE)}
    # In a bundle that never says "work", that word would count against every question.
    yield from (
        _as_question(title, may_work=index.frequency("work") > 0) for title in _topics(index, by_role[Role.DOCS])
    )
    symbols = [symbol for document in by_role[Role.CODE] for symbol in index.bundle.graph.symbols_in(document.path)]
    for symbol in sorted(symbols, key=lambda each: (not each.docstring, each.start_line - each.end_line)):
        if symbol.dotted_name.isidentifier() and not symbol.name.startswith("_"):
            yield f"What is {symbol.name} for?"


def _topics(index: Index, manual: list[Document]) -> list[str]:
    """A topic is central if it heads a long section and the rest of the bundle often speaks of it."""
    weights: Counter[str] = Counter()
    for document in manual:
        headings = outline_of(document).headings
        for position, heading in enumerate(headings):
            later = (each.line - 1 for each in headings[position + 1 :] if each.level <= heading.level)
            size = len(document.excerpt(heading.line, next(later, len(document.lines))).split())
            if size >= MIN_SECTION_WORDS and not heading.describes_name and _is_topic(heading.title, index.bundle.name):
                mentions = min(map(index.frequency, terms(heading.title)), default=0)
                weights[heading.title] = max(weights[heading.title], round(math.sqrt(size * mentions)))
    return [title for title, _ in weights.most_common()]


def _is_topic(title: str, package: str) -> bool:
    if not _PLAIN_TITLE.fullmatch(title):
        return False
    words = title.lower().split()
    if title.endswith("?") or words[:2] == ["how", "to"]:
        return len(words) <= 3 * MAX_TITLE_WORDS
    return len(words) <= MAX_TITLE_WORDS and not (
        package in words or _FURNITURE.search(title) or is_stop_word(words[0])
    )


def _as_question(title: str, *, may_work: bool) -> str:
    if title.endswith("?"):
        return title
    topic = " ".join(word.lower() if word.istitle() else word for word in title.split())
    if topic.startswith("how to "):
        return f"How do I {topic.removeprefix('how to ')}?"
    if not may_work:
        return f"What about {topic}?"
    is_deed = topic.split()[0].endswith("ing")
    is_plural = not is_deed and (re.search(r"[^siu]s$", topic) or " and " in topic)
    return f"How {'do' if is_plural else 'does'} {topic} work?"
