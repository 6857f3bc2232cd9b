"""Deciding whether a changelog's entry is about the very change that a verdict tells of, and not a namesake's."""

import re
from typing import NamedTuple

from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, TYPE_KINDS
from sempkg_agent.check.values import Api
from sempkg_agent.check.verdicts import Verdict, subject_of
from sempkg_agent.diff.definitions import CONSTRUCTORS, Definition
from sempkg_agent.diff.symbol_diff import mention_pattern
from sempkg_agent.diff.usage import ancestors

_EXAMPLE = re.compile(r"::$|^[ \t]*(?:```|~~~|\.\. \w*code)", re.MULTILINE)
_DOTTED = re.compile(r"[\w$]+(?:(?:\(\))?[.#][\w$]+)*")
_PARAMETER = re.compile(r"[`*'\"]([\w$]+)[`*'\"]+\s+(?:keyword|argument|parameter|option)")


class _Reference(NamedTuple):
    """A name that an entry writes as code, with the step before it if it is dotted."""

    name: str
    qualifier: str


def subject_of_entry(entry: str) -> str:
    """Return what an entry says before its first example, and before it advises something else."""
    return subject_of(_EXAMPLE.split(entry, maxsplit=1)[0])


def is_about(subject: str, verdict: Verdict) -> bool:
    """Return whether the subject of an entry is the name, or the parameter, that `verdict` is about."""
    api, keyword = verdict.api, verdict.keyword
    if not mention_pattern([keyword] if keyword else _words(api)[-2:]).search(subject):
        return False
    references = _references(subject)
    if not keyword:
        is_callable = api.old.definition and not api.old.definition.is_value
        return _names(subject, references, api) and not (is_callable and _PARAMETER.search(subject))
    if _names(subject, references, api) or _Reference(keyword, _words(api)[-1]) in references:
        return True
    is_parameter = "_" in keyword or re.search(rf"{re.escape(keyword)}\W+(?:argument|parameter|keyword)", subject)
    others = {word for each in references for word in each} - {keyword}
    return bool(is_parameter) and not any(_is_foreign(word, api, TYPE_KINDS | CALLABLE_KINDS) for word in others)


def _names(subject: str, references: set[_Reference], api: Api) -> bool:
    """Return whether an entry names `api`. A member needs its class, unless it is distinctive and no other is named."""
    name = _words(api)[-1]
    qualifiers = {each.qualifier for each in references if each.name == name}
    if any(_is_kin(each, api) for each in filter(None, qualifiers)):
        return True
    if all(_is_foreign(each, api, TYPE_KINDS | CALLABLE_KINDS) for each in qualifiers):
        return False
    if not (api.old.definition and api.old.definition.owner):
        return True
    holder = "".join(_words(api)[-2:-1])
    if re.search(rf"(?i)\b{re.escape(holder)}\b(?![.#]\w)", subject):
        return True
    others = {word for each in references for word in each} - {name}
    return not re.fullmatch("[a-z]+", name) and not any(_is_foreign(word, api, TYPE_KINDS) for word in others)


def _references(text: str) -> set[_Reference]:
    paths = (
        [step for step in re.findall(r"[\w$]+", each) if step not in CONSTRUCTORS] for each in _DOTTED.findall(text)
    )
    return {
        _Reference(path[-1], "".join(path[-2:-1]))
        for path in paths
        if path and (path[1:] or mention_pattern(path).search(text))
    }


def _is_kin(word: str, api: Api) -> bool:
    """Return whether a word is a step of the name of `api`, or a class above or below its class."""
    if word.lower() in map(str.lower, _words(api)):
        return True
    old, definition = api.old.api, api.old.definition
    if not (cls := definition and (definition.owner or definition)):
        return False
    return word in ancestors(cls, old) or any(
        cls.symbol.name in ancestors(each, old) for each in _defined(word, api, TYPE_KINDS)
    )


def _is_foreign(word: str, api: Api, kinds: frozenset[str]) -> bool:
    """Return whether a word names something else of the package's, of one of these kinds."""
    return bool(word and _defined(word, api, kinds)) and not _is_kin(word, api)


def _defined(word: str, api: Api, kinds: frozenset[str]) -> list[Definition]:
    """Return the old version's definitions of a word. An instance is often called as its class is."""
    spellings = {word, word[0].upper() + word[1:]}
    return [each for spelling in spellings for each in api.old.api.named(spelling) if each.symbol.kind in kinds]


def _words(api: Api) -> list[str]:
    words = re.findall(r"[\w$]+", api.name)
    return words[:-1] if words[1:] and words[-1] in CONSTRUCTORS else words
