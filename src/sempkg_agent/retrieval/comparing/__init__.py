"""What changed between two versions of a package. docs/comparing.md gives the rules and their limits."""

import re
from difflib import unified_diff
from fnmatch import fnmatchcase
from functools import lru_cache

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.contract.changes import Change, Comparison
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.retrieval.comparing.changelog import entries_between
from sempkg_agent.retrieval.comparing.files import File
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.roles import Role, role_of


def compare(old: Index, new: Index, *, path: str | None = None, symbol: str | None = None) -> Comparison:
    """Breaking changes first. `symbol` gives that symbol's own changes, and the changelog entries that name it."""
    changes = _changes(old.bundle, new.bundle)
    if symbol:
        word = re.compile(rf"\b{re.escape(symbol.rpartition('.')[2])}\b")
        changes = [
            c
            for c in changes
            if (word.search(c.new.snippet) if c.new and c.kind == "changelog" else f".{c.name}".endswith(f".{symbol}"))
        ]
    if path:
        changes = [c for c in changes if any(side and fnmatchcase(side.file, f"*{path}*") for side in (c.old, c.new))]
    return Comparison(package=new.bundle.name, old=old.bundle.version, new=new.bundle.version, changes=changes)


@lru_cache(maxsize=8)
def _changes(old: Bundle, new: Bundle) -> list[Change]:
    before, after = _public(old), _public(new)
    changes = []
    for name in sorted(before.keys() | after.keys()):
        was, now = _cited(old, before.get(name)), _cited(new, after.get(name))
        one, other = (side.snippet.split("\n") if side else [] for side in (was, now))
        diff = "\n".join(unified_diff(one, other, lineterm=""))
        about = {"name": name, "old": was, "new": now, "diff": diff}
        if not now:
            changes.append(Change(kind="removed", breaking=True, summary=f"`{name}` was removed.", **about))
        elif not was:
            changes.append(Change(kind="added", breaking=False, summary=f"`{name}` was added.", **about))
        elif before[name].signature != after[name].signature:
            changes.append(Change(kind="signature", breaking=False, summary=f"`{name}` has a new signature.", **about))
    return sorted([*changes, *entries_between(old, new)], key=lambda change: not change.breaking)


def _public(bundle: Bundle) -> dict[str, Symbol]:
    paths = (path for path in bundle.texts.paths if role_of(path, "code") == Role.CODE)
    return {s.dotted_name: s for path in paths for s in bundle.graph.symbols_in(path) if not s.name.startswith("_")}


def _cited(bundle: Bundle, symbol: Symbol | None) -> Excerpt | None:
    if not symbol:
        return None
    return File(bundle, bundle.document(symbol.file)).cite(symbol.start_line, symbol.end_line, symbol.dotted_name)
