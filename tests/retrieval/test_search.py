"""What is found, and at which lines."""

import asyncio
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.files import write_files

from sempkg_agent import Assistant, Curator, SearchRequest

LITERALS = {
    "RFC-9110": "Follows RFC-9110 closely.",
    "std::vec": "Import std::vec first.",
    "os.path": "Join with os.path always.",
    "--no-cache": "Pass --no-cache there.",
    "don't": "Please don't touch.",
    '"': 'A lone " mark.',
    "NOT": "Use NOT here.",
    "超时": "连接超时默认为三十秒",
    "cafe": "Meet at the café.",
}


@pytest.mark.parametrize("query", LITERALS)
def test_a_query_is_never_syntax(cli, add, query):
    decoy = {"decoy.txt": "RFC 1 and 9110 std then vec path on this os cache no don t"}
    add({f"{n}.txt": text for n, text in enumerate(LITERALS.values())} | decoy)
    assert cli.json("search", "--", query)["hits"][0]["snippet"] == LITERALS[query]


@pytest.mark.parametrize("query", ["max age", "maxAge", "max_age", "MAX-AGE"])
def test_an_identifier_is_found_however_it_is_split(cli, add, query):
    add({"a.js": "const maxAge = 5;\n", "b.js": "const other = 1;\n"})
    assert [hit["file"] for hit in cli.json("search", query)["hits"]] == ["a.js"]


def test_a_definition_beats_its_uses_and_its_tests(cli, add):
    uses = "def run():\n    prime_pump()\n    prime_pump()\n"
    add({"tests/test_it.py": uses, "main.py": uses, "core.py": "def prime_pump():\n    return fill(casing, water)\n"})
    assert [hit["file"] for hit in cli.json("search", "prime_pump")["hits"]] == [
        "core.py",
        "main.py",
        "tests/test_it.py",
    ]


def test_a_form_feed_is_not_a_line_break(cli, add):
    add({"a.cfg": b"a=1\n\f\nb=2\n"}, source_url="https://example.com/{path}#L{end}")
    for excerpt in (cli.json("search", "b=2")["hits"][0], cli.json("ask", "b=2")["result"]["findings"][0]):
        assert (excerpt["end_line"], excerpt["url"]) == (3, "https://example.com/a.cfg#L3")
        assert excerpt["snippet"].split("\n")[-1] == "b=2"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(cli, add, encoding):
    add({"a.md": "# One\r\n\r\nText.\r\n\r\n# Limits\r\n\r\nStay under 80 °C.\r\n".encode(encoding)})
    (hit,) = cli.json("search", "stay")["hits"]
    assert (hit["start_line"], hit["end_line"], hit["snippet"]) == (5, 7, "# Limits\n\nStay under 80 °C.")


def test_a_comment_in_a_fence_is_not_a_heading_and_the_fence_stays_whole(cli, add):
    fence = "```sh\n# install\n" + "\n".join(f"step number {n} of the procedure\n" for n in range(60)) + "```"
    add({"a.md": f"---\ntitle: x\n---\n# Setup\n\n{fence}\n"})
    (hit,) = cli.json("search", "install")["hits"]
    assert hit["symbol"] == "Setup"
    assert fence in hit["snippet"]


def test_rst_is_cut_at_titles_and_described_names(cli, add):
    text = "=====\nGuide\n=====\n\nHello.\n\n"
    text += ".. _limits:\n\nLimits\n------\n\nGeneral.\n\n.. py:data:: MAX_AGE\n\n    Seconds.\n"
    add({"a.rst": text})
    places = [cli.json("search", word)["hits"][0] for word in ("hello", "general", "seconds")]
    assert [(hit["symbol"], hit["start_line"], hit["end_line"]) for hit in places] == [
        ("Guide", 1, 5),
        ("Guide > Limits", 7, 12),
        ("Guide > Limits > MAX_AGE", 14, 16),
    ]


@pytest.mark.parametrize(
    ("path", "text", "symbol", "start"),
    [
        ("a.py", "import os\n\n# Fills it.\n@cache\ndef prime():\n    needle()\n", "prime", 3),
        ("a.py", "class Pump:\n" + "    x = 1\n" * 200 + "    def prime(self):\n        needle()\n", "Pump.prime", 202),
        ("a.py", "def broken(:\n\ndef prime():\n    needle()\n", "prime", 3),
        ("a.js", "let a;\n/** Fills it. */\nexport const prime = () => {\n  needle();\n};\n", "prime", 2),
        ("a.TS", "let a;\nexport interface Pump {\n  needle: string;\n}\n", "Pump", 2),
        ("a.tsx", "let a;\nfunction Gauge() {\n  return <p>needle</p>;\n}\n", "Gauge", 2),
    ],
)
def test_code_is_cut_at_symbols(cli, add, path, text, symbol, start):
    add({path: text})
    (hit,) = cli.json("search", "needle")["hits"]
    assert (hit["symbol"], hit["start_line"], hit["kind"]) == (symbol, start, "code")


PIECES = [
    "needle",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    "\f",
    "\u2028",
    "# ",
    "```",
    "===",
    "def f():",
    "    ",
    "é",
    "word " * 90,
]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=60).map(" ".join))
def test_every_line_is_findable_and_reads_back_exactly(text):
    text = f"needle\n{text}"
    lines = text.replace("\r\n", "\n").split("\n")
    paths = ["a.md", "a.rst", "a.py", "a.ts", "a.cfg"]
    with tempfile.TemporaryDirectory() as folder:
        Curator(folder).add(write_files(Path(folder, "source"), dict.fromkeys(paths, text)))
        hits = asyncio.run(Assistant(folder).search(SearchRequest(query="needle", limit=100))).hits

    assert all(hit.snippet == "\n".join(lines[hit.start_line - 1 : hit.end_line]) for hit in hits)
    found = {(hit.file, line) for hit in hits for line in range(hit.start_line, hit.end_line + 1)}
    assert found >= {(path, n) for path in paths for n, line in enumerate(lines, 1) if "needle" in line}


def test_a_block_comment_without_stars_stays_with_its_function(cli, add):
    add({"pump.js": "function stop() {}\n\n/**\n Fills the casing\n with water.\n */\nfunction prime() {}\n"})
    (hit,) = cli.json("search", "casing")["hits"]
    assert (hit["symbol"], hit["start_line"], hit["end_line"]) == ("prime", 3, 7)
