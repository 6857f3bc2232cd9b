"""The `eval`, `draft` and `gaps` commands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import RootModel
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Column, Table

from sempkg_agent.cli.ask import open_assistant, run_with
from sempkg_agent.cli.terminal import Json, counted, err, out, print_error, print_json, warn
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.errors import UsageError
from sempkg_agent.evaluation.gap_report import DEFAULT_DAYS, DEFAULT_GAPS, MAX_DAYS, MAX_GAPS, GapReport, as_csv

if TYPE_CHECKING:
    from sempkg_agent.evaluation.report import Report

MAX_CONCURRENCY = 64
MAX_VOTES = 5_000
MAX_CHANGES_SHOWN = 10  # the report names them all

app = typer.Typer()

Dataset = Annotated[Path, typer.Argument(help="A golden set, in YAML or JSON.")]
Thresholds = list[str] | None


class Origin(StrEnum):
    CORPUS = "corpus"
    FEEDBACK = "feedback"


@app.command("eval")
def evaluate(
    context: typer.Context,
    dataset: Dataset,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Markdown, with JSON beside it. Default: DATASET.report.md.")
    ] = None,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="An earlier report to compare with.")] = None,
    floors: Annotated[
        Thresholds, typer.Option("--min", metavar="METRIC=VALUE", help="Fail below this. Repeatable.")
    ] = None,
    ceilings: Annotated[Thresholds, typer.Option("--max", metavar="METRIC=VALUE", help="Fail above this.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="A model from the catalog.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=MAX_CONCURRENCY, help="Questions at a time.")] = 4,
    json: Annotated[bool, typer.Option("--json", help="Print the report's JSON.")] = False,
) -> None:
    """Ask a set of questions, and score the answers against what the set expects.

    ```
    sempkg-agent eval golden.yaml
    sempkg-agent eval golden.yaml --baseline last-week.json --min hit_rate=0.8
    ```
    """
    from sempkg_agent.evaluation.job import Job
    from sempkg_agent.evaluation.metrics import Limit

    limits = [Limit.parse(text, is_floor=True) for text in floors or ()]
    limits += [Limit.parse(text, is_floor=False) for text in ceilings or ()]
    job = Job(dataset, report, baseline, limits)
    assistant = open_assistant(context)
    with _progress_bar(len(job.cases)) as progress:
        result = job.run(assistant, model, concurrency, progress)
    if json:
        print_json(result)
    else:
        _print_report(result)
    warn(result.warnings)
    err.print(strip_controls(f"The report is in {job.markdown} and {job.json}."))
    for breach in result.breaches:
        print_error(breach)
    if result.unfinished:
        print_error("The run was interrupted. The same command continues it.")
    if result.breaches or result.unfinished:
        raise typer.Exit(1)


@app.command()
def draft(
    context: typer.Context,
    dataset: Dataset,
    origin: Annotated[Origin, typer.Option("--from", case_sensitive=False, help="Where the questions come from.")],
    count: Annotated[int, typer.Option(min=1, max=1_000, help="Cases for each bundle, with --from corpus.")] = 15,
    json: Annotated[bool, typer.Option("--json", help="Print the added cases as JSON.")] = False,
) -> None:
    """Add proposed cases to a golden set, or start one.

    ```
    sempkg-agent draft golden.yaml --from corpus
    sempkg-agent draft golden.yaml --from feedback
    ```
    """
    from sempkg_agent.evaluation.drafting import from_corpus, from_feedback, new_cases
    from sempkg_agent.evaluation.set_file import SetFile
    from sempkg_agent.state.reports import voted_turns

    file, assistant = SetFile(dataset), open_assistant(context)
    if origin is Origin.CORPUS:
        if not (corpus := assistant.snapshot.corpus).packages:
            raise UsageError(corpus.inventory())
        warn(corpus.info.warnings)
        proposed = list(from_corpus(corpus, count))
        why_none = (
            "A higher --count proposes more." if proposed else "The corpus has no headings or symbols to ask about."
        )
    else:
        votes = run_with(assistant, assistant.database.transact(lambda connection: voted_turns(connection, MAX_VOTES)))
        warn([f"Only the latest {MAX_VOTES:,} votes were read."] * (len(votes) == MAX_VOTES))
        proposed = list(from_feedback(votes))
        why_none = "Every question with a vote is there already." if votes else "No answer has a vote yet."
    if added := list(new_cases(proposed, file.cases.values())):
        file.append(added)
    if json:
        print_json(RootModel({"added": added}))
    elif added:
        todo_count = sum(bool(case.todo) for case in added)
        to_complete = f" Complete the {todo_count:,} marked `todo`; until then they are not run." * bool(todo_count)
        out.print(
            strip_controls(f"Added {counted(len(added), 'drafted case')} to {dataset}.{to_complete}"), soft_wrap=True
        )
    else:
        out.print(f"Nothing was added. {why_none}")


@app.command()
def gaps(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=MAX_DAYS, help="How far back to look.")] = DEFAULT_DAYS,
    limit: Annotated[int, typer.Option(min=1, max=MAX_GAPS, help="How many gaps.")] = DEFAULT_GAPS,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the gaps for a spreadsheet.")] = None,
    json: Json = False,
) -> None:
    """List what people ask that the corpus does not answer.

    ```
    sempkg-agent gaps
    sempkg-agent gaps --days 90 --csv gaps.csv
    ```
    """
    from sempkg_agent.evaluation.files import save
    from sempkg_agent.evaluation.gaps import GapReporter

    assistant = open_assistant(context)
    report = run_with(assistant, GapReporter(assistant).report(days, limit))
    if csv:
        save(csv, as_csv(report))
    if json:
        print_json(report)
    else:
        _print_gaps(report)
        warn(report.warnings)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    """Yield a progress callback that draws a bar on a terminal. A log gets a line for each tenth instead."""
    columns = "Asking", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as display:
        task = display.add_task("", total=total)

        def report(done: int) -> None:
            display.update(task, completed=done)
            if not err.is_terminal and 10 * done // total > 10 * (done - 1) // total:
                err.print(f"Asked {done:,} of {total:,}")

        yield report


def _print_report(report: "Report") -> None:
    from sempkg_agent.evaluation.markdown import latency_note, metric_rows, summary_line

    table = Table(
        "Metric", Column("Value", justify="right"), "95% interval", Column("Cases", justify="right"), box=None
    )
    for row in metric_rows(report):
        table.add_row(*row)
    out.print(table)
    out.print(f"\n{summary_line(report)} {latency_note(report)}".rstrip(), soft_wrap=True)
    if against := report.baseline:
        out.print(f"Against the baseline: {len(against.better):,} better, {len(against.worse):,} worse.")
        for word, changes in (("Worse", against.worse), ("Better", against.better)):
            for change in changes[:MAX_CHANGES_SHOWN]:
                out.print(f"  {word}: {_one_line(change.question)} ({'; '.join(change.what)})", soft_wrap=True)


def _print_gaps(report: GapReport) -> None:
    totals, period = report.totals, counted(len(report.days), "day")
    if totals.answered_share is None:
        out.print(f"No question was asked in the last {period}.")
        return
    spend = "spend unknown" if totals.cost_usd is None else f"${totals.cost_usd:,.2f} spent"
    out.print(
        f"Last {period}: {counted(totals.questions, 'question')} ({totals.questions / len(report.days):,.1f} a day), "
        f"{totals.answered_share:.0%} answered, {totals.up:,} voted up, {totals.down:,} voted down, {spend}."
    )
    table = Table(Column("Asked", justify="right"), "Question", "Why", "Nearest", "Answered now", box=None)
    for gap in report.gaps:
        others = [f"also: {text}" for text in gap.wordings[:2]] + [f"“{text}”" for text in gap.comments[:3]]
        why = [
            f"{count:,} {what}" for what, count in (("refused", gap.refused), ("voted down", gap.downvoted)) if count
        ]
        now = {True: f"yes: {gap.source}", False: "no", None: "not checked"}[gap.answered_now]
        topic = [f"in: {', '.join(gap.packages)}"] * bool(gap.packages) + [f"after: {gap.subject}"] * bool(gap.subject)
        question = "\n  ".join(map(_one_line, [gap.question, *topic, *others]))
        table.add_row(f"{gap.count:,}", question, "\n".join(why), gap.nearest_bundle or "–", strip_controls(now))
    out.print()
    out.print(table if report.gaps else "None was refused or voted down.")
    if left_out := report.total_gaps - len(report.gaps):
        out.print(f"{left_out:,} more; a higher --limit shows them.")


def _one_line(text: str) -> str:
    return strip_controls(" ".join(text.split()))[:200]
