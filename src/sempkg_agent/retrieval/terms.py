"""Text as search terms, the same way for passages and for queries.

An identifier gives its stemmed parts and also itself, without separators: `maxAge`, `max_age` and `max-age` all give
`max`, `age` and `maxag`. Scripts written without spaces give each character and each pair.
"""

import re
import unicodedata
from functools import cache, lru_cache, reduce
from itertools import pairwise
from typing import TYPE_CHECKING

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

if TYPE_CHECKING:
    from spellchecker import SpellChecker

MAX_WORD_CHARS = 80  # anything longer is a hash or encoded data

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SMALL_DIGIT = re.compile("[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞](?<=[0-9].)")  # after a plain one
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_JOINER = re.compile(r"[.\-'’]|::")
_TOKEN = re.compile(rf"(?:(?<![^\s(])\.(?=[A-Z]{{3}}\b))?\w+(?:(?:{_JOINER.pattern})\w+)*(?:(?:\+\+|#)(?![^\W\d]))?")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_CODE_SHAPE = re.compile(r"_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|[^\W\d]{2}(?:\.|::)[^\W\d]{2}")

_STEMMER = (
    TextAnalyzerBuilder(Tokenizer.raw())
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)

_FOREIGN_STOP_WORDS = reduce(
    lambda builder, language: builder.filter(Filter.stopword(language)),
    ("danish", "dutch", "french", "german", "italian", "portuguese", "russian", "spanish", "swedish"),
    TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.lowercase()),
).build()

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being between both but by can cannot can't
    could did didn't do does doesn't doing don't during each for from had has have having he her here him his how i
    i'm i've if in into is isn't it it's its just me my no not of on once only onto or other our out over own same she
    should so some such than that the their them then there these they this those through to too under up us very was
    we were what what's whats when where where's whether which while who whom whose why will with within without won't
    would you your""".split()  # noqa: SIM905
)


def normalized(text: str) -> str:
    """Return `text` in plain letters and digits. A raised digit stays apart from a number: `10⁶` is not `106`."""
    return unicodedata.normalize("NFKC", _SMALL_DIGIT.sub(r" \g<0>", text))


def tokens(text: str) -> list[str]:
    """Return the words of `text` as written, with `os.path` and `no-cache` each in one piece."""
    if not text.isascii():
        text = _UNSPACED_RUN.sub(r" \1 ", normalized(text))
    return _TOKEN.findall(text)


def term_text(text: str) -> str:
    """Return the terms of `text`, separated by spaces."""
    return " ".join(map(_expand, tokens(text)))


def terms(text: str) -> list[str]:
    return term_text(text).split()


def whole(name: str) -> str:
    """Return the one term that stands for all of an identifier."""
    return _stem("".join(_PART.findall(name)))


def segments(token: str) -> list[str]:
    """Split a token at its dots, hyphens and the like: `os.path` gives `os` and `path`."""
    return _JOINER.split(token)


def looks_like_code(token: str) -> bool:
    """Whether `token` is spelt as only an identifier would be."""
    return bool(_CODE_SHAPE.search(token))


def is_stop_word(token: str) -> bool:
    return token.lower().replace("’", "'") in STOP_WORDS


def is_english(word: str) -> bool:
    return word in english()


@cache
def english() -> "SpellChecker":
    """Return the English dictionary, which is slow to load."""
    from spellchecker import SpellChecker

    return SpellChecker()


def may_be_foreign_stop_word(token: str) -> bool:
    """Whether `token` is a stop word in another language, or a lone non-ASCII character. `die` is English too."""
    return (len(token) == 1 and not token.isascii()) or not _FOREIGN_STOP_WORDS.analyze(token)


@lru_cache(maxsize=1 << 17)
def _expand(token: str) -> str:
    if _UNSPACED_RUN.match(token):
        return " ".join([*token, *map("".join, pairwise(token))])
    if (bare := token.strip(".+#")) != token:  # C, C++ and C# are three languages, but `count++` is about `count`
        return token.lower() if len(bare) == 1 else f"{_expand(bare)} {token[:MAX_WORD_CHARS].lower()}"
    if len(token) <= MAX_WORD_CHARS and _PART.findall(token) == [token]:  # most are one plain word
        return _stem(token)
    words = [word for word in segments(token) if len(word) <= MAX_WORD_CHARS]
    found: list[str] = []
    for word in words:
        parts = _PART.findall(word)
        found += map(_stem, parts)
        if len(parts) > 1:
            found.append(whole(word))
    for left, right in pairwise(words):
        if left[-1].isdigit() and right[0].isdigit():
            found.append(f"{left}.{right}".lower())  # 4.0 is not 40
        elif right != "s":
            found.append(whole(left + right))
    return " ".join(found)


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return "".join(_STEMMER.analyze(word))
