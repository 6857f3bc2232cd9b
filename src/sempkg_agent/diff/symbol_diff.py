"""The changes of one symbol, with its diff and the changelog entries that name it."""

import re
from collections.abc import Iterator
from difflib import unified_diff

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.contract.changes import Change
from sempkg_agent.diff.classify import changes_of, make_change
from sempkg_agent.diff.definitions import Definition
from sempkg_agent.diff.differ import Differ, sort_changes
from sempkg_agent.diff.holder_advice import holder_advice
from sempkg_agent.diff.pairing import Name, Pair, PairedCode
from sempkg_agent.diff.public_api import PublicApi
from sempkg_agent.diff.tokens import tokens_of

MAX_MATCHES = 25
MAX_DIFF_LINES = 2_000  # of a definition; comparing lines takes quadratic time at worst

_HUNK = re.compile(r"(?<=[-+])\d+")


def diff_symbol(differ: Differ, symbol: str) -> tuple[list[Change], list[str]]:
    """Return the changes of `symbol`, and warnings. The changes of a type include those of its members."""
    words = re.findall(r"[\w$]+[?!]?", symbol) or [symbol]
    codes = differ.code_around(words)
    found = [(code, pair) for code in codes for pair in _pairs_named(code, words)]
    changes = [each for code, pair in found[:MAX_MATCHES] for each in _changes(code, pair)]
    changes = changes if found else [each for code in codes for each in _parameter_changes(code, words)]
    warnings = []
    if not (found or changes):
        warnings.append(f"Neither {differ.old.label} nor {differ.new.label} defines {symbol!r}.")
    elif len(found) > MAX_MATCHES:
        warnings.append(
            f"Only {MAX_MATCHES} of the {len(found)} symbols named {symbol!r} are compared. Add its class or module."
        )
    elif not changes:
        warnings.append(f"The code of {symbol!r} is the same in both versions, but for layout and comments.")
    mention = mention_pattern(words)
    entries = [c for c in differ.changelog if (at := c.new or c.old) and mention.search(f"{at.symbol}\n{at.snippet}")]
    retired = (c.name for c in changes if c.kind in ("removed", "deprecated") and c.name.endswith(f".{words[-1]}"))
    entries += filter(None, (holder_advice(name, differ) for name in retired))
    return sort_changes([*changes, *dict.fromkeys(entries)]), warnings


def _pairs_named(code: PairedCode, words: list[str]) -> list[Pair]:
    """Return the pairs of public symbols of that name, else of any definition of it, changed or not."""
    ending = f".{'.'.join(words)}"
    named = [(pair, name) for pair in code.pairs for name in pair.names if name.endswith(words[-1])]
    exact = [pair for pair, name in named if f".{name}".endswith(ending)]
    public = exact or [pair for pair, name in named if _matches_name(words, name, pair.old or pair.new)]
    return list(dict.fromkeys(public)) or list(_any_named(code.old, code.new, words)) or _served(code, words)


def _served(code: PairedCode, words: list[str]) -> list[Pair]:
    """Return the pair of a name that no file defines, but that a Python module's `__getattr__` served."""
    old, new, name = code.old, code.new, words[-1]
    paths = old.bundle.texts.containing(name, MAX_MATCHES) if old.dialect is PYTHON else []
    for key in sorted((old.key_of(path) for path in paths if path in old.paths), key=len):
        if isinstance(was := old.find(key, name), Definition) and _matches_name(words, old.label(key, name), was):
            now = found if isinstance(found := new.find(new.counterpart(key), name), Definition) else None
            places = [Name(key, name)]
            return [Pair(was, now, [old.label(key, name)], lost=[] if now else places, kept=places if now else [])]
    return []


def _any_named(old: PublicApi, new: PublicApi, words: list[str]) -> Iterator[Pair]:
    before, after = (
        {
            each: name
            for each in side.named(words[-1])
            if _matches_name(words, name := side.label(each.module, each.name), each)
        }
        for side in (old, new)
    )
    for was, name in before.items():
        same_name = [now for now in after if now.name == was.name]
        now = next((each for each in same_name if each.module == new.counterpart(was.module)), None)
        now = now or (same_name[0] if len(same_name) == len(before) == 1 else None)
        yield Pair(was, now, [name], is_public=False)
        after = {each: label for each, label in after.items() if each is not now}
    yield from (Pair(None, now, [name], is_public=False) for now, name in after.items())


def _matches_name(words: list[str], name: str, definition: Definition | None) -> bool:
    """Return whether `words` name the definition. Qualifiers may be enclosing symbols or parts of the path."""
    *around, last = name.split(".")
    path = re.findall(r"[\w$]+", definition.symbol.file) if definition else []
    return last == words[-1] and {*around, *path}.issuperset(words[:-1])


def _changes(code: PairedCode, pair: Pair) -> Iterator[Change]:
    own = list(changes_of(pair, code.old, code.new))
    if not own and _tokens(pair.old) != _tokens(pair.new):
        own = [make_change(pair, "body", f"The code or documentation of `{pair.names[0]}` changed.")]
    for position, each in enumerate(sort_changes(own)):
        yield each if position else each.model_copy(update={"diff": _diff(pair.old, pair.new) or None})
    if pair.old and pair.new:
        members = tuple(f"{name}." for name in pair.names[:1])
        for member in code.pairs:
            if member.parent_pair and not member.is_folded and any(name.startswith(members) for name in member.names):
                yield from changes_of(member, code.old, code.new)


def _parameter_changes(code: PairedCode, words: list[str]) -> Iterator[Change]:
    """Yield the signature changes that mention a parameter of that name, for a name that no symbol has."""
    for pair in code.pairs:
        sides = [each for each in (pair.old, pair.new) if each and each.is_callable]
        is_meant = any(word in name.split(".") for word in words[-2:-1] for name in pair.names) or len(words) == 1
        if len(sides) > 1 and is_meant and any(words[-1] in each.code for each in sides):
            changes = changes_of(pair, code.old, code.new)
            yield from (each for each in changes if each.kind == "signature" and f"`{words[-1]}`" in each.summary)


def _tokens(definition: Definition | None) -> list[str]:
    tokens = tokens_of(definition.code, definition.dialect) if definition else ()
    return [" ".join(token.split()) for token in tokens if token != ";"]


def _diff(old: Definition | None, new: Definition | None) -> str:
    """Return the unified diff of two definitions, with the files' own line numbers in its hunks."""
    (before, old_start, old_label), (after, new_start, new_label) = _source(old), _source(new)

    def renumber(hunk: str) -> str:
        starts = iter((old_start, new_start))
        return _HUNK.sub(lambda number: str(int(number[0]) + next(starts) - 1), hunk)

    lines = unified_diff(before[:MAX_DIFF_LINES], after[:MAX_DIFF_LINES], old_label, new_label, lineterm="")
    cut = [f"\\ Only the first {MAX_DIFF_LINES:,} lines are compared"] * (max(len(before), len(after)) > MAX_DIFF_LINES)
    return "\n".join([*(renumber(line) if line.startswith("@@") else line for line in lines), *cut])


def _source(definition: Definition | None) -> tuple[list[str], int, str]:
    """Return a definition's lines from the first overload to the last, their first line number, and a label."""
    if not definition:
        return [], 1, "/dev/null"
    bundle, document = definition.file
    symbols = [part.symbol for part in definition.parts if part.symbol.file == document.path]
    start, end = symbols[0].start_line, max(symbol.end_line for symbol in symbols)
    return document.lines[start - 1 : end], start, f"{bundle.label} {document.path}"


def mention_pattern(words: list[str]) -> re.Pattern[str]:
    """Return a pattern that finds the symbol in a changelog.

    A plain word such as `run` counts only where it is written as code, and not as another class's member.
    """
    *owners, name = words[:-1] if len(words) > 1 and words[-1] in ("__init__", "constructor") else words
    word = rf"{re.escape(name)}(?![\w-])"
    if not re.fullmatch(r"[A-Za-z][a-z]*", name):
        return re.compile(rf"(?<!\w){word}")
    owner = rf"(?:\b[a-z]\w*|\b{re.escape(owners[-1])}|\W)" if owners else ""
    return re.compile(rf"{owner}[.#]{word}|[`@]{word}|(?<![\w.]){word}\(")
