"""Writing answers without a model: quotations of the passages that answer, a comparison of versions, or a refusal."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from sempkg_agent.answering.markdown import escaped, escaped_around_code, quotation
from sempkg_agent.backends.base import Retrieved
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.diff.evidence import ChangeSummary
from sempkg_agent.retrieval.scope import ScopeOf, Searchable
from sempkg_agent.retrieval.well_known import how_to_add

NOTHING_ANSWERS = "I don't know: nothing in the packages searched answers this."
NOT_SURE = "I don't know: I am not sure that any passage answers this."
QUOTED_PER_SIDE = 2

_SECTION = "### "


def quoted(
    findings: list[Finding], retrieved: Retrieved, scope: ScopeOf[Searchable], inventory: str, warnings: list[str]
) -> Result:
    """Return the answer that consists of `findings`, the checked start of what was `retrieved`. With none, refuse."""
    absent = [f"{name} is not installed. {how_to_add(name)}" for name in scope.absent_packages]
    if findings:
        languages = [each.language for each in retrieved.evidence]
        result = _of_quotations(findings, languages, scope.labels, [*absent, *warnings])
    elif absent:
        result = _not_found(" ".join(absent), scope.labels, warnings, inventory)
    elif retrieved.related:
        result = _not_found(NOT_SURE, scope.labels, warnings)
    else:
        result = _not_found(NOTHING_ANSWERS, scope.labels, warnings, inventory)
    confidence = retrieved.confidence and round(retrieved.confidence, 3)
    return result.model_copy(update={"confidence": confidence, "related": list(retrieved.related)})


def _of_quotations(findings: list[Finding], languages: list[str], searched: list[str], warnings: list[str]) -> Result:
    lead = f"From {', '.join(dict.fromkeys(finding.label for finding in findings))}:"
    numbered = enumerate(zip(findings, languages, strict=False), 1)
    return Result(
        status="answered",
        summary=f"Quoted from {', '.join(finding.citation for finding in findings)}.",
        answer="\n\n".join([escaped(lead), *(quotation(each, f"[{n}]", language) for n, (each, language) in numbered)]),
        packages_searched=searched,
        findings=findings,
        warnings=warnings,
    )


def _not_found(summary: str, searched: list[str], warnings: list[str], inventory: str = "") -> Result:
    answer = "\n\n".join(filter(None, (escaped_around_code(summary), escaped(inventory))))
    return Result(status="not_found", summary=summary, answer=answer, packages_searched=searched, warnings=warnings)


def quoted_comparison(
    changes: ChangeSummary, scope: ScopeOf[Searchable], inventory: str, warnings: list[str], most: int
) -> Result:
    """Write the answer across two versions: the changes as a list, then what each side says, in `most` findings."""
    warnings = [*warnings, *changes.warnings]
    if changes.refusal:
        return _not_found(changes.refusal, scope.labels, warnings, inventory)
    quoted = _select_quotations(changes, [index.bundle.version for index in scope.indexes])
    cited = _Citations(most)
    numbered = takewhile(lambda each: each[1], ((point, cited.add(point.findings)) for point in changes.points))
    lines = [f"- {escaped_around_code(point.text)} {marks}" for point, marks in numbered]
    lines += [f"- {escaped_around_code(other)}" for other in changes.others[len(lines) :]]
    shown = [finding for finding in (quoted if changes.listed is None else ()) if cited.add([finding])]
    if not cited.findings:
        note = f"No change of that kind was found. {changes.tally}" if changes.listed is not None else changes.tally
        return _not_found(NOTHING_ANSWERS, scope.labels, [*warnings, *filter(None, [note])], inventory)
    old, new = scope.labels
    lead = [
        escaped(
            f"From {new} (new) back to {old} (old):" if changes.is_downgrade else f"From {old} (old) to {new} (new):"
        ),
        "\n".join(lines),
        _some_of(len(lines), changes),
        escaped_around_code(changes.tally),
    ]
    return Result(
        status="answered",
        summary=f"Quoted from {', '.join(finding.citation for finding in cited.findings)}.",
        answer="\n\n".join(filter(None, [*lead, _introduction(scope, shown, cited), *_sections(scope, shown, cited)])),
        packages_searched=scope.labels,
        findings=cited.findings,
        warnings=warnings,
    )


def _some_of(shown: int, changes: ChangeSummary) -> str:
    """Say how many changes there are, if not all are shown. Those of the code are counted as `diff` counts them."""
    listed, entries = changes.listed or 0, changes.listed_entries
    if listed <= shown:
        return ""
    split = f" ({listed - entries:,} in the code, {entries:,} in the changelog)" if entries else ""
    return (
        f"These are {shown:,} of {listed:,} such changes{split}, the most used first. "
        "Ask for all of them to see the rest."
    )


def lead_of(answer: str) -> str:
    """Return the part of a comparison's answer before its quotations."""
    return answer.partition(f"\n\n{_SECTION}")[0]


class _Citations:
    """Numbers the findings of one answer, up to a limit."""

    def __init__(self, most: int) -> None:
        self.findings: list[Finding] = []
        self._numbers: dict[str, int] = {}
        self._most = most

    def add(self, findings: Sequence[Finding]) -> str:
        """Number `findings` and return their references, or nothing if not all fit.

        The first findings of an answer are cut to fit instead.
        """
        fresh = [finding for finding in findings if finding.citation not in self._numbers]
        if self.findings and len(self.findings) + len(fresh) > self._most:
            return ""
        for finding in fresh[: self._most]:
            self.findings.append(finding)
            self._numbers[finding.citation] = len(self.findings)
        return "".join(f"[{self.number(each)}]" for each in findings if each.citation in self._numbers)

    def number(self, finding: Finding) -> int:
        return self._numbers[finding.citation]


def _select_quotations(changes: ChangeSummary, versions: list[str]) -> Iterator[Finding]:
    """Yield the lines of the first change and the best passages, a side at a time so that both find room."""
    first = next((point.findings for point in changes.points if not point.is_quotation), ())
    sides: dict[str, list[Finding]] = {version: [] for version in versions}
    for finding in (*first, *changes.passages):
        if not any(_overlap(finding, other) for other in sides[finding.version]):
            sides[finding.version].append(finding)
    for rank in range(QUOTED_PER_SIDE):
        yield from (side[rank] for side in sides.values() if rank < len(side))


def _overlap(one: Finding, other: Finding) -> bool:
    return one.file == other.file and one.start_line <= other.end_line and other.start_line <= one.end_line


def _introduction(scope: ScopeOf[Searchable], quoted: list[Finding], cited: _Citations) -> str:
    """Introduce the quotations, and say if a side has none or both say the same."""
    remarks = []
    for label in scope.labels if quoted else ():
        if alone := _only_in(label, quoted):
            remarks.append(f"Passages from {escaped(label)}: {cited.add(alone)}.")
        elif all(finding.label != label for finding in cited.findings):
            remarks.append(f"Nothing is cited from {escaped(label)}.")
    if unchanged := [finding for finding in quoted if _same_in_other_version(finding, quoted)]:
        remarks.append(f"These passages read the same in both versions: {cited.add(unchanged)}.")
    return " ".join(remarks)


def _sections(scope: ScopeOf[Searchable], quoted: list[Finding], cited: _Citations) -> Iterator[str]:
    for label, side in scope.sides.items():
        if alone := _only_in(label, quoted):
            yield f"{_SECTION}{side.title()}: {escaped(label)}"
            yield from (quotation(finding, f"[{cited.number(finding)}]") for finding in alone)
    unchanged = [
        (old, new) for old in quoted if old.label == scope.labels[0] and (new := _same_in_other_version(old, quoted))
    ]
    if unchanged:
        yield f"{_SECTION}The same in both"
        yield from (quotation(new, f"[{cited.number(old)}][{cited.number(new)}]") for old, new in unchanged)


def _only_in(label: str, quoted: list[Finding]) -> list[Finding]:
    """Return the quotations from one version that the other does not repeat."""
    return [each for each in quoted if each.label == label and not _same_in_other_version(each, quoted)]


def _same_in_other_version(finding: Finding, others: list[Finding]) -> Finding | None:
    return next((each for each in others if each.label != finding.label and each.snippet == finding.snippet), None)
