"""One evaluation, from the set's file to the report's. What can be checked is checked before anything is spent."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.errors import UsageError
from sempkg_agent.evaluation.files import save
from sempkg_agent.evaluation.golden import load_set
from sempkg_agent.evaluation.markdown import as_markdown
from sempkg_agent.evaluation.metrics import Limit
from sempkg_agent.evaluation.report import Report, read_report, summarise
from sempkg_agent.evaluation.runner import Journal, Run, setup_of


class Job:
    """Runs a set, checks the limits, and writes the report as Markdown and JSON."""

    def __init__(self, dataset: Path, report: Path | None, baseline: Path | None, limits: Sequence[Limit]) -> None:
        self._dataset, self._baseline_file, self._limits = dataset, baseline, limits
        self.cases = load_set(dataset)
        if not self.cases:
            raise UsageError(f"{dataset} has no cases. `sempkg-agent draft {dataset} --from corpus` proposes some.")
        self._baseline = read_report(baseline) if baseline else None
        self.markdown, self.json = _report_files(report or dataset.with_suffix(".report.md"), dataset)

    def run(self, assistant: Assistant, model: str | None, concurrency: int, progress: Callable[[int], None]) -> Report:
        """Evaluate the cases and save the report. Ctrl-C ends it early, with a report of what was finished."""
        setup = setup_of(assistant, model)
        journal = Journal(self.json.with_suffix(".partial.jsonl"), setup)
        run = Run(assistant, self.cases, setup.model, journal)
        notes = list(_resume_notes(journal, len(run.outcomes)))
        with suppress(KeyboardInterrupt):
            asyncio.run(run.finish(concurrency, progress))
        report = summarise(
            self._dataset.name, setup, run.outcomes, self._baseline, total=len(self.cases), concurrency=concurrency
        )
        breaches = [] if report.unfinished else list(self._breaches(report))
        report = report.model_copy(
            update={"breaches": breaches, "warnings": [*notes, *run.warnings, *_warnings(report)]}
        )
        if report.unfinished and self._baseline_file and _is_among(self._baseline_file, self.markdown, self.json):
            # The run that continues this one needs its baseline whole.
            self.markdown, self.json = self.json.with_suffix(".partial.md"), self.json.with_suffix(".partial.json")
        save(self.json, f"{report.model_dump_json(indent=1)}\n".encode())
        save(self.markdown, as_markdown(report).encode())
        if not report.unfinished:
            journal.discard()
        return report

    def _breaches(self, report: Report) -> Iterator[str]:
        if all(outcome.verdict in ("error", "skipped") for outcome in report.cases):
            first = report.cases[0]
            yield " ".join(["No case was scored.", *first.problems, *first.faults, first.case.todo or ""]).strip()
        yield from filter(None, (limit.breach(report.metrics) for limit in self._limits))


def _report_files(given: Path, dataset: Path) -> tuple[Path, Path]:
    if given.is_dir():
        given /= dataset.with_suffix(".report.md").name
    markdown = given if given.suffix.lower() == ".md" else Path(f"{str(given).removesuffix('.json')}.md")
    files = markdown, markdown.with_suffix(".json")
    if _is_among(dataset, *files):
        raise UsageError(f"The report would overwrite {dataset}. Give --report another name.")
    return files


def _is_among(file: Path, *others: Path) -> bool:
    return file.exists() and any(other.exists() and file.samefile(other) for other in others)


def _resume_notes(journal: Journal, kept: int) -> Iterator[str]:
    if kept:
        yield f"Cases taken over from an interrupted run: {kept:,}."
    elif journal.stale:
        yield "An interrupted run was not continued, since the corpus, the model or a setting has changed."


def _warnings(report: Report) -> Iterator[str]:
    if faults := [fault for outcome in report.cases for fault in outcome.faults]:
        yield f"Faults of the set, which are not scored: {len(faults):,}. The first: {faults[0]}"
    if errors := [outcome for outcome in report.cases if outcome.verdict == "error"]:
        yield f"Cases that ended in an error: {len(errors):,}. The first: {errors[0].problems[0]}"
    if todo_count := sum(bool(outcome.case.todo) for outcome in report.cases):
        yield f"Cases not run until their `todo` line is removed: {todo_count:,}."
    if report.baseline and not report.baseline.compared:
        yield "The baseline has no case in common with this run."
