"""What a symbol calls, what calls it, and what depends on it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.graph import Link
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.roles import role_of
from sempkg_agent.tools.output import MAX_RESULT_CHARS, Output, joined, listing, plain, symbol_line, title, truncate
from sempkg_agent.tools.resolve import Definition

CALLS = ("calls", "instantiates")
INHERITS = ("extends", "implements")
DEPENDS = (*CALLS, *INHERITS, "imports", "references")

MAX_AFFECTED = 500
MAX_SITES = 3  # of the calls that one symbol makes to another
MAX_NEIGHBOURS = 6

_GUESS = " [guess: matched by name only]"
_INCOMPLETE = "Calls through values of unknown type may be missing; search_code finds every mention."


def callers(definitions: Sequence[Definition], limit: int) -> Output:
    """List up to `limit` symbols that call `definitions`, with the calling lines."""
    bundle = definitions[0].bundle
    groups = _group_by_symbol(link for _, symbol in definitions for link in bundle.graph.incoming(symbol, CALLS))
    entries = (_entry(bundle, links, links[0].other.file) for links in groups[:limit])
    return _report("Callers of", definitions[0], entries, len(groups))


def callees(definitions: Sequence[Definition], limit: int) -> Output:
    """List up to `limit` symbols that `definitions` call, in the order of the calls."""
    bundle, first = definitions[0]
    groups = _group_by_symbol(link for _, symbol in definitions for link in bundle.graph.outgoing(symbol, CALLS))
    groups.sort(key=lambda links: links[0].line or 0)
    entries = (_entry(bundle, links, first.file) for links in groups[:limit])
    return _report("Called by", definitions[0], entries, len(groups))


def impact(definitions: Sequence[Definition], depth: int) -> Output:
    """List the symbols that depend on `definitions`, up to `depth` steps away."""
    bundle = definitions[0].bundle
    affected = list(islice(_dependents(bundle, [found.symbol for found in definitions], depth), MAX_AFFECTED + 1))
    count = f"over {MAX_AFFECTED}" if len(affected) > MAX_AFFECTED else None
    return _report("Affected by", definitions[0], affected[:MAX_AFFECTED], len(affected), count, "Lower `depth`.")


def neighbourhood(found: Definition) -> str:
    """Describe a symbol, with the names of its bases, subclasses, callees and callers."""
    bundle, symbol = found
    relations = {
        "inherits": bundle.graph.outgoing(symbol, INHERITS),
        "inherited by": bundle.graph.incoming(symbol, INHERITS),
        "calls": bundle.graph.outgoing(symbol, CALLS),
        "called by": bundle.graph.incoming(symbol, CALLS),
    }
    lines = [symbol_line(bundle, symbol, with_signature=True)]
    for relation, links in relations.items():
        if names := [f"{link.other.dotted_name}{' (guess)' * link.is_guess}" for link, *_ in _group_by_symbol(links)]:
            more = f" and {len(names) - MAX_NEIGHBOURS} more" if len(names) > MAX_NEIGHBOURS else ""
            lines.append(f"  {relation}: {', '.join(names[:MAX_NEIGHBOURS])}{more}")
    return "\n".join(lines)


def _dependents(bundle: Bundle, symbols: list[Symbol], depth: int) -> Iterator[str]:
    """Yield a line for each dependent, nearest first. Whatever is reached through a guess is a guess too."""
    seen = set(symbols)
    frontier = [(symbol, False) for symbol in symbols]
    for distance in range(1, depth + 1):
        reached = [
            (link._replace(is_guess=link.is_guess or via_guess), symbol)
            for symbol, via_guess in frontier
            for link in bundle.graph.incoming(symbol, DEPENDS)
        ]
        frontier = []
        for link, symbol in sorted(reached, key=lambda step: _sort_key(step[0])):
            if link.other not in seen:
                seen.add(link.other)
                frontier.append((link.other, link.is_guess))
                how = f"{link.kind} {symbol.dotted_name}{' [guess]' * link.is_guess}"
                yield f"depth {distance}: {symbol_line(bundle, link.other)} {how}"


def _sort_key(link: Link) -> tuple[int, bool]:
    return role_of(link.other.file, "code"), link.is_guess


def _group_by_symbol(links: Iterable[Link]) -> list[list[Link]]:
    """Group links by the symbol at the other end: the product's code before tests, and sure links before guesses."""
    groups: dict[Symbol, list[Link]] = {}
    for link in sorted(links, key=_sort_key):
        groups.setdefault(link.other, []).append(link)
    return list(groups.values())


def _entry(bundle: Bundle, links: list[Link], calling_file: str) -> Output:
    """Format the symbol at the other end of `links`, and the lines that make the calls."""
    document = bundle.texts.get(calling_file)
    numbers = list(dict.fromkeys(link.line for link in links if link.line))
    lines = [plain(symbol_line(bundle, links[0].other) + _GUESS * links[0].is_guess)]
    for number in numbers[:MAX_SITES]:
        text = truncate(document.excerpt(number, number).strip()) if document else ""
        site = Evidence(bundle.name, bundle.version, calling_file, number, number, text, title(links[0].other))
        lines.append(plain(f"  at {calling_file}:{number}|{text}", [site]))
    if len(numbers) > MAX_SITES:
        lines.append(plain(f"  and on {len(numbers) - MAX_SITES} more lines"))
    return joined(lines)


def _report(
    relation: str,
    subject: Definition,
    entries: Iterable[Output | str],
    total: int,
    count: str | None = None,
    advice: str = "Raise `limit`, or use search_code.",
) -> Output:
    heading = f"{relation} {symbol_line(*subject)}: {count or total or 'none found'}. {_INCOMPLETE}"
    return joined(
        filter(None, [plain(heading), listing(entries, total, advice, max_chars=MAX_RESULT_CHARS - len(heading))])
    )
