"""A check's report for other programs: as SARIF, as GitHub's annotations, and as plain lines for an agent."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import groupby
from typing import Any
from urllib.parse import quote

from sempkg_agent.contract.base import strip_controls
from sempkg_agent.contract.checks import CheckFinding, CheckReport, Severity

_RULES: dict[Severity, tuple[str, str]] = {
    "breaks": ("error", "The upgrade breaks this line."),
    "maybe": ("warning", "The upgrade may break this line."),
    "deprecated": ("note", "The upgrade deprecates what this line uses."),
}


def as_sarif(report: CheckReport) -> dict[str, Any]:
    """Return a SARIF 2.1.0 log."""
    rules = [
        {"id": severity, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}
        for severity, (level, text) in _RULES.items()
    ]
    notifications = [{"level": "warning", "message": _sarif_message(each)} for each in report.warnings]
    notifications.append({"level": "note", "message": _sarif_message(report.summary)})
    run = {
        "tool": {"driver": {"name": "sempkg-agent", "version": version("sempkg-agent"), "rules": rules}},
        "automationDetails": {"id": f"{report.package}/{report.old}/{report.new}"},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_sarif_result(finding) for finding in report.findings],
    }
    return {"version": "2.1.0", "runs": [run]}


def as_annotations(report: CheckReport) -> Iterator[str]:
    """Yield a workflow command of GitHub Actions for each finding and warning, and one for the summary."""
    for finding in report.findings:
        level = _RULES[finding.severity][0].replace("note", "notice")
        title = f"{report.package} {report.new}: {finding.name}"
        place = f"file={_property(finding.file)},line={finding.line},title={_property(title)}"
        yield f"::{level} {place}::{_data(_explanation(finding))}"
    yield from (f"::warning::{_data(warning)}" for warning in report.warnings)
    yield f"::notice::{_data(report.summary)}"


def as_lines(report: CheckReport) -> Iterator[str]:
    """Yield the summary, the warnings, and then each change once with all its places."""
    yield report.summary
    yield from (f"Note: {warning}" for warning in report.warnings)
    for first, places in by_change(report):
        yield f"\n{first.severity}: {_explanation(first)}\n{', '.join(places)}"


def by_change(report: CheckReport) -> Iterator[tuple[CheckFinding, list[str]]]:
    """Yield one finding of each change, the gravest first, with every `file:line` that it touches."""

    def change(finding: CheckFinding) -> tuple[int, str]:
        return list(_RULES).index(finding.severity), finding.summary

    for _, group in groupby(sorted(report.findings, key=change), change):
        findings = list(group)
        yield findings[0], [f"{each.file}:{each.line}" for each in findings]


def _explanation(finding: CheckFinding) -> str:
    cited = "; ".join(each.citation for each in (finding.old, finding.new) if each)
    return strip_controls(" ".join(filter(None, (finding.summary, finding.replacement, cited and f"({cited})"))))


def _sarif_result(finding: CheckFinding) -> dict[str, Any]:
    place = {"artifactLocation": {"uri": quote(finding.file)}, "region": {"startLine": finding.line}}
    return {
        "ruleId": finding.severity,
        "level": _RULES[finding.severity][0],
        "message": _sarif_message(_explanation(finding)),
        "locations": [{"physicalLocation": place}],
    }


def _sarif_message(text: str) -> dict[str, str]:
    """Escape the square brackets of a link, and the braces of a placeholder."""
    return {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})}


def _data(text: str) -> str:
    return strip_controls(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
