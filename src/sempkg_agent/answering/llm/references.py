"""The many ways in which models write references, brought into ours: `[n]` in the prose, and a list of places."""

import re
from dataclasses import dataclass, replace

from sempkg_agent.answering.llm.citations import EvidenceSet
from sempkg_agent.answering.markdown import CODE
from sempkg_agent.bundles.names import normal_name, normal_version
from sempkg_agent.contract.answers import MAX_FINDINGS
from sempkg_agent.retrieval.evidence import Claim
from sempkg_agent.retrieval.terms import is_english

MARKER = "<citations>"
NOTHING = 0  # the number of no passage, for a reference that cannot be read

_FLAGS = re.DOTALL | re.MULTILINE
_LABEL = r"(?P<package>[\w./-]{1,100})@(?P<version>[\w.+!-]{1,60})"
_LINES = r"(?::L?|#L|,? \(?lines? )(?P<start>\d{1,9})(?: ?[-–] ?L?(?P<end>\d{1,9}))?"
_FILE = r"[\w./-]{1,300}\.[A-Za-z]\w{0,7}"
PLACE = (
    rf"(?P<tick>`)?(?:{_LABEL} (?P<file>[^\s`]{{1,300}}?)|(?<![\w./:@-])(?P<path>{_FILE})){_LINES}(?(tick)`)"
    r"(?![\w/])"
)
"""A place written out in prose, with or without its package."""
_LISTED_PLACE = re.compile(rf"\W{{0,4}}(?:{_LABEL}[`*]*[ ,:]+`?(?P<file>[^\n]+?)|(?P<path>{_FILE}))`?{_LINES}")

_WORD = r"(?i:(?:source|ref(?:erence)?|evidence|citation|doc(?:ument)?|passage)s?[:.]? ?)"
_NUMBERS = rf"\d{{1,9}}(?: ?(?:[-–—,;，、&]|, and|and|to) ?[\^#]?{_WORD}?\d{{1,9}})*"
_BRACKETED = (
    rf"\\?[\[【［]{{1,2}} ?[\^#]?{_WORD}?(?P<numbers>{_NUMBERS})(?:[†:][^\]】\n]{{0,40}})? ?\\?[\]】］]{{1,2}}"
    r"(?:\((?!unverified)[^()\s]{1,300}\))?"
)
_ANY_STYLE = re.compile(
    rf"(?:(?<![\w.])(?P<word>[\w.]{{0,80}}\w))?(?:{_BRACKETED}|\({_WORD}(?P<worded>{_NUMBERS})\))|{CODE}", _FLAGS
)
_MARKER = re.compile(f"{CODE}|(?P<marker>{MARKER})", _FLAGS)
_HEADING = r"[#*_ <]{0,8}(?i:(?:source|citation|reference|footnote)s?)[:*_> ]{0,5}"
_ENTRY_START = r"[-*> ]{0,4}(?:[\[【(]\^?(?i:source )?(?P<number>\d{1,9})[\]】)]|(?P<item>\d{1,3})[.):](?!\d))"
_ENTRY = re.compile(rf"^(?:{_HEADING})?{_ENTRY_START}(?P<rest>.*)", re.MULTILINE)
_LIST_START = re.compile(rf"^(?P<heading>{_HEADING}\n*(?:```\w*\n)?)?(?={_ENTRY_START}(?P<rest>[^\n]*))|{CODE}", _FLAGS)
_LIST = re.compile(r"(?P<listed>.*(?:\n+(?:[-*] |[> ]|[\[【(]\^?\d|\d+[.):]).*)*)(?:\n+</\w+>|\n```$)?", re.MULTILINE)
# A small model may copy its request in place of answering. The numbers in that are not its references.
_ECHO = re.compile(rf"(?P<echo>^<evidence>.*?(?:</evidence>|\Z)|^\[\d+\] \S+@[^\n]*(?:\n\d+\|[^\n]*)+)|{CODE}", _FLAGS)
_LABELLED_PLACE = re.compile(rf"^\[(?P<number>\d{{1,3}})\] {PLACE}|{CODE}", _FLAGS)
_NAMES_A_PLACE = re.compile(rf"\W{{0,4}}(?:{_LABEL}|{_FILE}|\w+://)|:")
_QUOTING = re.compile(r"^(?: *> ?)?(?: *\d+\|)?", re.MULTILINE)  # with the line numbers that tools put in front
_WRAPPED = re.compile(r'\A(?:`{3,}\w*\n(.+)\n`{3,}|`([^`]+)`|["“]([^"“”]+)["”])\Z', re.DOTALL)
_TRAILING_ELLIPSIS = re.compile(r"\s(?:\.{3}|…)\Z")


def split_citations(text: str) -> tuple[str, str]:
    """Split a reply into its prose and the list of citations after it."""
    marker = next((match for match in _MARKER.finditer(text) if match["marker"]), None) if MARKER in text else None
    return (text[: marker.start()], text[marker.end() :].partition("</citations>")[0]) if marker else (text, "")


@dataclass(frozen=True)
class Parsed:
    prose: str
    claims: dict[int, Claim | None]
    """What each number stands for. A listed entry takes its number from the evidence, even if it cannot be read."""


def parse_reply(text: str, shown: EvidenceSet) -> Parsed:
    """Return a reply's prose, with every numbered reference as `[n]`, and the places that the numbers stand for."""
    prose, listed = split_citations(text)
    prose, stray = _split_stray_lists(_ECHO.sub(lambda match: "" if match["echo"] else match[0], prose))
    claims: dict[int, Claim | None] = dict(shown.claims)
    for labelled in filter(lambda match: match["number"], _LABELLED_PLACE.finditer(prose)):
        claims[int(labelled["number"])] = claim_at(labelled, shown)
    prose = _LABELLED_PLACE.sub(lambda match: f"[{match['number']}]" if match["number"] else match[0], prose)
    for each in (*stray, listed):
        claims |= _listed_claims(each, shown)
    return Parsed(_ANY_STYLE.sub(lambda match: _in_our_style(match, shown), prose), claims | {NOTHING: None})


def claim_at(place: re.Match[str], shown: EvidenceSet) -> Claim:
    """Return the claim of a written place. Without a package, it is that of the one file shown under that name."""
    start, end = int(place["start"]), int(place["end"] or place["start"])
    if place["package"]:
        return Claim(normal_name(place["package"]), normal_version(place["version"]), place["file"], start, end)
    files = {(e.package, e.version, e.file) for e in shown.passages if f"/{e.file}".endswith(f"/{place['path']}")}
    if len(files) == 1:
        return Claim(*files.pop(), start, end)
    package, _, version = (shown.scope.labels[0] if len(shown.scope.labels) == 1 else "?@?").rpartition("@")
    return Claim(package, version, place["path"], start, end)


def _split_stray_lists(text: str) -> tuple[str, list[str]]:
    """Split off the lists of sources that stand elsewhere than after our marker."""
    prose, lists, end = "", [], 0
    for start in _LIST_START.finditer(text):
        if start.start() >= end and _begins_list(start) and (found := _LIST.match(text, start.end())):
            prose, end = prose + text[end : start.start()], found.end()
            lists.append(found["listed"])
    return prose + text[end:], lists


def _begins_list(start: re.Match[str]) -> bool:
    """Whether a numbered line lists a source: under a heading, or as the place of an earlier reference."""
    if start["heading"]:
        return bool(re.search(r"[^\W\d]", start["rest"]))
    number, before = start["number"], start.string[: start.start()]
    return bool(number and _NAMES_A_PLACE.match(start["rest"]) and re.search(rf"\b{number}\b", before))


def _in_our_style(match: re.Match[str], shown: EvidenceSet) -> str:
    written, word = match["numbers"] or match["worded"], match["word"] or ""
    if not written or (word and _is_subscript(word, written, shown)):
        return match[0]
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?(?:[-–—]|to) ?(\d+))?", written):
        span = range(int(first), int(last or first) + 1)
        numbers += span if 0 < len(span) <= MAX_FINDINGS and span[-1] < 1_000 else [NOTHING]
    return f"{word}{' ' * bool(word)}{''.join(f'[{number}]' for number in numbers)}"


def _is_subscript(word: str, numbers: str, shown: EvidenceSet) -> bool:
    """Tell `argv[1]` from `instead[1]`. What could be either is taken for a reference, and so is checked."""
    if len(numbers) > 1 or not (word.isascii() and word[0].isalpha()):
        return False
    return numbers == "0" or f"{word}[" in shown.text or not is_english(word)


def _listed_claims(listed: str, shown: EvidenceSet) -> dict[int, Claim | None]:
    entries = [entry for entry in _ENTRY.finditer(listed) if not entry[0].lstrip().startswith(">") or _place(entry)]
    claims: dict[int, Claim | None] = {}
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        number = int(entry["number"] or entry["item"])
        if place := _place(entry):
            quoted = _QUOTING.sub("", listed[entry.end() : following.start() if following else None]).strip()
            claims[number] = replace(claim_at(place, shown), quote=_strip_quote(quoted))
        elif not _names_only_its_file(entry["rest"], shown.claims.get(number)):
            claims[number] = None
    unread = re.findall(r"\[(\d{1,3})\] ?[^\s\[\],.]", re.sub(r"(?m)^ *>.*", "", listed))
    return dict.fromkeys(set(map(int, unread)) - {int(e["number"] or e["item"]) for e in entries}) | claims


def _place(entry: re.Match[str]) -> re.Match[str] | None:
    return _LISTED_PLACE.match(entry["rest"])


def _names_only_its_file(entry: str, evidence: Claim | None) -> bool:
    """Whether an entry says no more than the evidence of its number does."""
    words = {word.strip("`*:,.()") for word in entry.split()} - {""}
    return evidence is not None and words <= {evidence.label, evidence.file}


def _strip_quote(quote: str) -> str:
    """Remove the marks that a model puts around a quotation, or after it."""
    return _TRAILING_ELLIPSIS.sub("", _WRAPPED.sub(r"\1\2\3", quote))
