"""Checking one citation against the bundle. A snippet is never the model's own text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.contract import Finding
from sempkg_agent.retrieval.excerpts import as_finding
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.scope import Scope

MAX_CITED_LINES = 200
MIN_MOVED_CHARS = 8  # a shorter quotation stands in too many places to say which was meant
MAX_OTHER_FILES = 5


@dataclass(frozen=True)
class Claim:
    """Where a model says that some text stands."""

    package: str
    version: str
    file: str
    start: int
    end: int
    quote: str = ""

    def __str__(self) -> str:
        return f"{self.package}@{self.version} {self.file}:{self.start}-{self.end}"

    def covers(self, other: "Claim") -> bool:
        is_same_file = (self.package, self.version, self.file) == (other.package, other.version, other.file)
        return is_same_file and self.start <= other.start <= other.end <= self.end


@dataclass
class Shown:
    """What the model has been given in this turn."""

    scope: Scope
    evidence: list[Passage] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def claims(self) -> dict[int, Claim]:
        return {
            n: Claim(p.bundle.name, p.bundle.version, p.file, p.start, p.end) for n, p in enumerate(self.evidence, 1)
        }


def check(claim: Claim, shown: Shown, *, reread: bool) -> Finding:
    bundles = {index.bundle.label: index.bundle for index in shown.scope.indexes}
    bundle = bundles.get(f"{normal_name(claim.package)}@{claim.version}")
    finding = bundle and (_reread(claim, bundle, shown) if reread else _seen(claim, bundle, shown))
    return finding or _unread(claim, bundle, "")


def _reread(claim: Claim, bundle: Bundle, shown: Shown) -> Finding | None:
    document = bundle.texts.get(claim.file)
    if document and 1 <= claim.start <= claim.end <= min(len(document.lines), claim.start + MAX_CITED_LINES):
        if claim.quote:
            holds = _pattern(claim.quote).search(document.excerpt(claim.start, claim.end)) is not None
        else:
            holds = any(given.covers(claim) for given in shown.claims.values())
        if holds:
            return _read(bundle, document, claim.start, claim.end, shown)
    if len(claim.quote) < MIN_MOVED_CHARS:
        return None
    places = list(_places(claim.quote, document))
    if not places:
        longest = max(map(str.strip, claim.quote.split("\n")), key=len)
        others = map(bundle.document, bundle.texts.containing(longest, MAX_OTHER_FILES))
        places = [place for other in others for place in _places(claim.quote, other)]
        if len(places) != 1:
            return None
    nearest = min(places, key=lambda place: abs(place[1] - claim.start))
    return _read(bundle, *nearest, shown).model_copy(update={"check": "relocated"})


def _seen(claim: Claim, bundle: Bundle, shown: Shown) -> Finding | None:
    for passage, given in zip(shown.evidence, shown.claims.values(), strict=True):
        if given == claim:
            return _unread(claim, bundle, passage.text)
    for output in shown.outputs if claim.quote else ():
        if f" {claim.file}:" in output and (match := _pattern(claim.quote).search(unnumbered(output))):
            return _unread(claim, bundle, match[0])
    return None


def unnumbered(text: str) -> str:
    """Without the line numbers that tools put in front."""
    return re.sub(r"(?m)^ *\d+\|", "", text)


def _pattern(quote: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(map(re.escape, quote.split())))


def _places(quote: str, document: Document | None) -> Iterator[tuple[Document, int, int]]:
    if document:
        for match in _pattern(quote).finditer(document.text):
            start = document.text.count("\n", 0, match.start()) + 1
            yield document, start, start + match[0].count("\n")


def _read(bundle: Bundle, document: Document, start: int, end: int, shown: Shown) -> Finding:
    around = (p for p in shown.evidence if p.bundle is bundle and p.file == document.path and p.start <= start <= p.end)
    title = next((passage.title for passage in around), "")
    return as_finding(Passage(bundle, document.path, start, end, document.kind, title, "", 0.0), explanation=title)


def _unread(claim: Claim, bundle: Bundle | None, seen: str) -> Finding:
    return Finding(
        package=claim.package,
        version=claim.version,
        file=claim.file,
        start_line=claim.start,
        end_line=claim.end,
        kind="other",
        snippet=seen,
        digest=bundle.digest if bundle else "",
        check="seen" if seen else "failed",
        verified=bool(seen),
    )
