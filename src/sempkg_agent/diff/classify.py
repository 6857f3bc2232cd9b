"""Classifying a pair of definitions into the changes that a caller would notice."""

import re
from collections.abc import Iterator

from sempkg_agent.bundles.code.dialects import PYTHON, RUST
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.contract.changes import Change, ChangeKind
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff import deprecation
from sempkg_agent.diff.definitions import ATTRIBUTE, IMPORTED, Definition, Part
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.files import CITED_LINES
from sempkg_agent.diff.pairing import Pair
from sempkg_agent.diff.public_api import PublicApi
from sempkg_agent.diff.usage import compare_definitions

MAX_HEAD_LINES = 60
MAX_CLAUSES = 12


def changes_of(pair: Pair, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    """Yield the moves, signature changes, deprecations, removal or addition of a pair."""
    if pair.old and pair.new:
        yield from _move_changes(pair, pair.old, pair.new, old, new)
        if IMPORTED not in (pair.old.symbol.kind, pair.new.symbol.kind):
            yield from _usage_changes(pair, pair.old, pair.new, old, new)
            yield from _deprecation_changes(pair, deprecation.new_notice(pair.old, pair.new))
    elif pair.old:
        yield from _removal_changes(pair, pair.old, old, new)
    elif pair.new and _is_override(pair.new):
        yield from _deprecation_changes(pair, deprecation.new_notice(None, pair.new))
    elif pair.new:
        within = f" with `{pair.parent_pair.names[0]}`" if pair.parent_pair and pair.is_folded else ""
        yield make_change(pair, "added", f"The {_kind_label(pair.new)} `{pair.names[0]}` was added{within}.")


def make_change(
    pair: Pair, kind: ChangeKind, summary: str, *, breaking: bool = False, new: Excerpt | None = None
) -> Change:
    """Build a change that cites both sides of `pair`. A change to an internal symbol is never breaking."""
    was, now = (
        cite(each, _part_to_cite(each, other)) if each else None
        for each, other in ((pair.old, pair.new), (pair.new, pair.old))
    )
    if breaking and not pair.is_public:
        breaking, summary = False, f"{summary} It was internal."
    return Change(kind=kind, breaking=breaking, name=pair.names[0], summary=summary, old=was, new=new or now)


def cite(definition: Definition, part: Part, through: int = 0) -> Excerpt:
    """Return an excerpt of the definition's first lines, covering all its parameters and the line `through`."""
    start, end = part.symbol.start_line, part.symbol.end_line
    if through - start > MAX_HEAD_LINES:
        start = through - CITED_LINES // 3
    head = re.search(r"^\s*\)", part.code, re.MULTILINE) if definition.is_callable else None
    head_lines = part.code.count("\n", 0, head.end()) + 1 if head else 0
    length = max(CITED_LINES, head_lines if head_lines <= MAX_HEAD_LINES else 0, through - start + CITED_LINES // 2)
    return part.file.cite(start, min(end, start + length - 1), definition.dotted_name)


def _part_to_cite(definition: Definition, other: Definition | None) -> Part:
    """Return the part to cite: the first overload that the other version lacks, or in Python the one with the body."""
    if definition.dialect is PYTHON:
        return next(
            (part for part in definition.parts if not re.match(r"\s*@[\w.]*overload", part.code)), definition.parts[0]
        )
    heads = {part.symbol.signature for part in other.parts} if other else set()
    return next((part for part in definition.parts if part.symbol.signature not in heads), definition.parts[0])


def _removal_changes(pair: Pair, was: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    name = pair.names[0]
    if _is_override(was) and not pair.is_folded:
        return
    if getter := _dynamic_getter(pair, was, new):
        warned = list(deprecation.warning_calls(getter.parts[0], getter))
        named = [notice for notice in warned if was.symbol.name in notice.reason] or warned
        if not any(notice.is_total for notice in deprecation.notices(was)):
            yield from _deprecation_changes(pair, named[0]._replace(is_total=True) if named else None, getter)
        return
    if pair.subclasses:
        subclasses = ", ".join(f"`{subclass}`" for subclass in pair.subclasses[:MAX_CLAUSES])
        yield make_change(pair, "moved", f"`{name}` moved down from its class to {subclasses}.", breaking=True)
        return
    parent_pair = pair.parent_pair.new if pair.parent_pair else None
    if (
        parent_pair
        and was.symbol.kind == ATTRIBUTE
        and _is_assigned(was.symbol.name, [parent_pair, *new.bases(parent_pair)])
    ):
        return
    module = new.module(new.counterpart(was.module))
    hidden = module.definitions.get(was.name) if module and not pair.is_folded else None
    if hidden and was.symbol.kind != IMPORTED:
        summary = f"The {_kind_label(was)} `{name}` is no longer public."
        yield make_change(pair, "removed", summary, breaking=True, new=cite(hidden, hidden.parts[0]))
        return
    within = f" with `{pair.parent_pair.names[0]}`" if pair.parent_pair and pair.is_folded else ""
    after = ", after being deprecated" if any(notice.is_total for notice in deprecation.notices(was)) else ""
    yield make_change(
        pair,
        "removed",
        f"The {_kind_label(was)} `{name}` was removed{within}{after}{_external_base_caveat(pair, old, new)}.",
        breaking=True,
    )


def _external_base_caveat(member: Pair, old: PublicApi, new: PublicApi) -> str:
    """Return a caveat if the member's class gained an external base, whose members are not known."""
    was, now = (member.parent_pair.old, member.parent_pair.new) if member.parent_pair else (None, None)
    gained = new.external_bases(now) - old.external_bases(was) if was and now and was.dialect is not RUST else ()
    return f", unless its new base `{min(gained)}` has it" if gained else ""


def _is_assigned(attribute: str, classes: list[Definition]) -> bool:
    """Return whether any of `classes` assigns the attribute.

    Only what a constructor plainly assigns is listed as a member.
    """
    assignment = re.compile(rf"\b(?:self|this)\.{re.escape(attribute)}(?:, [\w., ]{{1,200}})?\s*(?::.*)?=(?!=)")
    return any(assignment.search(each.code) for each in classes)


def _dynamic_getter(pair: Pair, was: Definition, new: PublicApi) -> Definition | None:
    """Return the `__getattr__` of a Python module or class, if it still handles the name."""
    if was.dialect is not PYTHON:
        return None
    if pair.parent_pair:
        scopes = [pair.parent_pair.new.members] if pair.parent_pair.new else []
    else:
        scopes = [module.definitions for name in pair.lost if (module := new.module(new.counterpart(name.module)))]
    getters = filter(None, (scope.get("__getattr__") for scope in scopes))
    return next((each for each in getters if re.search(rf"""["']{re.escape(was.symbol.name)}["']""", each.code)), None)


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
    if pair.parent_pair:
        if (
            was.owner is pair.parent_pair.old
            and now.owner
            and now.owner is not pair.parent_pair.new
            and now.name != was.name
        ):
            base = now.owner.dotted_name
            yield make_change(pair, "moved", f"`{name}` moved to the base class `{base}`, and is inherited from there.")
        return
    has_moved = new.counterpart(was.module) != now.module or (was.symbol.kind == IMPORTED) != (
        now.symbol.kind == IMPORTED
    )
    if SEPARATOR in was.name and was.name == now.name and was.dialect.module == "file" and not was.owner:
        return  # a method goes where its type goes
    if pair.is_primary_name_lost and pair.found_at:
        source, target = old.label(pair.lost[0].module), new.label(pair.found_at.module)
        if was.dialect.module == "bundle":
            source, target = was.dotted_name, now.dotted_name
        verb = (
            f"moved from `{source}` to"
            if has_moved or source == was.dotted_name
            else f"is no longer exported by `{source}`, but is in"
        )
        yield make_change(pair, "moved", f"`{name}` {verb} `{target}`.", breaking=True)
    elif has_moved or pair.lost:
        target = str(now.symbol.signature) if now.symbol.kind == IMPORTED else new.label(now.module)
        lost = f", but no longer from `{old.label(pair.lost[0].module)}`" if pair.lost else ""
        verb = "is now defined" if has_moved else "is defined"
        yield make_change(pair, "moved", f"`{name}` {verb} in `{target}`, and can be imported as before{lost}.")


def _usage_changes(pair: Pair, was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    if was.code == now.code or not (found := compare_definitions(was, now, old, new)):
        return
    significant = [each for each in found if not each.is_annotation]
    clauses = [each.clause for each in sorted(significant or found, key=lambda each: not each.breaking)]
    if len(clauses) > MAX_CLAUSES:
        clauses[MAX_CLAUSES:] = [f"and {len(clauses) - MAX_CLAUSES} more"]
    breaking = any(each.breaking for each in found)
    kind: ChangeKind = "annotation" if not significant else "value" if was.is_value and now.is_value else "signature"
    yield make_change(pair, kind, f"`{pair.names[0]}`: {'; '.join(clauses)}.", breaking=breaking)


def _deprecation_changes(pair: Pair, notice: Notice | None, source: Definition | None = None) -> Iterator[Change]:
    if notice and (source := source or pair.new):
        name = pair.names[0]
        summary = f"`{name}` is now deprecated" if notice.is_total else f"Some uses of `{name}` are now deprecated"
        reason = f": “{notice.reason}”" if notice.reason else "."
        yield make_change(pair, "deprecated", summary + reason, new=cite(source, notice.part, notice.line))


def _kind_label(definition: Definition) -> str:
    kind = definition.symbol.kind
    if definition.dialect is PYTHON and definition.owner and definition.is_value:
        return "attribute"
    if definition.dialect is PYTHON and re.match(r"\s*@[\w.]*property\b", definition.code):
        return "property"
    return "re-export" if kind == IMPORTED else kind.replace("_", " ")
