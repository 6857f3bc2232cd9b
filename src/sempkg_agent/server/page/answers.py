"""Render an answer's Markdown as HTML, in which each `[n]` is a citation chip."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import PurePosixPath

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from sempkg_agent.answering.markdown import NUMBERS, UNVERIFIED, standing_alone
from sempkg_agent.contract.answers import Finding
from sempkg_agent.server.page.prose import markdown_parser, sanitise

_REFERENCES = re.compile(NUMBERS)
_CODE_ELEMENT = re.compile(r"<code>.*?</code>", re.DOTALL)
_MARKUP_OR_TEXT = re.compile(r"(?P<markup><[^>]*>|&#?\w+;)|[^<&]+")
_PENDING = '<span class="pending">…</span>'


def answer_html(
    text: str, findings: Sequence[Finding], quotations: Mapping[str, str], unsupported: Sequence[str]
) -> str:
    """Render a checked answer. `quotations` gives the HTML to show in place of a block of code with that text."""
    chips = {n: _chip(n, finding) for n, finding in enumerate(findings, 1)}
    tokens = _PARSER.parse(text, {"chip": lambda n: chips.get(n, f"[{n}]")})
    for token in tokens:
        if token.type == "fence" and (html := quotations.get(token.content.strip())):
            token.type, token.content = "html_block", html
    html = _html(tokens)
    return _highlighted(html, unsupported) if unsupported else html


def draft_html(text: str) -> str:
    """Render an answer that is still being written.

    Its references are unchecked and will be renumbered, so they show neither number nor source.
    """
    return _html(_PARSER.parse(text, {"chip": lambda _: _PENDING}))


def _html(tokens: list[Token]) -> str:
    return sanitise(_PARSER.renderer.render(tokens, _PARSER.options, {}), chips=True)


def _highlighted(html: str, unsupported: Sequence[str]) -> str:
    """Highlight each unsupported name within the code of sanitised HTML, where no flag can stand beside it."""
    names = standing_alone(unsupported)

    def in_text(match: re.Match[str]) -> str:
        return match["markup"] or names.sub(r"<mark>\g<0></mark>", match[0])

    return _CODE_ELEMENT.sub(lambda code: _MARKUP_OR_TEXT.sub(in_text, code[0]), html)


def _chip(number: int, finding: Finding) -> str:
    kind = "cite" if finding.verified else "cite unverified"
    location = escape(f"{PurePosixPath(finding.file).name}:{finding.start_line}") if finding.verified else "unverified"
    location = f"{finding.side} · {location}" if finding.side else location
    return (
        f'<button class="{kind}" data-n="{number}" title="{escape(finding.citation)}" '
        f'aria-label="Source {number} {location}"><span class="number">{number}</span> '
        f'<span class="place">{location}</span></button>'
    )


def _citation_rule(state: StateInline, silent: bool) -> bool:
    """Parse `[n]` into chips, as an inline rule of markdown-it."""
    match = _REFERENCES.match(state.src, state.pos, state.posMax)
    if not match or silent or state.linkLevel:
        return False
    state.push("html_inline", "", 0).content = "".join(state.env["chip"](int(n)) for n in re.findall(r"\d+", match[0]))
    state.pos = match.end()
    return True


_PARSER = markdown_parser(html=False).disable("reference")  # or `[1]: address` would turn citations into links
_PARSER.inline.ruler.before("link", "references", _citation_rule)
_PARSER.add_render_rule(
    "text",
    lambda _, tokens, at, *__: escape(tokens[at].content).replace(UNVERIFIED, '<span class="flag">unverified</span>'),
)
