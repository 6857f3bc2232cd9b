"""Whether a name or a number stands in what an answer may draw on."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property

from sempkg_agent.answering.llm.citations import EvidenceSet
from sempkg_agent.answering.llm.code_names import NAME
from sempkg_agent.retrieval.index import BODY, TITLE, Index
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, terms, whole

NUMBER = r"\d{1,3}(?:[,_]\d{3})+(?!\d)|\d+(?:\.\d+)*"
PASSAGES = 12  # of each bundle, read for one name or number
FILES = 50
NEAR_MISS = 0.85  # by difflib's ratio: `stop_after_attempts` is this close to `stop_after_attempt`

_NUMBER = re.compile(rf"(?<![\d.])(?:{NUMBER})")
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
_IN_WORDS = {word: str(n) for n, word in enumerate(_SPELLED.split())}
_IN_WORDS |= {"twice": "2", "fifteen": "15", "twenty": "20", "thirty": "30", "sixty": "60", "hundred": "100"}


def numbers_in(text: str) -> set[str]:
    """Return the numbers and versions in `text`, each in its plain form."""
    spelled = (_IN_WORDS[word] for word in re.findall("[a-z]+", text.lower()) if word in _IN_WORDS)
    return {*map(plain_number, _NUMBER.findall(text)), *spelled}


def plain_number(number: str) -> str:
    """Drop what does not change a number or a version: `1,000` is `1000`, and `2.0.0` is `2`."""
    return re.sub(r"[,_]|(?:\.0+)+$", "", number)


def is_converted(number: str, others: set[str]) -> bool:
    """Whether `number` is one of `others` in another unit of time or size, or as a percentage."""
    factors = 24, 60, 100, 1_000, 1_024, 3_600, 60_000, 86_400, 1_000**2, 1_024**2, 1_024**3
    amounts = {Decimal(each) for each in others if each.count(".") < 2}
    amount = Decimal(number) if number.count(".") < 2 else 0
    return bool(amount) and any(amount * each in amounts or amount / Decimal(each) in amounts for each in factors)


class Sources:
    """The question, what the model was shown, and the bundles in scope. An MCP backend's bundles cannot be read."""

    def __init__(self, shown: EvidenceSet) -> None:
        self._indexes = [index for index in shown.scope.indexes if isinstance(index, Index)]
        self._packages = [index.bundle.name for index in shown.scope.indexes]
        self._text = shown.text
        self._versions = {index.bundle.version for index in shown.scope.indexes}
        self._asked_terms = {whole(name) for name in re.findall(NAME, shown.asked) if looks_like_code(name)}
        self.asked_numbers = numbers_in(shown.asked)

    @cached_property
    def modules(self) -> set[str]:
        """The names under which the packages may be imported."""
        paths = (path.removeprefix("src/") for index in self._indexes for path in index.bundle.texts.paths)
        folders = {path.partition("/")[0] for path in paths if path.endswith("/__init__.py")}
        return {name.lower() for each in (*folders, *self._packages) for name in (each, each.replace("-", "_"))}

    def holds_name(self, name: str) -> bool:
        """Whether `name` stands anywhere as a whole word, in the same letter case."""
        pattern = _whole_word(name)
        if name.startswith("--") and whole(name) in self._asked_terms:  # a flag of the asker's own program
            return True
        return bool(pattern.search(self._text)) or any(_holds(index, name, pattern) for index in self._indexes)

    def nearly_holds(self, name: str) -> bool:
        """Whether `name` looks like a slip for an identifier that the model was shown."""
        return looks_like_code(name) and bool(get_close_matches(name, self._identifiers, 1, NEAR_MISS))

    def holds_number(self, number: str, sentence: str, names: Sequence[str]) -> bool:
        """Whether `number` was shown, or stands in a passage on the sentence's subject that has one of `names`.

        Somewhere, a bundle holds almost any number.
        """
        if _is_among(number, self._numbers) or any(version.startswith(f"{number}.") for version in self._versions):
            return True
        if not names:
            return False
        words = [word for word in re.findall(r"[\w.]+", sentence) if not is_stop_word(word)]
        patterns = list(map(_whole_word, names))
        return any(
            any(pattern.search(text) for pattern in patterns) and _is_among(number, numbers_in(text))
            for index in self._indexes
            for text in _passages(index, terms(" ".join([*words, *names])))
        )

    @cached_property
    def _numbers(self) -> set[str]:
        return numbers_in(self._text)

    @cached_property
    def _identifiers(self) -> list[str]:
        return list(filter(looks_like_code, set(re.findall(NAME, self._text))))


def _is_among(number: str, numbers: set[str]) -> bool:
    """Whether `numbers` has `number`, or a release of that version: 2.3.1 is one of 2.3."""
    return plain_number(number) in numbers or ("." in number and any(n.startswith(f"{number}.") for n in numbers))


def _whole_word(name: str) -> re.Pattern[str]:
    end = r"(?![\w-])" if "-" in name else r"(?!_*[^\W_])"
    return re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)}){end}", re.ASCII)


def _holds(index: Index, name: str, pattern: re.Pattern[str]) -> bool:
    """Whether a bundle holds `name`. Its index, which knows only stems, spares most names a scan of the files."""
    stems = terms(name) if "-" in name else [whole(name)]
    if not all(map(index.frequency, stems)):
        return False
    if any(map(pattern.search, _passages(index, stems))):
        return True
    return any(pattern.search(index.bundle.document(path).text) for path in index.bundle.texts.containing(name, FILES))


def _passages(index: Index, stems: Sequence[str]) -> Iterator[str]:
    for match in index.matches({(field, stem): 1.0 for stem in stems for field in (BODY, TITLE)}, PASSAGES):
        passage = index.passage_at(match.address, match.score)
        yield f"{passage.title}\n{passage.text}"
