"""Render a fragment of reStructuredText as readable HTML, Sphinx's roles and directives included.

No directive is ever run: each is disguised as a comment before parsing, and laid out here. So a document can read no
file, and one that docutils does not know loses none of its words.
"""

import re
from collections.abc import Callable
from html import escape
from textwrap import dedent

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from sempkg_agent.server.page.highlighting import code_block

CODE_DIRECTIVES = {"code", "code-block", "sourcecode", "doctest", "testcode", "parsed-literal", "math", "raw"}

_PLACEHOLDER = "\ue000\ue000"  # as wide as the `::` that it replaces, so that tables stay aligned
_DIRECTIVE_START = re.compile(r"(\.\. +(?:\|[^|\n]+\| +)?[\w:.+-]+?) ?::(?=\s|$)")
_DIRECTIVE = re.compile(rf"(?P<name>[\w:.+-]+){_PLACEHOLDER}(?P<argument>.*)\n?(?P<body>[\s\S]*)")
_OPTIONS = re.compile(r"\A(?::[\w-]+:(?: .*)?(?:\n|\Z))+")
_ROLE = re.compile(r":(?:[\w-]+:)?(?P<role>[\w-]+):`(?P<text>.+?)(?P<target>\s+<[^<>]+>)?`", re.DOTALL)

_TEXT_ROLES = {"doc", "ref", "term", "abbr", "guilabel", "menuselection", "dfn"}
_HIDDEN_DIRECTIVES = {"currentmodule", "module", "highlight", "index", "contents", "rst-class", "default-role"}
_ADMONITIONS = {"note", "tip", "hint", "important", "warning", "caution", "danger", "attention", "error"}
_CONTAINERS = {
    *("attribute", "class", "classmethod", "confval", "data", "decorator", "describe", "envvar", "exception"),
    *("function", "method", "option", "property", "container", "figure", "glossary", "list-table", "only", "sidebar"),
    *("tab", "tabs", "table", "topic"),
}
_LEAD_INS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also",
    "admonition": "",
    "group-tab": "",
    "rubric": "",
}
_TAGS = {
    "paragraph": "p",
    "title": "h4",
    "emphasis": "em",
    "strong": "strong",
    "literal": "code",
    "title_reference": "em",
    "bullet_list": "ul",
    "enumerated_list": "ol",
    "list_item": "li",
    "definition_list": "dl",
    "field_list": "dl",
    "option_list": "dl",
    "term": "dt",
    "field_name": "dt",
    "option_group": "dt",
    "definition": "dd",
    "field_body": "dd",
    "description": "dd",
    "line": "p",
    "table": "table",
    "row": "tr",
    "entry": "td",
}

_SETTINGS = frontend.get_default_settings(Parser)
_SETTINGS.file_insertion_enabled = _SETTINGS.raw_enabled = False
_SETTINGS.report_level = _SETTINGS.halt_level = 5  # a fragment is seldom well formed


def rst_html(text: str) -> str:
    """Render reStructuredText as HTML. It is not yet sanitised: links point wherever the document says."""
    document = utils.new_document("quotation", _SETTINGS)
    Parser().parse(_DIRECTIVE_START.sub(rf"\1{_PLACEHOLDER}", text), document)
    return _html(document).replace(_PLACEHOLDER, "::")


def _html(node: nodes.Node) -> str:
    match node:
        case nodes.comment():
            found = _DIRECTIVE.fullmatch(node.astext())
            return directive_html(found["name"], found["argument"].strip(), found["body"], rst_html) if found else ""
        case nodes.literal_block() | nodes.doctest_block():
            return code_block(node.astext().replace(_PLACEHOLDER, "::"), "python")  # as Sphinx assumes
        case nodes.problematic():
            return role_html(node.astext())
        case nodes.system_message():  # an error holds the text that could not be parsed
            return "".join(
                code_block(block.astext()) for block in node.findall(nodes.literal_block) if node["level"] > 2
            )
        case nodes.reference() if "refuri" in node:
            return f'<a href="{escape(node["refuri"])}">{escape(node.astext())}</a>'
        case nodes.Element():
            inside, tag = "".join(map(_html, node.children)), _TAGS.get(node.tagname)
            return f"<{tag}>{inside}</{tag}>" if tag else inside
    return escape(node.astext())


def role_html(source: str) -> str:
    """Render a Sphinx role as emphasis or code."""
    if not (role := _ROLE.fullmatch(source)):
        return escape(source)
    text = role["text"].rpartition(".")[2] if role["text"].startswith("~") else role["text"].lstrip("!./")
    return f"<em>{escape(text)}</em>" if role["role"] in _TEXT_ROLES else f"<code>{escape(text)}</code>"


def directive_html(name: str, argument: str, content: str, render: Callable[[str], str]) -> str:
    """Render a directive without running it. `render` renders the markup in which the directive stands."""
    name, body = name.rpartition(":")[2], _OPTIONS.sub("", content)
    if name in _HIDDEN_DIRECTIVES:
        return ""
    if name in CODE_DIRECTIVES:
        return code_block(dedent(body).replace(_PLACEHOLDER, "::"), argument)
    if name in _ADMONITIONS:
        inner = render(f"{argument}\n{body}")
        return f"<blockquote><p><strong>{name.title()}</strong></p>{inner}</blockquote>"
    if name in _LEAD_INS:
        return f"<blockquote>{render(f'{_LEAD_INS[name]} {argument}'.strip())}{render(body)}</blockquote>"
    if name in _CONTAINERS or name.startswith("auto"):
        return (f"<p><code>{escape(argument)}</code></p>" if argument else "") + render(body)
    # A project's own directive may hold anything, and only as a block does it surely keep its meaning.
    return (
        code_block(f"{argument}\n\n{dedent(body)}".replace(_PLACEHOLDER, "::"), "python")
        if argument or body.strip()
        else ""
    )
