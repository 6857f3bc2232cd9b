"""HTML and MDX: cited in their own lines, under their headings."""

import pytest

from sempkg_agent.bundles.readers.web_page import read_html
from sempkg_agent.retrieval.chunking import chunks_of

PAGE = """<!doctype html>
<html><head>
<style>
.tracker { color: red }
</style>
</head><body>
<h1>Pumps<a class="headerlink" href="#pumps" title="Link to this heading">¶</a></h1>
<H2>Priming &amp; <code>venting</code></H2>
<p>Fill the casing at 20 °C.</p>
<script>
tracker("<h2>Not a heading</h2>");
</script>
<h2>Storage</h2>
<p>Keep it <b>d</b>ry, s&eacute;e below.
</body></html>
"""


@pytest.mark.parametrize("content", [PAGE, PAGE.encode("cp1252"), PAGE.replace("\n", "\r\n").encode("utf-16")])
def test_a_page_is_cited_in_its_own_lines_and_scripts_are_not_searched(find, cli, content):
    (hit,) = find({"guide.html": content}, "casing")
    assert (hit["symbol"], hit["kind"]) == ("Pumps > Priming & venting", "docs")
    assert hit["snippet"] == "\n".join(PAGE.split("\n")[6:9])
    assert (hit["start_line"], hit["end_line"]) == (7, 9)
    assert cli.json("search", "tracker")["hits"] == []


def test_a_passage_knows_the_words_that_a_browser_shows():
    *_, last = chunks_of(read_html("a.html", PAGE), [])
    assert last.words == "Storage Keep it dry, sée below."


def test_a_page_on_one_line_is_cut_at_its_blocks(find):
    page = PAGE.replace("\n", "").replace("Keep it", "filler " * 2_000)
    (hit,) = find({"guide.htm": page}, "casing")
    assert hit["symbol"] == "Pumps > Priming & venting"
    assert hit["snippet"].endswith("<p>Fill the casing at 20 °C.</p>")
    assert not read_html("guide.htm", page).has_own_lines


def test_a_template_is_source_and_all_of_it_is_searched(find):
    (hit,) = find({"base.html": '{% load static %}\n<script src="{% static "tracker.js" %}"></script>\n'}, "tracker")
    assert hit["kind"] == "other"


def test_broken_markup_is_read_as_far_as_it_goes(find):
    page = "<![if !supportLists]><![bogus[ x ]]>\n<h2>Venting\n<p>Open the valve&#10;&#10;&#10;&#10;</pre></h3><a"
    assert find({"a.html": page}, "valve")[0]["symbol"] == "Venting"


def test_mdx_headings_are_found_inside_components(find):
    page = (
        "---\ntitle: Setup\n---\nimport Tabs from './tabs'\n\n# Setup\n\n<Tabs>\n    ## Linux\n    Use apt.\n</Tabs>\n"
    )
    (hit,) = find({"setup.mdx": page}, "apt")
    assert (hit["symbol"], hit["start_line"], hit["kind"]) == ("Setup > Linux", 9, "docs")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Pompa musi być wyłączona przed wymianą łożyska.", "cp1250"),
        ('<meta charset="windows-1250"><p>łoże</p>', "cp1250"),
        ("Yağ basıncını değiştirmeden önce pompayı kapatın.", "cp1254"),
        ("更換軸承之前，請先關閉幫浦並檢查油壓。", "big5"),
    ],
)
def test_a_legacy_encoding_is_read(read, text, encoding):
    assert read("a.html", text.encode(encoding)).text == text


def test_a_file_that_is_not_valid_utf_8_is_named(add):
    (note,) = add({"a.md": "Größe der Düse".encode() + b"\x92", "b.md": "Größe"}).notes
    assert note.startswith("Not valid UTF-8")
    assert ("a.md" in note, "b.md" in note) == (True, False)


def test_text_after_a_tag_that_never_ends_is_found(find):
    assert find({"a.html": "<p>Rules</p>\n" + "a <b\n" * 50 + "drain it"}, "drain")


def test_a_power_in_a_page_is_not_found_as_a_plain_number(find):
    assert find({"a.html": "<p>10<sup>6</sup> cycles</p>"}, "106") == []
