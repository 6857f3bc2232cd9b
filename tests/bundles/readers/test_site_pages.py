"""Pages that mark off their content: read as Markdown that means what the page shows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sempkg_agent.bundles.readers.outline import outline_of
from sempkg_agent.bundles.readers.web_page import read_html
from sempkg_agent.retrieval.chunking import chunks_of


def content(markup, path="a.html"):
    return read_html(path, f"<header>Menu</header><main>{markup}</main>")


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<p>10<sup>6</sup> of max_size, <s>40</s> <a href='b'>25</a></p>", "10^6 of max_size, ~~40~~ 25"),
        ("<p># not a heading, &lt;b&gt; nor a tag</p>", r"\# not a heading, \<b> nor a tag"),
        ("<pre>```\n&lt;b&gt;\n```<button>Copy</button></pre>", "````\n```\n<b>\n```\n````"),
        ("<pre><code class='language-js'><div>a</div><div>  b</div></code></pre>", "```js\na\n  b\n```"),
        ("<pre><code>require('a')</code><code>import 'a'</code></pre>", "```\nrequire('a')\nimport 'a'\n```"),
        ("<h2>Size<a id='size' href='#size'>#</a></h2>", "## Size"),
        ("<details><summary>Why?</summary>Because.</details>", "**Why?**\n\nBecause."),
        ("<h2><button>Why C#?</button><a href='#x'>#</a></h2>", "## Why C#?"),
        (
            "<table><tr><th>Pump<th>Level<th>Bar<tr><td rowspan=2>P1<td>alert<td>4<tr><td>a|b<td>6</table>",
            "| Pump | Level | Bar |\n|---|---|---|\n| P1 | alert | 4 |\n| P1 | a\\|b | 6 |",
        ),
    ],
)
def test_markup_becomes_markdown(markup, markdown):
    assert content(markup).text == f"{markdown}\n"


@pytest.mark.parametrize(
    "markup",
    [
        "<h2 id='größe 1'>Size</h2>",
        "<h2><a name='größe 1'></a>Size</h2>",
        "<h2>Size<a id='größe 1' href='#x'>#</a></h2>",
        "<a name='größe 1'></a><h2>Size</h2>",
        "<section id='größe 1'><span id='label'></span><h2>Size</h2></section>",
    ],
)
def test_a_heading_has_the_anchor_that_its_page_gives_it(markup):
    assert content(f"<p>Above.</p>{markup}<p>Below.</p>").locators == ((3, "#gr%C3%B6%C3%9Fe%201"),)


def test_a_heading_that_is_a_name_defines_it():
    page = content("<h2><code>Pump.fill(litres)</code></h2><p>Fills.</p><h2>The <code>vent</code></h2><p>Opens.</p>")
    assert [chunk.defines for chunk in chunks_of(page, [])] == [("Pump.fill",), ()]


def test_a_page_about_templates_is_not_a_template():
    assert content("<p>Write <code>{{ name }}</code>.</p>", "templates/index.html").text == "Write `{{ name }}`.\n"
    assert content("<p>Hello {{ name }}.</p>", "templates/index.html") is None


def test_a_page_that_is_nested_without_end_is_reported(refusal):
    assert refusal("a.html", "<main>" + "<div>" * 2_000 + "Deep") == "nested too deeply"


def test_scripts_are_left_out_only_inside_a_built_site(add):
    site = {"site/index.html": "<main>Pumps</main>", "site/searchindex.js": "index()", "site/js/theme.js": "theme()"}
    added = add(site | {"js/app.js": "app()", "index.html": "<p>App</p>"})
    assert [each.path for each in added.skipped] == ["site/js/theme.js", "site/searchindex.js"]


_TAGS = ["h2 id=a", "h3", "pre", "table", "tr", "td colspan=2", "th rowspan=0", "ul", "li", "dt", "dd", "p", "code"]
_PIECES = [*(f"<{tag}>" for tag in _TAGS), *(f"</{tag.split()[0]}>" for tag in _TAGS), "x", "```", "\n", "&#0;", "\r"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(_PIECES), max_size=14).map("".join))
def test_any_markup_keeps_its_words_and_leaves_what_follows_alone(markup):
    page = content(f"<div>{markup} keyword</div></table><h2 id=last>Last</h2><p>End.</p>")
    assert "keyword" in page.text
    assert "End." in page.text
    assert "\0" not in page.text
    assert all(page.lines[line - 1].strip() for line, _ in page.locators)
    if "#last" in dict(page.locators).values() and page.lines[-3] == "## Last":
        assert outline_of(page).headings[-1].title == "Last"
