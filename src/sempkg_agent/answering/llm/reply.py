"""Parsing a model's reply into a result, with its citations, names and numbers checked."""

import re
from pathlib import PurePosixPath

from sempkg_agent.answering.llm.citations import EvidenceSet, check_citation
from sempkg_agent.answering.llm.references import MARKER, NOTHING, PLACE, claim_at, parse_reply, split_citations
from sempkg_agent.answering.llm.unsupported import find_unsupported, marked
from sempkg_agent.answering.markdown import CODE, UNVERIFIED
from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.retrieval.evidence import Claim

SUMMARY_CHARS = 300

_NUMBERED = r"(?P<numbers>(?:\[\d{1,3}\])+)"
_REFERENCE = re.compile(rf"{PLACE}|{CODE}|(?<![\w\]]){_NUMBERED}", re.DOTALL | re.MULTILINE)
_REFUSAL = re.compile(
    r"\W*(?:(?:I['’]m |I am )?sorry\W+(?:but )?|unfortunately\W+)?I do(?:n['’]t| not) know", re.IGNORECASE
)
_CONTRAST = re.compile(r"\b(?:but|however|although|though)\b", re.IGNORECASE)
_DOCUMENT_SUFFIXES = {".md", ".mdx", ".rst", ".txt", ".html", ".json", ".toml", ".yaml", ".yml", ".cfg", ".ini"}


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
        parsed = parse_reply(text, shown)
        self._shown, self._max_findings, self._reread, self._drop = shown, max_findings, reread, drop
        self._claims = parsed.claims
        self._checked: dict[Claim, Finding] = {}
        self._findings: list[Finding] = []
        self._is_refusal = _is_refusal(parsed.prose)
        self._warnings: list[str] = []
        self.failed: list[str] = []
        """The citations that a corrective round should name."""
        prose = _REFERENCE.sub(self._rewrite_reference, parsed.prose).strip()
        faults = find_unsupported(prose, shown)
        self._prose = marked(prose, faults, drop=drop)
        self.unsupported = list(dict.fromkeys(name for names in faults.values() for name in names))
        self._is_supported = any(finding.verified for finding in self._findings)
        action = "removed" if drop else "marked unverified"
        if self.failed:
            self._warnings.append(f"Citations that do not hold were {action}: {'; '.join(dict.fromkeys(self.failed))}.")
        if self.unsupported:
            self._warnings.append(
                f"Names and numbers that no source holds were {action}: {', '.join(self.unsupported)}."
            )
        if self.lacks_backing:
            self._warnings.append("No citation supports this answer, so do not rely on it.")

    @property
    def lacks_backing(self) -> bool:
        """Whether it answers with no citation that holds."""
        return not (self._is_supported or self._is_refusal)

    @property
    def faults(self) -> int:
        """How much a corrective round could mend. A refusal needs none."""
        return 0 if self._is_refusal else len(self.failed) + len(self.unsupported) + self.lacks_backing

    def result(self) -> Result:
        return Result(
            status="not_found" if self._is_refusal else "answered" if self._is_supported else "incomplete",
            summary=self._prose.partition("\n")[0][:SUMMARY_CHARS],
            answer=self._prose,
            packages_searched=self._shown.scope.labels,
            findings=self._findings,
            warnings=list(dict.fromkeys(self._warnings)),
            unsupported=self.unsupported,
        )

    def warn(self, warning: str) -> None:
        self._warnings.append(warning)

    def was_moved(self, finding: Finding) -> bool:
        """Whether the model cited `finding` at other lines."""
        lines = finding.start_line, finding.end_line
        return all((claim.start, claim.end) != lines for claim, each in self._checked.items() if each == finding)

    def _rewrite_reference(self, match: re.Match[str]) -> str:
        if not (match["numbers"] or self._is_place(match)):
            return match[0]
        if self._is_refusal:
            return "" if match["numbers"] else match[0]
        if match["numbers"]:
            numbers = map(int, re.findall(r"\d+", match[0]))
            return "".join(
                self._cite(self._claims.get(n), "a reference" if n == NOTHING else f"[{n}]") for n in numbers
            )
        written = claim_at(match, self._shown)
        return self._cite(next((c for c in self._claims.values() if c and c.covers(written)), written), str(written))

    def _is_place(self, match: re.Match[str]) -> bool:
        """Whether `match` cites a file's lines. A host with its port does not, nor does a file of the asker's."""
        if not (path := match["path"]):
            return bool(match["package"])
        if any(f"/{each.file}".endswith(f"/{path}") for each in self._shown.passages):
            return True
        is_file = "/" in path or PurePosixPath(path).suffix in _DOCUMENT_SUFFIXES or language_of(path) is not None
        return is_file and path not in self._shown.asked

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
                if not finding.verified:
                    return UNVERIFIED
                self._warnings.append(f"Citations beyond the first {self._max_findings} were left out.")
                return ""
            self._findings.append(finding)
        return f"[{self._findings.index(finding) + 1}]"


def _is_refusal(prose: str) -> bool:
    """Whether a reply only declines. One that does not know a part, and cites for the rest, is an answer."""
    if not (opening := _REFUSAL.match(prose)):
        return False
    first_clause, *rest = re.split(r"[,;:.!\n—]|(?= but )", prose[opening.end() :], maxsplit=1)
    remainder = "".join(rest)
    cites = any(match["numbers"] or match["start"] for match in _REFERENCE.finditer(remainder))
    return not (cites and (first_clause.strip() or _CONTRAST.search(remainder)))
