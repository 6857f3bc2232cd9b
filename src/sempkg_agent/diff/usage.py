"""Comparing how a definition is used in two versions: its parameters, its value or its bases."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, RUST, C
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, TYPE_KINDS
from sempkg_agent.diff.definitions import ATTRIBUTE, Definition
from sempkg_agent.diff.exports import VERSION
from sempkg_agent.diff.parameters import MAX_QUOTED_CHARS, Difference, compare_overloads, quote_code, type_difference
from sempkg_agent.diff.public_api import UNIVERSAL_BASES, PublicApi
from sempkg_agent.diff.signatures import Signature, read_signature, read_value
from sempkg_agent.diff.tokens import normalize_annotation, render_tokens

_PROPERTY = "a property"
_OVERLOAD = re.compile(r"^\s*@[\w.]*overload\b", re.MULTILINE)
_TYPE_ALIAS = re.compile(
    r"(?:(?:t|typing|cabc)\.\w+|Union|Optional|Callable|Literal|Tuple|List|Dict|tuple|list|dict)\["
)
_DECORATOR = re.compile(r"^\s*@([\w.]+)", re.MULTILINE)


def compare_definitions(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> list[Difference]:
    """Return the differences between two versions of a definition that affect its callers."""
    if was.is_callable and now.is_callable:
        return _compare_callables(was, now)
    if was.is_value and now.is_value:
        return list(_compare_values(was, now))
    kinds = {was.symbol.kind, now.symbol.kind}
    other_kind = f"it changed from {was.symbol.kind} to {now.symbol.kind}".replace("_", " ")
    if kinds <= TYPE_KINDS and not (was.dialect.enforces_types and "interface" in kinds and len(kinds) > 1):
        return [*_compare_bases(was, now, old, new), *_compare_constructors(was, now)]
    if was.is_value and now.is_callable and was.owner and was.dialect is PYTHON and not _may_be_callable(was):
        is_property = _PROPERTY in _signatures(now)[0].words
        return [] if is_property else [Difference("it is now a method", breaking=True)]
    if kinds == {"field", "method"} and was.dialect.enforces_types:
        return [Difference(other_kind, breaking=True)]
    if kinds == {"interface", "type_alias"} and was.dialect is ECMA:
        return [Difference(other_kind, is_annotation=True)]
    if kinds == {"type_alias"}:
        return [each._replace(breaking=False, is_annotation=True) for each in _compare_values(was, now)]
    if was.is_value or now.is_value or len(kinds) == 1:
        return []  # a value may hold anything, such as the same function in a wrapper
    return [Difference(other_kind, breaking=was.symbol.kind in TYPE_KINDS and now.symbol.kind != "type_alias")]


def _compare_callables(was: Definition, now: Definition) -> list[Difference]:
    if was.dialect is C and any(part.code.startswith("#") for part in (*was.parts, *now.parts)):
        return _compare_macros(was, now)
    if was.dialect is not PYTHON:
        return compare_overloads(_signatures(was), _signatures(now), was.dialect)
    # Python runs one definition. Overloads annotate it, and a setter goes with its getter.
    (old_body, old_overloads), (new_body, new_overloads) = _body_and_overloads(was), _body_and_overloads(now)
    if not (old_body and new_body):
        return compare_overloads(old_overloads or old_body, new_overloads or new_body, PYTHON)
    if set(_DECORATOR.findall(_head(now))) - set(_DECORATOR.findall(_head(was))):  # it may wrap either kind
        old_body, new_body = ([replace(body[0], words=body[0].words - {"async"})] for body in (old_body, new_body))
    found = compare_overloads(old_body[:1], new_body[:1], PYTHON)
    if set(old_overloads) != set(new_overloads):
        found.append(Difference("its overloads changed", is_annotation=True))
    setter = f"@{was.symbol.name}.setter"
    if setter in was.code and setter not in now.code and re.search(r"@property\b", now.code):
        found.append(Difference("it can no longer be set", breaking=True))
    return found


def _compare_macros(was: Definition, now: Definition) -> list[Difference]:
    """Compare macros by their number of arguments. Their parameters have no types, and their names do not matter."""
    before, after = ({len(each.parameters) for each in _signatures(side)} for side in (was, now))
    if before <= after or "..." in now.code.partition(")")[0]:
        return []
    return [Difference(f"the number of its arguments changed from {min(before - after)} to {min(after)}", True)]


def _head(definition: Definition) -> str:
    return definition.parts[-1].code.partition("def ")[0]


def _body_and_overloads(definition: Definition) -> tuple[list[Signature], list[Signature]]:
    marked = [bool(_OVERLOAD.search(part.code.partition("def ")[0])) for part in definition.parts]
    pairs = list(zip(_signatures(definition), marked, strict=True))
    return [each for each, is_overload in pairs if not is_overload], [
        each for each, is_overload in pairs if is_overload
    ]


def _signatures(definition: Definition) -> list[Signature]:
    is_typed = not re.search(r"\.[cm]?jsx?$", definition.symbol.file)
    owner = definition.dotted_name.split(".")[-2:][0]
    return [
        read_signature(
            re.sub(r"\bSelf\b", owner, part.code) if definition.dialect is RUST else part.code,
            part.written_name,
            definition.dialect,
            is_typed=is_typed,
            is_member=definition.owner is not None,
        )
        for part in definition.parts
    ]


def _compare_values(was: Definition, now: Definition) -> Iterator[Difference]:
    parts = [each.parts[-1 if each.dialect is PYTHON else 0] for each in (was, now)]
    if was.name == VERSION or any(
        part.symbol.kind in (ATTRIBUTE, *TYPE_KINDS, *CALLABLE_KINDS) or not part.is_whole for part in parts
    ):
        return
    (old_type, old_value), (new_type, new_value) = (read_value(p.code, p.symbol.name, was.dialect) for p in parts)
    before, after = render_tokens(old_value), render_tokens(new_value)
    is_alias = was.dialect is PYTHON and bool(_TYPE_ALIAS.match(before))
    if (
        old_value != new_value
        and old_value
        and new_value
        and not (is_alias and normalize_annotation(before) == normalize_annotation(after))
    ):
        is_short = max(len(before), len(after)) <= MAX_QUOTED_CHARS
        clause = (
            f"the value changed from {quote_code(before)} to {quote_code(after)}" if is_short else "the value changed"
        )
        yield Difference(clause, is_annotation=is_alias)
    if old_type != new_type and not (was.dialect.enforces_types and not (old_type and new_type)):
        yield type_difference("the type", old_type, new_type, was.dialect)


def _compare_bases(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> Iterator[Difference]:
    """Yield the bases that a class lost.

    Lost members are reported one by one, but an exception's base decides what catches it.
    """
    lost = {path[-1] for path in was.bases} - _ancestors(now, new) - UNIVERSAL_BASES
    if lost and was.dialect is RUST:
        lost -= _traits(now, new)
    for base in sorted(name for name in lost if not name.startswith("_")):
        if old.bundle.manifest.has_texts == new.bundle.manifest.has_texts:
            is_caught = base.endswith(("Error", "Warning")) or (base.endswith("Exception") and base != "Exception")
            yield Difference(f"it no longer derives from `{base}`", is_caught or was.dialect.enforces_types)


def _traits(definition: Definition, api: PublicApi) -> set[str]:
    """Return the words of a type's `derive` and of each `impl … for` it, which may be in any file."""
    implemented = re.compile(rf"\bimpl\b[^{{;]{{0,200}}\bfor\b[^{{;]{{0,80}}\b{re.escape(definition.symbol.name)}\b")
    heads = (head for path in api.paths for head in implemented.findall(api.bundle.document(path).text))
    return set(re.findall(r"\w+", " ".join([*heads, *re.findall(r"derive\([^)]*", definition.code)])))


def _ancestors(subclass: Definition, api: PublicApi) -> set[str]:
    names, queue = set[str](), [subclass]
    for each in queue:
        names.update(path[-1] for path in each.bases)
        names.add(each.symbol.name)
        queue += [base for base in api.bases(each) if base not in queue]
    return names


def _compare_constructors(was: Definition, now: Definition) -> list[Difference]:
    """Compare the parameters in the head of a type, as in `class Pump(val size: Int)`."""
    heads = [each.symbol.signature or "" for each in (was, now)]
    follows_name = rf"\b{re.escape(was.symbol.name)}\s*(?:<.*?>|\[.*?\])?\s*(?:constructor\s*)?\("
    if was.dialect in (PYTHON, ECMA) or not all(re.search(follows_name, head) for head in heads):
        return []
    old, new = (replace(_signatures(each)[0], returns="") for each in (was, now))
    return compare_overloads([old], [new], was.dialect)


def _may_be_callable(definition: Definition) -> bool:
    """Return whether a value may be callable, as far as its text shows."""
    if definition.symbol.kind == ATTRIBUTE:
        return True
    value = read_value(definition.parts[-1].code, definition.symbol.name, definition.dialect)[1]
    return not value or (value[0].isidentifier() and value[0] not in ("True", "False"))
