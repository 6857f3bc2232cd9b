"""From a pair of definitions to the changes that a caller would notice."""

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
from sempkg_agent.diff.usage import differences

MAX_HEAD_LINES = 60
MAX_CLAUSES = 12


def changes_of(pair: Pair, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    if pair.old and pair.new:
        yield from _move(pair, pair.old, pair.new, old, new)
        if IMPORTED not in (pair.old.symbol.kind, pair.new.symbol.kind):
            yield from _usage(pair, pair.old, pair.new, old, new)
            yield from _deprecated(pair, deprecation.new_notice(pair.old, pair.new))
    elif pair.old:
        yield from _removal(pair, pair.old, old, new)
    elif pair.new and _is_override(pair.new):
        yield from _deprecated(pair, deprecation.new_notice(None, pair.new))
    elif pair.new:
        within = f" with `{pair.holder.names[0]}`" if pair.holder and pair.is_folded else ""
        yield change(pair, "added", f"The {_noun(pair.new)} `{pair.names[0]}` was added{within}.")


def change(pair: Pair, kind: ChangeKind, summary: str, *, breaking: bool = False, new: Excerpt | None = None) -> Change:
    was, now = (
        cite(each, _differing(each, other)) if each else None
        for each, other in ((pair.old, pair.new), (pair.new, pair.old))
    )
    if breaking and not pair.is_public:
        breaking, summary = False, f"{summary} It was internal."
    return Change(kind=kind, breaking=breaking, name=pair.names[0], summary=summary, old=was, new=new or now)


def cite(definition: Definition, part: Part, through: int = 0) -> Excerpt:
    """Its first lines: all of its parameters, and the line `through`."""
    start, end = part.symbol.start_line, part.symbol.end_line
    if through - start > MAX_HEAD_LINES:
        start = through - CITED_LINES // 3
    head = re.search(r"^\s*\)", part.code, re.MULTILINE) if definition.is_callable else None
    head_lines = part.code.count("\n", 0, head.end()) + 1 if head else 0
    length = max(CITED_LINES, head_lines if head_lines <= MAX_HEAD_LINES else 0, through - start + CITED_LINES // 2)
    return part.file.cite(start, min(end, start + length - 1), definition.dotted_name)


def _differing(definition: Definition, other: Definition | None) -> Part:
    """Of overloads, the first that the other version lacks. In Python, the one with the body."""
    if definition.dialect is PYTHON:
        return next(
            (part for part in definition.parts if not re.match(r"\s*@[\w.]*overload", part.code)), definition.parts[0]
        )
    heads = {part.symbol.signature for part in other.parts} if other else set()
    return next((part for part in definition.parts if part.symbol.signature not in heads), definition.parts[0])


def _removal(pair: Pair, was: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    name = pair.names[0]
    if _is_override(was) and not pair.is_folded:
        return
    if served := _served_on_demand(pair, was, new):
        warned = list(deprecation.warnings(served.parts[0], served))
        named = [notice for notice in warned if was.symbol.name in notice.reason] or warned
        if not any(notice.is_total for notice in deprecation.notices(was)):
            yield from _deprecated(pair, named[0]._replace(is_total=True) if named else None, served)
        return
    if pair.heirs:
        heirs = ", ".join(f"`{heir}`" for heir in pair.heirs[:MAX_CLAUSES])
        yield change(pair, "moved", f"`{name}` moved down from its class to {heirs}.", breaking=True)
        return
    holder = pair.holder.new if pair.holder else None
    if holder and was.symbol.kind == ATTRIBUTE and _is_set_somewhere(was.symbol.name, [holder, *new.bases(holder)]):
        return
    module = new.module(new.counterpart(was.module))
    hidden = module.definitions.get(was.name) if module and not pair.is_folded else None
    if hidden and was.symbol.kind != IMPORTED:
        summary = f"The {_noun(was)} `{name}` is no longer public."
        yield change(pair, "removed", summary, breaking=True, new=cite(hidden, hidden.parts[0]))
        return
    within = f" with `{pair.holder.names[0]}`" if pair.holder and pair.is_folded else ""
    after = ", after being deprecated" if any(notice.is_total for notice in deprecation.notices(was)) else ""
    yield change(
        pair, "removed", f"The {_noun(was)} `{name}` was removed{within}{after}{_doubt(pair, old, new)}.", breaking=True
    )


def _doubt(member: Pair, old: PublicApi, new: PublicApi) -> str:
    """The members of a new base from outside the bundle are not known."""
    was, now = (member.holder.old, member.holder.new) if member.holder else (None, None)
    gained = new.outside_bases(now) - old.outside_bases(was) if was and now and was.dialect is not RUST else ()
    return f", unless its new base `{min(gained)}` has it" if gained else ""


def _is_set_somewhere(attribute: str, classes: list[Definition]) -> bool:
    """Only what a constructor plainly assigns is listed as a member."""
    assignment = re.compile(rf"\b(?:self|this)\.{re.escape(attribute)}(?:, [\w., ]{{1,200}})?\s*(?::.*)?=(?!=)")
    return any(assignment.search(each.code) for each in classes)


def _served_on_demand(pair: Pair, was: Definition, new: PublicApi) -> Definition | None:
    """The `__getattr__` of a Python module or class, if it still answers to the name."""
    if was.dialect is not PYTHON:
        return None
    if pair.holder:
        scopes = [pair.holder.new.members] if pair.holder.new else []
    else:
        scopes = [module.definitions for name in pair.lost if (module := new.module(new.counterpart(name.module)))]
    getters = filter(None, (scope.get("__getattr__") for scope in scopes))
    return next((each for each in getters if re.search(rf"""["']{re.escape(was.symbol.name)}["']""", each.code)), None)


def _is_override(definition: Definition) -> bool:
    """Whether a base outside the bundle has it too, so that it neither comes nor goes."""
    name, code = definition.symbol.name, definition.code
    if not (definition.owner and definition.is_callable):
        return False
    if definition.dialect is PYTHON and hasattr(object, name):
        return True
    says_so = re.search(r"@Override\b|\boverride\b", code.partition(name)[0])
    calls_base = re.search(rf"\bsuper(?:\([^)]*\))?\.{re.escape(name)}\b", code)
    return bool(definition.owner.bases and (says_so or calls_base))


def _move(pair: Pair, was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    name = pair.names[0]
    if pair.holder:
        if was.owner is pair.holder.old and now.owner and now.owner is not pair.holder.new and now.name != was.name:
            base = now.owner.dotted_name
            yield change(pair, "moved", f"`{name}` moved to the base class `{base}`, and is inherited from there.")
        return
    has_moved = new.counterpart(was.module) != now.module or (was.symbol.kind == IMPORTED) != (
        now.symbol.kind == IMPORTED
    )
    if SEPARATOR in was.name and was.name == now.name and was.dialect.module == "file" and not was.owner:
        return  # a method goes where its type goes
    if pair.is_usual_name_lost and pair.found_at:
        source, target = old.label(pair.lost[0].module), new.label(pair.found_at.module)
        if was.dialect.module == "bundle":
            source, target = was.dotted_name, now.dotted_name
        verb = (
            f"moved from `{source}` to"
            if has_moved or source == was.dotted_name
            else f"is no longer exported by `{source}`, but is in"
        )
        yield change(pair, "moved", f"`{name}` {verb} `{target}`.", breaking=True)
    elif has_moved or pair.lost:
        target = str(now.symbol.signature) if now.symbol.kind == IMPORTED else new.label(now.module)
        lost = f", but no longer from `{old.label(pair.lost[0].module)}`" if pair.lost else ""
        verb = "is now defined" if has_moved else "is defined"
        yield change(pair, "moved", f"`{name}` {verb} in `{target}`, and can be imported as before{lost}.")


def _usage(pair: Pair, was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> Iterator[Change]:
    if was.code == now.code or not (found := differences(was, now, old, new)):
        return
    weighty = [each for each in found if not each.is_annotation]
    clauses = [each.clause for each in sorted(weighty or found, key=lambda each: not each.breaking)]
    if len(clauses) > MAX_CLAUSES:
        clauses[MAX_CLAUSES:] = [f"and {len(clauses) - MAX_CLAUSES} more"]
    breaking = any(each.breaking for each in found)
    kind: ChangeKind = "annotation" if not weighty else "value" if was.is_value and now.is_value else "signature"
    yield change(pair, kind, f"`{pair.names[0]}`: {'; '.join(clauses)}.", breaking=breaking)


def _deprecated(pair: Pair, notice: Notice | None, source: Definition | None = None) -> Iterator[Change]:
    if notice and (source := source or pair.new):
        name = pair.names[0]
        summary = f"`{name}` is now deprecated" if notice.is_total else f"Some uses of `{name}` are now deprecated"
        reason = f": “{notice.reason}”" if notice.reason else "."
        yield change(pair, "deprecated", summary + reason, new=cite(source, notice.part, notice.line))


def _noun(definition: Definition) -> str:
    kind = definition.symbol.kind
    if definition.dialect is PYTHON and definition.owner and definition.is_value:
        return "attribute"
    if definition.dialect is PYTHON and re.match(r"\s*@[\w.]*property\b", definition.code):
        return "property"
    return "re-export" if kind == IMPORTED else kind.replace("_", " ")
