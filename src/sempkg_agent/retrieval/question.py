"""Parsing a question, once, into its versions, words, names and intent. No index is needed for that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar, cast

from sempkg_agent.bundles.names import normal_name, parse_version
from sempkg_agent.retrieval.evidence import Span
from sempkg_agent.retrieval.naming import without_place
from sempkg_agent.retrieval.scope import S_co, ScopeOf, Searchable
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, segments, tokens
from sempkg_agent.retrieval.tracebacks import holds_error, missing_name, without_frames
from sempkg_agent.retrieval.well_known import REGISTRIES

MAX_NAMES = 24  # a pasted traceback ends on the ones that matter

S = TypeVar("S", bound=Searchable)

# "The method that…" and "which test…" point at something that exists; "my function" and "a test" do not.
_POINTING = r"\b(?:the|which|this|what) (?:(?!(?:my|an?|of|to|in) )[\w.()-]+ ){0,4}"
_CODE_NOUN, _CODE_VERB = "code|class|method|function|module|implementation", "implemented|defined"
_ABOUT_CODE = re.compile(rf"{_POINTING}(?:{_CODE_NOUN})\b|\b(?:{_CODE_VERB})\b", re.IGNORECASE)
_ASKS_FOR_SOURCE = re.compile(
    r"(?i)\b(?:where|which)\b[^.?]{0,80}\b(?:the (?:code|source)|implemented)\b|\bwhich code\b"
)
CODE_TALK = re.compile(f"{_CODE_NOUN}|{_CODE_VERB}", re.IGNORECASE)
_MARKED_IDENTIFIER = re.compile(rf"`(\w+)`|\b(?:{_CODE_NOUN}) (\w+) (?:is )?(?:{_CODE_VERB})")
_ABOUT_TESTS = re.compile(rf"(?i:{_POINTING}tests?\b)|\btest_|\bTest[A-Z]")
# "My BlogPost model", "a file called x_y.py": a name that no corpus could know.
_OWN_NAME = re.compile(
    r"\b(?:my|our|called|named|like|call|calling|I run)(?: own)? \W?(\w+(?:[.-]\w+)*)", re.IGNORECASE
)
_MARKED_NAME = re.compile(r"`@?([\w.:]+)(?:\(\))?`|(?<![\w.])([\w.]+)\(\)|(?:attribute|import name) '(\w+)'")

# No passage on the subject says these of it, so they would count against every one.
_CHANGE_TALK = re.compile(
    r"(?<![\w.`-])(?:chang(?:e[ds]?|elog)|differ(?:s|ent(?:ly)?|ences?)?|compar(?:e[ds]?|ison)|vs|versus|between"
    r"|(?:up|down)grad(?:e[ds]?|ing)|br(?:eak(?:s|ing|ages?)?|oken?)|incompatib\w+|new(?:ly|er)?|old(?:er)?"
    r"|added|removed|removals?|dropped|gone|deprecat(?:ed|ions?)|renamed|happened|versions?|release(?:s| notes)?"
    r"|no longer|any ?more|still|now|stop(?:s|ped)? working|work(?:s|ed)?"
    r"|behaviou?r|the way|(?:affect|impact)(?:s|ed)?|instead|replacement)(?![\w`(-]|\.\w)",
    re.IGNORECASE,
)
# A question that has only these left is about the whole package.
_GENERAL = re.compile(
    r"tell|show|list|give|explain|summar\w+|overview|please|need|must|know|watch|look|expect|aware|care|worry|got|get"
    r"|go(?:ing)?|mov(?:e|ing)|migrat(?:e|ing)|updat(?:e|ing)|switch(?:ing)?|bump(?:ing)?|safe|main|major|most|key"
    r"|important|notable|big(?:gest)?|(?:any|every)?things?|two|since|code|apps?|apis?|features?|public|functions"
    r"|use|alternatives?|rest|full|complete|whole|others?|more|back|roll(?:ing)?|revert(?:ing)?|backwards?|compatible|might|may|package|library|project",
    re.IGNORECASE,
)
_CHANGE_KINDS = {
    "breaking": r"br(?:eak|oke)|incompatib|(?:up|down)grad|migrat|affect|impact",
    "removed": r"remov|dropped|gone",
    "deprecated": r"deprecat",
    "added": r"new|added|features?",
}
_GOES_BACK = re.compile(r"(?i)\b(?:downgrad|revert|(?:roll|go|mov|switch)\w* ?back)")
_FROM_TO = re.compile(r"(?i)\bfrom\D{0,40}?(\d[\w.]*?)\.?\s\D{0,20}?\bto\D{0,40}?(\d(?:\.?\w)*)")
_WANTS_ALL = re.compile(r"(?i)\b(?:all|every|everything|the rest|(?:full|complete|whole) list)\b")
_WANTS_REPLACEMENT = re.compile(r"(?i)\b(?:instead|replacement|alternative|replaces it|in its place)\b")


class Name(NamedTuple):
    """A word that is written as code."""

    own: str
    owner: str | None
    needs_owner: bool
    """Whether only that makes it code, as `Flask` does in `Flask.env`."""

    def fits(self, qualified: str) -> bool:
        """Whether it can mean the symbol of that dotted name, which begins with its package or module."""
        *owners, own = segments(qualified)
        return own == self.own and (not self.needs_owner or normal_name(self.owner or "") in map(normal_name, owners))


@dataclass(frozen=True)
class Intent:
    """What kind of answer a question wants."""

    is_about_code: bool = False
    asks_for_source: bool = False
    """Whether it wants the implementation itself, and not how to use it."""
    is_about_tests: bool = False
    is_error: bool = False
    missing_name: str = ""
    """The argument, attribute or export that a pasted error says does not exist."""
    is_overview: bool = False
    """Whether a question across two versions is about the whole package, not one subject."""
    change_kinds: tuple[str, ...] = ()
    """The kinds of change that a question across two versions asks for, or `breaking`."""
    is_downgrade: bool = False
    """Whether it goes from the newer of the two versions to the older."""
    wants_all: bool = False
    wants_replacement: bool = False
    other_package: str = ""
    """A package other than the one compared, if the question is about nothing else."""


@dataclass(frozen=True)
class Question(Generic[S_co]):
    """A parsed question, as retrieval and answering get it."""

    scope: ScopeOf[S_co]
    """The packages and versions that it is about."""
    text: str
    """What to search for: the prompt without the words that only say where to look."""
    words: tuple[str, ...]
    names: tuple[Name, ...]
    """The words that are written as code."""
    marked: frozenset[str]
    """Plain words that backticks or their place mark as identifiers."""
    own_names: frozenset[str]
    """Words that the asker introduces as their own, as in "my BlogPost model"."""
    intent: Intent
    follow_up: str = ""
    """If this follows up on an earlier question, its own words. `text` then has both."""
    shown: tuple[Span, ...] = ()
    """The lines that the earlier question was shown."""

    def within(self, scope: ScopeOf[S]) -> "Question[S]":
        """Return the same question in another scope."""
        return replace(cast("Question[S]", self), scope=scope)

    def reworded(self, text: str) -> "Question[S_co]":
        """Return the same question in other words, such as corrected ones."""
        return replace(_parsed(text, self.scope), intent=self.intent, follow_up=self.follow_up, shown=self.shown)


def parse_search(prompt: str, scope: ScopeOf[S]) -> Question[S]:
    """Parse the words of a search, all of which are searched for."""
    return _parsed(scope.topic(prompt), scope)


def topic_of(prompt: str, scope: ScopeOf[Searchable]) -> str:
    """Return a question without the frames of a traceback, and without the words that only say where to look."""
    topic = scope.topic(without_frames(prompt))
    return without_place(topic, scope.indexes[0].bundle.name) if len(scope.packages) == 1 else topic


def parse_question(prompt: str, scope: ScopeOf[S]) -> Question[S]:
    """Parse a question. Across two versions, its talk of change becomes its intent and is not searched for."""
    if not scope.is_comparing:
        return _parsed(topic_of(prompt, scope), scope)
    prompt = without_frames(prompt)
    topic = scope.topic(f"{prompt} please").removesuffix("please")  # a prompt that is only a choice has no topic
    subject = " ".join(_CHANGE_TALK.sub("", topic).split())
    words = [word for word in tokens(subject) if not is_stop_word(word) and normal_name(word) not in scope.packages]
    is_overview = all(map(_GENERAL.fullmatch, words))
    kinds = tuple(kind for kind, signs in _CHANGE_KINDS.items() if re.search(rf"(?i)\b(?:{signs})", topic))
    question = parse_search(prompt if is_overview else subject, scope)
    specific = [normal_name(word) for word in words if not _GENERAL.fullmatch(word)]
    is_package = len(specific) == 1 and (specific[0] in scope.named or specific[0] in REGISTRIES)
    intent = replace(
        question.intent,
        is_overview=is_overview,
        change_kinds=kinds,
        is_downgrade=_goes_back(prompt),
        wants_all=bool(_WANTS_ALL.search(topic)),
        wants_replacement=bool(_WANTS_REPLACEMENT.search(topic)),
        other_package=specific[0] if is_package else "",
    )
    return replace(question, intent=intent)


def _goes_back(prompt: str) -> bool:
    start, end = map(parse_version, found.groups()) if (found := _FROM_TO.search(prompt)) else (None, None)
    return start > end if start and end else bool(_GOES_BACK.search(prompt))


def parse_follow_up(prompt: str, subject: str, scope: ScopeOf[S], shown: Sequence[Span] = ()) -> Question[S]:
    """Parse a question that leans on an earlier one, which was about `subject` and was answered with `shown`."""
    return replace(parse_question(f"{subject} {prompt}", scope), follow_up=topic_of(prompt, scope), shown=tuple(shown))


def _parsed(text: str, scope: ScopeOf[S]) -> Question[S]:
    words = tokens(text)
    return Question(
        scope=scope,
        text=text,
        words=tuple(words),
        names=_names(text, words),
        marked=frozenset("".join(groups) for groups in _MARKED_IDENTIFIER.findall(text)),
        own_names=frozenset(_OWN_NAME.findall(text)),
        intent=Intent(
            is_about_code=bool(_ABOUT_CODE.search(text)),
            asks_for_source=bool(_ASKS_FOR_SOURCE.search(text)),
            is_about_tests=bool(_ABOUT_TESTS.search(text)),
            is_error=holds_error(text),
            missing_name=missing_name(text),
        ),
    )


def _names(text: str, words: list[str]) -> tuple[Name, ...]:
    marked = {"".join(groups).lstrip(".") for groups in _MARKED_NAME.findall(text)}
    names = []
    for word in dict.fromkeys(words):
        *owners, own = segments(word)
        if word in marked or looks_like_code(word):
            names.append(Name(own, owners[-1] if owners else None, not (word in marked or looks_like_code(own))))
    return tuple(names[-MAX_NAMES:])
