"""Tool results as text. A heading names exactly the lines under it, and whatever is cut says so."""

from collections.abc import Iterable, Sequence

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.retrieval.index import Passage

MAX_RESULT_CHARS = 16_000  # about 4,000 tokens: ten passages, or some 350 lines of code
MAX_PASSAGE_CHARS = 4_000
MAX_SIGNATURE_CHARS = 160
NOTE_CHARS = 400  # kept free for saying what was cut


def render_passages(passages: Sequence[Passage], max_chars: int = MAX_RESULT_CHARS) -> str:
    """As many of `passages` as fit in `max_chars`, each under its heading with numbered lines."""
    room = min(MAX_PASSAGE_CHARS, max_chars - NOTE_CHARS)
    blocks = (excerpt(p.bundle, p.file, p.start, p.text.split("\n"), p.title, room) for p in passages)
    return listing(blocks, len(passages), "Narrow the search.", "\n\n", max_chars)


def excerpt(
    bundle: Bundle,
    path: str,
    start: int,
    lines: Sequence[str],
    title: str = "",
    max_chars: int = MAX_RESULT_CHARS - NOTE_CHARS,
) -> str:
    """`lines`, the first of which is line `start`, or as many of them as fit."""
    last = start + len(lines) - 1
    about = "; ".join(filter(None, (title[:MAX_SIGNATURE_CHARS], bundle.texts.locator(path, start))))
    about = f" ({about})" if about else ""
    room = max(max_chars - len(place(bundle, path, start, last) + about) - NOTE_CHARS // 2, 0)
    shown = fitting((f"{number}|{line}" for number, line in enumerate(lines, start)), "\n", room)
    shown = shown or [f"{start}|{lines[0][:room]}\n[Cut: line {start} is too long to show whole.]"]
    end = start + len(shown) - 1
    if end < last:
        shown.append(f"[Cut: lines {end + 1}-{last} are not shown. Read them with read_code or read_docs.]")
    return "\n".join([place(bundle, path, start, end) + about, *shown])


def place(bundle: Bundle, path: str, start: int, end: int) -> str:
    return f"{bundle.label} {path}:{start}-{end}"


def title(symbol: Symbol) -> str:
    return "top level" if symbol.kind == "file" else f"{symbol.kind} {symbol.dotted_name}"


def mention(bundle: Bundle, symbol: Symbol, *, signed: bool = False) -> str:
    """One line that says where `symbol` is."""
    line = f"{place(bundle, symbol.file, symbol.start_line, symbol.end_line)} ({title(symbol)})"
    return f"{line} {shortened(' '.join(symbol.signature.split()))}" if signed and symbol.signature else line


def shortened(text: str) -> str:
    return text if len(text) <= MAX_SIGNATURE_CHARS else f"{text[:MAX_SIGNATURE_CHARS]}…"


def listing(
    items: Iterable[str], total: int, advice: str, separator: str = "\n", max_chars: int = MAX_RESULT_CHARS
) -> str:
    """As many of `items` as fit, and how many of `total` are then left out."""
    shown = fitting(items, separator, max_chars - NOTE_CHARS)
    if len(shown) < total:
        shown.append(f"[Cut: {total - len(shown)} more not shown. {advice}]")
    return separator.join(shown)


def capped(text: str) -> str:
    """The last guard, for results that are put together from several parts."""
    if len(text) <= MAX_RESULT_CHARS:
        return text
    note = f"\n[Cut at {MAX_RESULT_CHARS:,} characters. Ask for less.]"
    kept = text[: MAX_RESULT_CHARS - len(note)]
    return (kept.rpartition("\n")[0] or kept) + note


def fitting(items: Iterable[str], separator: str, room: int) -> list[str]:
    taken = []
    for item in items:
        room -= len(item) + len(separator)
        if room < 0:
            break
        taken.append(item)
    return taken
