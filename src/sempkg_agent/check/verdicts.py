"""Deciding what an upgrade does to one use of the package."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON
from sempkg_agent.check.values import Api, Arguments, Use
from sempkg_agent.contract.checks import Severity
from sempkg_agent.diff.binding import Bound, Unbound, bind, bind_any
from sempkg_agent.diff.defaults import default_value
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.ecma.module import DEFAULT
from sempkg_agent.diff.parameters import compare_signatures
from sempkg_agent.diff.resolver import Found, Undecidable
from sempkg_agent.diff.signatures import KEYWORDS, PROPERTY, REST, Parameter, Signature
from sempkg_agent.diff.stubs import became_stub

ASYNC = "async"


class Verdict(NamedTuple):
    """What happens to a use of `api`."""

    severity: Severity
    api: Api
    summary: str
    keyword: str | None = None
    """The parameter that it is about."""
    notice: Notice | None = None
    """The new version's deprecation."""
    is_unconfirmed_removal: bool = False
    """Whether only the changelog could tell that the name is gone."""

    def as_removal(self) -> "Verdict":
        return Verdict("breaks", self.api, f"`{self.api.name}` was removed, as the changelog says.")


def verdicts(use: Use, is_typed: bool) -> list[Verdict]:
    """Return what the upgrade does to `use`. In a file that `is_typed`, a surplus argument is an error."""
    api, new = use.api, use.api.new
    if lost := api.loss:
        found = [_of_loss(lost, use)]
    elif not isinstance(new, Found):
        found = []
    elif (
        api.old.definition and new.definition and became_stub(api.old.definition, new.definition, api.old.api, new.api)
    ):
        found = [Verdict("breaks", api, f"`{api.name}` now only raises an error.")]
    elif use.kind == "call":
        found = list(_of_call(api, new, use.arguments, is_typed))
    else:
        found = [*_of_deprecation(api, new), *(_of_override(api, new, use.arguments) if use.kind == "override" else ())]
    if not use.is_guarded:
        return found
    guarded = "The code seems to allow for that here."
    return [
        each._replace(severity="maybe", summary=f"{each.summary} {guarded}")
        for each in found
        if each.severity == "breaks"
    ]


def _of_loss(lost: Api, use: Use) -> Verdict:
    name = lost.old.name
    if isinstance(lost.new, Undecidable):
        summary = f"`{lost.name}` is no longer defined, though {lost.new.reason}."
        return Verdict("maybe", lost, summary, is_unconfirmed_removal=use.kind != "override")
    if name == DEFAULT and lost.old.api.dialect is ECMA:
        return Verdict("breaks", lost, f"`{lost.name}` no longer has a default export.")
    if lost.parent and lost.parent.old.module and isinstance(lost.parent.new.member(DEFAULT).member(name), Found):
        return Verdict("breaks", lost, f"`{lost.name}` is now only on the default export of an ES module.")
    if use.kind == "override":
        return Verdict("maybe", lost, f"`{lost.name}` was removed, so the package no longer uses this override of it.")
    effect = ", so setting it has no effect" if use.kind == "write" and lost is use.api else ""
    return Verdict("breaks", lost, f"`{lost.name}` was removed{effect}.")


def _of_deprecation(api: Api, new: Found) -> Iterator[Verdict]:
    if (notice := new.deprecation) and not api.old.deprecation:
        yield Verdict("deprecated", api, f"`{api.name}` is now deprecated.", notice=notice)


def _of_override(api: Api, new: Found, takes: Arguments) -> Iterator[Verdict]:
    """Yield a doubt if the method gained parameters that the user's override does not take."""
    before = {each.name for signature in api.old.signatures for each in signature.parameters}
    for signature in new.signatures[:1] if before and not takes.is_partial else ():
        named = [each.name for each in signature.parameters if each.name not in (REST, KEYWORDS)]
        gained = [name for name in named if name not in before and name not in takes.keywords]
        if gained and len(named) > takes.positional:
            yield Verdict("maybe", api, f"`{api.name}` now takes {_listed(gained)}, which this override does not.")


def _of_call(api: Api, new: Found, arguments: Arguments, is_typed: bool) -> Iterator[Verdict]:
    was, now = _usage_words(api.old), _usage_words(new)
    for word in (now - was) & {PROPERTY, ASYNC}:
        yield Verdict("breaks" if word == PROPERTY else "maybe", api, f"`{api.name}` is now {word}.")
    if api.old.signatures and new.is_plain_module:
        yield Verdict("breaks", api, f"`{api.name}` is no longer a function.")
    if not (new.signatures and (before := _binding(api.old.signatures, arguments))):
        return
    if after := _binding(new.signatures, arguments):
        has_one_form = len(api.old.signatures) == len(new.signatures) == 1  # else types choose among the overloads
        yield from _of_rebinding(api, has_one_form and before[0].is_checked and after[0].is_checked, before, after)
        yield from _of_deprecated_keywords(api, new, [each.name for each in _parameters_given(after[1])])
        yield from _of_defaults(api, new, before, after) if not arguments.is_partial else ()
    else:
        is_enforced = is_typed or new.api.dialect is PYTHON
        for verdict in _of_misfit(api, new, arguments):
            # JavaScript drops a surplus argument, and an undeclared function may always have needed a missing one.
            is_decided = is_enforced or (verdict.keyword and before[0].is_checked)
            yield (
                verdict if is_decided and not _may_be_void(verdict.keyword, new) else verdict._replace(severity="maybe")
            )


def _may_be_void(name: str | None, new: Found) -> bool:
    """Return whether a parameter has the type `void`, or its class's type parameter, and so may be left out."""
    owner = new.definition.owner if new.definition else None
    declared = re.match(r"[^{<]*<([^{]*)>", owner.code) if owner and owner.dialect is not PYTHON else None
    open_types = {"void", *re.findall(r"\b[A-Z]\w*", declared[1] if declared else "")}
    parameters = (each for signature in new.signatures for each in signature.parameters if each.name == name)
    return any(open_types.intersection(each.type.split("|")) for each in parameters)


def _of_misfit(api: Api, new: Found, arguments: Arguments) -> Iterator[Verdict]:
    """Yield why the call no longer binds, once for each keyword that is at fault."""
    while isinstance(failure := bind_any(new.signatures, *arguments[:2], is_partial=arguments.is_partial), Unbound):
        keyword = named[1] if (named := re.search(r"`(\w+)`", failure.reason)) else None
        yield Verdict("breaks", api, f"This call of `{api.name}` no longer fits: {failure.reason}.", keyword)
        if keyword not in arguments.keywords:
            return
        arguments = Arguments(arguments.positional, tuple(each for each in arguments.keywords if each != keyword), True)


def _binding(overloads: Sequence[Signature], arguments: Arguments) -> tuple[Signature, Bound] | None:
    tried = ((each, bind(each, *arguments[:2], is_partial=arguments.is_partial)) for each in overloads)
    return next(((signature, bound) for signature, bound in tried if isinstance(bound, Bound)), None)


def _of_rebinding(
    api: Api, is_decided: bool, before: tuple[Signature, Bound], after: tuple[Signature, Bound]
) -> Iterator[Verdict]:
    """Yield each argument that now goes to another parameter. A parameter that was only renamed is the same one."""
    (old, was_bound), (new, now_bound) = before, after
    old_names, new_names = ({each.name for each in side.parameters} - {REST, KEYWORDS} for side in (old, new))
    for number, (was, now) in enumerate(zip(was_bound.positional, now_bound.positional, strict=True), 1):
        summary = f"Argument {number} of `{api.name}` went to {_shown(was)}, and now goes to {_shown(now)}."
        if was.name == now.name or (was.name == REST and now.name not in old_names):
            continue
        if was.name in new_names or now.name in old_names:
            yield Verdict("breaks" if is_decided else "maybe", api, summary, was.name)
            return
        is_renamed = was.is_required or now.name == REST or get_close_matches(was.name, [now.name])
        if not is_renamed and was.by_name:
            yield Verdict("maybe", api, summary, was.name)
    for keyword, was in was_bound.keywords.items():
        if was.name != KEYWORDS and now_bound.keywords[keyword].name == KEYWORDS:
            summary = f"`{api.name}` no longer has the parameter `{keyword}`, which now goes to `**kwargs`."
            yield Verdict("maybe", api, summary, keyword)


def _of_deprecated_keywords(api: Api, new: Found, given: list[str]) -> Iterator[Verdict]:
    def notice_on(found: Found, name: str) -> Notice | None:
        named = re.compile(rf"""[`'"]{re.escape(name)}[`'"=]|\b{re.escape(name)}(?:=| (?:param|arg|keyword))""")
        return next(
            (each for each in found.notices if not each.is_total and named.search(subject_of(each.reason))), None
        )

    for name in given:
        if (notice := notice_on(new, name)) and not notice_on(api.old, name):
            yield Verdict("deprecated", api, f"`{name}` of `{api.name}` is now deprecated.", name, notice)


def subject_of(advice: str) -> str:
    """Return what a notice or a changelog's entry says before it advises something else or makes an exception."""
    return re.split(
        r"(?i)(?<=\W )use\b| use .*instead|in favou?r of|replaced (?:by|with)|(?:renamed|moved) to"
        r"|substitute(?: is|:|d by|d with)|, except\b|except for",
        advice,
    )[0]


def _of_defaults(
    api: Api, new: Found, before: tuple[Signature, Bound], after: tuple[Signature, Bound]
) -> Iterator[Verdict]:
    given = {each.name for each in (*_parameters_given(before[1]), *_parameters_given(after[1]))}
    now_by_name = {each.name: each for each in after[0].parameters}
    for was in before[0].parameters:
        now = now_by_name.get(was.name)
        if was.name in given or not now or now.default in (was.default, ("None",)):  # None is filled in by the body
            continue
        sides = [(each, found.definition, found.api) for each, found in ((was, api.old), (now, new))]
        values = [default_value(each.default, user, within) for each, user, within in sides if user]
        alone = Signature((replace(now, default=was.default),)), Signature((now,))
        for difference in compare_signatures(*alone, new.api.dialect) if values[:1] != values[1:] else ():
            if difference.breaking:
                yield Verdict("maybe", api, f"In `{api.name}`, {difference.clause}.", was.name)


def _parameters_given(bound: Bound) -> list[Parameter]:
    return [
        *bound.positional,
        *(each if each.name != KEYWORDS else Parameter(name) for name, each in bound.keywords.items()),
    ]


def _usage_words(found: Found) -> frozenset[str]:
    definition = None if found.is_instance else found.definition
    signatures = found.api.signatures(definition) if definition and definition.is_callable else []
    return signatures[0].words if signatures else frozenset()


def _shown(parameter: Parameter) -> str:
    return "the remaining arguments" if parameter.name == REST else f"`{parameter.name}`"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
