"""A report as Markdown. Questions and answers are escaped or fenced, so that they stay text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sempkg_agent.answering.markdown import escaped, fenced
from sempkg_agent.contract.answers import LOCAL
from sempkg_agent.evaluation.metrics import METRICS, format_interval, format_value
from sempkg_agent.evaluation.report import Comparison, Estimates, Report, Setup
from sempkg_agent.evaluation.scoring import Outcome

TITLE_CHARS = 200
DIGEST_CHARS = 12

METRIC_DESCRIPTIONS = {
    "pass_rate": "Cases with nothing wrong",
    "hit_rate": "An expected file or symbol is cited",
    "fact_rate": "Every expected fact is stated",
    "citation_rate": "Every citation holds, in the version asked for",
    "refusal_rate": "Outside questions refused",
    "false_refusal_rate": "Answerable questions refused",
    "error_rate": "Questions that got no answer at all",
    "fault_rate": "Cases that expect what the corpus lacks",
    "latency_p50_ms": "Median time to answer",
    "latency_p95_ms": "95th percentile",
    "cost_usd": "Mean cost of a question",
}
_BREAKDOWN_METRICS = ("pass_rate", "hit_rate", "fact_rate", "citation_rate", "refusal_rate", "false_refusal_rate")


def as_markdown(report: Report) -> str:
    cases = report.cases
    blocks = [
        f"# Evaluation of {escaped(report.dataset)}",
        summary_line(report),
        *(f"> **Gate failed:** {escaped(breach)}" for breach in report.breaches),
        *(f"> **Note:** {escaped(warning)}" for warning in report.warnings),
        _table(["Run", f"{report.created_at:%Y-%m-%d %H:%M} UTC"], _setup_rows(report.setup)),
        "## Figures",
        _table(["Metric", "Value", "95% interval", "Cases", "Meaning"], metric_rows(report, with_descriptions=True)),
        *filter(None, [latency_note(report)]),
        *(_baseline_section(report.baseline, report.setup) if report.baseline else ()),
        *_breakdown("Package", report.by_package),
        *_breakdown("Tag", report.by_tag),
        *_list_section("## Faults of the set", (f"{_title(o)}: {escaped(fault)}" for o in cases for fault in o.faults)),
        *_list_section("## Cases to complete", (f"{_title(o)}: {escaped(o.case.todo)}" for o in cases if o.case.todo)),
    ]
    if failures := [outcome for outcome in cases if outcome.verdict in ("failed", "error")]:
        blocks += ["## Failures", *(block for outcome in failures for block in _failure(outcome))]
    return "\n\n".join(blocks) + "\n"


def summary_line(report: Report) -> str:
    """Return a sentence that counts the cases by verdict."""
    counts = Counter(outcome.verdict for outcome in report.cases)
    others = {
        "failed": counts["failed"],
        "ended in an error": counts["error"],
        "skipped": counts["skipped"],
        "not reached before the run was interrupted": report.unfinished,
    }
    rest = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    return f"{counts['passed']:,} of {len(report.cases) + report.unfinished:,} passed{rest}."


def metric_rows(report: Report, *, with_descriptions: bool = False) -> Iterator[list[str]]:
    """Yield a table row for each metric: its name, value, interval and number of cases."""
    for metric in METRICS:
        figure = report.metrics[metric]
        row = [metric, format_value(metric, figure.value), format_interval(metric, figure), f"{figure.cases:,}"]
        yield [*row, METRIC_DESCRIPTIONS[metric]] if with_descriptions else row


def latency_note(report: Report) -> str:
    """Return a caveat on latency if questions ran concurrently, else an empty string."""
    note = f"Latency is with {report.concurrency} questions at a time; --concurrency 1 measures a question alone."
    return note if report.concurrency > 1 else ""


def _setup_rows(setup: Setup) -> list[list[str]]:
    return [
        ["Model", "none: answers are quoted" if setup.model == LOCAL else escaped(setup.model)],
        ["Corpus", escaped(", ".join(setup.bundles))],
        ["Corpus digest", f"`{setup.corpus_digest}`"],
        ["Settings digest", f"`{setup.settings_digest[:DIGEST_CHARS]}`"],
        ["Release", escaped(setup.release)],
    ]


def _baseline_section(baseline: Comparison, setup: Setup) -> Iterator[str]:
    differing = [
        now[0].lower() for now, was in zip(_setup_rows(setup), _setup_rows(baseline.setup), strict=True) if now != was
    ]
    yield "## Against the baseline"
    yield (
        f"Compared with the run of {baseline.created_at:%Y-%m-%d %H:%M} UTC. Cases in common: {baseline.compared:,}. "
        f"Left out: {len(baseline.added):,} new, {len(baseline.edited):,} edited, "
        f"{len(baseline.removed):,} gone or skipped. "
        f"Changed since: {', '.join(differing) or 'nothing in the setup'}."
    )
    sides = baseline.before, baseline.after
    yield _table(
        ["Metric", "Before", "After"], ([m, *(format_value(m, side[m].value) for side in sides)] for m in METRICS)
    )
    for heading, changes in (("Worse", baseline.worse), ("Better", baseline.better)):
        lines = (f"{_case_title(each.id, each.question)}: {'; '.join(each.what)}" for each in changes)
        yield from _list_section(f"### {heading} ({len(changes):,})", lines) or [f"No case got {heading.lower()}."]


def _breakdown(name: str, groups: Mapping[str, Estimates]) -> list[str]:
    def cell(figures: Estimates, metric: str) -> str:
        figure = figures[metric]
        return f"{format_value(metric, figure.value)} ({figure.cases:,})" if figure.cases else "–"

    rows = (
        [escaped(group), *(cell(figures, metric) for metric in _BREAKDOWN_METRICS)] for group, figures in groups.items()
    )
    note = "In brackets: how many cases measure the figure."
    return [f"## By {name.lower()}", _table([name, *_BREAKDOWN_METRICS], rows), note] if groups else []


def _failure(outcome: Outcome) -> Iterator[str]:
    case = outcome.case
    facets = {
        "Problem": " ".join(outcome.problems),
        "Asked with": "@".join(filter(None, (case.package, case.version))),
        "Expected": "" if case.answerable else "a refusal",
        **{f"Expected {key}": ", ".join(getattr(case, key)) for key in ("packages", "files", "symbols", "facts")},
        "Cited": ", ".join(outcome.cited),
    }
    yield f"### {_title(outcome)}"
    yield "\n".join(f"- **{name}:** {escaped(text)}" for name, text in facets.items() if text)
    if outcome.answer:
        yield fenced(outcome.answer, "markdown")


def _title(outcome: Outcome) -> str:
    return _case_title(outcome.id, outcome.case.question)


def _case_title(name: str, question: str) -> str:
    return f"{escaped(question[:TITLE_CHARS])}{'…' * (len(question) > TITLE_CHARS)} ({escaped(name)})"


def _list_section(heading: str, items: Iterable[str]) -> list[str]:
    lines = "\n".join(f"- {item}" for item in items)
    return [heading, lines] if lines else []


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
