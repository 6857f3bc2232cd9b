"""The classes of the standard library that a package's classes derive from, as this interpreter has them."""

import importlib
from collections.abc import Iterable, Iterator

from sempkg_agent.diff.definitions import IMPORTED, Definition, Path
from sempkg_agent.diff.linked_api import LinkedApi

# The modules of the standard library whose classes are looked at as bases. Importing these has no effects.
_STANDARD_MODULES = frozenset(
    {"builtins", "abc", "argparse", "asyncio", "collections", "collections.abc", "contextlib", "datetime", "decimal"}
    | {"enum", "http.client", "http.cookiejar", "http.server", "io", "json", "logging", "queue", "socket"}
    | {"socketserver", "ssl", "threading", "typing", "unittest"}
)


def standard_bases(api: LinkedApi, lineage: Iterable[Definition]) -> Iterator[type]:
    """Yield the standard library's classes among the bases of `lineage`, and last `object`."""
    yield from filter(None, (standard_class(api, each, path) for each in lineage for path in each.bases))
    yield object


def standard_class(api: LinkedApi, subclass: Definition, base: Path) -> type | None:
    """Return the class of the standard library that a base names, if it names one."""
    head = api.lookup(base[0], subclass)
    if isinstance(head, str) or (head and head.symbol.kind != IMPORTED):
        return None
    module, _, name = ".".join([head.origin if head else f"builtins.{base[0]}", *base[1:]]).rpartition(".")
    module = module.replace("typing_extensions", "typing")
    found = getattr(importlib.import_module(module), name, None) if module in _STANDARD_MODULES else None
    found = tuple if name == "NamedTuple" else object if name == "TypedDict" else getattr(found, "__origin__", found)
    return found if isinstance(found, type) else None
