"""Comparing how a definition is used in two versions: its parameters, its value or its bases."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, RUST, C
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, TYPE_KINDS
from sempkg_agent.diff.defaults import default_value
from sempkg_agent.diff.definitions import ATTRIBUTE, CALL, CONSTRUCTORS, IMPORTED, Definition, Path
from sempkg_agent.diff.exports import VERSION
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.parameters import MAX_QUOTED_CHARS, Difference, compare_overloads, quote_code, type_difference
from sempkg_agent.diff.public_api import UNIVERSAL_BASES, PublicApi
from sempkg_agent.diff.signatures import PROPERTY, Parameter, Signature, read_value
from sempkg_agent.diff.tokens import normalize_annotation, render_tokens

_TYPE_ALIAS = re.compile(
    r"(?:(?:t|typing|cabc)\.\w+|Union|Optional|Callable|Literal|Tuple|List|Dict|tuple|list|dict)\["
)
_PLAIN_DECORATOR = re.compile(
    r"\w*property|(?:abstract|class|static)method|final|overload|override|deprecated|dataclass_transform|"
    r"(?:lru_)?cache|\w*contextmanager"
)
# The special methods that take arguments, and that Python itself calls by position.
_CALLED_BY_POSITION = re.compile(
    r"__(?:(?:get|set|del)(?:item|attr)|getattribute|get|set|delete|set_name|class_getitem|missing|contains|a?exit"
    r"|eq|ne|[lg][te]|[ri]?(?:add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|[lr]shift|and|x?or)|round|format"
    r"|(?:instance|subclass)check|subclasshook|mro_entries|setstate|reduce_ex|deepcopy|(?:release_)?buffer)__"
)


def compare_definitions(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> list[Difference]:
    """Return the differences between two versions of a definition that affect its callers."""
    if was.code.strip() == now.code.strip() and not (was.types or was.symbol.kind == "class"):
        return []
    if was.dialect is ECMA and _is_only_type(now) and not _is_only_type(was) and was.symbol.kind != "namespace":
        return [Difference("it is now only a type, with no value at run time", breaking=True)]
    if old.is_callable(was) and new.is_callable(now):
        return _compare_callables(was, now, old, new)
    if was.is_value and now.is_value:
        return list(_compare_values(was, now))
    return _compare_others(was, now, old, new)


def _is_only_type(definition: Definition) -> bool:
    return all(part.symbol.kind in ("interface", "type_alias") for part in definition.parts)


def _compare_others(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> list[Difference]:
    """Compare two types, or two definitions of different kinds."""
    kinds = {was.symbol.kind, now.symbol.kind}
    other_kind = f"it changed from {was.symbol.kind} to {now.symbol.kind}".replace("_", " ")
    if kinds <= TYPE_KINDS and not (was.dialect.enforces_types and "interface" in kinds and len(kinds) > 1):
        return [*_compare_bases(was, now, old, new), *_compare_constructors(was, now, old, new)]
    if was.is_value and now.is_callable and was.owner and was.dialect is PYTHON and not _may_be_callable(was):
        is_property = PROPERTY in new.signatures(now)[0].words
        return [] if is_property else [Difference("it is now a method", breaking=True)]
    if kinds == {"field", "method"} and was.dialect.enforces_types:
        return [Difference(other_kind, breaking=True)]
    if kinds == {"interface", "type_alias"} and was.dialect is ECMA:
        return [Difference(other_kind, is_annotation=True)]
    if kinds == {"type_alias"}:
        return [each._replace(breaking=False, is_annotation=True) for each in _compare_values(was, now)]
    if was.is_value or now.is_value or len(kinds) == 1:
        return []  # a value may hold anything, such as the same function in a wrapper
    if isinstance(old, LinkedApi):  # a class and a function may be called alike
        is_class_lost = was.symbol.kind == "class" and now.symbol.kind != "type_alias"
        return [Difference(other_kind, maybe=is_class_lost), *_compare_calls(was, now, old, new)]
    return [Difference(other_kind, breaking=was.symbol.kind in TYPE_KINDS and now.symbol.kind != "type_alias")]


def _compare_callables(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> list[Difference]:
    if was.dialect is C and any(part.code.startswith("#") for part in (*was.parts, *now.parts)):
        return _compare_macros(old.signatures(was), new.signatures(now), now)
    found = _compare_calls(was, now, old, new)
    if was.dialect is not PYTHON:
        return found
    before, after = ({"".join(p.code.split()) for p in each.parts if p.is_overload} for each in (was, now))
    if before != after and not all(part.is_overload for part in now.parts):
        found.append(Difference("its overloads changed", is_annotation=True))
    setter = f"@{was.symbol.name}.setter"
    if setter in was.code and setter not in now.code and re.search(r"@property\b", now.code):
        found.append(Difference("it can no longer be set", breaking=True))
    return found


def _compare_calls(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> list[Difference]:
    """Compare the signatures of two definitions, if both are known."""
    before, after = old.signatures(was), new.signatures(now)
    if not (before and after):
        return []
    defaults = {each.name: each.default for signature in before for each in signature.parameters if each.default}

    def respelled(parameter: Parameter) -> Parameter:
        default = defaults.get(parameter.name)
        if not (default and parameter.default) or default == parameter.default:
            return parameter
        is_same = default_value(default, was, old) == default_value(parameter.default, now, new)
        return replace(parameter, default=default) if is_same else parameter

    after = [replace(each, parameters=tuple(map(respelled, each.parameters))) for each in after]
    if set(now.decorators) - set(was.decorators):  # it may wrap either kind
        before, after = ([replace(each, words=each.words - {"async"}) for each in side] for side in (before, after))
    if was.dialect is PYTHON and _CALLED_BY_POSITION.fullmatch(was.symbol.name):
        before, after = (list(map(_by_position, side)) for side in (before, after))
    found = compare_overloads(before, after, was.dialect)
    if not (any(each.breaking for each in found) and (wrappers := _wrappers(was, now, new))):
        return found
    doubt = Difference(f"its decorator `{min(wrappers)}` may change how it is called", maybe=True)
    return [*(each._replace(breaking=False, maybe=each.breaking or each.maybe) for each in found), doubt]


def _by_position(signature: Signature) -> Signature:
    parameters = (replace(each, by_name=False) if each.by_position else each for each in signature.parameters)
    return replace(signature, parameters=tuple(parameters))


def _wrappers(was: Definition, now: Definition, api: PublicApi) -> set[str]:
    """Return the decorators that may change how a function is called: new ones, and those of other packages."""
    if not (isinstance(api, LinkedApi) and now.is_callable):
        return set()
    before, after = ({tuple(takewhile(CALL.__ne__, path)) for path in each.decorators} for each in (was, now))

    def is_foreign(path: Path) -> bool:
        found = api.lookup(path[0], now)
        if not (isinstance(found, Definition) and found.symbol.kind == IMPORTED):
            return False
        return found.origin.split(".")[0] not in sys.stdlib_module_names

    unknown = (path for path in after if not _PLAIN_DECORATOR.fullmatch(path[-1]))
    return {".".join(path) for path in unknown if path not in before or is_foreign(path)}


def _compare_macros(old: list[Signature], new: list[Signature], now: Definition) -> list[Difference]:
    """Compare macros by their number of arguments. Their parameters have no types, and their names do not matter."""
    before, after = ({len(each.parameters) for each in side} for side in (old, new))
    if before <= after or "..." in now.code.partition(")")[0]:
        return []
    return [Difference(f"the number of its arguments changed from {min(before - after)} to {min(after)}", True)]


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
    lost = {path[-1] for path in was.bases} - {path[-1] for path in now.bases} - UNIVERSAL_BASES - {"", CALL}
    lost = lost and lost - ancestors(now, new)
    if lost and was.dialect is RUST:
        lost -= _traits(now, new)
    for base in sorted(name for name in lost if not name.startswith("_")):
        if old.bundle.manifest.has_texts == new.bundle.manifest.has_texts:
            is_caught = base.endswith(("Error", "Warning")) or (base.endswith("Exception") and base != "Exception")
            is_caught = is_caught and was.symbol.kind == now.symbol.kind == "class"
            yield Difference(f"it no longer derives from `{base}`", is_caught or was.dialect.enforces_types)


def _traits(definition: Definition, api: PublicApi) -> set[str]:
    """Return the words of a type's `derive` and of each `impl … for` it, which may be in any file."""
    implemented = re.compile(rf"\bimpl\b[^{{;]{{0,200}}\bfor\b[^{{;]{{0,80}}\b{re.escape(definition.symbol.name)}\b")
    heads = (head for path in api.paths for head in implemented.findall(api.bundle.document(path).text))
    return set(re.findall(r"\w+", " ".join([*heads, *re.findall(r"derive\([^)]*", definition.code)])))


def ancestors(subclass: Definition, api: PublicApi) -> set[str]:
    """Return the names of a class and of all that it derives from."""
    names, queue = set[str](), [subclass]
    for each in queue:
        names.update(path[-1] for path in each.bases)
        names.add(each.symbol.name)
        queue += [base for base in api.bases(each) if base not in queue]
    return names


def _compare_constructors(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> list[Difference]:
    """Compare how two classes are constructed, unless both have a constructor that is compared as a member.

    The parameters may stand in the head of a type, as in `class Pump(val size: Int)`.
    """
    if isinstance(old, LinkedApi):
        shared = old.members(was).keys() & new.members(now).keys()
        return [] if shared & CONSTRUCTORS else _compare_calls(was, now, old, new)
    heads = [each.symbol.signature or "" for each in (was, now)]
    follows_name = rf"\b{re.escape(was.symbol.name)}\s*(?:<.*?>|\[.*?\])?\s*(?:constructor\s*)?\("
    if was.dialect in (PYTHON, ECMA) or not all(re.search(follows_name, head) for head in heads):
        return []
    before, after = (replace(api.signatures(each)[0], returns="") for api, each in ((old, was), (new, now)))
    return compare_overloads([before], [after], was.dialect)


def _may_be_callable(definition: Definition) -> bool:
    """Return whether a value may be callable, as far as its text shows."""
    if definition.symbol.kind == ATTRIBUTE:
        return True
    value = read_value(definition.parts[-1].code, definition.symbol.name, definition.dialect)[1]
    return not value or (value[0].isidentifier() and value[0] not in ("True", "False"))
