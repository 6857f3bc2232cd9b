import random
import re

import pytest

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.tools import MAX_RESULT_CHARS, TOOL_NAMES, Toolbox, ToolError

PUMP = '''\
LIMIT = 7


class Pump:
    def start(self):
        """Start the pump."""
        return prime("{word}")


def prime(fluid):
    return fluid


class Fan:
    def start(self):
        pass
'''

ARGUMENTS = {
    "query": {"query": "prime the pump"},
    "search_symbols": {"query": "prime"},
    "search_code": {"query": "prime"},
    "search_docs": {"query": "prime"},
    "get_context": {"task": "start the pump"},
    "docs_metadata": {},
    "list_files": {},
    "read_code": {"file": "pump.py", "line": 7},
    "read_docs": {"file": "guide.md"},
    "read_symbol": {"symbol": "Pump.start"},
    "get_callers": {"symbol": "prime"},
    "get_callees": {"symbol": "Pump::start"},
    "get_impact": {"symbol": "prime"},
}


def release(word):
    return {"src/pump.py": PUMP.format(word=word), "docs/guide.md": f"# Guide\n\nPrime the pump with {word}.\n"}


@pytest.fixture
def tools(add, toolbox):
    add(release("water"), description="Pumps.", source_url="https://example.com/{version}/{path}")
    return toolbox()


def test_no_argument_reaches_another_version(add, toolbox):
    add(release("water"), version="1.0")
    add(release("glycol"), version="2.0")
    add(release("glycol"), name="other")
    free, held = toolbox().functions(), toolbox("acme@1.0").functions()
    assert {"list_packages", "diff_versions", *ARGUMENTS} == set(TOOL_NAMES)
    assert re.findall(r"\w+@\S+", held["list_packages"]()) == ["acme@1.0"]
    for name, arguments in ARGUMENTS.items():
        for text in (
            held[name](**arguments),
            free[name](**arguments, package="acme", version="1.0"),
            free[name](**arguments, package="Acme@v1.0"),
        ):
            assert set(re.findall(r"\w+@[\d.]+", text)) == {"acme@1.0"}, name
            assert "glycol" not in text
        for outside in ({"package": "acme@2.0"}, {"version": "2.0"}, {"package": "other"}):
            with pytest.raises(ToolError, match=r"acme@1\.0"):
                held[name](**arguments, **outside)
    assert "glycol" not in held["query"]("prime in acme@2.0 or @other")


def test_a_scope_of_two_versions_reads_either_side(add, workspace):
    for version, word in (("1.0", "water"), ("2.0", "glycol"), ("3.0", "brine")):
        add(release(word), version=version)
    corpus = Corpus.load(Workspace(workspace))
    held = Toolbox(corpus, Encoders("off"), scope=Scope(tuple(corpus.packages["acme"][:2])))
    for name, arguments in ARGUMENTS.items():
        for version in ("1.0", "2.0"):
            text = held.functions()[name](**arguments, version=version).text
            assert set(re.findall(r"\w+@[\d.]+", text)) == {f"acme@{version}"}, name
    for output in (held.read_symbol("Pump.start"), held.search_code("prime", package="acme")):
        words = {(e.version, word) for e in output.evidence for word in re.findall("water|glycol|brine", e.text)}
        assert words == {("1.0", "water"), ("2.0", "glycol")}
    for name in ("read_code", "read_docs", "get_callers"):
        with pytest.raises(ToolError, match=r"is in acme@1\.0 and in acme@2\.0\. Give the `version`"):
            held.functions()[name](**ARGUMENTS[name])
    assert "glycol" in held.read_symbol("acme@2.0 src/pump.py:5-7").text
    assert "from 1.0 to 2.0" in held.diff_versions("acme", "1.0", "2.0").text
    with pytest.raises(ToolError, match=r"reads only acme@1\.0, acme@2\.0\..*compare_to"):
        held.diff_versions("acme", "1.0", "3.0")


def test_packages_come_with_their_cards(tools):
    assert tools.list_packages() == (
        "acme@1.0 (default): 2 files, 6 symbols\n"
        "  description: Pumps.\n"
        "  source_url: https://example.com/{version}/{path}"
    )


@pytest.mark.parametrize("name", ["Pump.start", "Pump::start", "pump.Pump.start()", "src/pump.py:6"])
def test_a_symbol_is_read_by_any_of_its_names(tools, name):
    assert tools.read_symbol(name) == tools.read_code("pump.py", 7)
    assert tools.read_symbol(name).splitlines()[:2] == [
        "acme@1.0 src/pump.py:5-7 (method Pump.start)",
        "5|    def start(self):",
    ]


def test_searches_keep_to_their_kind(tools):
    assert "guide.md" not in tools.search_code("prime")
    assert "pump.py" not in tools.search_docs("prime")
    assert re.findall(r"\((.*)\)\n\d", tools.search_code("prime", kind="function")) == ["prime"]
    assert tools.search_symbols("PU", kind="class") == "acme@1.0 src/pump.py:4-7 (class Pump) class Pump:"
    assert tools.list_files(filter="**/*.md") == tools.list_files(filter="GUIDE") == "acme@1.0:\ndocs/guide.md"
    assert tools.query("zeppelin").startswith("No results in acme@1.0")


def test_the_default_limit_of_query_is_a_setting(tools, toolbox):
    assert tools.query("prime").count("acme@1.0") == 3
    assert toolbox(default_query_limit=1).query("prime").count("acme@1.0") == 1


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("read_symbol", {"symbol": "start"}, r"(?s)ambiguous.*Pump\.start.*Fan\.start"),
        ("read_symbol", {"symbol": "prim"}, "Similar: prime"),
        ("read_docs", {"file": "guides.md"}, "Similar: docs/guide.md"),
        ("read_docs", {"file": "../../corpus.toml"}, "list_files"),
        ("read_docs", {"file": "guide.md", "start_line": 3, "end_line": 2}, "Swap"),
        ("read_code", {"file": "pump.py", "line": 10**30}, "from 1 to 16"),
        ("search_code", {"query": "prime", "kind": "gadget"}, "class, constant"),
        ("query", {"query": " "}, "empty"),
        ("query", {"query": "x" * 30_000}, "Shorten"),
        ("query", {"query": "prime", "limit": 0}, "from 1 to 100"),
        ("list_files", {"package": "acme", "version": "9"}, "Installed: acme@1.0"),
    ],
)
def test_a_failure_says_what_to_try(tools, name, arguments, advice):
    with pytest.raises(ToolError, match=advice):
        tools.functions()[name](**arguments)


def test_a_result_past_the_cap_is_cut_and_says_so(add, toolbox):
    steps = "".join(f"    valve_{n} = 'open the valve slowly, then wait for the gauge'\n" for n in range(1_000))
    notes = {f"{'deep/' * 20}{n}.md": f"valve {n} " * 150 for n in range(200)}
    add({"big.py": f"def run():\n{steps}", "line.md": "valve " * 9_000, **notes})
    tools = toolbox()
    for text in (
        tools.read_symbol("run"),
        tools.read_docs("big.py"),
        tools.read_docs("line.md"),
        tools.query("valve", limit=100),
        tools.list_files(limit=1_000),
    ):
        assert MAX_RESULT_CHARS // 2 < len(text) <= MAX_RESULT_CHARS
        assert text.splitlines()[-1].startswith("[Cut: ")
    assert "\n900|" in tools.read_code("big.py", 900)


def test_a_heading_names_exactly_the_lines_under_it(add, toolbox):
    chance = random.Random(3)
    lines = ["".join(chance.choices("ab |\té\f\u2028", k=chance.randrange(300))) + "." for _ in range(400)]
    add({"notes.txt": "\n".join(lines)})
    tools = toolbox()
    for _ in range(50):
        start = chance.randint(1, 400)
        heading, *shown = tools.read_docs("notes.txt", start_line=start, end_line=chance.randint(start, 500)).split(
            "\n"
        )
        end = int(heading.removeprefix(f"acme@1.0 notes.txt:{start}-"))
        assert [line for line in shown if line[0] != "["] == [f"{n}|{lines[n - 1]}" for n in range(start, end + 1)]


def test_names_work_as_imports_and_tracebacks_spell_them(add, toolbox):
    add({"src/acme/app.py": "class App:\n    def url(self): ...\n", "src/acme/helpers.py": "def url(): ...\n"})
    tools = toolbox()
    assert "helpers.py" in tools.read_symbol("acme.url")
    assert "app.py" in tools.read_symbol("acme.App.url")
    assert "def url()" in tools.read_code(r"C:\venv\Lib\site-packages\acme\helpers.py", 1)
    assert "src/acme/app.py" in tools.list_files(filter=r"acme\app")


def test_names_work_as_ruby_and_cpp_spell_them(add, toolbox):
    add(
        {
            "lib/task.rb": "class Task\n  def needed?\n  end\n  def invoke\n  end\nend\n",
            "pump.h": "struct Pump { ~Pump(); int start(); };\n",
            "pump.cc": "int Pump::start() { return 1; }\nnamespace other { struct Pump {}; }\n",
            "main.cc": "struct Pump {};\n",
        }
    )
    tools = toolbox()
    assert "def needed?" in tools.read_symbol("Task.needed?")
    assert "def invoke" in tools.read_symbol("Task#invoke")
    assert "pump.h" in tools.read_symbol("Pump")
    assert "pump.h" in tools.read_symbol("Pump::~Pump")
    assert "pump.cc" in tools.read_symbol("Pump::start")


def test_a_search_for_punctuation_keeps_to_its_kind_of_file(add, toolbox):
    add({"a.js": "const name = user?.name\n", "guide.md": "# Guide\n\nWrite `?.` where a value may be missing.\n"})
    tools = toolbox().toolbox
    assert [each.file for each in tools.search_docs("?.").evidence] == ["guide.md"]
    assert [each.file for each in tools.search_code("?.").evidence] == ["a.js"]
