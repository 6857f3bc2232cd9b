"""Print a corpus, and the results of `add` and `sync`."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sempkg_agent.bundles.names import first_few
from sempkg_agent.cli.terminal import counted, out, print_error, warn
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.contract.service import BundleInfo, CorpusInfo

if TYPE_CHECKING:
    from sempkg_agent.bundles.walk import Skipped
    from sempkg_agent.curator import Added, SyncReport
    from sempkg_agent.curator.reports import SyncStatus

MAX_SKIPS_SHOWN = 3  # for each reason; --json names them all
MAX_BUNDLES_DETAILED = 3  # of more, what was skipped is only counted
MIN_DESCRIPTION_WIDTH = 20
NOTHING_INSTALLED = "Nothing is installed yet. Try: sempkg-agent add pypi:flask==3.1.2"


def print_corpus(corpus: CorpusInfo, statuses: dict[str, "SyncStatus"]) -> None:
    """Print a table of the bundles. Their descriptions are left out where there is no room to read them."""
    rows = [_cells(bundle, corpus, statuses.get(f"{bundle.name}@{bundle.version}")) for bundle in corpus.bundles]
    table = _table(rows)
    if (room := out.width - out.measure(table).maximum) >= MIN_DESCRIPTION_WIDTH:
        descriptions = (strip_controls(bundle.description or "") for bundle in corpus.bundles)
        described = [[*row, description] for row, description in zip(rows, descriptions, strict=True)]
        table = _table(described, Column("Description", max_width=room - 2))
    out.print(table if corpus.bundles else NOTHING_INSTALLED)
    warn(corpus.warnings)
    failed = {label: status for label, status in statuses.items() if status.error}
    warn(
        [
            f"{label} failed to sync at {_format_time(each.checked_at)} UTC. {each.error}"
            for label, each in failed.items()
        ]
    )


def print_added(added: "Added", console: Console) -> None:
    bundle = added.bundle
    counts = f": {counted(bundle.files, 'file')}, {counted(bundle.symbols, 'symbol')}."
    console.print(Text.assemble(("Added ", "green"), (f"{bundle.name}@{bundle.version}", "bold"), counts))
    if bundle.local_only:
        console.print("  It is local_only, so no hosted model is sent any of it.", style="yellow", soft_wrap=True)
    _print_skips(added.skipped, console)
    for note in added.notes:
        console.print(strip_controls(f"  {note}"), style="dim", soft_wrap=True)


def print_synced(report: "SyncReport", console: Console) -> None:
    if report.lock_files:
        console.print(strip_controls(f"Read {', '.join(report.lock_files)}."), soft_wrap=True)
    print_skips = _print_skips if len(report.skipped) <= MAX_BUNDLES_DETAILED else _print_skip_counts
    for verb, labels in (("Added", report.added), ("Rebuilt", report.rebuilt), ("Removed", report.removed)):
        for label in labels:
            console.print(Text.assemble((f"{verb} ", "green"), (strip_controls(label), "bold"), "."))
            print_skips(report.skipped.get(label, []), console)
    warn(report.warnings)
    for failure in report.failed:
        print_error(f"{failure.bundle}: {failure.reason}{' Its last good build stays.' * failure.kept}")
    if report.unchanged or not (report.added or report.rebuilt or report.removed or report.failed):
        console.print(f"{counted(len(report.unchanged), 'bundle')} unchanged.")


def _table(rows: list[list[Text | str]], *more: Column) -> Table:
    names = Column("Package", overflow="fold"), Column("Version", overflow="fold")
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("Files", "Symbols"))
    table = Table(*names, *numbers, Column("Synced (UTC)", no_wrap=True), *more, box=None)
    for row in rows:
        table.add_row(*row)
    return table


def _cells(bundle: BundleInfo, corpus: CorpusInfo, status: "SyncStatus | None") -> list[Text | str]:
    has_siblings = sum(other.name == bundle.name for other in corpus.bundles) > 1
    marks = ", ".join(["locked"] * bundle.locked + ["default"] * (bundle.default and has_siblings))
    version = Text.assemble(
        bundle.version, (marks and f" ({marks})", "green"), (" local_only" * bundle.local_only, "yellow")
    )
    synced = Text(_format_time(status.synced_at), "red" if status.error else "") if status else ""
    return [Text(bundle.name, "bold"), version, f"{bundle.files:,}", f"{bundle.symbols:,}", synced]


def _print_skips(skipped: list["Skipped"], console: Console) -> None:
    by_reason = defaultdict(list)
    for skip in skipped:
        by_reason[skip.reason].append(skip.path)
    for reason, paths in sorted(by_reason.items()):
        console.print(
            strip_controls(f"  Skipped ({reason}): {first_few(paths, MAX_SKIPS_SHOWN)}"),
            style="dim",
            soft_wrap=True,
        )


def _print_skip_counts(skipped: list["Skipped"], console: Console) -> None:
    if counts := Counter(skip.reason for skip in skipped):
        listed = ", ".join(f"{counted(count, 'file')} ({reason})" for reason, count in counts.most_common())
        console.print(strip_controls(f"  Skipped: {listed}."), style="dim", soft_wrap=True)


def _format_time(time: str | None) -> str:
    return strip_controls(time.rpartition(":")[0].replace("T", " ")) if time else "never"
