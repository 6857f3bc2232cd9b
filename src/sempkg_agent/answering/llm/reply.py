"""Parsing a model's reply into a result, with every citation checked and renumbered."""

import re
from dataclasses import replace

from sempkg_agent.answering.llm.citations import EvidenceSet, check_citation
from sempkg_agent.answering.markdown import CODE, NUMBERS
from sempkg_agent.bundles.names import normal_name, normal_version
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.retrieval.evidence import Claim

MARKER = "<citations>"
UNVERIFIED = "(unverified)"
SUMMARY_CHARS = 300

_LOCATION = (
    r"(?P<package>[\w./-]{1,100})@(?P<version>[\w.+!-]{1,60}) (?P<file>%s):(?P<start>\d{1,9})(?:[-–](?P<end>\d{1,9}))?"
)
_ENTRY = re.compile(r"^\W{0,4}\[(?P<number>\d{1,3})\]\W{1,3}" + _LOCATION % r"[^\n]+?" + r".*$", re.MULTILINE)
_WRITTEN_OUT = r"(?P<tick>`)?" + _LOCATION % r"[^\s`]{1,300}?" + r"(?(tick)`)"
_REFERENCE = re.compile(f"{_WRITTEN_OUT}|{CODE}|{NUMBERS}", re.DOTALL | re.MULTILINE)
_MARKER = re.compile(f"{CODE}|(?P<marker>{MARKER})", re.DOTALL | re.MULTILINE)
_QUOTING = re.compile(r"^(?: *> ?)?(?: *\d+\|)?", re.MULTILINE)  # with the line numbers that tools put in front
_WRAPPED = re.compile(r'\A(?:`{3,}\w*\n(.+)\n`{3,}|`([^`]+)`|["“]([^"“”]+)["”])\Z', re.DOTALL)
_TRAILING_ELLIPSIS = re.compile(r"\s(?:\.{3}|…)\Z")
_HEADED_LIST = re.compile(
    r"\n[#* ]{0,8}(?:sources|citations|references)[:* ]{0,4}\n(?P<listed>(?:\n|(?:[-*] )?\[\d.*\n| *>.*\n)+)\Z",
    re.IGNORECASE,
)
_OTHER_STYLE = re.compile(
    CODE + r"| ?(?:【(?P<wide>\d{1,3})(?:†[^】\n]{0,40})?】|\[(?:\^|[Ss]ource )(?P<worded>\d{1,3})\])",
    re.DOTALL | re.MULTILINE,
)
_REFUSAL = re.compile(
    r"\W*(?:(?:I['’]m |I am )?sorry\W+(?:but )?|unfortunately\W+)?I do(?:n['’]t| not) know", re.IGNORECASE
)


def split_citations(text: str) -> tuple[str, str]:
    """Split a reply into its prose and the list of citations after it."""
    marker = next((match for match in _MARKER.finditer(text) if match["marker"]), None) if MARKER in text else None
    return (text[: marker.start()], text[marker.end() :].partition("</citations>")[0]) if marker else (text, "")


class Draft:
    """The prose of a reply as it arrives, without the list of citations."""

    def __init__(self) -> None:
        self._text = ""
        self.sent = 0

    def add(self, text: str) -> str:
        """Append `text`, and return what can now be shown. The possible start of the marker is held back."""
        self._text += text
        prose = split_citations(self._text)[0]
        held = next((size for size in range(len(MARKER) - 1, 0, -1) if prose.endswith(MARKER[:size])), 0)
        fresh = prose[self.sent : len(prose) - held]
        self.sent += len(fresh)
        return fresh


class Review:
    """One reply, checked. Findings are numbered in the order in which the prose first cites them."""

    def __init__(self, text: str, shown: EvidenceSet, max_findings: int, *, reread: bool, drop: bool) -> None:
        prose, listed = _normalize_citations(*split_citations(text))
        self._shown, self._max_findings, self._reread, self._drop = shown, max_findings, reread, drop
        self._claims = shown.claims | _listed_claims(listed)
        self._checked: dict[Claim, Finding] = {}
        self._findings: list[Finding] = []
        self._is_refusal = bool(_REFUSAL.match(prose))
        self._warnings: list[str] = []
        self.failed: list[str] = []
        """What a corrective round should name."""
        self._prose = _REFERENCE.sub(self._rewrite_reference, prose).strip()
        self._is_supported = any(finding.verified for finding in self._findings)
        if self.failed:
            action = "removed" if drop else "marked unverified"
            self._warnings.append(f"Citations that do not hold were {action}: {'; '.join(dict.fromkeys(self.failed))}.")
        if not (self._is_supported or self._is_refusal):
            self._warnings.append("No citation supports this answer, so do not rely on it.")
            self.failed = self.failed or ["none was given"]

    def result(self) -> Result:
        return Result(
            status="not_found" if self._is_refusal else "answered" if self._is_supported else "incomplete",
            summary=self._prose.partition("\n")[0][:SUMMARY_CHARS],
            answer=self._prose,
            packages_searched=self._shown.scope.labels,
            findings=self._findings,
            warnings=list(dict.fromkeys(self._warnings)),
        )

    def was_moved(self, finding: Finding) -> bool:
        """Whether the model cited `finding` at other lines."""
        lines = finding.start_line, finding.end_line
        return all((claim.start, claim.end) != lines for claim, each in self._checked.items() if each == finding)

    def _rewrite_reference(self, match: re.Match[str]) -> str:
        if not (match["package"] or match["numbers"]):
            return match[0]
        if self._is_refusal:
            return match[0] if match["package"] else ""
        if match["numbers"]:
            return "".join(self._cite(self._claims.get(int(n)), f"[{n}]") for n in re.findall(r"\d+", match[0]))
        written = _claim(match)
        return self._cite(next((c for c in self._claims.values() if c.covers(written)), written), str(written))

    def _cite(self, claim: Claim | None, written: str) -> str:
        if not claim:
            self.failed.append(f"{written} cites nothing")
            return "" if self._drop else UNVERIFIED
        if claim not in self._checked:
            self._checked[claim] = check_citation(claim, self._shown, reread=self._reread)
        finding = self._checked[claim]
        if not finding.verified:
            self.failed.append(str(claim))
            if self._drop:
                return ""
        if finding not in self._findings:
            if len(self._findings) == self._max_findings:
                self._warnings.append(f"Citations beyond the first {self._max_findings} were left out.")
                return ""
            self._findings.append(finding)
        return f"[{self._findings.index(finding) + 1}]"


def _normalize_citations(prose: str, listed: str) -> tuple[str, str]:
    """Rewrite other citation styles into ours: `【1】`, `[^1]`, `[Source 1]`, and a closing list under "Sources:"."""
    if not listed and (headed := _HEADED_LIST.search(f"{prose}\n")) and _ENTRY.search(headed["listed"]):
        prose, listed = prose[: headed.start()], headed["listed"]
    return _OTHER_STYLE.sub(_normalize_reference, prose), listed


def _normalize_reference(match: re.Match[str]) -> str:
    return f" [{number}]" if (number := match["wide"] or match["worded"]) else match[0]


def _strip_quote(quote: str) -> str:
    """Remove the marks that a model puts around a quotation, or after it."""
    return _TRAILING_ELLIPSIS.sub("", _WRAPPED.sub(r"\1\2\3", quote))


def _listed_claims(listed: str) -> dict[int, Claim]:
    entries = list(_ENTRY.finditer(listed))
    ends = [entry.start() for entry in entries[1:]]
    claims = {}
    for entry, end in zip(entries, [*ends, len(listed)], strict=False):
        quote = _strip_quote(_QUOTING.sub("", listed[entry.end() : end]).strip())
        claims[int(entry["number"])] = replace(_claim(entry), quote=quote)
    return claims


def _claim(location: re.Match[str]) -> Claim:
    package, version = normal_name(location["package"]), normal_version(location["version"])
    return Claim(package, version, location["file"], int(location["start"]), int(location["end"] or location["start"]))
