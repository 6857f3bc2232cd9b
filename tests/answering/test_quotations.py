"""Which lines are quoted, and how they read in the terminal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sempkg_agent.answering.doc_markup import as_markdown

EXAMPLE = "import pump\n\n\ndef main():\n    pump.prime(seconds=40)\n"
PYTHON = '''class Pump:
    def prime(self, seconds=40):
        """Prime the pump, as :meth:`~acme.Pump.start` needs a wet casing. See <manual> and __init__.

        For example::

            pump.prime(10)

        :param seconds: how long to prime the pump.
        """
'''
JAVASCRIPT = """/**
 * Prime the pump, as {@link start} needs a wet casing.
 *
 * @param {number} seconds - how long to prime the pump.
 * @example
 * pump.prime(10)
 */
function prime(seconds) {}
"""
ROWS = [(f"M{n}", f"{3 * n} Nm") for n in range(300)]
TABLES = {
    "bolts.md": "| Bolt | Torque |\n|---|---|\n" + "".join(f"| {bolt} | {torque} |\n" for bolt, torque in ROWS),
    "bolts.rst": ".. list-table::\n   :header-rows: 1\n\n   * - Bolt\n     - Torque\n"
    + "".join(f"   * - {bolt}\n     - {torque}\n" for bolt, torque in ROWS),
    "bolts.html": "<table>\n<tr><th>Bolt</th><th>Torque</th></tr>\n"
    + "".join(f"<tr><td>{bolt}</td><td>{torque}</td></tr>\n" for bolt, torque in ROWS)
    + "</table>\n",
}


@pytest.fixture
def quoted(cli, add):
    def quoted(files, question):
        add(files)
        result = cli.json("ask", question)["result"]
        return result["findings"] or result["related"]

    return quoted


@pytest.mark.parametrize(
    ("page", "directive"),
    [
        ("docs/prime.md", '--8<-- "examples/run.py"'),
        ("docs/prime.md", "{* ../examples/run.py *}"),
        ("docs/prime.md", "{{#include ../examples/run.py}}"),
        ("docs/prime.rst", ".. literalinclude:: ../examples/run.py"),
    ],
)
def test_an_include_leads_to_the_lines_where_they_stand(quoted, page, directive):
    files = {page: f"To fill the casing with water before a start:\n\n{directive}\n", "examples/run.py": EXAMPLE}
    included = quoted(files, "How do I fill the casing with water?")[1]
    assert (included["file"], included["start_line"], included["end_line"]) == ("examples/run.py", 1, 5)


def test_an_autodoc_entry_leads_to_its_docstring(quoted):
    files = {"docs/api.rst": "To fill it with water:\n\n.. automethod:: acme.Pump.prime\n", "acme.py": PYTHON}
    assert any("wet casing" in each["snippet"] for each in quoted(files, "How do I fill it with water?"))


def test_a_quotation_does_not_end_on_a_heading_or_a_colon(quoted):
    text = f"# Priming\n\n{'Prime the pump before a start. ' * 27}\n\n## Example\n\nRun this:\n\n    pump prime\n"
    for each in quoted({"priming.md": text}, "How do I prime the pump?"):
        assert not each["snippet"].endswith(("## Example", ":"))


def test_a_long_list_of_parameters_is_cut_at_the_one_asked_for(quoted):
    others = [f"        size_{n} (int): The width of panel number {n}, in cells.\n" for n in range(40)]
    asked = "        no_colour (bool): Disable colours,\n            whatever the terminal supports.\n"
    code = f'def console():\n    """Open one.\n\n    Args:\n{"".join([*others[:27], asked, *others[27:]])}    """\n'
    assert asked.rstrip() in quoted({"console.py": code}, "How do I disable colours?")[0]["snippet"]


@pytest.mark.parametrize("file", TABLES)
def test_a_late_row_comes_with_the_names_of_its_columns(quoted, file):
    first = quoted({file: TABLES[file]}, "What is the torque for M250?")[0]
    assert "750 Nm" in first["snippet"]
    assert first["symbol"].endswith("Bolt | Torque")


def test_a_title_in_front_matter_counts_as_a_heading(quoted):
    files = {"a.md": "---\ntitle: Winter storage\n---\n\nDrain it and keep it indoors.\n", "b.md": "Oil it yearly.\n"}
    assert "Drain it" in quoted(files, "winter storage")[0]["snippet"]


@pytest.mark.parametrize(("file", "code"), [("acme.py", PYTHON), ("acme.js", JAVASCRIPT)])
def test_a_docstring_reads_as_prose_under_its_signature(cli, add, file, code):
    add({file: code})
    shown, result = cli("ask", "How do I prime the pump?").out, cli.json("ask", "How do I prime the pump?")["result"]
    assert shown.index("prime(se") < shown.index("as start needs a wet casing") < shown.index("pump.prime(10)")
    assert "seconds: how long" in shown
    assert ("<manual> and __init__" in shown) == (code is PYTHON)
    assert not any(markup in shown for markup in (":meth:", ":param", "@param", '"""', "/**"))
    assert result["findings"][0]["snippet"] in code


_PIECES = [":param x:", "@example", "@since", ">>> ", "```", "Args:", "::", "---", ".. note::", "<b>", "`", "a: ", "x"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*_PIECES, "  ", "    "]), max_size=3).map("".join), max_size=12))
def test_any_docstring_keeps_its_words_and_stays_text(lines):
    html = MarkdownIt().render(as_markdown([*lines, "", "The last words."]))
    assert "last words" in html
    assert "<b>" not in html
