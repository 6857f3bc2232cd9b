"""The changes of all symbols as one list that can be read from the top."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sempkg_agent.bundles.code.languages import only_declares
from sempkg_agent.contract.changes import Change
from sempkg_agent.diff.classify import changes_of
from sempkg_agent.diff.dialects import PYTHON
from sempkg_agent.diff.pairing import Code, Pair

MANY_NAMES = 8  # more than these, gone with one module, would bury the other changes
MAX_NAMED = 100


def of_symbols(codes: Sequence[Code]) -> list[Change]:
    """Names nearest to the package's root come first. What the code and its typings both show is told once."""
    found = [change for _, change in sorted((each for code in codes for each in _with_depth(code)), key=_place)]
    told = {(change.kind, change.name, change.breaking) for change in found if not _is_in_typings(change)}
    return [c for c in found if not (_is_in_typings(c) and (c.kind, c.name, c.breaking) in told)]


def _place(found: tuple[int, Change]) -> tuple[int, str]:
    return found[0], found[1].name


def _with_depth(code: Code) -> Iterator[tuple[int, Change]]:
    emptied = defaultdict[tuple[str, str, str], list[Change]](list)
    for pair in code.pairs:
        for change in () if pair.is_folded else changes_of(pair, code.old, code.new):
            if change.breaking and change.kind in ("removed", "moved") and (module := _emptied_module(pair, code)):
                target = code.new.label(pair.found_at.module) if pair.found_at else ""
                emptied[module, change.kind, target].append(change)
            else:
                yield _depth(pair), change
    for (module, _, target), changes in emptied.items():
        for change in [_as_one(module, target, changes)] if len(changes) > MANY_NAMES else changes:
            yield module.count(".") + 1, change


def _depth(pair: Pair) -> int:
    return _depth(pair.holder) if pair.holder else pair.names[0].count(".")


def _emptied_module(pair: Pair, code: Code) -> str | None:
    """The Python module that the name was usually taken from, if that offers nothing any more."""
    if code.old.dialect is not PYTHON or not pair.is_usual_name_lost:
        return None
    key = pair.lost[0].module
    return None if code.new.exported(code.new.counterpart(key)) else code.old.label(key)


def _as_one(module: str, target: str, changes: list[Change]) -> Change:
    names = [f"`{change.name.removeprefix(f'{module}.')}`" for change in changes]
    fate = f"moved to `{target}`" if target else "were removed"
    listed = ", ".join([*names[:MAX_NAMED], "…"][: len(names)])
    return changes[0].model_copy(
        update={"name": module, "summary": f"{len(names)} names of `{module}` {fate}: {listed}."}
    )


def _is_in_typings(change: Change) -> bool:
    return any(cited and only_declares(cited.file) for cited in (change.old, change.new))
