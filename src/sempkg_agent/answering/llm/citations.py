"""Checking one citation. A snippet is never the model's own text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.contract.answers import Finding
from sempkg_agent.retrieval.evidence import Claim, Evidence, as_failed, as_finding
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.scope import ScopeOf, Searchable

MAX_CITED_LINES = 200
MIN_RELOCATED_CHARS = 8  # a shorter quotation stands in too many places to say which was meant
MAX_OTHER_FILES = 5

_WORD_BOUNDARY = r"(?a:(?<!\w)|(?!\w))"  # in ASCII only, since Chinese has no spaces to cut a quotation at


@dataclass
class EvidenceSet:
    """The evidence that the model has been shown in this turn."""

    scope: ScopeOf[Searchable]
    evidence: list[Evidence] = field(default_factory=list)
    from_tools: list[Evidence] = field(default_factory=list)
    asked: str = ""
    """The question, with the earlier ones and what was said of its scope."""

    @property
    def passages(self) -> list[Evidence]:
        return [*self.evidence, *self.from_tools]

    @property
    def text(self) -> str:
        """All that an answer may repeat. A tool's other words are left out, since they echo what the model gave it."""
        passages = (f"{each.file} {each.title} {each.note}\n{each.text}" for each in self.passages)
        return "\n".join([self.asked, *self.scope.labels, *passages])

    @property
    def claims(self) -> dict[int, Claim]:
        return {n: Claim(e.package, e.version, e.file, e.start, e.end) for n, e in enumerate(self.evidence, 1)}


def check_citation(claim: Claim, shown: EvidenceSet, *, reread: bool) -> Finding:
    """Return the finding for `claim`, verified or failed.

    With `reread` it is checked against the file, and otherwise against the evidence that was shown.
    """
    bundle = next((index.bundle for index in shown.scope.indexes if index.bundle.label == claim.label), None)
    if not bundle:
        return as_failed(claim)
    given = shown.passages
    if not isinstance(bundle, Bundle):  # an MCP backend has the files
        return _check_against_shown(claim, given) or as_failed(claim)
    finding = _check_against_file(claim, bundle, given) if reread else _check_against_shown(claim, given)
    return (finding or as_failed(claim)).model_copy(update={"digest": bundle.digest})


def mark_relocated(finding: Finding) -> Finding:
    """Mark an `exact` finding as `relocated`. Both promise the file's own lines, so a lesser check stays what it is."""
    return finding.model_copy(update={"check": "relocated"}) if finding.check == "exact" else finding


def _check_against_shown(claim: Claim, shown: Sequence[Evidence]) -> Finding | None:
    return seen.as_seen() if (seen := _find_in_shown(claim, shown)) else None


def _check_against_file(claim: Claim, bundle: Bundle, shown: Sequence[Evidence]) -> Finding | None:
    """Return the claimed lines if they hold the quotation, else the lines that do."""
    document = bundle.texts.get(claim.file)
    if document and 1 <= claim.start <= claim.end <= len(document.lines):
        was_shown = any(seen.covers(claim) for seen in shown)
        may_cite = was_shown or (claim.quote and claim.end - claim.start <= MAX_CITED_LINES)
        if may_cite and _quote_pattern(claim.quote).search(document.excerpt(claim.start, claim.end)):
            return _read_finding(bundle, document, claim.start, claim.end, shown)
    if len(claim.quote) < MIN_RELOCATED_CHARS:
        return None
    places = [(document, *span) for span in _quote_spans(claim.quote, document.text)] if document else []
    if not places:
        longest = max(map(str.strip, claim.quote.split("\n")), key=len)
        others = map(bundle.document, bundle.texts.containing(longest, MAX_OTHER_FILES))
        places = [(other, *span) for other in others for span in _quote_spans(claim.quote, other.text)]
        if len(places) != 1:
            return None
    return mark_relocated(_read_finding(bundle, *min(places, key=lambda place: abs(place[1] - claim.start)), shown))


def _find_in_shown(claim: Claim, shown: Sequence[Evidence]) -> Evidence | None:
    """Return the claimed lines, or else those with the quotation, going only by what was shown of the claimed file."""
    in_file = [seen for seen in shown if seen.is_in_file_of(claim)]
    for claimed in (seen.narrowed(claim.start, claim.end) for seen in in_file if seen.covers(claim)):
        if _quote_pattern(claim.quote).search(claimed.text):
            return claimed
    if len(claim.quote) < MIN_RELOCATED_CHARS:
        return None
    places = (each.narrowed(*span) for each in in_file for span in _quote_spans(claim.quote, each.text, each.start))
    return min(places, key=lambda place: abs(place.start - claim.start), default=None)


def _quote_pattern(quote: str) -> re.Pattern[str]:
    """Compile a pattern for `quote`. Spacing is free, but `return 3` does not match `return 30`."""
    return re.compile(_WORD_BOUNDARY + r"\s+".join(map(re.escape, quote.split())) + _WORD_BOUNDARY)


def _quote_spans(quote: str, text: str, line: int = 1) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each place where `quote` stands in `text`, which begins at `line`."""
    counted = 0
    for match in _quote_pattern(quote).finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        yield line, line + match[0].count("\n")


def _read_finding(bundle: Bundle, document: Document, start: int, end: int, shown: Sequence[Evidence]) -> Finding:
    cited = Claim(bundle.name, bundle.version, document.path, start, start)
    title = next((seen.title for seen in shown if seen.covers(cited)), "")
    return as_finding(Passage(bundle, document.path, start, end, document.kind, title, "", 0.0), explanation=title)
