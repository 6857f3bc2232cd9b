"""Binding the arguments of a call to the parameters of a signature."""

from collections.abc import Sequence
from typing import NamedTuple

from sempkg_agent.diff.signatures import KEYWORDS, REST, Parameter, Signature


class Bound(NamedTuple):
    """The parameter that each argument goes to. That of `*args` is named `*`, and that of `**kwargs` `**`."""

    positional: tuple[Parameter, ...]
    keywords: dict[str, Parameter]


class Unbound(NamedTuple):
    """Why a call does not bind, as a clause."""

    reason: str


_IGNORED = Parameter(REST, is_required=False)


def bind(
    signature: Signature, positional: int, keywords: Sequence[str] = (), *, is_partial: bool = False
) -> Bound | Unbound:
    """Bind a call with so many `positional` arguments and those `keywords`.

    A call `is_partial` if it also spreads arguments that are not known, so that none can be said to be missing. Plain
    JavaScript ignores surplus arguments, which go to `*`.
    """
    by_name = {each.name: each for each in signature.parameters if each.by_name or each.name in (REST, KEYWORDS)}
    in_order = signature.positional
    rest = by_name.get(REST) or (None if signature.is_checked else _IGNORED)
    if positional > len(in_order) and not rest:
        return Unbound(
            f"it takes at most {len(in_order)} positional argument{'s' * (len(in_order) != 1)}, not {positional}"
        )
    bound = Bound((*in_order[:positional], *([rest] * (positional - len(in_order)) if rest else ())), {})
    for keyword in keywords:
        if not (parameter := by_name.get(keyword) or by_name.get(KEYWORDS)):
            is_positional = any(each.name == keyword for each in in_order)
            return Unbound(f"`{keyword}` is positional-only" if is_positional else f"it has no parameter `{keyword}`")
        if parameter in bound.positional:
            return Unbound(f"`{keyword}` is given twice")
        if keyword in signature.refused:
            message = signature.refused[keyword]
            return Unbound(f"it raises an error for `{keyword}`" + (f": “{message}”" if message else ""))
        bound.keywords[keyword] = parameter
    given = (*bound.positional, *bound.keywords.values())
    missing = [f"`{each.name}`" for each in signature.parameters if each.is_required and each not in given]
    if missing and not is_partial:
        return Unbound(f"{', '.join(missing)} {'is' if len(missing) == 1 else 'are'} required")
    return bound


def bind_any(
    overloads: Sequence[Signature], positional: int, keywords: Sequence[str] = (), *, is_partial: bool = False
) -> Bound | Unbound:
    """Bind a call to the first of `overloads` that takes it. If none does, the reason is that of the first."""
    tried = [bind(each, positional, keywords, is_partial=is_partial) for each in overloads]
    return next((each for each in tried if isinstance(each, Bound)), tried[0])
