"""Finding what a package's users mean by a name such as `pydantic.Field` or `z.object`, by following its exports."""

from collections.abc import Iterator, Sequence
from functools import reduce

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.diff.resolver import Found, Resolution, Resolver


def exported_as(bundle: Bundle, parts: Sequence[str], *, is_meant: bool) -> list[Symbol]:
    """Return the definitions that the dotted name `parts` leads to in a Python or npm package, overloads last.

    If the package `is_meant` for certain, the first part may be any name for it, as `np` and `_` are.
    """
    resolutions = _readings(Resolver(bundle), parts, is_meant)
    found = next((each.definition for each in resolutions if isinstance(each, Found) and each.definition), None)
    in_order = sorted(found.parts, key=lambda part: part.is_overload) if found else []
    return [_in_graph(bundle, part.symbol) for part in in_order]


def _readings(resolver: Resolver, parts: Sequence[str], is_meant: bool) -> Iterator[Resolution]:
    """Yield what `parts` resolves to if it starts with a module, an export, a class's instance or the package."""
    first, *rest = parts
    own = normal_name(resolver.bundle.name)
    if resolver.python_api.entry(first):
        yield resolver.python(".".join(parts))
    if rest and own.endswith(normal_name(first)):
        yield from _from_the_top(resolver, rest)
    yield from _from_the_top(resolver, parts)
    for api in (resolver.python_api, resolver.ecma_api) if rest else ():
        spellings = dict.fromkeys((first, first[:1].upper() + first[1:]))
        for holder in (each for name in spellings for each in api.named(name) if not each.owner):
            start: Resolution = Found(api, holder, first, is_instance=True)
            yield reduce(lambda found, step: found.member(step), rest, start)
    if rest and is_meant:
        yield from _from_the_top(resolver, rest)


def _from_the_top(resolver: Resolver, members: Sequence[str]) -> Iterator[Resolution]:
    if resolver.python_api.entry(module := resolver.bundle.name.replace("-", "_")):
        yield resolver.python(".".join([module, *members]))
    for package in resolver.ecma_api.package_names:
        yield resolver.npm(package, members)
        yield resolver.npm(package, ["default", *members])


def _in_graph(bundle: Bundle, symbol: Symbol) -> Symbol:
    """Return the graph's own symbol for that definition, which has its edges, if it has one."""
    same = (each for each in bundle.graph.symbols_in(symbol.file) if each.name == symbol.name)
    return next((each for each in same if each.start_line <= symbol.end_line <= each.end_line), symbol)
