"""Starter questions for a bundle whose card has none, drawn from its headings or written by a model, then stored."""

import asyncio
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from pydantic import TypeAdapter, ValidationError

from sempkg_agent import work_queue
from sempkg_agent.answering.llm.catalog import is_withheld
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.readers.outline import outline_of
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.question import parse_question
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import FOR_ANSWER, select_passages
from sempkg_agent.retrieval.terms import is_stop_word, terms

STARTERS = 3
MAX_CHECKS = 24  # each takes as long as a quoted answer
TOPICS_SHOWN = 30
REPLY_TOKENS = 1_024  # a model that thinks does so out of these
MAX_FILES_READ = 300  # the shallowest, which are the most general
MAX_TITLE_WORDS = 4
MIN_SECTION_WORDS = 30  # a shorter section only introduces others
MIN_CODE_TERMS = 500  # with fewer, the code is only the scripts that come with a manual
MIN_CONFIDENCE = 0.75
FORMAT = 2  # of the stored list; raise it when the way of choosing changes

_INSTRUCTIONS = """Write six short questions that a newcomer to a package would ask, each about a different everyday \
task. One on each line, and nothing else."""
_QUESTION = re.compile(r"^[-*\d. )]*(\w[^\n]{8,100}\?) *$", re.MULTILINE)
_STORED = TypeAdapter(list[str])

# Headings that are about the document or the project's maintenance, not about the subject.
_BOILERPLATE = re.compile(
    r"(?i)\b(?:api|reference|index|contents|overview|intro\w*|welcome|quick ?start|getting started|tutorial|guide"
    r"|install\w*|usage|examples?|notes?|features|licen[cs]\w*|contribut\w*|changes|credits|links|faq|docs?|documentation"
    r"|advanced|basic|general|other|more|further|next|steps?|summary|see also|about|using|upgrad\w*|donate|sponsors"
    r"|dependencies|requirements|related|team|community|authors)\b"
)
_FOR_MAINTAINERS = re.compile(
    r"(?i)(?:^|/)(?:\.github|contribut\w*|code.of.conduct|governance|authors|maintainers|releasing|develop\w*)\b"
)
_PLAIN_TITLE = re.compile(r"[^\W\d_][\w '’-]+\??")

log = logging.getLogger(__name__)


class Starters:
    """Finds each bundle's starter questions once, and only when they are asked for."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._lock = asyncio.Lock()  # so that the readers' own questions keep most of the processor

    async def of(self, package: str, version: str | None) -> list[str]:
        """Return a bundle's starter questions. They are kept beside its index, and so are dropped with it."""
        scope = self._assistant.snapshot.corpus.scope(package, version)
        index = scope.indexes[0]
        if index.bundle.card.starters:
            return index.bundle.card.starters
        by_model = self._assistant.models().default != LOCAL and not is_withheld(index.bundle, self._assistant.settings)
        stored = index.folder.parent / f"starters-{FORMAT}-{'model' if by_model else 'headings'}.json"
        with suppress(OSError, ValidationError):
            return _STORED.validate_json(stored.read_bytes())
        async with self._lock:
            with suppress(OSError, ValidationError):
                return _STORED.validate_json(stored.read_bytes())
            with work_queue.admitted():
                suggested = await work_queue.run(lambda: list(islice(_suggested_questions(index), TOPICS_SHOWN)))
                generated = await self._generate(index, suggested) if by_model and suggested else []
                found = await work_queue.run(self._answerable, [*generated[: 2 * STARTERS], *suggested], scope)
            with suppress(OSError):  # a read-only workspace only loses the saving
                stored.write_bytes(_STORED.dump_json(found))
            return found

    def _answerable(self, questions: Iterable[str], scope: Scope) -> list[str]:
        """Return the first questions that get a confident quoted answer, each from another passage."""
        by_place: dict[tuple[str, str], str] = {}
        for question in islice(dict.fromkeys(questions), MAX_CHECKS):
            answer = select_passages(parse_question(question, scope), FOR_ANSWER, self._assistant.encoders)
            if (answer.confidence or 0) >= MIN_CONFIDENCE:
                by_place.setdefault((answer.passages[0].file, answer.passages[0].title), question)
            if len(by_place) == STARTERS:
                break
        return list(by_place.values())

    async def _generate(self, index: Index, topics: list[str]) -> list[str]:
        """Have the model write questions, in one request that counts against the day's budget. Empty if that fails."""
        assistant, bundle = self._assistant, index.bundle
        try:
            model, provider = await assistant.providers.choose()
            if not provider:
                return []
            from sempkg_agent.answering.llm.completion import complete
            from sempkg_agent.state.spend import Ledger

            ledger = Ledger(assistant.database, assistant.settings, "", f"starters-{bundle.digest}", model)
            prompt = "\n".join([f"The documentation of {bundle.label} covers these topics:", *topics])
            return _QUESTION.findall(await complete(provider, _INSTRUCTIONS, prompt, REPLY_TOKENS, ledger))
        except SempkgAgentError as error:
            log.warning("Starters for %s come from its headings. %s", bundle.label, error)
            return []


def _suggested_questions(index: Index) -> Iterator[str]:
    """Yield questions on the most central topics, then on the largest public definitions, for code with no manual."""
    paths = sorted(index.bundle.texts.paths, key=lambda path: path.count("/"))
    documents = [index.bundle.document(path) for path in paths[:MAX_FILES_READ] if not _FOR_MAINTAINERS.search(path)]
    by_role = {role: [d for d in documents if role_of(d.path, d.kind) is role] for role in (Role.DOCS, Role.CODE)}
    may_work = index.frequency("work") > 0  # or else that word would count against every question
    in_code = set(terms(" ".join(line for document in by_role[Role.CODE] for line in document.lines)))
    in_manual = {word for document in by_role[Role.DOCS] for word in re.findall(r"\w+", document.text)}
    is_software = len(in_code) >= MIN_CODE_TERMS
    for title in _topics(index, by_role[Role.DOCS]):
        # What a program's code never speaks of, such as its team, is not what its users ask about.
        if not is_software or in_code.issuperset(terms(title)):
            yield _as_question(title, may_work=may_work)
    symbols = [symbol for document in by_role[Role.CODE] for symbol in index.bundle.graph.symbols_in(document.path)]
    for symbol in sorted(symbols, key=lambda each: (not each.docstring, each.start_line - each.end_line)):
        is_advertised = not is_software or (symbol.docstring and (symbol.name in in_manual or not in_manual))
        if is_advertised and symbol.dotted_name.isidentifier() and not symbol.name.startswith("_"):
            yield f"What is {symbol.name} for?"


def _topics(index: Index, manual: list[Document]) -> list[str]:
    """Return the manual's headings, the most central first.

    A topic is central if it heads a long section and the rest of the bundle often speaks of it.
    """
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
        package in words or _BOILERPLATE.search(title) or any(map(is_stop_word, {*words} - {"and", "with"}))
    )


def _as_question(title: str, *, may_work: bool) -> str:
    if title.endswith("?"):
        return title
    topic = " ".join(word.lower() if word.istitle() else word for word in title.split())
    if topic.startswith("how to "):
        return f"How do I {topic.removeprefix('how to ')}?"
    if not may_work:
        return f"What about {topic}?"
    is_gerund = topic.split()[0].endswith("ing")
    is_plural = not is_gerund and (re.search(r"[^siu]s$", topic) or " and " in topic)
    return f"How {'do' if is_plural else 'does'} {topic} work?"
