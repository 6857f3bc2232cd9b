"""Reading golden sets, and growing them with `draft`."""

import asyncio
import random

import pytest

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.contract.conversations import FeedbackRequest
from sempkg_agent.evaluation.golden import Case, load_set
from sempkg_agent.evaluation.set_file import SetFile

SET = """\
# Ours.
cases:
  - question: What is the café's “timeout”?  # asked daily
    version: 1.10
    facts: [30, no, 1.10, null, 010, True]
"""
MANUAL = """\
# Uploads

## Limiting the size

Set `MAX_SIZE` to refuse any upload that is larger. Without `MAX_SIZE` an upload may be as large as the disk.
"""
SETTINGS = ".. envvar:: ACME_HOME\n\n    The folder in which acme keeps all of the files that it makes for itself.\n"
CODE = 'def drain():\n    """Empty it."""\n\n\ndef _hidden():\n    pass\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_set_reads_as_typed_however_it_was_saved(golden, encoding):
    (case,) = load_set(golden(SET.replace("\n", "\r\n").encode(encoding))).values()
    assert (case.question, case.version) == ("What is the café's “timeout”?", "1.10")
    assert case.facts == ("30", "no", "1.10", "null", "010", "True")


def test_json_keeps_its_numbers_too(golden):
    text = '{\n\t"cases": [{"question": "Why?", "version": 1.10, "facts": [30, 1.10, false], "files": null}]}'
    (case,) = load_set(golden(text, "golden.JSON")).values()
    assert (case.version, case.facts, case.files) == ("1.10", ("30", "1.10", "false"), ())


def test_a_case_keeps_its_id_however_its_question_is_spelt(golden):
    first, *others = ([*load_set(golden([{"question": text}]))] for text in ("Où là?", "ou\u0300\xa0 LÀ", "Où ça?"))
    assert [ids == first for ids in others] == [True, False]


def test_anchors_and_merges_work(golden):
    cases = load_set(golden("cases:\n- &a {question: One, tags: [x]}\n- {<<: *a, question: Two}"))
    assert [(case.question, case.tags) for case in cases.values()] == [("One", ("x",)), ("Two", ("x",))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "cases:\n- question: A\n- question: B\n  fact: [x]",
            "case 2 ('B'), the key 'fact' is unknown (did you mean 'facts'",
        ),
        ("cases:\n- id: first\n  facts: [x]", "case 1 ('first'), question: Field required"),
        ("cases:\n- question: A\n  question: B", "'question' is given twice"),
        ("cases:\n- {id: a, question: A}\n- {id: a, question: B}", "case 2 repeats the id 'a'"),
        ("cases:\n- question: Error: why?", "in line 2"),
        ("cases:\n- question: A\n  facts:\n  - debug: true", "needs quotes"),
        ("cases:\n- {question: A, answerable: no, facts: [x]}", "not answerable"),
        ("cases:\n- Why?", "must open with `- question:`"),
        ("- question: A", "must hold the key `cases`"),
        ("case: []", "'case' is unknown"),
        ("format: 2\ncases: []", "upgrade"),
        ("cases: []\n---\ncases: []", "several documents"),
        pytest.param("cases: " + "[" * 100_000, "nest", id="deep"),
        ("cases: &a [*a]", "names no anchor"),
        ("", "has no cases"),
    ],
)
def test_a_broken_set_is_refused_with_the_cause(cli, golden, text, message):
    outcome = cli("eval", golden(text))
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_drafts_from_the_corpus_cover_each_bundle_and_can_be_run(cli, add, golden):
    for version in ("1.0", "2.0"):
        add({"uploads.md": MANUAL, "settings.rst": SETTINGS, "pool.py": CODE, "tests/test_a.py": CODE}, version=version)

    added = cli.json("draft", "new.yaml", "--from", "corpus")["added"]

    assert [(case["question"], case["files"] + case["symbols"] + case["facts"]) for case in added[:3]] == [
        ("Tell me about Limiting the size.", ["uploads.md", "MAX_SIZE"]),
        ("What is ACME_HOME for?", ["ACME_HOME"]),
        ("Where is the function drain defined?", ["drain"]),
    ]
    assert [(case["version"], case["drafted"]) for case in added] == [("1.0", True)] * 3 + [("2.0", True)] * 3
    assert "Nothing was added" in cli("draft", "new.yaml", "--from", "corpus").out
    metrics = cli.json("eval", "new.yaml")["metrics"]
    assert (metrics["hit_rate"]["cases"], metrics["fault_rate"]["value"]) == (6, 0)


def test_votes_become_cases(cli, add, workspace, script, configure):
    configure(unverified_policy="flag")
    add({"uploads.md": MANUAL})
    script("Set `MAX_SIZE`, not `OTHER` [1].", "I don't know.", "Use a disk [1].")
    votes = [("How do I limit uploads?", "up"), ("Who wrote Hamlet?", "up"), ("How large is an upload?", "down")]

    async def vote():
        assistant = Assistant(workspace)
        for question, rating in [*votes, ("An upload without a vote?", None)]:
            answer = await assistant.ask(AskRequest(prompt=question, package="acme"))
            feedback = FeedbackRequest(answer_id=answer.answer_id, rating=rating, comment="Say: #bytes")
            await assistant.conversations.rate("", feedback)

    asyncio.run(vote())
    down, refusal, up = cli.json("draft", "golden.json", "--from", "feedback")["added"]

    assert (up["files"], up["facts"], up["package"], up["drafted"]) == (["uploads.md"], ["MAX_SIZE"], "acme", True)
    assert refusal["answerable"] is False
    assert (down["files"], "Say: #bytes" in down["todo"]) == ([], True)
    assert cli.json("draft", "golden.json", "--from", "feedback")["added"] == []
    assert cli.json("eval", "golden.json")["cases"][0]["verdict"] == "skipped"


@pytest.mark.parametrize(
    "text",
    [
        SET,
        SET.replace("\n", "\r\n"),
        "\ufeff" + SET.rstrip(),
        SET + "# Last.\nformat: 1\n",
        "---\ncases:\n- question: |\n    One 🙂\n...\n",
        "cases: [{question: One},]  # Flow.\n",
        "cases: []  # None yet.\nformat: 1\n",
        "cases:  # None yet.\n",
        "# Only a comment.\n",
    ],
)
def test_appending_keeps_all_that_was_written(golden, text):
    chance, file = random.Random(8), golden(text)
    pieces = [
        "no",
        "1.10",
        ": ",
        " #",
        "\n",
        "\n\n",
        "'",
        '"',
        "é",
        "🙂",
        "- ",
        "[",
        "\x1b",
        "\x85",
        "\u2028",
        "\\",
        "*",
        "?",
    ]
    texts = ["x" + "".join(chance.choices(pieces, k=4)) + "x" for _ in range(30)]
    added = [Case(question=each, facts=(each, "no", "why?"), version="1.10", drafted=True) for each in texts]
    before = list(load_set(file).values())

    SetFile(file).append(added)

    assert list(load_set(file).values()) == before + added
    after = iter(file.read_bytes())
    assert all(byte in after for byte in text.replace(" []", "").encode())


@pytest.mark.parametrize("fact", ["&mut self", "!r conversion"])
def test_a_word_that_yaml_would_swallow_is_an_error(cli, golden, fact):
    outcome = cli("eval", golden(f"cases:\n- question: Why?\n  facts: [{fact}]\n"))
    assert outcome.status == 2
    assert f"{fact.split()[0]} in line 3 would be lost" in outcome.err
