"""A comparison as a tool's result: the first changes with their lines, the others by name."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import indent

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.contract.changes import Change, Comparison
from sempkg_agent.tools.output import MAX_RESULT_CHARS, NOTE_CHARS, Output, excerpt, joined, listing, plain, take_within

PREVIEW_LINES = 4  # of each side, where many changes share the room
MANY_CHANGES = 12
MAX_SIDE_CHARS = 2_500
MAX_DIFF_CHARS = 5_000
NAMES_CHARS = 4_000  # kept for naming the changes that are not shown


def report(comparison: Comparison, bundles: Sequence[Bundle]) -> Output:
    """Format `comparison` within the size limit. `bundles` are its two versions."""
    changes, by_version = comparison.changes, {bundle.version: bundle for bundle in bundles}
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(map(_group, changes)).items())
    heading = f"Changes to {comparison.package} from {comparison.old} to {comparison.new}: {counts or 'none'}."
    heading += "".join(f"\nNote: {warning}" for warning in comparison.warnings)
    max_lines = PREVIEW_LINES if len(changes) > MANY_CHANGES else None
    budget = MAX_RESULT_CHARS - NOTE_CHARS - len(heading)
    shown = take_within((joined(_block(change, by_version, max_lines)) for change in changes), "\n\n", budget)
    if len(shown) < len(changes):
        shown = take_within(shown, "\n\n", budget - NAMES_CHARS)
        shown.append(plain(_omitted_summary(changes[len(shown) :])))
    return joined([heading, *shown], "\n\n")


def _group(change: Change) -> str:
    return (
        f"{change.kind} (breaking)"
        if change.breaking
        else f"{change.kind} (may break)"
        if change.maybe
        else change.kind
    )


def _block(change: Change, bundles: Mapping[str, Bundle], max_lines: int | None) -> Iterator[Output | str]:
    yield f"- {_group(change)}: {' '.join(change.summary.split())}"
    for side, cited in (("old", change.old), ("new", change.new)):
        if cited:
            lines = cited.snippet.split("\n")[:max_lines]
            title = f"{side}: {cited.symbol}" if cited.symbol else side
            yield excerpt(bundles[cited.version], cited.file, cited.start_line, lines, title, MAX_SIDE_CHARS)
    if change.diff:
        lines = change.diff.split("\n")
        shown = listing(lines, len(lines), "Use read_symbol on each version.", max_chars=MAX_DIFF_CHARS)
        yield indent(
            shown.text, "| ", lambda line: not line.startswith("[Cut")
        )  # so that none can pass for a cited line


def _omitted_summary(changes: Sequence[Change]) -> str:
    groups = [(group, list(members)) for group, members in groupby(changes, _group)]
    lines = [f"[Cut: {len(changes)} more changes are only counted below. Narrow by `kind`, `path` or `symbol`.]"]
    for group, members in groups:
        names = list(dict.fromkeys(" ".join(change.name.split()) for change in members))
        named = take_within(names, ", ", NAMES_CHARS // len(groups) - 40)
        lines.append(f"- {len(members)} {group}: {', '.join([*named, '…'][: len(names)])}")
    return "\n".join(lines)
