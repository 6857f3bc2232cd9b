"""A `local_only` bundle, and everything that reaches a hosted model's server."""

import json
import sys

import pytest
from support.models import Reply
from support.servers import service

from sempkg_agent import Curator

VAULT = {
    "vault.md": "# Rotating the signing key\n\nRotate the signing key every ninety days with the zebra-lantern tool.\n",
    "vault.py": "def open_sesame():\n    return 'zebra-lantern'\n",
}
PUMPS = {"guide.md": "# Priming the pump\n\nFill the casing with water before you start the pump.\n"}
ABOUT_VAULT, ABOUT_PUMPS = "How often do I rotate the signing key?", "How do I prime the pump?"


@pytest.fixture(autouse=True)
def corpus(add):
    add(VAULT, "vault", description="The okapi procedures", local_only=True)
    add(PUMPS, "pumps")


def leaks(model):
    sent = json.dumps(model.requests)
    return [word for word in ("zebra-lantern", "okapi", "ninety") if word in sent]


@pytest.mark.parametrize(
    "asked",
    [[ABOUT_VAULT], [ABOUT_VAULT, "--package", "vault"], ["@vault What is the weather?"], ["Does vault prime a pump?"]],
)
def test_a_question_about_it_is_quoted_and_says_so(cli, use_model, asked):
    model = use_model("It is sent [1].")
    answer = cli.json("ask", *asked)

    assert (answer["usage"]["model"], model.requests) == ("local", [])
    assert "vault@1.0 is local_only" in answer["result"]["warnings"][-1]
    assert ("zebra-lantern" in answer["result"]["answer"]) == (asked[0] == ABOUT_VAULT)


@pytest.mark.parametrize("mcp_backend", [False, True])
def test_no_tool_reaches_it_in_a_question_about_something_else(cli, use_model, configure, workspace, mcp_backend):
    if mcp_backend:
        configure(mcp_command=f"{sys.executable} -m sempkg_agent -C {workspace} mcp")
    calls = [
        ("list_packages", {}),
        ("query", {"query": "signing key"}),
        ("query", {"query": "@vault signing key", "package": "vault"}),
        ("read_docs", {"file": "vault.md"}),
        ("read_symbol", {"symbol": "open_sesame", "package": "vault@1.0"}),
    ]
    model = use_model(Reply(calls=calls), "Fill the casing [1].")
    result = cli.json("ask", ABOUT_PUMPS)["result"]

    assert (result["answer"], result["packages_searched"]) == ("Fill the casing [1].", ["pumps@1.0"])
    assert (len(model.requests), leaks(model)) == (2, [])


def test_a_refusal_says_where_the_model_did_not_look(cli, use_model):
    use_model("I don't know.")
    assert "vault@1.0 is local_only" in cli.json("ask", "Who won the cup?")["result"]["warnings"][-1]


@pytest.mark.parametrize("afterwards", ["kept", "removed"])
@pytest.mark.parametrize("first_by", ["quoting", "a local model"])
def test_an_earlier_turn_does_not_carry_it(cli, use_model, first_by, afterwards):
    is_local = first_by == "a local model"
    model = use_model("Use zebra-lantern [1]." if is_local else "Fill it [1].", model_is_local=is_local)
    assert "zebra-lantern" in cli.json("ask", ABOUT_VAULT, "--session", "s")["result"]["answer"]
    cli("ask", ABOUT_PUMPS, "--package", "pumps", "--session", "s")
    assert bool(leaks(model)) == is_local
    if afterwards == "removed":
        cli("remove", "vault")

    hosted = use_model("Fill the casing [1].", model_is_local=False)
    cli("ask", ABOUT_PUMPS, "--package", "pumps", "--session", "s")
    assert (len(hosted.requests), leaks(hosted)) == (1, [])


def test_marking_it_later_covers_the_turns_before(cli, add, use_model):
    add(VAULT, "vault", local_only=False)
    cli("ask", ABOUT_VAULT, "--session", "s")
    add(VAULT, "vault", local_only=True)

    model = use_model("Fill the casing [1].")
    cli("ask", ABOUT_PUMPS, "--session", "s")
    assert (len(model.requests), leaks(model)) == (1, [])


def test_marking_it_later_covers_a_question_back_and_what_a_later_turn_repeated(cli, add, use_model):
    add(VAULT, "vault", local_only=False)
    use_model(Reply(calls=[("ask_user", {"question": "With zebra-lantern?"})]), "Not with zebra-lantern [1].")
    assert cli.json("ask", ABOUT_VAULT, "--session", "s")["kind"] == "clarification"
    cli("ask", ABOUT_PUMPS, "--package", "pumps", "--session", "s")
    add(VAULT, "vault", local_only=True)

    model = use_model("Fill the casing [1].")
    cli("ask", ABOUT_PUMPS, "--session", "s")
    assert (len(model.requests), leaks(model)) == (1, [])


def test_a_question_back_from_a_model_that_never_saw_it_stays_in_the_conversation(cli, use_model):
    model = use_model(Reply(calls=[("ask_user", {"question": "The blue pump?"})]), "Fill the casing [1].")
    for prompt in (ABOUT_PUMPS, "Yes, the pump"):
        cli("ask", prompt, "--session", "s")
    assert "The blue pump?" in json.dumps(model.requests[1])


def test_a_public_version_is_not_compared_with_it_by_the_model(cli, add, use_model):
    add({"vault.py": "def close():\n    pass\n"}, "vault", "2.0", local_only=False)
    model = use_model("I don't know.")

    compared = cli.json("ask", "What changed?", "--package", "vault", "--compare-to", "1.0")
    assert ([f["side"] for f in compared["result"]["findings"]][:1], model.requests) == (["old"], [])
    warnings = cli.json("ask", "What does open_sesame return?", "--package", "vault")["result"]["warnings"]
    assert "it is in vault@1.0" in warnings[0]
    assert "vault@1.0" not in json.dumps(model.requests)


def test_neither_starters_nor_an_evaluation_send_it(cli, use_model, workspace):
    model = use_model("Fill the casing [1].")
    with service(workspace, "rest") as client:
        assert client.get("/v1/page/starters", params={"package": "vault"}).json()
    assert (cli("draft", "golden.yaml", "--from", "corpus").status, model.requests) == (0, [])
    assert cli("eval", "golden.yaml").status == 0
    assert (bool(model.requests), leaks(model), "signing" in json.dumps(model.requests)) == (True, [], False)


def test_a_cached_explanation_is_not_given_once_it_is_marked(cli, add, use_model):
    add(VAULT, "vault", local_only=False)
    use_model("Every ninety days [1].", answer_cache=True)
    assert [cli.json("ask", ABOUT_VAULT)["usage"]["cached"] for _ in range(2)] == [False, True]
    add(VAULT, "vault", local_only=True)
    assert cli.json("ask", ABOUT_VAULT)["usage"]["model"] == "local"


def test_openrouter_is_never_taken_for_local(cli, use_model):
    model = use_model("It is sent [1].", wire="openrouter", model_is_local=True)
    assert (cli.json("ask", ABOUT_VAULT)["usage"]["model"], model.requests) == ("local", [])


def test_the_mark_passes_to_a_new_version_and_travels_in_a_pack(cli, add, tmp_path):
    assert add(VAULT, "vault", "2.0").bundle.local_only
    assert "local_only" in cli("list").out

    cli("pack", "vault", "-o", tmp_path / "vault.sembundle")
    (tmp_path / "other").mkdir()
    assert Curator(tmp_path / "other").add(tmp_path / "vault.sembundle").bundle.local_only
