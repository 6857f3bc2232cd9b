"""Evidence: lines of files as backends and tools give them, and their forms in the contract."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.texts import is_own_text
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import Excerpt, Hit, Kind
from sempkg_agent.retrieval.index import Passage


@dataclass(frozen=True)
class Span:
    """A range of lines, inclusive, in a file of one version of a package."""

    package: str
    version: str
    file: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.label} {self.file}:{self.start}-{self.end}"

    @property
    def label(self) -> str:
        return f"{self.package}@{self.version}"

    def is_in_file_of(self, other: "Span") -> bool:
        return (self.label, self.file) == (other.label, other.file)

    def covers(self, other: "Span") -> bool:
        return self.is_in_file_of(other) and self.start <= other.start <= other.end <= self.end


@dataclass(frozen=True)
class Claim(Span):
    """Where a model says that some text stands."""

    quote: str = ""


@dataclass(frozen=True)
class Evidence(Span):
    """Text that a search or a tool gave."""

    text: str
    title: str = ""
    kind: Kind = "other"
    is_aligned: bool = True
    """Whether `text` is exactly those lines. The original `sempkg` shifts, merges and cuts its excerpts."""
    note: str = ""
    """What changed here, in a question across two versions."""
    language: str = ""

    @classmethod
    def of(cls, passage: Passage) -> Self:
        place = passage.bundle.name, passage.bundle.version, passage.file, passage.start, passage.end
        language = passage.bundle.document(passage.file).language
        return cls(*place, passage.text, passage.title, passage.kind, language=language)

    def narrowed(self, start: int, end: int) -> "Evidence":
        """Return only lines `start` to `end`, or everything if the text is not aligned with its lines."""
        if not self.is_aligned:
            return self
        lines = self.text.split("\n")[start - self.start : end - self.start + 1]
        return replace(self, start=start, end=end, text="\n".join(lines))

    def rendered(self, side: str | None = None) -> str:
        """Format it for a model: a heading, then the lines, numbered if they are aligned."""
        lines = self.text.split("\n")
        numbered = [f"{number}|{line}" for number, line in enumerate(lines, self.start)]
        heading = [str(self), self.title and f"({self.title})", side and f"[{side} version]", *self.note.split()]
        return "\n".join([" ".join(filter(None, heading)), *(numbered if self.is_aligned else lines)])

    def as_seen(self) -> Finding:
        """Return it as a verified finding whose lines have not been read again."""
        about = {"kind": self.kind, "symbol": self.title or None, "explanation": self.title, "snippet": self.text}
        return as_failed(self).model_copy(update={**about, "check": "seen", "verified": True})


def as_failed(place: Span) -> Finding:
    """Return the finding for a citation that could not be verified."""
    return Finding(
        package=place.package,
        version=place.version,
        file=place.file,
        start_line=place.start,
        end_line=place.end,
        kind="other",
        snippet="",
        digest="",
        check="failed",
        verified=False,
    )


def as_hit(passage: Passage) -> Hit:
    return Hit(**_location_fields(passage), snippet=passage.text, score=round(passage.score, 4))


def as_excerpt(passage: Passage) -> Excerpt:
    """Return `passage` with its snippet read from the bundle."""
    return excerpt_of(passage.bundle, passage.bundle.document(passage.file), passage.start, passage.end, passage.title)


def as_finding(passage: Passage, explanation: str = "") -> Finding:
    """Return `passage` as a verified finding. Its snippet is read from the bundle, whatever the passage's text says."""
    document = passage.bundle.document(passage.file)
    return Finding(
        **_location_fields(passage),
        snippet=document.excerpt(passage.start, passage.end),
        explanation=explanation,
        digest=passage.bundle.digest,
        check="exact" if is_own_text(document, passage.start, passage.end) else "seen",
        verified=True,
    )


def excerpt_of(bundle: Bundle, document: Document, start: int, end: int, title: str | None = None) -> Excerpt:
    passage = Passage(bundle, document.path, start, end, document.kind, title or "", document.excerpt(start, end), 0.0)
    return Excerpt(**_location_fields(passage), snippet=passage.text)


def _location_fields(passage: Passage) -> dict[str, Any]:
    return {
        "package": passage.bundle.name,
        "version": passage.bundle.version,
        "file": passage.file,
        "start_line": passage.start,
        "end_line": passage.end,
        "kind": passage.kind,
        "symbol": passage.title or None,
        "url": passage.bundle.link(passage.file, passage.start, passage.end),
        "locator": passage.bundle.texts.locator(passage.file, passage.start),
    }
