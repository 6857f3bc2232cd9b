"""Replies that cite in another style than the one asked for."""

import random
from itertools import product

import pytest

from sempkg_agent.answering.llm.citations import EvidenceSet
from sempkg_agent.answering.llm.reply import Review
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.evidence import Evidence

LISTED = "It is 5 [21].\n<citations>\n[21] acme@1.0 config.py:1\n%s\n</citations>"


@pytest.fixture
def reply_to(cli, add, use_model):
    add({"config.py": "TIMEOUT = 5\n"})

    def reply_to(text, **settings):
        use_model(text, **settings)
        answer = cli.json("ask", "What is TIMEOUT?")
        return answer["result"] | {"requests": answer["usage"]["requests"]}

    return reply_to


@pytest.mark.parametrize(
    "text",
    [
        "It is 5【1†L1-L1】.",
        "It is 5[^1].",
        "It is 5 [Source 1].",
        "It is 5 [21].\n\n**Sources:**\n- [21] acme@1.0 config.py:1",
        *(LISTED % quote for quote in ("`TIMEOUT = 5`", '> "TIMEOUT = 5"', "```py\nTIMEOUT = 5\n```", "> TIMEOUT ...")),
    ],
)
def test_a_true_citation_holds_without_a_second_request(reply_to, text):
    result = reply_to(text)
    assert (result["answer"], result["status"], result["requests"]) == ("It is 5 [1].", "answered", 1)
    assert [(each["check"], each["snippet"]) for each in result["findings"]] == [("exact", "TIMEOUT = 5")]


def test_a_false_quotation_fails_however_it_is_wrapped(reply_to):
    result = reply_to(LISTED % "`TIMEOUT = 50`", unverified_policy="flag")
    assert [each["check"] for each in result["findings"]] == ["failed"]


def test_a_reference_to_nothing_is_flagged_in_any_style_but_not_in_code(reply_to):
    assert reply_to("It is 5 [1], as `[^7]` says 【7】.")["answer"] == "It is 5 [1], as `[^7]` says (unverified)."


def test_an_apology_is_still_a_refusal(reply_to):
    result = reply_to("I'm sorry, but I don't know.")
    assert (result["status"], result["requests"]) == ("not_found", 1)


@pytest.fixture
def review(add, workspace):
    """Check a reply, with fourteen passages as its evidence. The nth is line n of `config.py`."""
    lines = [f"setting_{n} = True" for n in range(1, 15)]
    add({"config.py": "\n".join(lines), "other.py": "unseen = True\n"})
    evidence = [Evidence("acme", "1.0", "config.py", n, n, line) for n, line in enumerate(lines, 1)]
    shown = EvidenceSet(Corpus.load(Workspace(workspace)).scope(), evidence)
    return lambda text, max_findings=12: Review(text, shown, max_findings, reread=True, drop=False).result()


def verified_lines(result):
    return [finding.start_line for finding in result.findings if finding.verified]


def unverified(result):
    return result.answer.count("(unverified)") + sum(not finding.verified for finding in result.findings)


STYLES = [
    *(" [%d]", " instead[%d]", "[^%d]", "【%d】", "【%d†source】", " [Source %d]", " (source %d)", " [[%d]]", " [#%d]"),
    *(" [ %d ]", " \\[%d\\]", " [%d](http://127.0.0.1/a)", " [1, %d]", " [1; %d]", " [1 and %d]", " [1][%d]"),
    *(" (config.py:%d)", " `config.py:%d`", " (config.py, line %d)", " config.py#L%d", " (acme@1.0 config.py:%d)"),
]
LISTS = [
    "<citations>\n[2] %s\n</citations>",
    "<citations>\n2. %s",
    "<Citations>\n[2]: %s\n</Citations>",
    "Sources:\n- [2] %s",
    "### References\n\n2) %s",
    "Source: [2] %s",
    "[^2]: %s",
    "[2] %s",
    "**Sources:**\n```\n[2] %s\n```",
]


def test_every_reference_is_checked_or_counted_as_unverified(review):
    chance = random.Random(21)
    for _ in range(300):
        true, false = (
            chance.sample(range(1, 15), chance.randint(0, 14)),
            chance.sample(range(31, 99), chance.randint(0, 3)),
        )
        cited = [
            f"It is so{chance.choice(STYLES) % number}." for number in chance.sample(true + false, len(true + false))
        ]
        reply = chance.choice(["", "I don't know why, but "]) + chance.choice([" ", "\n", "\n- "]).join(cited)
        result = review(reply, limit := chance.randint(1, 20))
        assert unverified(result) == len(false), reply
        assert set(verified_lines(result)) <= {1, *true}, reply
        assert len(result.findings) == limit or set(true) <= set(verified_lines(result)), reply


def test_a_range_counts_each_of_its_numbers(review):
    assert verified_lines(review("So [1–3].")) == [1, 2, 3]
    assert [unverified(review(f"So [1], [{span}].")) for span in ("31-32", "3-1", "1-99999")] == [2, 1, 1]


def test_a_listed_entry_never_passes_as_the_evidence_of_its_number(review):
    places = ["other.py:1", "acme@1.0 other.py, the top", "acme@1.0: other.py lines 1-1", "http://127.0.0.1/other"]
    for lead, listed, place in product(["", "1. "], LISTS, places):
        result = review(reply := f"{lead}It is so [2].\n\n{listed % place}")
        assert (verified_lines(result), unverified(result)) == ([], 1), reply
    for listed in LISTS:
        result = review(reply := f"It is so [2].\n\n{listed % 'config.py:5'}")
        assert (result.answer, verified_lines(result)) == ("It is so [1].", [5]), reply


@pytest.mark.parametrize("opening", ["", "<evidence>\n"])
def test_a_copy_of_the_evidence_is_no_cited_answer(review, opening):
    result = review(f"{opening}[1] acme@1.0 config.py:1-1\n1|setting_1 = True")
    assert (result.status, result.findings) == ("incomplete", [])


def test_a_number_that_labels_a_place_stands_for_that_place(review):
    result = review("[1] acme@1.0 config.py:5\n\nIt is so [1].")
    assert (result.answer, verified_lines(result)) == ("[1]\n\nIt is so [1].", [5])


def test_what_only_looks_like_a_reference_is_left_alone(review):
    text = "Use argv[2] or items[0][3] at `db.internal:5432` [1].\n\nSteps:\n1. Open it.\n2. Close it."
    assert review(text).answer == text


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("I don't know the exact reason, but it was removed [2].", "answered"),
        ("I don't know. The evidence [2] is about something else.", "not_found"),
    ],
)
def test_not_knowing_a_part_is_no_refusal(review, text, status):
    result = review(text)
    assert (result.status, verified_lines(result)) == (status, [2] * (status == "answered"))
