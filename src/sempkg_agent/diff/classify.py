"""Classifying a pair of definitions into the changes that a caller would notice."""

import re
from collections.abc import Iterator, Sequence

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, RUST
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.contract.changes import Change, ChangeKind
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff import deprecation
from sempkg_agent.diff.citing import cite, cite_notice
from sempkg_agent.diff.definitions import CONSTRUCTORS, IMPORTED, Definition
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.pairing import Name, Pair, label_of
from sempkg_agent.diff.public_api import PublicApi
from sempkg_agent.diff.stubs import became_stub
from sempkg_agent.diff.usage import compare_definitions

MAX_CLAUSES = 12


def changes_of(pair: Pair, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    """Yield the moves, signature changes, deprecations, removal or addition of a pair."""
    if pair.old and pair.new:
        yield from _move_changes(pair, pair.old, pair.new, old, new)
        yield from _usage_changes(pair, old.follow(pair.old), new.follow(pair.new), old, new)
        yield from _deprecation_changes(pair, _notices(pair, pair.old, old), _notices(pair, pair.new, new))
    elif pair.old:
        yield from _removal_changes(pair, pair.old, old, new)
    elif pair.new and (_is_override(pair.new) or _is_compared_with_class(pair, new)):
        yield from _deprecation_changes(pair, [], _notices(pair, pair.new, new))
    elif pair.new:
        within = f" with `{pair.parent_pair.names[0]}`" if pair.parent_pair and pair.is_folded else ""
        yield make_change(pair, "added", f"The {_kind_label(pair.new)} `{pair.names[0]}` was added{within}.")


def make_change(
    pair: Pair,
    kind: ChangeKind,
    summary: str,
    *,
    breaking: bool = False,
    maybe: bool = False,
    names: Sequence[str] = (),
    new: Excerpt | None = None,
) -> Change:
    """Build a change that cites both sides of `pair`. A change to an internal symbol is never breaking."""
    was, now = (cite(each, other) if each else None for each, other in ((pair.old, pair.new), (pair.new, pair.old)))
    if (breaking or maybe) and not pair.is_public:
        breaking, maybe, summary = False, False, f"{summary} It was internal."
    return Change(
        kind=kind,
        breaking=breaking,
        maybe=maybe and not breaking,
        name=(names or pair.names)[0],
        names=tuple(names) if len(names) > 1 else (),
        summary=summary,
        old=was,
        new=new or now,
    )


def _removal_changes(pair: Pair, was: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    if not pair.is_folded and (
        _is_compared_with_class(pair, new) or (_is_override(was) and not isinstance(new, LinkedApi))
    ):
        return
    names, doubt = _lost_names(pair, was, old, new)
    name = names[0]
    if pair.subclasses:
        subclasses = ", ".join(f"`{subclass}`" for subclass in pair.subclasses[:MAX_CLAUSES])
        yield _loss(pair, "moved", f"`{name}` moved down from its class to {subclasses}", names, doubt)
    elif not pair.is_folded and (hidden := _now_hidden(was, new)):
        summary = f"The {_kind_label(was)} `{name}` is no longer public"
        yield _loss(pair, "removed", summary, names, doubt).model_copy(update={"new": cite(hidden)})
    else:
        within = f" with `{pair.parent_pair.names[0]}`" if pair.parent_pair and pair.is_folded else ""
        after = ", after being deprecated" if any(each.is_total for each in _notices(pair, was, old)) else ""
        verb = "is no longer defined" if doubt else "was removed"
        yield _loss(pair, "removed", f"The {_kind_label(was)} `{name}` {verb}{within}{after}", names, doubt)


def _loss(pair: Pair, kind: ChangeKind, clause: str, names: list[str], doubt: str | None) -> Change:
    """Build the change of names that no longer work. With a `doubt`, they only may not."""
    summary = f"{clause}, but {doubt}." if doubt else f"{clause}."
    return make_change(pair, kind, summary, breaking=not doubt, maybe=bool(doubt), names=names)


def _lost_names(pair: Pair, was: Definition, old: PublicApi, new: PublicApi) -> tuple[list[str], str | None]:
    """Return the names that certainly no longer work. If there are none, return those that may not, and why."""
    if parent := pair.parent_pair:
        doubt = parent.new and (new.doubt(parent.new, pair.member_name) or _gained_base(parent, old, new))
        return pair.names[:1], doubt or None
    doubts = {label_of(old, was, n): new.doubt(new.counterpart(n.module), n.name) for n in pair.lost}
    if certain := [name for name, doubt in doubts.items() if not doubt]:
        return certain, None
    return list(doubts) or pair.names[:1], next(iter(doubts.values()), None)


def _gained_base(parent: Pair, old: PublicApi, new: PublicApi) -> str | None:
    """Return a doubt if a class gained an external base, where nothing more is known of its members."""
    if not (parent.old and parent.new) or isinstance(new, LinkedApi) or new.dialect is RUST:
        return None
    gained = new.external_bases(parent.new) - old.external_bases(parent.old)
    return f"its new base `{min(gained)}` may have it" if gained else None


def _now_hidden(was: Definition, new: PublicApi) -> Definition | None:
    """Return the definition that still stands where `was` stood."""
    same = (each for each in new.named(was.name) if each.name == was.name and was.symbol.kind != IMPORTED)
    return next((each for each in same if each.module == new.counterpart(was.module) and not was.owner), None)


def _is_compared_with_class(pair: Pair, api: PublicApi) -> bool:
    """Return whether it is a constructor that came or went, which only changes how its class is called."""
    return isinstance(api, LinkedApi) and pair.member_name in CONSTRUCTORS and not pair.is_folded


def _is_override(definition: Definition) -> bool:
    """Return whether an external base defines it too, so that it is neither added nor removed."""
    name, code = definition.symbol.name, definition.code
    if not (definition.owner and definition.is_callable):
        return False
    if definition.dialect is PYTHON and hasattr(object, name):
        return True
    is_marked = re.search(r"@Override\b|\boverride\b", code.partition(name)[0])
    calls_base = re.search(rf"\bsuper(?:\([^)]*\))?\.{re.escape(name)}\b", code)
    return bool(definition.owner.bases and (is_marked or calls_base))


def _move_changes(pair: Pair, was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    name = pair.names[0]
    if parent := pair.parent_pair:
        if (
            was.owner is parent.old
            and now.owner
            and now.owner is not parent.new
            and now.name != was.name
            and was.dialect is not ECMA
        ):
            base = now.owner.dotted_name
            yield make_change(pair, "moved", f"`{name}` moved to the base class `{base}`, and is inherited from there.")
    elif SEPARATOR in was.name and was.name == now.name and was.dialect.module == "file" and not was.owner:
        return  # a method goes where its type goes
    elif pair.lost and pair.found_at:
        yield _lost_name_change(pair, was, now, pair.found_at, old, new)
    elif now.symbol.kind == IMPORTED and was.symbol.kind != IMPORTED and re.match(r"[^.]", now.origin):
        yield make_change(pair, "moved", f"`{name}` now comes from `{now.origin}`, and can be imported as before.")
    elif new.counterpart(was.module) != now.module and now.symbol.kind != IMPORTED and was.dialect is not ECMA:
        target = new.label(now.module)
        yield make_change(pair, "moved", f"`{name}` is now defined in `{target}`, and can be imported as before.")


def _lost_name_change(
    pair: Pair, was: Definition, now: Definition, found_at: Name, old: PublicApi, new: PublicApi
) -> Change:
    """Build the change of a symbol that is still there, but not by all its names."""
    names, doubt = _lost_names(pair, was, old, new)
    lost = next(name for name in pair.lost if label_of(old, was, name) == names[0])
    source, target = old.label(lost.module), new.label(found_at.module)
    if was.dialect.module == "bundle":
        clause = f"moved from `{was.dotted_name}` to `{now.dotted_name}`"
    elif lost.name != found_at.name:
        return _loss(
            pair, "removed", f"`{names[0]}` was removed. It is `{label_of(new, now, found_at)}` now", names, doubt
        )
    elif new.counterpart(was.module) != now.module and not pair.kept:
        clause = f"moved from `{source}` to `{target}`"
    else:
        clause = f"is no longer exported by `{source}`; it is in `{target}`"
    return _loss(pair, "moved", f"`{names[0]}` {clause}", names, doubt)


def _usage_changes(pair: Pair, was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    if became_stub(was, now, old, new):
        yield make_change(pair, "signature", f"`{pair.names[0]}` now only raises an error.", breaking=True)
        return
    if IMPORTED in (was.symbol.kind, now.symbol.kind) or not (found := compare_definitions(was, now, old, new)):
        return
    significant = [each for each in found if not each.is_annotation]
    clauses = [each.clause for each in sorted(significant or found, key=lambda d: (not d.breaking, not d.maybe))]
    if len(clauses) > MAX_CLAUSES:
        clauses[MAX_CLAUSES:] = [f"and {len(clauses) - MAX_CLAUSES} more"]
    breaking, maybe = any(each.breaking for each in found), any(each.maybe for each in found)
    is_value = was.is_value and now.is_value and not old.is_callable(was)
    kind: ChangeKind = "annotation" if not significant else "value" if is_value else "signature"
    yield make_change(pair, kind, f"`{pair.names[0]}`: {'; '.join(clauses)}.", breaking=breaking, maybe=maybe)


def _notices(pair: Pair, definition: Definition, api: PublicApi) -> list[Notice]:
    """Return the deprecation notices of one side of a pair, under its primary name."""
    if parent := pair.parent_pair:
        return api.notices(parent.old if definition is pair.old else parent.new, pair.member_name, definition)
    for module, name in [*pair.kept, *pair.lost][:1]:
        return api.notices(api.counterpart(module), name, definition)
    return api.notices(None, "", definition)


def _deprecation_changes(pair: Pair, before: list[Notice], after: list[Notice]) -> Iterator[Change]:
    if notice := deprecation.new_notice(before, after):
        name = pair.names[0]
        summary = f"`{name}` is now deprecated" if notice.is_total else f"Some uses of `{name}` are now deprecated"
        reason = f": “{notice.reason}”" if notice.reason else "."
        yield make_change(pair, "deprecated", summary + reason, new=cite_notice(notice))


def _kind_label(definition: Definition) -> str:
    kind = definition.symbol.kind
    if definition.dialect is PYTHON and definition.owner and definition.is_value:
        return "attribute"
    if definition.dialect is PYTHON and re.match(r"\s*@[\w.]*property\b", definition.code):
        return "property"
    if kind == IMPORTED and not definition.value:
        return "name"
    return "re-export" if kind == IMPORTED else kind.replace("_", " ")
