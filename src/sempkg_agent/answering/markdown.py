"""Answers as Markdown. Text from documents and users is fenced or escaped, so that it stays text."""

import re
from collections.abc import Iterable
from textwrap import dedent

from sempkg_agent.contract.answers import Clarification, Finding, Result
from sempkg_agent.contract.base import strip_controls
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.retrieval.chunking import HEADING_SEPARATOR
from sempkg_agent.retrieval.markup import ROLE

MAX_SHOWN_CHARS = 6_000  # of one quotation; only a single enormous line reaches it
UNVERIFIED = "(unverified)"

_SPECIAL = re.compile(r"[\\`*\[\]<>&|~]|(?<![^\W_])_|_(?![^\W_])")
_SPAN_OR_SPECIAL = re.compile(f"(?P<span>(?<!`)`[^`]+`(?!`))|{_SPECIAL.pattern}")
# Code comes first, so that `argv[1]` inside it is passed over.
CODE = r"^ *(?P<fence>`{3,}|~{3,}).*?(?:^ *(?P=fence)[`~]* *$|\Z)|(?P<ticks>`+)[^\n]*?(?P=ticks)|\\."
NUMBERS = r"(?<![\w\]])(?P<numbers>(?:\[\d{1,3}(?:, ?\d{1,3})*\])+)(?!\((?!unverified))"
_CODE_OR_REFERENCE = re.compile(f"{CODE}|{NUMBERS}", re.DOTALL | re.MULTILINE)


def escaped(text: str) -> str:
    """Return `text` as one line in which nothing is markup."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def escaped_around_code(text: str) -> str:
    """Escape `text` as `escaped` does, but keep what stands between two backticks as code."""
    return _SPAN_OR_SPECIAL.sub(lambda match: match["span"] or f"\\{match[0]}", " ".join(text.split()))


def fenced(text: str, language: str = "") -> str:
    """Return `text` as a code block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def citation(excerpt: Excerpt) -> str:
    """Format `package@version path:lines`, as a link where there is one, after its side if it has one."""
    label = escaped(excerpt.citation + (f" ({excerpt.locator})" if excerpt.locator else ""))
    side = f"{excerpt.side}: " if isinstance(excerpt, Finding) and excerpt.side else ""
    if isinstance(excerpt, Finding) and not excerpt.verified:
        return f"{side}unverified: {label}"
    return side + (f"[{label}](<{excerpt.url}>)" if excerpt.url else label)


def quotation(excerpt: Excerpt, references: str, language: str = "") -> str:
    """Format an excerpt as Markdown: its title, `references`, and its snippet in a fence."""
    text = dedent(excerpt.snippet)
    if len(text) > MAX_SHOWN_CHARS:
        text = f"{text[:MAX_SHOWN_CHARS]} […]"
    title = HEADING_SEPARATOR.join((excerpt.symbol or excerpt.file).split(HEADING_SEPARATOR)[-2:])
    title = re.sub(ROLE, r"\g<text>", title)
    return f"**{escaped(title)}** {references}\n\n{fenced(text, language)}"


def confidence_note(confidence: float) -> str:
    """Say how sure a quoted answer is. That its lines are verified does not make it right."""
    return f"Confidence that these lines answer the question: {min(confidence, 0.99):.0%}."


def standing_alone(names: Iterable[str]) -> re.Pattern[str]:
    """Compile a pattern for any of `names`, where it is not part of a longer name or number."""
    return re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])")


def without_references(answer: str) -> str:
    """Remove each `[n]` that stands outside code."""
    return _CODE_OR_REFERENCE.sub(lambda match: "" if match["numbers"] else match[0], answer)


def render(result: Result | Clarification, *, lists_sources: bool = True) -> str:
    """Render the warnings, the answer with each `[n]` written out, its sources and what is related."""
    notes = [f"> **Note:** {escaped(warning)}" for warning in result.warnings]
    if isinstance(result, Clarification):
        asked = ["## Clarification needed", escaped(result.question), escaped(result.rationale), *notes]
        return strip_controls("\n\n".join(filter(None, asked)))
    findings = dict(enumerate(result.findings, 1))

    def written_out(match: re.Match[str]) -> str:
        numbers = [int(number) for number in re.findall(r"\d+", match["numbers"] or "")]
        if not numbers or any(number not in findings for number in numbers):
            return match[0]
        return f"({'; '.join(citation(findings[number]) for number in numbers)})"

    parts = [*notes, _CODE_OR_REFERENCE.sub(written_out, result.answer)]
    if result.findings and lists_sources:
        parts.append(f"### Sources ({len(result.findings)})")
        parts.append("\n".join(f"{n}. {citation(finding)}" for n, finding in enumerate(result.findings, 1)))
    if result.findings and result.confidence is not None:
        parts.append(confidence_note(result.confidence))
    if result.related and result.findings:
        parts += [
            "### Also see",
            "\n".join(f"- {citation(each)} {escaped(each.symbol or '')}".rstrip() for each in result.related),
        ]
    elif result.related:
        parts += ["### Nearest passages", *(quotation(each, f"({citation(each)})") for each in result.related)]
    return strip_controls("\n\n".join(parts))
