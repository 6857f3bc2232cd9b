"""Resolving a question's scope, which may be two versions of one package."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sempkg_agent.bundles.names import normal_name, parse_version, split_reference
from sempkg_agent.contract.answers import AskRequest
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.mentions import MAX_NUMBERS, Mention, bare_releases, mentions
from sempkg_agent.retrieval.scope import Packages, S_co, ScopeOf, asked_for, matching, newest, resolve_scope, select

# Without one of these, "from 1.0 to 2.0" is as likely about a setting's value.
_ABOUT_RELEASES = re.compile(
    r"\b(?:chang(?:ed|es|elog)|did\b.{0,80}\bchange|(?:up|down)grad\w+|migrat\w+|happened|differ\w*|compar\w+|vs|versus|new"
    r"|br(?:eak|oke)\w*|removed|added|deprecat\w+|renamed|worked|no longer|any ?more|versions?|releases?)\b",
    re.IGNORECASE,
)


def resolve_question_scope(packages: Packages[S_co], request: AskRequest, held: Sequence[str] = ()) -> ScopeOf[S_co]:
    """Resolve the scope as `resolve_scope` does, unless `compare_to` or the prompt asks for two versions.

    `held` are the labels that the conversation is about. They decide what the request leaves open.
    """
    package, version = asked_for(request.package, request.version)
    if request.compare_to:
        return _pair_from_fields(packages, package, version, request.compare_to, request.prompt, held)
    scope = resolve_scope(packages, package, version, request.prompt)
    return _pair_from_prompt(select(packages, package, None), scope, request.prompt, held, is_pinned=bool(version))


def _pair_from_fields(
    packages: Packages[S_co], package: str | None, version: str | None, other: str, prompt: str, held: Sequence[str]
) -> ScopeOf[S_co]:
    name, attached = split_reference(other)
    if attached and package and normal_name(name) != normal_name(package):
        raise UsageError(f"Only versions of one package can be compared, not {package} and {name}.")
    package, other = (name, attached) if attached else (package, other)
    found = list(mentions(prompt, packages))
    package = package or next((mention.name for mention in found if mention.name and mention.is_clear), None)
    having = select(packages, package, other)
    candidates = select({name: packages[name] for name in having}, package, version)
    name, *alternatives = _likeliest_packages({name: packages[name] for name in candidates}, found, held)
    if alternatives:
        raise UsageError(
            f"{_join_words([name, *alternatives])} each have a version {other}. Say which package to compare."
        )
    (second,), releases = having[name], _releases([name], found, prompt)[name]
    named = [matching(candidates[name], release) for release in releases]
    kept = [index for index in reversed(candidates[name]) if index.bundle.label in held]
    choices = *named, *kept, candidates[name][-1]
    first = next((index for index in choices if index and index is not second), newest(candidates[name]))
    if first is second:
        others = [index.bundle.version for index in packages[name] if index is not second]
        fix = f"Name another: {', '.join(others)}." if others else "Add another version with `sempkg-agent add`."
        raise UsageError(f"{second.bundle.label} cannot be compared with itself. {fix}")
    clear = [mention.release for mention in found if mention.name == name and mention.is_clear and mention.release]
    mentioned = frozenset(mention.name for mention in found if mention.name)
    return replace(_pair(packages[name], [first, second], clear), named=mentioned | {name})


def _pair_from_prompt(
    packages: Packages[S_co], scope: ScopeOf[S_co], prompt: str, held: Sequence[str], *, is_pinned: bool
) -> ScopeOf[S_co]:
    """Return the pair of versions that `prompt` names, or else `scope`.

    A prompt is never refused: where it names two releases that cannot be compared, the scope's warnings say why.
    """
    found = list(mentions(prompt, packages))
    chosen = dict.fromkeys(mention.name for mention in found if mention.name and mention.is_clear)
    asked = {name: each for name, each in _releases(chosen or packages, found, prompt).items() if len(each) > 1}
    matched = {name: _installed(packages[name], releases) for name, releases in asked.items()}
    pairs = {name: packages[name] for name in asked if len(matched[name]) > 1}
    if not (pairs or (any(matched.values()) and _ABOUT_RELEASES.search(prompt))):
        return scope
    name, *alternatives = _likeliest_packages(
        pairs or {name: packages[name] for name in asked if matched[name]}, found, held
    )
    if alternatives:
        why = f"Nothing was compared, since it could be {_join_words([name, *alternatives], 'or')}. Name one package."
    elif not pairs:
        absent = [release for release in asked[name] if not matching(packages[name], release)]
        why = f"Nothing was compared, since {name} {_join_words(absent, 'or')} is not installed."
        why = why if absent else f"Nothing was compared, since both releases are {matched[name][0].bundle.label}."
    elif is_pinned:
        why = "Nothing was compared, since the request gives one version. Leave it out, or give `compare_to` too."
    else:
        return _pair(packages[name], matched[name], asked[name])
    return replace(scope, warnings=(*scope.warnings, why))


def _releases(names: Iterable[str], found: list[Mention], prompt: str) -> dict[str, list[str]]:
    """Return, for each package, the releases that `prompt` gives with its name or with none."""
    is_about_releases = bool(_ABOUT_RELEASES.search(prompt))
    named = [mention for mention in found if mention.name and mention.release][:MAX_NUMBERS]
    joined = {mention.end + gap for mention in named for gap in (0, 1)}  # as in "Flask 2.2 and 3.1"

    def is_release(number: Mention) -> bool:
        """Whether `number` is a release. Each dot, its place and the subject are signs, and one is not enough."""
        signs = str(number.release).count(".") + (number.start in joined) + is_about_releases
        return (number.is_clear or signs > 1) and not any(each.start < number.end <= each.end for each in named)

    given = [
        *(each for each in named if each.is_clear or is_about_releases),
        *filter(is_release, bare_releases(prompt)),
    ]
    return {name: [each.release for each in given if each.release and each.name in (name, None)] for name in names}


def _installed(versions: Sequence[S_co], releases: list[str]) -> list[S_co]:
    return list(dict.fromkeys(filter(None, (matching(versions, release) for release in dict.fromkeys(releases)))))


def _likeliest_packages(packages: Packages[S_co], found: list[Mention], held: Sequence[str]) -> list[str]:
    """Return the packages that the prompt names, else the conversation's, else those with something to compare."""
    named = [name for name in packages if any(mention.name == name for mention in found)]
    kept = [name for name in packages if any(split_reference(label)[0] == name for label in held)]
    return named or kept or [name for name in packages if len(packages[name]) > 1] or list(packages)


def _pair(versions: Sequence[S_co], chosen: list[S_co], releases: list[str]) -> ScopeOf[S_co]:
    """Return the scope of the oldest and the newest of `chosen`. A label such as `main` is newer than any number."""
    numbers = {index: parse_version(index.bundle.version) for index in chosen}
    old, *_, new = sorted(chosen, key=lambda index: (not numbers[index], numbers[index] or versions.index(index)))
    name, warnings = old.bundle.name, []
    for release in dict.fromkeys(releases):
        if not matching([old, new], release):
            why = "was not searched" if matching(versions, release) else "is not installed"
            warnings.append(f"{name} {release} {why}; this compares {old.bundle.label} with {new.bundle.label}.")
    return ScopeOf((old, new), frozenset({name}), warnings=tuple(warnings))


def _join_words(words: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
