"""Answers as Markdown. Text from documents and users is fenced or escaped, so that it stays text."""

import re

from sempkg_agent.contract import Excerpt, Result

_SPECIAL = re.compile(r"[\\`*\[\]<>&|~]|(?<![^\W_])_|_(?![^\W_])")
# Code comes first, so that `argv[1]` inside it is passed over.
_CODE_OR_REFERENCE = re.compile(
    r"^ *(?P<fence>`{3,}|~{3,}).*?(?:^ *(?P=fence)[`~]* *$|\Z)"
    r"|(?P<ticks>`+)[^\n]*?(?P=ticks)|\\.|\[(?P<number>\d{1,3})\](?!\()",
    re.DOTALL | re.MULTILINE,
)


def escaped(text: str) -> str:
    """`text` as one line in which nothing is markup."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def fenced(text: str, language: str = "") -> str:
    """`text` as a code block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def citation(excerpt: Excerpt) -> str:
    """`package@version path:lines`, as a link where there is one."""
    label = escaped(excerpt.citation + (f" ({excerpt.locator})" if excerpt.locator else ""))
    return f"[{label}](<{excerpt.url}>)" if excerpt.url else label


def render(result: Result) -> str:
    """The answer with each `[n]` written out, then its warnings and its sources."""

    def written_out(match: re.Match[str]) -> str:
        number = int(match["number"] or 0)
        return f"({citation(result.findings[number - 1])})" if 0 < number <= len(result.findings) else match[0]

    parts = [_CODE_OR_REFERENCE.sub(written_out, result.answer)]
    parts += [f"> **Note:** {escaped(warning)}" for warning in result.warnings]
    if result.findings:
        parts.append(f"### Sources ({len(result.findings)})")
        parts.append("\n".join(f"{n}. {citation(finding)}" for n, finding in enumerate(result.findings, 1)))
    return "\n\n".join(parts)
