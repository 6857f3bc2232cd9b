"""Finding the lines of a user's code that an upgrade touches. docs/guides/checking.md gives the rules and limits."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from typing import get_args

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.bundles.code.languages import dialect_of, is_javascript
from sempkg_agent.bundles.names import first_few
from sempkg_agent.check.advice import advice_on
from sempkg_agent.check.doubts import doubt_about
from sempkg_agent.check.program import Program, is_checked
from sempkg_agent.check.values import Use
from sempkg_agent.check.verdicts import Verdict, verdicts
from sempkg_agent.contract.checks import CheckFinding, CheckReport, CheckRequest, Severity
from sempkg_agent.diff import comparing, resolve_versions
from sempkg_agent.diff.differ import Differ
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.scope import Packages

MAX_FILE_CHARS = 2_000_000
MAX_PATHS_NAMED = 5
BLIND_SPOTS = (
    "Such a check cannot see changes of behaviour, of types or of options inside objects, names that are made at run "
    "time, or the class of a value that nothing declares."
)

_SEVERITIES = get_args(Severity)


def check(packages: Packages[Index], request: CheckRequest) -> CheckReport:
    """Check the request's files against two installed versions. Nothing is run, stored or read from a disk."""
    old, new = resolve_versions(packages, request.package, request.old, request.new)
    if foreign := next((each.bundle for each in (old, new) if not each.bundle.manifest.has_texts), None):
        raise UsageError(f"{foreign.label} was built by sempkg and holds parts of files. Add it from its source.")
    others = [path for path in request.files if not is_checked(path)]
    large = [path for path, text in request.files.items() if len(text) > MAX_FILE_CHARS]
    files = {path: request.files[path] for path in sorted(request.files.keys() - {*others, *large})}
    with comparing(old, new) as differ:
        program = Program(files, *differ.resolvers)
        program.scan()
        findings = _findings(program, differ)
        uses = sum(_count(each.uses) for each in program.scanners.values())
        warnings = list(_warnings(program, differ, others, large, uses))
    return CheckReport(
        package=new.bundle.name,
        old=old.bundle.version,
        new=new.bundle.version,
        findings=findings,
        files_read=len(files),
        uses_read=uses,
        summary=_summary(findings, len(files), uses, new.bundle.name),
        warnings=warnings,
    )


def _findings(program: Program, differ: Differ) -> list[CheckFinding]:
    """Return the findings by file and line. Of those about one thing on one line, only the gravest are kept."""
    verdicts_on, advise = cache(verdicts), cache(partial(advice_on, differ=differ))
    doubt = cache(partial(doubt_about, differ=differ))
    findings = []
    for path, scanner in sorted(program.scanners.items()):
        is_python = dialect_of(path) is PYTHON
        is_typed = not (is_python or is_javascript(path))
        found = [(use.line, each) for use in scanner.uses for each in verdicts_on(use._replace(line=0), is_typed)]
        unknown = (each for each in scanner.unresolved if each.is_option or each.name not in program.defined_names)
        found += [(each.line, verdict) for each in unknown if (verdict := doubt(each._replace(line=0), is_python))]
        gravest: dict[object, Verdict] = {}
        for line, verdict in sorted(found, key=lambda each: (each[0], _SEVERITIES.index(each[1].severity))):
            if gravest.setdefault((line, verdict.api.old.target, verdict.keyword), verdict) is verdict:
                advice = advise(verdict)
                told = verdict.as_removal() if advice.confirms_removal else verdict
                about = {"severity": told.severity, "name": told.api.name, "summary": told.summary}
                cited = {"replacement": advice.replacement, "old": advice.old, "new": advice.new}
                findings.append(CheckFinding(file=path, line=line, **about, **cited))
    return list(dict.fromkeys(findings))


def _count(uses: list[Use]) -> int:
    """Count each name once a line, and `a.b.c` as one."""
    return len({(use.line, use.api) for use in uses} - {(use.line, use.api.parent) for use in uses})


def _warnings(program: Program, differ: Differ, others: list[str], large: list[str], uses: int) -> Iterator[str]:
    old, new = differ.old, differ.new
    if old.label == new.label:
        yield f"Both sides are {new.label}, so nothing differs. Name two versions."
    elif differ.is_downgrade:
        yield f"{new.version} is older than {old.version}: this checks a downgrade."
    for path, problem in sorted(program.problems.items()):
        yield f"{path} {problem}, so uses in it may be missed."
    if others:
        yield f"Not Python, JavaScript or TypeScript, so not read: {first_few(others, MAX_PATHS_NAMED)}."
    if large:
        yield f"Over {MAX_FILE_CHARS:,} characters, so not read: {first_few(large, MAX_PATHS_NAMED)}."
    if missing := sorted(program.missing_modules):
        yield f"Imported, but not found in {old.label}, so not checked: {first_few(missing, MAX_PATHS_NAMED)}."
    if not program.scanners:
        yield "No file was read, so nothing was checked. Check the paths."
    elif not uses:
        yield (
            f"No use of {old.name} was found in the files read, so nothing was checked. "
            "If you use it through another package, check that package's code."
        )


def _summary(findings: list[CheckFinding], files: int, uses: int, package: str) -> str:
    counts = Counter(finding.severity for finding in findings)
    words: dict[Severity, str] = {"breaks": "breaking", "maybe": "that may break", "deprecated": "deprecated"}
    found = ", ".join(f"{counts[severity]:,} {words[severity]}" for severity in _SEVERITIES if counts[severity])
    read = f"{uses:,} use{'s' * (uses != 1)} of {package} in {files:,} file{'s' * (files != 1)}"
    return f"{f'Found {found}' if found else 'Nothing found'} among {read}. {BLIND_SPOTS}"
