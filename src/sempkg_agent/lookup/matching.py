"""Answering a lookup without a model: from the field that the matcher picks, or from one line of a manual."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sempkg_agent.lookup.features import MAX_TEXT_CHARS, Embed, EncodedFields, by_spelling, stems_of
from sempkg_agent.lookup.fields import MAX_NAME_CHARS, Field, words_of
from sempkg_agent.lookup.matcher import HIDDEN_LOGIT, field_logits, stored_weights
from sempkg_agent.lookup.outcome import MAX_ANSWER_CHARS, Outcome, found, shorten, unknown, unsure
from sempkg_agent.lookup.records import KnowledgeBase, ocr_mark
from sempkg_agent.retrieval.encoders import Reranker
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.network import Array, network, probability

ANSWER_THRESHOLD = 0.78  # from cross-validation: any lower, and over 8 in 100 unanswerable questions get a value
MAX_CANDIDATES = 160  # of a larger record, only the fields that share most with the question are encoded
RERANKED_FIELDS = 5
MATCHER_WEIGHT, RERANKER_WEIGHT = 0.5, 0.25  # from cross-validation
READ_VALUE_CHARS = 48
NEAREST_FIELDS = 3
MIN_NEAREST_LOGIT = -2.0
NAMED_CONFIDENCE = 0.99
SPELT_CONFIDENCE = 0.85  # how often such a field was right among the labelled questions
MANUAL_LINE_CONFIDENCE = 0.5  # a line is not a field: nothing says that its number is the one asked for

_WHAT_IS = re.compile(r"^\s*what(?: is|['’]s) (?:the )?", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.-])-?\d")


class Matcher(NamedTuple):
    """A source of word vectors, the name of the weights that were fitted on them, and perhaps a cross-encoder."""

    name: str
    embed: Embed
    reranker: Reranker | None = None

    @property
    def judge(self) -> str:
        return f"{self.name}{'_reranked' if self.reranker else ''}_judge"


class _Choice(NamedTuple):
    field: Field | None = None
    confidence: float = 0.0
    nearest: Sequence[str] = ()


BY_SPELLING = Matcher("lookup_spelling", by_spelling)


def answer_without_model(question: str, kb: KnowledgeBase, matcher: Matcher) -> Outcome:
    """Answer from the best field if it is likely enough to be right, else from a manual, else with "unknown"."""
    choice = _named_field(question, kb.fields) or _likeliest_field(question, kb, matcher)
    if choice.confidence < ANSWER_THRESHOLD and choice.field is _spelt_field(question, kb.fields):
        choice = choice._replace(confidence=SPELT_CONFIDENCE)
    field = choice.field if choice.confidence >= ANSWER_THRESHOLD else None
    if field and field.value is not None:
        return found(shorten(f"{_label(field)}: {field.text_with_unit}"), field.pointer, choice.confidence)
    if from_manual := _answer_from_manuals(question, kb):
        return from_manual
    return unknown(f"the record has no value for {_label(field)}") if field else unsure(choice.nearest)


def reranked(logits: Array, question: str, fields: Sequence[Field], reranker: Reranker | None) -> Array:
    """Blend the best few logits with what the cross-encoder makes of those fields, and rule out the others."""
    if not reranker:
        return logits
    best = np.argsort(-logits)[:RERANKED_FIELDS]
    scores = np.array(reranker.scores(question, [as_passage(fields[at]) for at in best]))
    blended = np.full_like(logits, HIDDEN_LOGIT)
    blended[best] = MATCHER_WEIGHT * logits[best] + RERANKER_WEIGHT * scores
    return blended


def signals(logits: Array, fields: Sequence[Field]) -> dict[str, float]:
    """Return what the judge calibrates: the log odds of the best field's value against any other, or none."""
    best = fields[int(logits.argmax())]
    agrees = np.array([field is best or (best.value is not None and field.text == best.text) for field in fields])
    return {"odds": float(np.logaddexp.reduce(logits[agrees]) - np.logaddexp.reduce([0, *logits[~agrees]]))}


def as_passage(field: Field) -> str:
    """Return a field as the cross-encoder reads it."""
    words = [*field.names[:-1], field.side, field.names[-1]]
    return f"{' '.join(filter(None, words))[-MAX_NAME_CHARS:]}: {field.text_with_unit[:READ_VALUE_CHARS]}"


def by_overlap(question: str, fields: Sequence[Field]) -> list[Field]:
    """Order `fields` by the rare words that they share with `question`, which is quick on a record of any size."""
    asked = stems_of(question)
    named = [asked & frozenset().union(*map(stems_of, field.names)) for field in fields]
    near = [
        asked & (stems_of(field.context[:MAX_TEXT_CHARS]) | stems_of(field.text[:MAX_TEXT_CHARS])) for field in fields
    ]
    counts = Counter(stem for pair in zip(named, near, strict=True) for stem in pair[0] | pair[1])
    idf = {stem: math.log(1 + len(fields) / count) for stem, count in counts.items()}
    scores = [
        math.fsum(idf[stem] * (1 if stem in names else 0.5) for stem in names | texts)
        for names, texts in zip(named, near, strict=True)
    ]
    return [fields[at] for at in sorted(range(len(fields)), key=lambda at: (-scores[at], len(fields[at].keys)))]


def _named_field(question: str, fields: Sequence[Field]) -> _Choice | None:
    """Return the one field whose name is the whole question, in any order, perhaps after "what is the"."""
    asked = sorted(words_of(_WHAT_IS.sub("", question)))
    named = [
        field for field in fields if asked in (sorted(words_of(f"{side} {field.name}")) for side in {"", field.side})
    ]
    return _Choice(named[0], NAMED_CONFIDENCE) if asked and len({field.text for field in named}) == 1 else None


def _spelt_field(question: str, fields: Sequence[Field]) -> Field | None:
    """Return the one field whose name has every content word of the question, if the question has all of its key."""

    def among(stems: frozenset[str], others: frozenset[str]) -> bool:
        return all(any(_is_same_word(stem, other) for other in others) for stem in stems)

    asked = stems_of(question)
    fitting = [field for field in fields if among(asked, stems_of(f"{field.side} {field.name}"))]
    is_clear = asked and len(fitting) == 1 and among(stems_of(fitting[0].names[-1]), asked)
    return fitting[0] if is_clear else None


def _is_same_word(stem: str, other: str) -> bool:
    """Whether they are one word, perhaps cut short, as in `temp`."""
    short, long = sorted((stem, other), key=len)
    return stem == other or (len(short) > 3 and short.isalpha() and long.startswith(short))


def _likeliest_field(question: str, kb: KnowledgeBase, matcher: Matcher) -> _Choice:
    fields = kb.fields if len(kb.fields) <= MAX_CANDIDATES else by_overlap(question, kb.fields)[:MAX_CANDIDATES]
    if not (fields and words_of(question)):
        return _Choice()
    features = EncodedFields(fields, kb.names, matcher.embed).features([question])
    [matched] = np.mean([field_logits(weights, features) for weights in stored_weights(matcher.name)], axis=0)
    logits = reranked(matched, question, fields, matcher.reranker)
    confidence = probability(network(matcher.judge).logits(signals(logits, fields)))
    nearest = (_label(fields[at]) for at in np.argsort(-logits)[:NEAREST_FIELDS] if logits[at] >= MIN_NEAREST_LOGIT)
    return _Choice(fields[int(logits.argmax())], float(confidence), list(dict.fromkeys(nearest)))


def _label(field: Field) -> str:
    return shorten(field.name, MAX_NAME_CHARS) + (" (low)" if field.side == "low" else "")


def _answer_from_manuals(question: str, kb: KnowledgeBase) -> Outcome | None:
    """Quote the line of a manual that has a figure and every content word of the question, if exactly one does."""
    required = stems_of(question) - stems_of(" ".join(kb.names))
    candidates = {
        text: (passage, number)
        for passage in kb.search_manuals(question)
        for text, number in _candidate_lines(passage)
        if required & stems_of(text) and required <= stems_of(f"{passage.title} {text}")
    }
    if len(candidates) != 1:
        return None
    [(text, (passage, number))] = candidates.items()
    answer = shorten(ocr_mark(passage, number) + text)
    return found(answer, f"{passage.file}:{number}-{number}", MANUAL_LINE_CONFIDENCE)


def _candidate_lines(passage: Passage) -> Iterator[tuple[str, int]]:
    """Yield each line that could answer, under its table's header if it has one, with its number."""
    lines = passage.bundle.document(passage.file).lines
    header = ""
    for number in range(passage.start, passage.end + 1):
        text = " ".join(lines[number - 1].split())
        header = (header or text) if text.startswith("|") else ""
        quoted = f"{header} {text}" if header and header != text else text
        if _NUMBER.search(text) and not text.startswith("#") and len(quoted) <= MAX_ANSWER_CHARS:
            yield quoted, number
