"""How a new signature differs from an old one, for those who call it."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from sempkg_agent.bundles.code.dialects import Dialect
from sempkg_agent.diff.signatures import KEYWORDS, REST, Parameter, Signature
from sempkg_agent.diff.tokens import shown

MAX_QUOTED_CHARS = 60
MAX_OVERLOADS = 50  # each is tried against each

# Stands for "not given", so the real default is in the body.
_PLACEHOLDER = re.compile(r"(?:\w+\.)*(?:_\w+|\w*(?:undefined|unset|not_?set|missing|sentinel))|\.\.\.", re.IGNORECASE)


class Difference(NamedTuple):
    clause: str
    breaking: bool = False
    is_annotation: bool = False


def quoted(code: str) -> str:
    return f"`{code if len(code) <= MAX_QUOTED_CHARS else code[:MAX_QUOTED_CHARS] + '…'}`"


def among_overloads(old: Sequence[Signature], new: Sequence[Signature], dialect: Dialect) -> list[Difference]:
    """An overload that is gone breaks nothing while another takes its calls."""
    gone, come = [each for each in old if each not in new], [each for each in new if each not in old]
    if len(old) == len(new) == 1:
        return list(between(old[0], new[0], dialect))
    differences = []
    for was in gone[:MAX_OVERLOADS]:
        tried = [(list(between(was, now, dialect)), now) for now in [*come, *new][:MAX_OVERLOADS]]
        found, now = min(tried, key=lambda trial: (any(each.breaking for each in trial[0]), len(trial[0])))
        if (
            not any(each.breaking for each in found)
            or now.parameters == was.parameters
            or (gone, come) == ([was], [now])
        ):
            differences += found
            come = [each for each in come if each is not now]
        elif not dialect.types_bind and _are_counts_taken(was, new):
            differences.append(Difference(f"the overload {quoted(was.written)} was split"))
        else:
            differences.append(Difference(f"the overload {quoted(was.written)} was removed", breaking=True))
    return list(
        dict.fromkeys(differences + [Difference(f"the overload {quoted(now.written)} was added") for now in come])
    )


def between(old: Signature, new: Signature, dialect: Dialect) -> Iterator[Difference]:
    for word in sorted(old.words ^ new.words):
        yield Difference(f"it is {'now' if word in new.words else 'no longer'} {word}", breaking=True)
    if "a property" in old.words ^ new.words:
        return
    pairs = _paired(old.parameters, new.parameters)
    for was, now in pairs:
        yield from _of_parameter(was, now, dialect) if now else ()
    yield from _gone_and_come([was for was, now in pairs if not now], new.parameters, [now for _, now in pairs if now])
    before, after = _positional(old.parameters), _positional(new.parameters)
    shifted = [
        now for was, now in pairs if now and was in before and now in after and before.index(was) != after.index(now)
    ]
    if shifted:
        yield Difference(f"{', '.join(map(_named, shifted))} changed position", breaking=True)
    if old.returns != new.returns:
        yield retyped("the return type", old.returns, new.returns, dialect)


def retyped(subject: str, old: str, new: str, dialect: Dialect) -> Difference:
    clause = f"{subject} changed from {quoted(old)} to {quoted(new)}"
    if not (old and new):
        clause = f"{subject} is now {quoted(new)}" if new else f"{subject} {quoted(old)} is no longer given"
    return Difference(clause, dialect.types_bind and bool(old), is_annotation=not dialect.types_bind)


def _paired(old: Sequence[Parameter], new: Sequence[Parameter]) -> list[tuple[Parameter, Parameter | None]]:
    """By name. A name that is gone goes with a new name in the same position."""
    before, after = _positional(old), _positional(new)
    by_name, old_names = {each.name: each for each in new}, {each.name for each in old}
    pairs = []
    for position, was in enumerate(old):
        now = by_name.get(was.name)
        if was in before and position < len(after):
            in_place = after[position]
            if in_place.name == was.name or (not now and in_place.name not in old_names):
                now = in_place
        pairs.append((was, now))
    return pairs


def _of_parameter(old: Parameter, new: Parameter, dialect: Dialect) -> Iterator[Difference]:
    name = _named(new)
    if old.name != new.name and old.type != old.name and new.type != new.name:
        is_plain = old.is_required or get_close_matches(old.name, [new.name])
        doubt = "" if is_plain else ", or replaced by it"
        yield Difference(f"the parameter {_named(old)} was renamed to {name}{doubt}", old.by_name)
    if old.by_position and not new.by_position:
        yield Difference(f"{name} is now keyword-only", breaking=True)
    if old.by_name and not new.by_name:
        yield Difference(f"{name} is now positional-only", breaking=True)
    if old.is_required != new.is_required:
        yield Difference(f"{name} is now {'required' if new.is_required else 'optional'}", new.is_required)
    elif old.default != new.default:
        was, now = (quoted(shown(each.default)) if each.default else "none" for each in (old, new))
        yield Difference(f"the default of {name} changed from {was} to {now}", breaking=_is_other_default(old, new))
    if old.type != new.type:
        yield retyped(f"the type of {name}", old.type, new.type, dialect)


def _gone_and_come(gone: list[Parameter], new: Sequence[Parameter], kept: list[Parameter]) -> Iterator[Difference]:
    """Parameters that take the place of `*args` or `**kwargs` are taken to spell out what those passed on."""
    come = [now for now in new if not any(now is other for other in kept)]
    spelled_out = [now for now in come if any(_gathers(was, now) for was in gone)]
    replaced = [was for was in gone if spelled_out and was.name in (REST, KEYWORDS)]
    yield from (_removal(was, new) for was in gone if was not in replaced)
    if replaced:
        yield Difference(f"{' and '.join(map(_named, replaced))} gave way to {', '.join(map(_named, spelled_out))}")
    for now in come:
        if now not in spelled_out:
            need = "required" if now.is_required else "optional"
            yield Difference(f"the {need} parameter {_named(now)} was added", now.is_required)


def _removal(old: Parameter, new: Sequence[Parameter]) -> Difference:
    gathered = {each.name for each in new}
    is_gathered = (REST in gathered or not old.by_position) and (KEYWORDS in gathered or not old.by_name)
    if is_gathered and (old.by_position or old.by_name) and old.name != REST:
        return Difference(f"the parameter {_named(old)} is now among the remaining arguments")
    return Difference(f"the parameter {_named(old)} was removed", breaking=True)


def _is_other_default(old: Parameter, new: Parameter) -> bool:
    """Not where a constant's name only changed its case."""
    was, now = "".join(old.default), "".join(new.default)
    is_respelled = was.isidentifier() and was.lower() == now.lower()
    return bool(was) and not (is_respelled or _PLACEHOLDER.fullmatch(was) or _PLACEHOLDER.fullmatch(now))


def _gathers(gatherer: Parameter, parameter: Parameter) -> bool:
    return (gatherer.name == REST and parameter.by_position) or (gatherer.name == KEYWORDS and parameter.by_name)


def _are_counts_taken(old: Signature, overloads: Sequence[Signature]) -> bool:
    """Whether some overload takes each number of arguments that `old` took."""

    def counts(signature: Signature) -> range:
        return range(sum(each.is_required for each in signature.parameters), len(signature.parameters) + 1)

    return all(any(count in counts(each) for each in overloads) for count in counts(old))


def _positional(parameters: Sequence[Parameter]) -> list[Parameter]:
    return [each for each in parameters if each.by_position and each.name != REST]


def _named(parameter: Parameter) -> str:
    return quoted({REST: "*args", KEYWORDS: "**kwargs"}.get(parameter.name, parameter.name))
