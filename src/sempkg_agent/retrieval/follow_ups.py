"""Conversations: the scope and the subject that a question inherits from the turn before."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sempkg_agent.contract.answers import AskRequest
from sempkg_agent.retrieval.evidence import Span
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.naming import narrowed
from sempkg_agent.retrieval.question import Question, parse_follow_up, parse_question, topic_of
from sempkg_agent.retrieval.scope import Packages, S_co, ScopeOf
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, terms, tokens
from sempkg_agent.retrieval.version_pairs import resolve_question_scope

COUNTED_WORDS = 6
MAX_WORDS = 60  # a longer message brings its own subject


@dataclass(frozen=True)
class Context:
    """What a turn hands on to the next."""

    picked: list[str]
    """The labels of the bundles that the asker chose. They hold until another is chosen."""
    subject: str
    awaits_reply: bool = False
    """Whether the turn ended on a question back."""
    shown: Sequence[Span] = ()
    """The lines that it showed, best first. A follow-up stays with the package of the first."""


def in_context(
    request: AskRequest, packages: Packages[S_co], earlier: Context | None
) -> tuple[Question[S_co], Context]:
    """Return a request's question and what it hands on, in the light of the turn before."""
    held, prompt = earlier.picked if earlier else [], request.prompt
    scope = resolve_question_scope(packages, request, held)
    is_pinned = bool(request.package or request.version or scope.is_comparing or _picks_scope(prompt, scope))
    scope = scope if is_pinned else narrowed(scope, packages, prompt)
    subject = topic_of(prompt, scope)
    is_sequel = len(held) == 2 and _asks_for_more(prompt, continued(scope, held, packages))
    follows = earlier if earlier and (is_sequel or _follows(subject, earlier, scope)) else None
    picked = scope.labels if is_pinned or scope.is_chosen else []
    if held and not is_pinned:
        scope = continued(scope, held, packages)
        picked = scope.labels if scope.is_chosen else []
    elif follows and follows.shown and not picked:
        source = follows.shown[0].label
        scope = replace(scope, indexes=tuple(i for i in scope.indexes if i.bundle.label == source) or scope.indexes)
    if not follows:
        return parse_question(prompt, scope), Context(picked, subject)
    return parse_follow_up(prompt, follows.subject, scope, follows.shown), Context(picked, follows.subject)


def _asks_for_more(prompt: str, scope: ScopeOf[S_co]) -> bool:
    """Whether a question across two versions only asks for the replacement of what was just named, or for the rest."""
    intent = parse_question(prompt, scope).intent
    return intent.is_overview and (intent.wants_replacement or (intent.wants_all and not intent.change_kinds))


def _follows(question: str, earlier: Context, scope: ScopeOf[S_co]) -> bool:
    """Whether `question` goes on from the turn before. It does not if only another package knows its words."""
    if earlier.awaits_reply:
        return True
    asked = terms(" ".join(word for word in tokens(question) if not is_stop_word(word)))
    known = {i.bundle.label: [i.frequency(term) for term in asked] for i in scope.indexes if isinstance(i, Index)}
    at_source = known.get(earlier.shown[0].label) if earlier.shown else None
    has_moved = at_source and not any(at_source) and any(map(all, known.values()))
    return not has_moved and is_follow_up(question, earlier.subject)


def is_follow_up(question: str, earlier: str) -> bool:
    """Whether `question` leans on the `earlier` one. A network that `training/train.py` fits decides."""
    from sempkg_agent.retrieval.network import network

    return len(tokens(question)) <= MAX_WORDS and bool(network("follow_up").logits(cues(question, earlier)) > 0)


def cues(question: str, earlier: str) -> defaultdict[str, float]:
    """Describe a question's words and shape, and what it shares with the `earlier` one. Other cues count as 0."""
    words = tokens(question)
    shape = ["^", *(word.lower() if is_stop_word(word) else "*" for word in words), "$"]
    content = [word for word in words if not is_stop_word(word)]
    own, before = set(terms(" ".join(content))), set(terms(earlier))
    present = [*(f"word:{word.lower()}" for word in words), *(f"pair:{a}+{b}" for a, b in pairwise(shape))]
    present.append(f"content:{min(len(content), COUNTED_WORDS)}")
    measured = {
        "content_words": math.log1p(len(content)),
        "words": math.log1p(len(words)),
        "names_code": any(map(looks_like_code, words)),
        "has_proper_noun": any(word[0].isupper() for word in content[1:]),
        "shared_terms": len(own & before) / (len(own) or 1),
    }
    return defaultdict(float, dict.fromkeys(present, 1.0) | measured)


def _picks_scope(prompt: str, scope: ScopeOf[S_co]) -> bool:
    """Whether `prompt` picks a release or marks a package with @: those are the words that its topic leaves out."""
    sentence = f"{prompt} please"  # a prompt that is only a choice is its own topic
    return scope.topic(sentence) != sentence


def continued(scope: ScopeOf[S_co], picked: list[str], packages: Packages[S_co]) -> ScopeOf[S_co]:
    """Apply an earlier choice to `scope`. If its question names other packages, only the chosen versions carry over."""
    installed = {index.bundle.label: index for versions in packages.values() for index in versions}
    kept = tuple(installed[label] for label in picked if label in installed)
    if len(kept) < len(picked):
        gone = f"This conversation was about {', '.join(picked)}, which is no longer all installed."
        return replace(scope, warnings=(*scope.warnings, gone))
    if scope.is_chosen:
        versions = ScopeOf(kept).packages
        chosen = [versions.get(index.bundle.name, [index]) for index in scope.indexes]
        kept = tuple(chosen[0] if len(chosen) == 1 else (each[-1] for each in chosen))  # only one package compares
    elif not scope.indexes:
        return scope
    return replace(scope, indexes=kept, is_chosen=True)
