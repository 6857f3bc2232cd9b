"""A golden set: questions, each with what a good answer holds. Every value is read as the text that was typed."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from sempkg_agent.bundles.decoding import decode, storable
from sempkg_agent.bundles.names import normal_name, normal_version, split_reference
from sempkg_agent.contract.answers import AskRequest
from sempkg_agent.contract.base import Label, Question
from sempkg_agent.errors import UsageError, describe_invalid

FORMAT = 1
MAX_BYTES = 20_000_000
MAX_CASES = 50_000
MAX_EXPECTED = 200  # entries in one list of one case
MAX_DEPTH = 8  # a set needs four

Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_NULLS = (None, "", "~", "null")


def _coerce_text(value: object) -> object:
    if value is None or isinstance(value, bool):  # JSON's own words
        return json.dumps(value)
    if isinstance(value, dict):
        raise ValueError("text that holds a colon or braces needs quotes around it")
    return storable(value) if isinstance(value, str) else value


def _coerce_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2_000), BeforeValidator(_coerce_text)
]
Texts = Annotated[tuple[Text, ...], Field(max_length=MAX_EXPECTED), BeforeValidator(_coerce_list)]


class Case(BaseModel, frozen=True, extra="forbid"):
    """One question and what a good answer holds. docs/guides/evaluation.md describes the keys."""

    id: Text | None = None
    question: Annotated[Question, BeforeValidator(_coerce_text)]
    package: Label | None = None
    version: Label | None = None
    answerable: bool = True
    packages: Texts = ()
    files: Texts = ()
    symbols: Texts = ()
    facts: Texts = ()
    tags: Texts = ()
    drafted: bool = False
    todo: Text | None = None

    @model_validator(mode="after")
    def _validate_expectations(self) -> Self:
        if not self.answerable and (self.files or self.symbols or self.facts):
            raise ValueError("a question that is not answerable can expect no files, symbols or facts")
        return self

    @property
    def request(self) -> AskRequest:
        return AskRequest(prompt=self.question, package=self.package, version=self.version)

    @property
    def normalized_question(self) -> str:
        """The question, normalised for comparison."""
        return " ".join(unicodedata.normalize("NFKC", self.question).casefold().split()).rstrip("?.! ")

    @property
    def identity(self) -> str:
        """A hash of the question and its scope, the same wherever the case stands in the set."""
        name, attached = split_reference(self.package or "")
        asked = [self.normalized_question, normal_name(name), normal_version(self.version or attached or "")]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:10]


def load_set(file: Path) -> dict[str, Case]:
    """Read a set's file, and return its cases by id, in order."""
    return parse_set(read_text(file), file)


def read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read {file}: {error.strerror}. `sempkg-agent draft {file} --from corpus` starts a set."
        ) from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{file} is larger than {MAX_BYTES // 10**6} MB. Split it into several sets.")
    return decode(data)


def parse_set(text: str, file: Path) -> dict[str, Case]:
    """Return the cases in `text` by id. `file` gives the format, and is named in a `UsageError`."""
    try:
        entries = _entries(parse_json(text) if is_json(file) else _parse_yaml(text))
        return _by_id([_parse_case(number, entry) for number, entry in enumerate(entries, 1)])
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"{error.problem}{line} (indent with spaces, and quote text that holds a colon or opens with a sign)"
    except json.JSONDecodeError as error:
        problem = f"it is not JSON in line {error.lineno} ({error.msg}); JSON allows no comments or trailing commas"
    except RecursionError:
        problem = "it is nested too deeply"
    except (ValueError, yaml.YAMLError) as error:
        problem = " ".join(str(error).split())
    raise UsageError(f"{file} cannot be used: {problem}. Correct the file and try again.")


def is_json(file: Path) -> bool:
    return file.suffix.lower() == ".json"


def parse_json(text: str) -> Any:
    """Parse JSON, keeping numbers as the text that was typed and rejecting repeated keys."""
    as_typed: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), str)
    return json.loads(text.rstrip() or "{}", object_pairs_hook=_mapping, **as_typed)


def _parse_yaml(text: str) -> Any:
    """Parse YAML from its events, so that no value is converted, no alias is copied and no depth is followed."""
    open_lists: list[list[Any]] = [[]]
    anchors: dict[str | None, Any] = {}
    open_anchors: list[str | None] = []
    for event in _reject_lost_text(yaml.parse(text, Loader)):
        if isinstance(event, yaml.CollectionStartEvent):
            open_lists.append([])
            open_anchors.append(event.anchor)
            if len(open_anchors) > MAX_DEPTH:
                raise RecursionError
        elif isinstance(event, yaml.CollectionEndEvent):
            items = open_lists.pop()
            is_mapping = isinstance(event, yaml.MappingEndEvent)
            value = _mapping(list(zip(items[::2], items[1::2], strict=True))) if is_mapping else items
            open_lists[-1].append(value)
            anchors[open_anchors.pop()] = value
        elif isinstance(event, yaml.ScalarEvent):
            open_lists[-1].append(event.value)
            anchors[event.anchor] = event.value
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"*{event.anchor} names no anchor; put text that opens with * in quotes")
            open_lists[-1].append(anchors[event.anchor])
    documents = [document for document in open_lists[0] if document]
    if len(documents) > 1:
        raise ValueError("it holds several documents; remove the --- between them")
    return documents[0] if documents else {}


def _reject_lost_text(events: Iterable[yaml.Event]) -> Iterator[yaml.Event]:
    """Pass `events` on, and raise where unquoted text would lose a word.

    YAML takes the first word of `&mut self` for an anchor, and of `!r flag` for a tag. Neither may go unnoticed.
    """
    unused: dict[str | None, yaml.Event] = {}
    for event in events:
        if isinstance(event, yaml.ScalarEvent) and event.tag and event.tag.startswith("!"):
            raise _unquoted_error(event.tag, event)
        if isinstance(event, yaml.ScalarEvent) and event.anchor:
            unused[event.anchor] = event
        elif isinstance(event, yaml.AliasEvent):
            unused.pop(event.anchor, None)
        yield event
    for anchor, event in unused.items():
        raise _unquoted_error(f"&{anchor}", event)


def _unquoted_error(word: str, event: yaml.Event) -> ValueError:
    line = f" in line {event.start_mark.line + 1}" if event.start_mark else ""
    return ValueError(f"{word}{line} would be lost; put text that opens with {word[0]} in quotes")


def _mapping(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    if not all(isinstance(key, str) for key, _ in pairs):
        raise ValueError("a key is not text; put text that opens with a brace in quotes")
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key!r} is given twice{_case_label(mapping)}; each case opens with a dash of its own")
    merged = mapping.pop("<<", {})
    return (merged if isinstance(merged, dict) else {"<<": merged}) | mapping


def _entries(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        raise ValueError("it must hold the key `cases`, with the list of cases under it")
    if document.get("format", str(FORMAT)) != str(FORMAT):
        raise ValueError(f"its `format` is not {FORMAT}; if a later release wrote it, upgrade sempkg-agent")
    if unknown := document.keys() - {"format", "cases"}:
        raise ValueError(f"the key {min(unknown)!r} is unknown; the list of cases stands under `cases`")
    entries = [] if document.get("cases") in _NULLS else document["cases"]
    if not isinstance(entries, list):
        raise ValueError("`cases` must be a list, in which each case opens with `- question:`")
    if len(entries) > MAX_CASES:
        raise ValueError(f"it has more than {MAX_CASES:,} cases; split it into several sets")
    return entries


def _parse_case(number: int, entry: Any) -> Case:
    if not isinstance(entry, dict):
        raise ValueError(f"case {number} must open with `- question:`")
    where = f"in case {number}{_case_label(entry)}"
    if unknown := entry.keys() - Case.model_fields.keys():
        meant = get_close_matches(min(unknown).lower(), Case.model_fields, 1)
        advice = f"did you mean {meant[0]!r}" if meant else f"the keys are {', '.join(Case.model_fields)}"
        raise ValueError(f"{where}, the key {min(unknown)!r} is unknown ({advice}{'?' * bool(meant)})")
    try:
        return Case.model_validate({key: value for key, value in entry.items() if value not in _NULLS})
    except ValidationError as error:
        raise ValueError(f"{where}, {describe_invalid(error.errors()[:3])}") from None


def _case_label(entry: dict[str, Any]) -> str:
    names = entry.get("id"), entry.get("question")
    return next((f" ({name[:80]!r})" for name in names if name and isinstance(name, str)), "")


def _by_id(cases: list[Case]) -> dict[str, Case]:
    """Key the cases by id. A question may be repeated, as a way to sample a model; an id may not."""
    seen: Counter[str] = Counter()
    named: dict[str, Case] = {}
    for number, case in enumerate(cases, 1):
        name = case.id or case.identity
        seen[name] += 1
        name = name if case.id or seen[name] == 1 else f"{name}-{seen[name]}"
        if named.setdefault(name, case) is not case:
            raise ValueError(f"case {number} repeats the id {name!r}")
    return named
