"""What the server renders for the page. No browser is needed."""

import json

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from support.models import Reply

from sempkg_agent.server.page.answers import draft_html
from sempkg_agent.server.page.highlighting import highlighted_lines
from sempkg_agent.server.page.prose import prose_html

PIECES = [
    *("<img src=x onerror=a>", "<a href='javascript:a'>", "[a](javascript:a)", "![a](http://a/b)", "<script>", "[1]"),
    *("<button class=cite data-n=1>", "<span class=flag>", "`a <javascript:a>`_", ".. raw:: html\n\n  ", ".. note::"),
    *("```", "```{note}", "{ref}`a`", ":doc:`a`", "\n", "\n\n", "   ", "====", "+--+", "|", '"', "a", "\r", "\f", "é"),
]
markup = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


@seeded
@given(markup, st.sampled_from(["rst", "markdown", "html", "text"]))
def test_no_document_or_draft_can_act_or_pose_as_a_citation(text, syntax):
    for html in (prose_html(text, syntax, []) or "", draft_html(text)):
        assert not parsed(html).select("img, script, button, .cite, [onerror], [style], a[href]:not([href^=http])")


@seeded
@given(markup, st.sampled_from(["python", "rst", "markdown", "html", "console", "no-such-language"]))
def test_highlighting_keeps_every_character_on_its_line(text, language):
    shown = [parsed(f"<pre>.{line}</pre>").text[1:] for line in highlighted_lines(text, language)]
    assert shown == text.split("\n")


@pytest.mark.parametrize(
    ("syntax", "above", "text", "selector", "shown"),
    [
        ("rst", "", "See :ref:`the guide <guide>`.", "em", "the guide"),
        ("rst", "", "Call :py:meth:`~a.B.run`.", "code", "run"),
        ("rst", "", ".. py:data:: LIMIT\n\n   At *most* 5.", "em", "most"),
        ("rst", "", ".. deprecated:: 2.0\n   Gone.", "blockquote", "Deprecated since version 2.0Gone."),
        ("rst", "", ".. code-block:: c++\n   :caption: A\n\n   std::sort(a);", "pre", "std::sort(a);"),
        ("rst", "", ".. home:made::\n\n   a *b*\n     c", "pre", "a *b*\n  c"),
        ("rst", "Like this::\n\n    if a:", "        *b* = 1", "pre", "*b* = 1"),
        ("markdown", "```python", "# a comment\n```", "pre", "# a comment"),
        ("markdown", "```\na\n```", "# A title", "h3", "A title"),
        ("markdown", "", "(label)=\nUse {func}`~a.run`.", "p", "Use run."),
        ("markdown", "", "```{warning}\nIt is *hot*.\n```", "blockquote em", "hot"),
    ],
)
def test_documentation_reads_as_its_author_meant(syntax, above, text, selector, shown):
    assert parsed(prose_html(text, syntax, above.splitlines())).select_one(selector).text == shown


@pytest.mark.parametrize("directive", ["include:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}"])
def test_a_document_can_read_no_file(tmp_path, directive):
    (tmp_path / "secret").write_text("swordfish")
    assert "swordfish" not in prose_html(f"Words.\n\n.. {directive.format(tmp_path / 'secret')}", "rst", [])


def test_the_page_is_open_and_strict_while_its_routes_are_locked_and_undocumented(acme, serve):
    client = serve(auth_token="sesame")
    assert "default-src 'none'" in (policy := client.get("/").headers["Content-Security-Policy"])
    assert "unsafe" not in policy
    held = {"If-None-Match": client.get("/assets/main.js").headers["ETag"]}
    assert client.get("/assets/main.js", headers=held).status_code == 304
    assert client.get("/assets/files.py").status_code == 404
    assert client.get("/v1/page/starters", params={"package": "acme"}).status_code == 401
    paths = client.get("/openapi.json", headers={"Authorization": "Bearer sesame"}).json()["paths"]
    assert not [path for path in paths if path.startswith(("/v1/page", "/assets"))]


def test_the_middle_of_a_string_is_quoted_as_a_string(add, serve):
    add({"a.py": 'def f():\n    return """One.\n\n    This is not code.\n      Nor this.\n    """\n'})
    client = serve()
    place = {"package": "acme", "file": "a.py", "start_line": 4, "end_line": 5}
    finding = client.get("/v1/source", params=place).json() | {"check": "exact", "verified": True}
    text = "So [1][2]:\n\n```python\nThis is not code.\n  Nor this.\n```"
    html = parsed(client.post("/v1/page/answer", json={"text": text, "findings": [finding]}).json()["html"])
    assert [span.text for span in html.select("pre .t-string")] == ["This is not code.", "  Nor this."]
    assert html.p.text == "So 1 a.py:4[2]:"


@pytest.mark.parametrize(
    ("text", "syntax", "above", "selector", "shown"),
    [
        ("| M8 | 25 |", "xlsx", ["| Bolt | Nm |", "|---|---|", "| M6 | 10 |"], "th, td", ["Bolt", "Nm", "M8", "25"]),
        ("    - inner\n- outer", "markdown", ["- first"], "li", ["inner", "outer"]),
        ("> [!NOTE]\n> Wait.", "markdown", [], "blockquote p", ["Note", "Wait."]),
        ("      a = 1\n\n   See :func:`b`.", "rst", [".. data:: x", "", "   So::", ""], "p code", ["b"]),
    ],
)
def test_a_passage_from_the_middle_of_a_block_keeps_its_form(text, syntax, above, selector, shown):
    assert [each.text.strip() for each in parsed(prose_html(text, syntax, above)).select(selector)] == shown


def test_a_title_is_shown_without_its_markup(add, cli):
    add({"a.rst": ":mod:`kettle` care\n==================\n\nDescale the kettle monthly with citric acid.\n"})
    assert "**kettle care**" in cli.json("ask", "Descale the kettle with what?")["result"]["answer"]


def starters(client):
    return client.get("/v1/page/starters", params={"package": "acme"}).json()


def test_a_model_words_starters_once_and_only_those_with_an_answer_are_kept(acme, use_model, serve):
    model = use_model("1. Who painted the Sistine Chapel?\n2. What are the retries?")
    client = serve()
    assert model.requests == []
    found = starters(client)
    assert found[0] == "What are the retries?"
    assert "Sistine" not in json.dumps(found)
    assert (starters(serve()), len(model.requests)) == (found, 1)


@pytest.mark.parametrize(("reply", "limits"), [(Reply(status=500), {}), ("Why is it?", {"daily_budget_usd": 0})])
def test_headings_stand_in_for_a_model_that_fails_or_may_not_spend(acme, use_model, serve, reply, limits):
    model = use_model(reply, **limits)
    assert starters(serve()) == ["What about printing labels?", "What about retries?", "What is TIMEOUT_SECONDS for?"]
    assert len(model.requests) == (0 if limits else 1)


def test_the_operators_starters_come_first(add, workspace, serve):
    add({"a.md": "Words."})
    with (workspace / "corpus.toml").open("a") as corpus:
        corpus.write('starters = ["What are words?"]\n')
    assert starters(serve()) == ["What are words?"]
