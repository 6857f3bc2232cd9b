"""What the matcher sees of a question and of a record's fields: their words, as vectors and as spelt."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import shake_128
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sempkg_agent.lookup.fields import Field, is_number, parse_number, words_of
from sempkg_agent.lookup.units import known_unit
from sempkg_agent.retrieval.network import Array
from sempkg_agent.retrieval.terms import is_stop_word, whole

DIMENSIONS = 384
MAX_QUESTION_WORDS = 48  # of a longer question, the last ones are read
MAX_PART_WORDS = 32
MAX_WORD_CHARS = 24
MAX_TEXT_CHARS = 400
ENCODED_NAME_WORDS = 12
ENCODED_VALUE_WORDS = 10

_SENTENCE_END = re.compile(r"(?<=[.?!;])\s+")
_DATE = re.compile(r"\d{4}-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_QUANTITY = re.compile(r"[-+<>~±]?[\d.,]+(?: ?(?:-|–|to) ?[\d.,]+)? ?(\S{1,10})")

Embed = Callable[[Sequence[str]], list[Array]]
"""Gives each text a matrix: a row that opens it, the rows of each of its words in turn, and one that closes it."""


class Parts(NamedTuple):
    """The words of a field, by the part that they play."""

    leaf: list[str]
    owner: list[str]
    outer: list[str]
    kind: list[str]
    value: list[str]
    context: list[str]


class Features(NamedTuple):
    """The arrays of some questions (Q) with their words (W), on the fields (F) of one record with their words (V)."""

    asked: Any
    """Q, W, 2 * DIMENSIONS: each word of a question, alone and in its sentence."""
    asked_traits: Any
    """Q, W, traits. The first is 1 for a word and 0 for padding."""
    words: Any
    """V, DIMENSIONS"""
    word_traits: Any
    """V, traits"""
    pairs: Any
    """Q, W, V, likenesses of two words"""
    membership: Any
    """V, F, parts: 1 where a field has a word."""
    in_context: Any
    """Q, W, F: how near a word comes to any of a field's, both read in their sentences."""
    field_traits: Any
    """Q, F, traits"""
    is_present: Any
    """Q, F: all 1, but where training hides a field."""


def by_spelling(texts: Sequence[str]) -> list[Array]:
    """Stand in for the embedder, with vectors that are alike only where the words are spelt alike."""
    edge = np.zeros(DIMENSIONS, np.float32)
    return [np.stack([edge, *map(_spelling_vector, text.split()), edge]) for text in texts]


@lru_cache(maxsize=1 << 14)
def stems_of(text: str) -> frozenset[str]:
    """Return the stems of the content words of `text`."""
    return frozenset(whole(word) if word.isalpha() else word for word in words_of(text) if not is_stop_word(word))


def parts_of(field: Field) -> Parts:
    *owners, leaf = (words_of(name) for name in field.names)
    named = {word for words in (*owners, leaf) for word in words}
    sections = [word for key in field.keys[1:2] for word in words_of(key) if word not in named]
    has_words = field.value is not None and parse_number(field.value) is None
    parts = Parts(
        leaf=field.side.split() + leaf,
        owner=owners[-1] if owners else [],
        outer=sections + [word for words in owners[:-1] for word in words],
        kind=_kind(field),
        value=words_of(field.text[:MAX_TEXT_CHARS]) if has_words else [],
        context=words_of(field.context[:MAX_TEXT_CHARS].replace(field.text if has_words else "", "")),
    )
    return Parts(*([word[:MAX_WORD_CHARS] for word in words[:MAX_PART_WORDS]] for words in parts))


class EncodedFields:
    """Fields, ready to be compared with any question."""

    def __init__(self, fields: Sequence[Field], machine: Sequence[str], embed: Embed) -> None:
        """Encode `fields`. `machine` has the names of the machine as a whole, which go without saying."""
        self._embed = embed
        self._machine = {whole(word) for name in machine for word in words_of(name)}
        parts = [parts_of(field) for field in fields]
        self._words = sorted({word for each in parts for words in each for word in words})
        self._vectors = _unit(np.stack([rows[1:-1].sum(axis=0) for rows in embed(self._words)]))
        self._membership = np.zeros((len(self._words), len(fields), len(Parts._fields)), np.float32)
        rows = {word: row for row, word in enumerate(self._words)}
        for column, each in enumerate(parts):
            for part, words in enumerate(each):
                self._membership[[rows[word] for word in words], column, part] = 1
        shares = self._membership[..., :3].max(axis=2).mean(axis=1)
        self._word_traits = np.column_stack([[self._traits(word) for word in self._words], np.sqrt(shares)])
        sentences = embed([_sentence(each) for each in parts])
        self._tokens = _unit(np.concatenate(sentences))
        self._starts = np.cumsum([0, *map(len, sentences[:-1])])
        leaves, owners = (embed([" ".join(each[part][:ENCODED_NAME_WORDS]) for each in parts]) for part in (0, 1))
        self._wholes = _unit(np.array([[rows.mean(axis=0) for rows in each] for each in (sentences, leaves, owners)]))
        self._initials = [{_initials(words) for words in _runs(each.owner + each.leaf)} for each in parts]
        self._bigrams = [set(_bigrams(each.outer + each.owner + each.leaf + each.value)) for each in parts]
        self._field_traits = _field_traits(fields, parts)

    def features(self, questions: Sequence[str]) -> Features:
        """Return the features of questions that each have a word."""
        asked, traits, pairs, in_context, field_traits = map(_padded, zip(*map(self._compare, questions), strict=True))
        is_present = np.ones(field_traits.shape[:2], np.float32)
        word_traits = self._word_traits.astype(np.float32)
        return Features(
            asked, traits, self._vectors, word_traits, pairs, self._membership, in_context, field_traits, is_present
        )

    def _compare(self, question: str) -> tuple[Array, ...]:
        words, places = _question_words(question)
        *alone, sentence = self._embed([*words, " ".join(words)])
        ends = np.cumsum([1, *(len(rows) - 2 for rows in alone)]).clip(max=len(sentence) - 1)
        in_sentence = _unit(np.stack([rows.sum(axis=0) for rows in np.split(sentence, ends)[1:-1]]))
        vectors = _unit(np.stack([rows[1:-1].sum(axis=0) for rows in alone]))
        cosines = vectors @ self._vectors.T
        spelt = np.array([[_likeness(word, other) for other in self._words] for word in words], np.float32)
        initials = np.zeros_like(cosines)
        for start in range(len(words)):
            for end in range(start + 2, min(start + 3, len(words)) + 1):
                shortened = _initials(words[start:end]), "".join(words[start:end])
                initials[start:end] += [word in shortened and not is_stop_word(word) for word in self._words]
        pairs = np.dstack([cosines, (cosines - 0.5).clip(0), spelt, initials.clip(max=1)])
        in_context = np.maximum.reduceat(in_sentence @ self._tokens.T, self._starts, axis=1)
        wholes = (self._wholes @ _unit(sentence.mean(axis=0))).T
        content, bigrams = {word for word in words if not is_stop_word(word)}, set(_bigrams(words))
        shared = [
            (bool(a & content), min(len(b & bigrams), 3) / 2)
            for a, b in zip(self._initials, self._bigrams, strict=True)
        ]
        traits = np.array([(1, *self._traits(word), *place) for word, place in zip(words, places, strict=True)])
        field_traits = np.hstack([3 * wholes, shared, self._field_traits])
        return np.hstack([vectors, in_sentence]), traits, pairs, in_context, field_traits

    def _traits(self, word: str) -> tuple[float, ...]:
        return is_stop_word(word), word[0].isdigit(), len(word) <= 2, whole(word) in self._machine


def _question_words(question: str) -> tuple[list[str], list[tuple[float, ...]]]:
    """Return a question's words, and for each whether its sentence is the one that asks, and where in it it is."""
    sentences = [(words, text) for text in _SENTENCE_END.split(question.strip()) if (words := words_of(text))]
    asking = [text.endswith("?") for _, text in sentences]
    asking[-1] |= not any(asking)
    placed = [
        (word[:MAX_WORD_CHARS], (asks, at / len(words), at == len(words) - 1, min(len(words), 20) / 10))
        for (words, _), asks in zip(sentences, asking, strict=True)
        for at, word in enumerate(words)
    ][-MAX_QUESTION_WORDS:]
    return [word for word, _ in placed], [place for _, place in placed]


def _kind(field: Field) -> list[str]:
    """Return words for the sort of value that a field has, such as `number`, `temperature` and `c`."""
    in_text = _QUANTITY.fullmatch(field.text)
    written = field.unit or (in_text[1] if in_text else "")
    if unit := known_unit(written):
        return ["number", unit.quantity, *words_of(unit.symbol)]
    if isinstance(field.value, bool):
        return ["whether"]
    if _DATE.match(field.text):
        return ["date"]
    if field.unit or is_number(field.value):
        return ["number", *words_of(field.unit)]
    return ["empty" if field.value is None else "list" if isinstance(field.value, list) else "text"]


def _sentence(parts: Parts) -> str:
    unit = parts.kind[1:]
    return " ".join(
        [
            *parts.outer[-6:],
            *parts.owner[:ENCODED_NAME_WORDS],
            *parts.leaf[:ENCODED_NAME_WORDS],
            *unit,
            *parts.value[:ENCODED_VALUE_WORDS],
        ]
    )


def _field_traits(fields: Sequence[Field], parts: Sequence[Parts]) -> Array:
    """Describe each field's shape, and where its number lies among those of its siblings."""
    numbers = [parse_number(field.value) for field in fields]
    siblings = defaultdict(list)
    for field, number in zip(fields, numbers, strict=True):
        if number is not None and field.unit:
            siblings[field.names[:-1], field.unit].append(number)
    traits = []
    for field, number, words in zip(fields, numbers, parts, strict=True):
        others = (
            []
            if number is None
            else [(each < number, each > number) for each in siblings[field.names[:-1], field.unit]]
        )
        order = np.minimum(np.sum([(0, 0), *others], axis=0), 2) / 2
        shape = field.value is None, number is not None, bool(field.unit), field.is_title, len(field.names) == 1
        traits.append([*shape, *order, *(np.log1p(len(each)) / 2 for each in words)])
    return np.array(traits, np.float32)


@lru_cache(maxsize=1 << 17)
def _likeness(word: str, other: str) -> tuple[bool, bool, bool, bool]:
    """Whether two words have one stem, one begins the other, one abbreviates the other, or a typo parts them."""
    short, long = sorted((word, other), key=len)
    if short[0] != long[0] or not short.isalpha():
        return word == other, False, False, len(short) > 3 and short != long and long.endswith(short)
    if whole(word) == whole(other):
        return True, False, False, False
    letters = iter(long)
    abbreviates = len(short) > 1 and not is_stop_word(short) and all(letter in letters for letter in short)
    is_typo = len(short) > 3 and len(long) - len(short) <= 1 and bool(_less_a_letter(word) & _less_a_letter(other))
    return False, abbreviates and len(short) > 2 and long.startswith(short), abbreviates, is_typo


def _less_a_letter(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


def _runs(words: list[str]) -> list[list[str]]:
    return [words[start : start + size] for size in (2, 3, 4) for start in range(len(words) - size + 1)]


def _initials(words: list[str]) -> str:
    return "".join(word[0] for word in words)


def _bigrams(words: list[str]) -> list[tuple[str, str]]:
    stems = [whole(word) for word in words if not is_stop_word(word)]
    return list(pairwise(stems))


@lru_cache(maxsize=1 << 12)
def _spelling_vector(word: str) -> Array:
    """Return a sum of random vectors, one for the word's stem and one for each three of its letters."""
    marked = f"<{word}>"
    pieces = [whole(word)] * 2 + [marked[at : at + 3] for at in range(len(word))]
    digests = b"".join(shake_128(piece.encode()).digest(DIMENSIONS // 8) for piece in pieces)
    signs = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, DIMENSIONS) - np.float32(0.5)
    return _unit(signs.sum(axis=0))


def _padded(arrays: Sequence[Array]) -> Array:
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), np.float32)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6), np.float32)
