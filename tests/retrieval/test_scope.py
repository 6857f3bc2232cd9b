"""Versions never mix."""

import pytest

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus


@pytest.fixture
def releases(add):
    for version, seconds in {"1.0": 5, "2.0": 30}.items():
        add({"config.py": f"TIMEOUT = {seconds}\n"}, version=version)


def cited(answer):
    return [(finding["version"], finding["snippet"]) for finding in answer["result"]["findings"]]


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize(
    "arguments",
    [
        ["What is TIMEOUT?", "--version", "1.0"],
        ["What is TIMEOUT?", "--package", "ACME@v1.0"],
        ["What is TIMEOUT?", "--package", "acme", "--version", "1.0.0"],
        ["@acme@1.0 What is TIMEOUT?"],
        ["What is TIMEOUT in Acme 1.0?"],
        ["What is TIMEOUT in Acme 1?"],
        ["In acme 1 what is TIMEOUT?"],
        ["What is TIMEOUT in acme (1.0)?"],
        ["What is TIMEOUT in acme-1.0?"],
        ["What is TIMEOUT in acme ~= 1.0?"],
        ["What is TIMEOUT in acme@^1.0?"],
        ["What is TIMEOUT in version 1.0?"],
        ["What is TIMEOUT in version 1.0 of acme?"],
        ["What is TIMEOUT in acme 1.x?", "--package", "acme"],
        ["What is TIMEOUT in acme 2.0?", "--version", "1.0"],
    ],
)
def test_the_version_asked_for_answers_alone(cli, arguments):
    assert cited(cli.json("ask", *arguments)) == [("1.0", "TIMEOUT = 5")]


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize("scope", [["--version", "1.5"], ["--package", "acme@1.5"], ["--package", "other"]])
def test_an_unknown_scope_lists_what_is_installed(cli, scope):
    outcome = cli("ask", "What is TIMEOUT?", *scope)
    assert outcome.status == 1
    assert "Installed: acme@2.0, acme@1.0." in outcome.err


def missing(release):
    return (
        f"acme {release} is not installed; this comes from acme@2.0. Installed: acme@2.0, acme@1.0. "
        f"Add it with `sempkg-agent add SOURCE --name acme --version {release}`."
    )


@pytest.mark.usefixtures("releases")
def test_a_release_that_only_the_prompt_names_is_a_warning(cli):
    answer = cli.json("ask", "What is TIMEOUT in acme 1.5?")
    assert cited(answer) == [("2.0", "TIMEOUT = 30")]
    assert answer["result"]["warnings"] == [missing("1.5")]


@pytest.mark.parametrize(
    ("versions", "default"),
    [
        (["1.10.0", "1.9.0", "2.0.0rc1"], "1.10.0"),
        (["2.0.0rc2", "2.0.0rc1", "main"], "2.0.0rc2"),
        (["latest", "3.0"], "latest"),
        (["1.0.0", "2.0.0-next.3", "2.0.0-1"], "1.0.0"),
    ],
)
def test_no_version_means_the_newest_stable(cli, add, versions, default):
    for version in versions:
        add({"config.py": "TIMEOUT = 1\n"}, version=version)
    result = cli.json("ask", "What is TIMEOUT?")["result"]
    assert result["packages_searched"] == [f"acme@{default}"]
    assert f"acme@{default}" in result["answer"]


def test_scope_is_applied_before_the_limit(cli, add):
    add({f"{n}.txt": "retry retry retry" for n in range(600)}, name="big")
    add({"only.txt": "You may retry, among many other things that are said here."}, name="small")
    assert [hit["file"] for hit in cli.json("search", "retry", "--package", "small", "--limit", 3)["hits"]] == [
        "only.txt"
    ]


def test_a_version_alone_selects_the_packages_that_have_it(cli, add):
    add({"a.txt": "retry"}, name="one")
    add({"a.txt": "retry"}, name="two", version="2.0")
    assert cli.json("ask", "retry", "--version", "2.0")["result"]["packages_searched"] == ["two@2.0"]


@pytest.mark.parametrize(
    ("prompt", "searched"),
    [
        ("@angular/core retry", ["angular-core@1.0"]),
        ("retry in @typing_extensions@1.0", ["typing-extensions@1.0"]),
        ("does @property retry?", ["angular-core@1.0", "typing-extensions@1.0"]),
    ],
)
def test_only_an_installed_name_is_a_mention(cli, add, prompt, searched):
    add({"a.txt": "retry"}, name="@angular/core")
    add({"a.txt": "retry"}, name="typing_extensions")
    assert cli.json("ask", prompt)["result"]["packages_searched"] == searched


def test_a_prompt_picks_only_what_it_clearly_names(add, workspace):
    for name, version in [("acme", "1.0"), ("acme", "2.0"), ("acme-pump", "0.3"), ("acme-pump", "0.4")]:
        add({"a.txt": "retry"}, name=name, version=version)
    corpus, defaults = Corpus.load(Workspace(workspace)), ["acme@2.0", "acme-pump@0.4"]
    expected = {
        "retry in Acme Pump 0.3": (["acme-pump@0.3"], ()),
        "retry in Ácme 1.0": (["acme@1.0"], ()),
        "在acme 1.0的retry": (["acme@1.0"], ()),
        "@acme pump retry": (["acme@2.0"], ()),
        "retry in acme@latest": (["acme@2.0"], ()),
        "retry in acme 3?": (["acme@2.0"], (missing("3"),)),
        "acme 1.0 or acme 2.0": (["acme@1.0"], ("acme 2.0 was not searched; this comes from acme@1.0.",)),
        "call acme 3 times": (defaults, ()),
        "retry in version 1.0 of HTTP": (defaults, ()),
        "does acme retry in version 0.3?": (defaults, ()),
        "acme-login 1.0, my_acme 1.0 and lib/acme 1.0": (defaults, ()),
    }
    scopes = {prompt: corpus.scope(prompt=prompt) for prompt in expected}
    assert {prompt: (scope.labels, scope.warnings) for prompt, scope in scopes.items()} == expected


@pytest.mark.usefixtures("releases")
def test_an_endless_number_is_no_version(cli):
    assert cli.json("ask", f"What is TIMEOUT in acme@{'1' * 5_000}?")["result"]["packages_searched"] == ["acme@2.0"]
