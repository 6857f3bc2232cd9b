"""The scope that the words of a question give it, and how its words are read."""

import pytest

STATIC = "# Static files\n\nTo serve static files, call `{}`.\n\n# Requests\n\nSend requests in parallel with a pool.\n"


@pytest.fixture
def ask(cli, add):
    add({"README.md": STATIC.format("express.static()")}, name="express", version="5.1.0")
    for version in ("2.2.5", "3.1.2"):
        add({"README.md": STATIC.format("send_static_file()")}, name="flask", version=version)
    return lambda question, *options: cli.json("ask", question, *options)


@pytest.mark.parametrize(
    "question",
    ["How do I serve static files in express?", "serve static files (using express)", "express: serve static files"],
)
def test_a_package_named_in_the_words_answers_as_if_it_had_been_picked(ask, question):
    result = ask(question)["result"]
    assert result["packages_searched"] == ["express@5.1.0"]
    assert "express.static()" in result["answer"]


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("@fastapi How do I serve static files?", "fastapi"),
        ("How do I serve static files in requests?", "requests"),
        ("How do I serve Django static files?", "django"),
    ],
)
def test_a_package_that_is_not_installed_is_said_first_and_no_other_answers(ask, question, name):
    result = ask(question)["result"]
    assert (result["status"], result["findings"], result["related"]) == ("not_found", [], [])
    assert result["answer"].startswith(f"{name} is not installed. Add it with `sempkg-agent add pypi:{name}`.")
    assert "flask@3.1.2" in result["answer"]


@pytest.mark.parametrize("question", ["How do I send requests in parallel?", "Serve static files in Flask with Celery"])
def test_a_word_or_a_neighbour_is_no_scope(ask, question):
    answer = ask(question)
    assert answer["result"]["findings"] or answer["result"]["related"]
    assert "not installed" not in answer["markdown"]


def test_a_missing_version_is_said_first_and_the_nearest_answers(ask):
    answer = ask("@flask@2.2.4 How do I serve static files?")
    assert answer["result"]["packages_searched"] == ["flask@2.2.5"]
    assert "2.2.4 is not installed" in answer["markdown"].splitlines()[0]


def test_a_follow_up_stays_with_its_package(ask):
    ask("How do I serve static files in express?", "--session", "one")
    assert ask("and in parallel?", "--session", "one")["result"]["packages_searched"] == ["express@5.1.0"]


def test_a_misspelt_word_is_corrected_and_that_is_said(ask):
    result = ask("How do I send requests in paralel?")["result"]
    assert "pool" in result["answer"]
    assert result["warnings"] == ["Searched with “parallel” for “paralel”."]


@pytest.mark.parametrize(
    "error",
    [
        'Traceback (most recent call last):\n  File "static/files.py", line 3, in serve\n    serve(static_files)\n'
        "TypeError: Client.__init__() got an unexpected keyword argument 'proxies'",
        "TypeError: client.proxies is not a function\n    at serve (/app/static/files.js:3:9)\n\nNode.js v20.1.0",
    ],
)
def test_an_error_about_a_missing_name_leads_to_its_removal(ask, add, error):
    changes = "# 2.0\n\n- The `proxies` argument has been removed. Use `proxy`.\n"
    client = 'class Client:\n    def __init__(self, proxy=None):\n        """Open a client."""\n'
    add({"CHANGELOG.md": changes, "client.py": client, "README.md": STATIC}, name="acme")
    result = ask(error, "--package", "acme")["result"]
    assert (result["findings"] or result["related"])[0]["file"] == "CHANGELOG.md"


def test_names_that_differ_only_by_punctuation_are_told_apart(cli, add):
    add({f"{n}.md": f"The bindings for {name} need a compiler." for n, name in enumerate(["C", "C++", "C#"])})
    assert [cli.json("search", f"{name} bindings")["hits"][0]["file"] for name in ("C++", "C#")] == ["1.md", "2.md"]


def test_a_manual_that_also_ships_built_is_found_once_as_its_source(cli, add):
    text = "Prime the pump."
    built = {"html/pump.html": f"<p>{text}</p>", "html/_sources/pump.rst.txt": text}
    add({"docs/pump.rst": text} | built)
    assert [hit["file"] for hit in cli.json("search", "prime")["hits"]] == ["docs/pump.rst"]
