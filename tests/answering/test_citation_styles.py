"""Replies that cite in another style than the one asked for."""

import pytest

LISTED = "It is 5 [21].\n<citations>\n[21] acme@1.0 config.py:1\n%s\n</citations>"


@pytest.fixture
def reply_to(cli, add, use_model):
    add({"config.py": "TIMEOUT = 5\n"})

    def reply_to(text):
        use_model(text)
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
    assert [each["check"] for each in reply_to(LISTED % "`TIMEOUT = 50`")["findings"]] == ["failed"]


def test_a_reference_to_nothing_is_flagged_in_any_style_but_not_in_code(reply_to):
    assert reply_to("It is 5 [1], as `[^7]` says 【7】.")["answer"] == "It is 5 [1], as `[^7]` says (unverified)."


def test_an_apology_is_still_a_refusal(reply_to):
    result = reply_to("I'm sorry, but I don't know.")
    assert (result["status"], result["requests"]) == ("not_found", 1)
