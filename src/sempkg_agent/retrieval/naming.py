"""Which packages the words of a question name. Many a package's name is also an ordinary word."""

import re
from dataclasses import replace
from enum import IntEnum

from sempkg_agent.bundles.names import normal_name
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.mentions import Mention, mentions
from sempkg_agent.retrieval.scope import Packages, S_co, ScopeOf, Searchable
from sempkg_agent.retrieval.terms import is_english, whole
from sempkg_agent.retrieval.well_known import REGISTRIES

CONTEXT_CHARS = 40

_KIND = r"\s+(?:library|package|module|framework)\b"
_PLACE = re.compile(r"(?i)(?:[,(]\s*)?\b(?:(?:i'?m\s+|i\s+am\s+)?using|in|via|with)\s+(?:the\s+)?$|\($|\[$|^$")
_CLAUSE_END = re.compile(rf"(?:{_KIND})?\s*(?:[,:;)\]]|[-–—]\s|(?=[?.!]|$))", re.IGNORECASE)
_VERB = re.compile(r"\b(?:does|doesn't|use|using)\s+$", re.IGNORECASE)
_BESIDE = re.compile(r"\b(?:with|and|behind|under|alongside)\s+(?:the\s+|an?\s+)?$", re.IGNORECASE)
_AT_NAME = re.compile(r"@([\w-]+)(?:@\S+)?\s")


class Usage(IntEnum):
    """How a prompt uses a package's name."""

    WORD = 0
    """ "Send requests in parallel"."""
    NAME = 1
    """ "A Django migration", "deploy with gunicorn"."""
    SCOPE = 2
    """ "The default timeout in requests", "@flask", "flask 2.2"."""


def narrowed(scope: ScopeOf[S_co], packages: Packages[S_co], prompt: str) -> ScopeOf[S_co]:
    """Narrow the scope of all packages to those that `prompt` names.

    If it asks about one that is not installed, only manuals that speak of that one are left.
    """
    if named := {each.name for each in mentions(prompt, packages) if _usage(prompt, each)}:
        return replace(scope, indexes=tuple(i for i in scope.indexes if i.bundle.name in named), is_chosen=True)
    absent = _absent_packages(prompt, packages)
    asked = [name for name, usage in absent.items() if usage is Usage.SCOPE]
    indexes = tuple(index for index in scope.indexes if all(_is_manual_on(index, name) for name in asked))
    return replace(scope, indexes=indexes, absent_packages=tuple(absent))


def without_place(prompt: str, name: str) -> str:
    """Return `prompt` without a phrase that only says which package it is about, such as "(using flask)"."""
    for mention in reversed(list(mentions(prompt, [name]))):
        if mention.name and (span := _place(prompt, mention)):
            rest = prompt[: span[0]].rstrip() + prompt[span[1] :]
            prompt = rest if re.search(r"\w", rest) else prompt
    return prompt.strip()


def _absent_packages(prompt: str, packages: Packages[Searchable]) -> dict[str, Usage]:
    """Return the packages that `prompt` names and that are not installed, apart from the Y of "X with Y"."""
    names = set(REGISTRIES)
    if (at := _AT_NAME.match(prompt)) and not any(_mentions(versions[-1], at[1]) for versions in packages.values()):
        names.add(normal_name(at[1]))  # or else it is a decorator
    return {
        each.name: usage
        for each in mentions(prompt, names.difference(packages))
        if each.name and not _BESIDE.search(_before(prompt, each)) and (usage := _usage(prompt, each))
    }


def _usage(prompt: str, mention: Mention) -> Usage:
    if not mention.name:
        return Usage.WORD
    if mention.is_clear or _place(prompt, mention):
        return Usage.SCOPE
    before, written = _before(prompt, mention), prompt[mention.start : mention.end].split()[0]
    is_proper_noun = written.istitle() and bool(re.search(r"\b[a-zI][\w']*,? $", before))
    is_marked = is_proper_noun or _VERB.search(before) or re.match(_KIND, prompt[mention.end :])
    return Usage.NAME if is_marked or not is_english(written) else Usage.WORD


def _place(prompt: str, mention: Mention) -> tuple[int, int] | None:
    """Return the span of the phrase around `mention`, if that says where to look: "in rich?", "[rich]", "rich:"."""
    opening, closing = _PLACE.search(_before(prompt, mention)), _CLAUSE_END.match(prompt, mention.end)
    return (mention.start - len(opening[0]), closing.end()) if opening and closing else None


def _before(prompt: str, mention: Mention) -> str:
    return prompt[max(mention.start - CONTEXT_CHARS, 0) : mention.start]


def _mentions(index: Searchable, name: str) -> bool:
    return isinstance(index, Index) and bool(index.frequency(whole(name)))


def _is_manual_on(index: Searchable, name: str) -> bool:
    return isinstance(index, Index) and not index.bundle.graph.symbol_count and _mentions(index, name)
