"""Comparing two signatures from a caller's point of view."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from sempkg_agent.bundles.code.dialects import ECMA, Dialect
from sempkg_agent.diff.binding import Bound, bind, bind_any
from sempkg_agent.diff.signatures import KEYWORDS, PROPERTY, REST, Parameter, Signature
from sempkg_agent.diff.tokens import render_tokens

MAX_QUOTED_CHARS = 60
MAX_OVERLOADS = 50  # each is tried against each

# Stands for "not given", so the real default is in the body.
_PLACEHOLDER = re.compile(r"(?:\w+\.)*(?:_\w+|\w*(?:undefined|unset|not_?set|missing|sentinel))|\.\.\.", re.IGNORECASE)
_COMPUTED = re.compile(r"^lambda|^[\w.]+\(|=>")


class Difference(NamedTuple):
    """One way in which a definition changed, as a clause of a summary."""

    clause: str
    breaking: bool = False
    is_annotation: bool = False
    maybe: bool = False
    """Whether it may break callers, which only running the code would tell."""


def quote_code(code: str) -> str:
    """Return `code` in backticks, shortened if it is long."""
    return f"`{code if len(code) <= MAX_QUOTED_CHARS else code[:MAX_QUOTED_CHARS] + '…'}`"


def compare_overloads(old: Sequence[Signature], new: Sequence[Signature], dialect: Dialect) -> list[Difference]:
    """Compare two sets of overloads. A removed one breaks nothing while another accepts its calls.

    A plain script takes any call, and may tell its forms apart in its body, so its changes only may break.
    """
    is_checked = all(each.is_checked for each in (*old, *new))
    if not is_checked:
        old, new = ([_untyped(each) for each in side] for side in (old, new))
    is_plain = len(old) == len(new) == 1
    found = list(compare_signatures(old[0], new[0], dialect)) if is_plain else _compare_sets(old, new, dialect)
    return found if is_checked else [each._replace(breaking=False, maybe=each.breaking or each.maybe) for each in found]


def _untyped(signature: Signature) -> Signature:
    parameters = tuple(replace(each, type="", is_required=False) for each in signature.parameters)
    return replace(signature, parameters=parameters, returns="")


def _compare_sets(old: Sequence[Signature], new: Sequence[Signature], dialect: Dialect) -> list[Difference]:
    removed, added = [each for each in old if each not in new], [each for each in new if each not in old]
    differences = []
    for was in removed[:MAX_OVERLOADS]:
        tried = [(list(compare_signatures(was, now, dialect)), now) for now in [*added, *new][:MAX_OVERLOADS]]
        found, now = min(tried, key=lambda trial: (any(each.breaking for each in trial[0]), len(trial[0])))
        is_served = not any(each.breaking for each in found) or now.parameters == was.parameters
        if not is_served and not dialect.enforces_types and _arities_covered(was, new):
            differences.append(Difference(f"the overload {quote_code(was.written)} was split"))
        elif is_served or (removed, added) == ([was], [now]):
            differences += found
            added = [each for each in added if each is not now]
        else:
            differences.append(Difference(f"the overload {quote_code(was.written)} was removed", breaking=True))
    return list(
        dict.fromkeys(differences + [Difference(f"the overload {quote_code(now.written)} was added") for now in added])
    )


def compare_signatures(old: Signature, new: Signature, dialect: Dialect) -> Iterator[Difference]:
    """Yield the differences in modifiers, parameters and return type."""
    for word in sorted(old.words ^ new.words):
        yield Difference(f"it is {'now' if word in new.words else 'no longer'} {word}", breaking=True)
    if PROPERTY in old.words ^ new.words:
        return
    pairs = _pair_parameters(old, new)
    for was, now in pairs:
        yield from _compare_parameter(was, now, dialect) if now else ()
    yield from _removed_and_added([was for was, now in pairs if not now], new, [now for _, now in pairs if now])
    before, after = old.positional, new.positional
    shifted = [
        now for was, now in pairs if now and was in before and now in after and before.index(was) != after.index(now)
    ]
    if shifted:
        yield Difference(f"{', '.join(map(_display_name, shifted))} changed position", breaking=True)
    if old.returns != new.returns:
        yield type_difference("the return type", old.returns, new.returns, dialect)


def type_difference(subject: str, old: str, new: str, dialect: Dialect) -> Difference:
    """Describe a changed type. It is breaking only where the dialect enforces types."""
    clause = f"{subject} changed from {quote_code(old)} to {quote_code(new)}"
    if not (old and new):
        clause = f"{subject} is now {quote_code(new)}" if new else f"{subject} {quote_code(old)} is no longer given"
    return Difference(clause, dialect.enforces_types and bool(old), is_annotation=not dialect.enforces_types)


def _pair_parameters(old: Signature, new: Signature) -> list[tuple[Parameter, Parameter | None]]:
    """Pair parameters by name. A removed name goes with a new name in the same position."""
    before, after = old.positional, new.positional
    by_name, old_names = {each.name: each for each in new.parameters}, {each.name for each in old.parameters}
    pairs = []
    for position, was in enumerate(old.parameters):
        now = by_name.get(was.name)
        if was in before and position < len(after):
            in_place = after[position]
            if in_place.name == was.name or (not now and in_place.name not in old_names):
                now = in_place
        pairs.append((was, now))
    return pairs


def _compare_parameter(old: Parameter, new: Parameter, dialect: Dialect) -> Iterator[Difference]:
    name = _display_name(new)
    if old.name != new.name and old.type != old.name and new.type != new.name:
        is_plain = old.is_required or get_close_matches(old.name, [new.name])
        caveat = "" if is_plain else ", or replaced by it"
        yield Difference(
            f"the parameter {_display_name(old)} was renamed to {name}{caveat}",
            old.by_name,
            is_annotation=dialect is ECMA,
        )
    if old.by_position and not new.by_position:
        yield Difference(f"{name} is now keyword-only", breaking=True)
    if old.by_name and not new.by_name:
        yield Difference(f"{name} is now positional-only", breaking=True)
    if old.is_required != new.is_required:
        yield Difference(f"{name} is now {'required' if new.is_required else 'optional'}", new.is_required)
    elif old.default != new.default:
        yield _default_difference(name, old, new)
    if old.type != new.type:
        yield type_difference(f"the type of {name}", old.type, new.type, dialect)


def _removed_and_added(removed: list[Parameter], new: Signature, kept: list[Parameter]) -> Iterator[Difference]:
    """Yield the removed and added parameters.

    Parameters that take the place of `*args` or `**kwargs` are taken to spell out what those passed on.
    """
    added = [now for now in new.parameters if not any(now is other for other in kept)]
    spelled_out = [now for now in added if any(_absorbs(was, now) for was in removed)]
    replaced = [was for was in removed if spelled_out and was.name in (REST, KEYWORDS)]
    yield from (_removal(was, new) for was in removed if was not in replaced)
    if replaced:
        yield Difference(
            f"{' and '.join(map(_display_name, replaced))} gave way to {', '.join(map(_display_name, spelled_out))}",
            maybe=True,
        )
    for now in added:
        if now not in spelled_out:
            need = "required" if now.is_required else "optional"
            yield Difference(f"the {need} parameter {_display_name(now)} was added", now.is_required)


def _removal(old: Parameter, new: Signature) -> Difference:
    name, new_names = _display_name(old), {each.name for each in new.parameters}
    if old.by_name and old.name in new.refused:
        message = new.refused[old.name]
        quoted = f": “{message}”" if message else ""
        return Difference(f"the parameter {name} now raises an error{quoted}", breaking=True)
    is_absorbed = (REST in new_names or not old.by_position) and (KEYWORDS in new_names or not old.by_name)
    if is_absorbed and (old.by_position or old.by_name) and old.name != REST:
        return Difference(f"the parameter {name} is now among the remaining arguments", maybe=old.by_name)
    return Difference(f"the parameter {name} was removed", breaking=True)


def _default_difference(name: str, old: Parameter, new: Parameter) -> Difference:
    """Describe a changed default.

    A placeholder, or a constant's name in another case, breaks nothing. What a call gives may be the same as before,
    and so may a constant of the same name from another place.
    """
    before, after = (quote_code(render_tokens(each.default)) if each.default else "none" for each in (old, new))
    clause = f"the default of {name} changed from {before} to {after}"
    was, now = "".join(old.default), "".join(new.default)
    is_respelled = was.isidentifier() and was.lower() == now.lower()
    if not was or is_respelled or _PLACEHOLDER.fullmatch(was) or _PLACEHOLDER.fullmatch(now):
        return Difference(clause)
    is_namesake = old.default[-1].isidentifier() and old.default[-1:] == new.default[-1:]
    is_unsure = is_namesake or bool(_COMPUTED.search(was) or _COMPUTED.search(now))
    return Difference(clause, breaking=not is_unsure, maybe=is_unsure)


def _absorbs(variadic: Parameter, parameter: Parameter) -> bool:
    return (variadic.name == REST and parameter.by_position) or (variadic.name == KEYWORDS and parameter.by_name)


def _arities_covered(old: Signature, overloads: Sequence[Signature]) -> bool:
    """Return whether some overload takes each number of arguments that `old` took."""
    counts = (count for count in range(len(old.parameters) + 1) if isinstance(bind(old, count), Bound))
    return all(isinstance(bind_any(overloads, count), Bound) for count in counts)


def _display_name(parameter: Parameter) -> str:
    return quote_code({REST: "*args", KEYWORDS: "**kwargs"}.get(parameter.name, parameter.name))
