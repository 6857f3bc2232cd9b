"""Follow-up questions: the scope and the subject that a question inherits from the conversation."""

import re
from dataclasses import dataclass, replace

from sempkg_agent.contract.answers import AskRequest
from sempkg_agent.retrieval.scope import Packages, S_co, ScopeOf, Searchable
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, tokens
from sempkg_agent.retrieval.version_pairs import resolve_question_scope

MAX_OWN_WORDS = 3  # a question with more has a subject of its own

_ELLIPSIS = re.compile(r"(?:and )?(?:what|how) about\b|and (?:in|for|with|on|if)\b", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:its|they|them|their|those|these|it(?! \w+ to\b)|(?:that|this)(?=\W*$| (?:one|do|be|mean|work)))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Context:
    """What a turn hands on to the next."""

    picked: list[str]
    """The labels of the bundles that the conversation was held to."""
    subject: str
    awaits_reply: bool = False
    """Whether the turn ended on a question back."""


def in_context(
    request: AskRequest, packages: Packages[S_co], earlier: Context | None
) -> tuple[ScopeOf[S_co], str, Context]:
    """Return a request's scope, the words to search by, and what it hands on, in the light of the turn before."""
    scope = resolve_question_scope(packages, request, earlier.picked if earlier else [])
    is_chosen = request.package or request.version or scope.is_comparing or _picks_scope(request.prompt, scope)
    picked = scope.labels if is_chosen else []
    if earlier and earlier.picked and not picked:
        inherited = continued(scope, earlier.picked, packages)
        picked = [] if inherited.warnings else inherited.labels
        scope = replace(inherited, warnings=scope.warnings + inherited.warnings)
    subject = scope.topic(request.prompt)
    if earlier and (earlier.awaits_reply or is_follow_up(subject)):
        return scope, f"{earlier.subject} {request.prompt}", Context(picked, earlier.subject)
    return scope, request.prompt, Context(picked, subject)


def is_follow_up(question: str) -> bool:
    """Whether `question` is short and points at something that it does not name."""
    words = _content_words(question)
    if len(words) > MAX_OWN_WORDS:
        return False
    if pronoun := _PRONOUN.search(question):
        before = _content_words(question[: pronoun.start()])
        return len(before) <= 1 and not any(looks_like_code(word) or word.isupper() for word in before)
    return not words or bool(_ELLIPSIS.match(question))


def _picks_scope(prompt: str, scope: ScopeOf[Searchable]) -> bool:
    """Whether `prompt` says where to look: those are the words that its topic leaves out."""
    sentence = f"{prompt} please"  # a prompt that is only a choice is its own topic
    return scope.topic(sentence) != sentence


def continued(scope: ScopeOf[S_co], picked: list[str], packages: Packages[S_co]) -> ScopeOf[S_co]:
    """Restrict the default `scope` to the bundles picked earlier. Naming another package brings that one in.

    Two versions that were compared stay by themselves.
    """
    installed = {index.bundle.label: index for versions in packages.values() for index in versions}
    kept = tuple(installed[label] for label in picked if label in installed)
    if len(kept) < len(picked):
        gone = f"This conversation was about {', '.join(picked)}, which is no longer all installed."
        return ScopeOf(scope.indexes, scope.named, warnings=(gone,))
    if (pair := ScopeOf(kept, scope.named)).is_comparing:
        return pair
    named = [index for index in scope.indexes if index.bundle.name in scope.named]
    return ScopeOf(tuple({index.bundle.name: index for index in (*named, *kept)}.values()), scope.named)


def _content_words(text: str) -> list[str]:
    return [word for word in tokens(text) if not is_stop_word(word)]
