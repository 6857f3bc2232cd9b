"""What a symbol calls, what calls it, and what depends on it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.graph import Link
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.roles import role_of
from sempkg_agent.tools.output import MAX_RESULT_CHARS, Output, joined, listing, mention, plain, shortened, title
from sempkg_agent.tools.resolve import Found

CALLS = ("calls", "instantiates")
INHERITS = ("extends", "implements")
DEPENDS = (*CALLS, *INHERITS, "imports", "references")

MAX_AFFECTED = 500
MAX_SITES = 3  # of the calls that one symbol makes to another
MAX_NEIGHBOURS = 6

_GUESS = " [guess: matched by name only]"
_INCOMPLETE = "Calls through values of unknown type may be missing; search_code finds every mention."


def callers(definitions: Sequence[Found], limit: int) -> Output:
    bundle = definitions[0].bundle
    groups = _grouped(link for _, symbol in definitions for link in bundle.graph.incoming(symbol, CALLS))
    entries = (_entry(bundle, links, links[0].other.file) for links in groups[:limit])
    return _report("Callers of", definitions[0], entries, len(groups))


def callees(definitions: Sequence[Found], limit: int) -> Output:
    bundle, first = definitions[0]
    groups = _grouped(link for _, symbol in definitions for link in bundle.graph.outgoing(symbol, CALLS))
    groups.sort(key=lambda links: links[0].line or 0)
    entries = (_entry(bundle, links, first.file) for links in groups[:limit])
    return _report("Called by", definitions[0], entries, len(groups))


def impact(definitions: Sequence[Found], depth: int) -> Output:
    bundle = definitions[0].bundle
    affected = list(islice(_dependents(bundle, [found.symbol for found in definitions], depth), MAX_AFFECTED + 1))
    count = f"over {MAX_AFFECTED}" if len(affected) > MAX_AFFECTED else None
    return _report("Affected by", definitions[0], affected[:MAX_AFFECTED], len(affected), count, "Lower `depth`.")


def neighbourhood(found: Found) -> str:
    """A symbol, with the names of its nearest relations."""
    bundle, symbol = found
    relations = {
        "inherits": bundle.graph.outgoing(symbol, INHERITS),
        "inherited by": bundle.graph.incoming(symbol, INHERITS),
        "calls": bundle.graph.outgoing(symbol, CALLS),
        "called by": bundle.graph.incoming(symbol, CALLS),
    }
    lines = [mention(bundle, symbol, signed=True)]
    for relation, links in relations.items():
        if names := [f"{link.other.dotted_name}{' (guess)' * link.is_guess}" for link, *_ in _grouped(links)]:
            more = f" and {len(names) - MAX_NEIGHBOURS} more" if len(names) > MAX_NEIGHBOURS else ""
            lines.append(f"  {relation}: {', '.join(names[:MAX_NEIGHBOURS])}{more}")
    return "\n".join(lines)


def _dependents(bundle: Bundle, symbols: list[Symbol], depth: int) -> Iterator[str]:
    """Nearest first. Whatever is reached through a guess is a guess too."""
    seen = set(symbols)
    frontier = [(symbol, False) for symbol in symbols]
    for distance in range(1, depth + 1):
        reached = [
            (link._replace(is_guess=link.is_guess or doubted), symbol)
            for symbol, doubted in frontier
            for link in bundle.graph.incoming(symbol, DEPENDS)
        ]
        frontier = []
        for link, symbol in sorted(reached, key=lambda step: _order(step[0])):
            if link.other not in seen:
                seen.add(link.other)
                frontier.append((link.other, link.is_guess))
                how = f"{link.kind} {symbol.dotted_name}{' [guess]' * link.is_guess}"
                yield f"depth {distance}: {mention(bundle, link.other)} {how}"


def _order(link: Link) -> tuple[int, bool]:
    return role_of(link.other.file, "code"), link.is_guess


def _grouped(links: Iterable[Link]) -> list[list[Link]]:
    """By the symbol at the other end: the product's own code before tests, and sure links before guesses."""
    groups: dict[Symbol, list[Link]] = {}
    for link in sorted(links, key=_order):
        groups.setdefault(link.other, []).append(link)
    return list(groups.values())


def _entry(bundle: Bundle, links: list[Link], calling_file: str) -> Output:
    """The symbol at the other end of `links`, and the lines that make the calls."""
    document = bundle.texts.get(calling_file)
    numbers = list(dict.fromkeys(link.line for link in links if link.line))
    lines = [plain(mention(bundle, links[0].other) + _GUESS * links[0].is_guess)]
    for number in numbers[:MAX_SITES]:
        text = shortened(document.excerpt(number, number).strip()) if document else ""
        site = Evidence(bundle.name, bundle.version, calling_file, number, number, text, title(links[0].other))
        lines.append(plain(f"  at {calling_file}:{number}|{text}", [site]))
    if len(numbers) > MAX_SITES:
        lines.append(plain(f"  and on {len(numbers) - MAX_SITES} more lines"))
    return joined(lines)


def _report(
    relation: str,
    subject: Found,
    entries: Iterable[Output | str],
    total: int,
    count: str | None = None,
    advice: str = "Raise `limit`, or use search_code.",
) -> Output:
    heading = f"{relation} {mention(*subject)}: {count or total or 'none found'}. {_INCOMPLETE}"
    return joined(
        filter(None, [plain(heading), listing(entries, total, advice, max_chars=MAX_RESULT_CHARS - len(heading))])
    )
