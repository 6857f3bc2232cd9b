"""A tool's result as structured parts, and their layout within the limit on its size.

A heading names exactly the lines under it, and whatever is cut says so.
"""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.index import Passage

MAX_RESULT_CHARS = 16_000  # about 4,000 tokens: ten passages, or some 350 lines of code
MAX_PASSAGE_CHARS = 4_000
MAX_SIGNATURE_CHARS = 160
NOTE_CHARS = 400  # kept free for saying what was cut

T = TypeVar("T", bound=Sized)


@dataclass(frozen=True)
class Part:
    """A piece of a result: how it reads, and the lines of files that it shows."""

    text: str
    evidence: Sequence[Evidence] = ()


@dataclass(frozen=True)
class Output:
    """A tool's result. Code reads its `evidence`; only models and MCP clients read its `text`."""

    parts: tuple[Part, ...] = ()

    def __len__(self) -> int:
        return sum(len(part.text) for part in self.parts)

    @cached_property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)

    @property
    def evidence(self) -> list[Evidence]:
        return [each for part in self.parts for each in part.evidence]


def plain(text: str, evidence: Sequence[Evidence] = ()) -> Output:
    """Return a result of one part."""
    return Output((Part(text, evidence),))


def evidence_output(evidence: Evidence) -> Output:
    """Return `evidence` under its heading, with numbered lines."""
    return plain(evidence.rendered(), [evidence])


def joined(items: Iterable[Output | str], separator: str = "\n") -> Output:
    """Concatenate `items` with `separator`, keeping their evidence."""
    parts: list[Part] = []
    for item in items:
        parts += [Part(separator), *((Part(item),) if isinstance(item, str) else item.parts)]
    return Output(tuple(parts[1:]))


def passage_listing(passages: Sequence[Passage], max_chars: int = MAX_RESULT_CHARS) -> Output:
    """Return as many of `passages` as fit in `max_chars`."""
    budget = min(MAX_PASSAGE_CHARS, max_chars - NOTE_CHARS)
    blocks = (excerpt(p.bundle, p.file, p.start, p.text.split("\n"), p.title, budget) for p in passages)
    return listing(blocks, len(passages), "Narrow the search.", "\n\n", max_chars)


def excerpt(
    bundle: Bundle,
    path: str,
    start: int,
    lines: Sequence[str],
    title: str = "",
    max_chars: int = MAX_RESULT_CHARS - NOTE_CHARS,
) -> Output:
    """Return `lines`, the first of which is line `start`, or as many of them as fit."""
    last = start + len(lines) - 1
    about = "; ".join(filter(None, (title[:MAX_SIGNATURE_CHARS], bundle.texts.locator(path, start))))
    heading = location(bundle, path, start, last) + (about and f" ({about})")
    budget = max(max_chars - len(heading) - NOTE_CHARS // 2, 0)
    count = len(take_within((f"{number}|{line}" for number, line in enumerate(lines, start)), "\n", budget))
    shown = lines[:count] or [lines[0][:budget]]
    end = start + len(shown) - 1
    notes = [] if count else [f"[Cut: line {start} is too long to show whole.]"]
    if end < last:
        notes.append(f"[Cut: lines {end + 1}-{last} are not shown. Read them with read_code or read_docs.]")
    return joined(
        [evidence_output(Evidence(bundle.name, bundle.version, path, start, end, "\n".join(shown), about)), *notes]
    )


def location(bundle: Bundle, path: str, start: int, end: int) -> str:
    return f"{bundle.label} {path}:{start}-{end}"


def title(symbol: Symbol) -> str:
    return "top level" if symbol.kind == "file" else f"{symbol.kind} {symbol.dotted_name}"


def symbol_line(bundle: Bundle, symbol: Symbol, *, with_signature: bool = False) -> str:
    """Return one line that says where `symbol` is."""
    line = f"{location(bundle, symbol.file, symbol.start_line, symbol.end_line)} ({title(symbol)})"
    return f"{line} {truncate(' '.join(symbol.signature.split()))}" if with_signature and symbol.signature else line


def truncate(text: str) -> str:
    return text if len(text) <= MAX_SIGNATURE_CHARS else f"{text[:MAX_SIGNATURE_CHARS]}…"


def listing(
    items: Iterable[Output | str], total: int, advice: str, separator: str = "\n", max_chars: int = MAX_RESULT_CHARS
) -> Output:
    """Return as many of `items` as fit, and a note of how many of `total` are then left out."""
    shown = take_within(items, separator, max_chars - NOTE_CHARS)
    if len(shown) < total:
        shown.append(f"[Cut: {total - len(shown)} more not shown. {advice}]")
    return joined(shown, separator)


def capped(output: Output, max_chars: int = MAX_RESULT_CHARS, advice: str = "Ask for less.") -> Output:
    """Cut `output` at the end of a line, if it is too long. The last guard, for results of several listings."""
    if len(output) <= max_chars:
        return output
    note = f"\n[Cut at {max_chars:,} characters. {advice}]"
    kept = output.text[: max_chars - len(note)]
    budget, parts = len(kept.rpartition("\n")[0] or kept), []
    for part in output.parts:
        if budget > 0:
            parts.append(replace(part, text=part.text[:budget]))
        budget -= len(part.text)
    return Output((*parts, Part(note)))


def take_within(items: Iterable[T], separator: str, budget: int) -> list[T]:
    """Return the first items, as many as fit in `budget` characters."""
    taken = []
    for item in items:
        budget -= len(item) + len(separator)
        if budget < 0:
            break
        taken.append(item)
    return taken
