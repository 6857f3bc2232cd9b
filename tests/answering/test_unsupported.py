"""Names and numbers in a model's answer that no source holds, and what each policy does about them."""

import asyncio
import json

import pytest
from support.models import Reply

from sempkg_agent import Assistant
from sempkg_agent.contract.answers import Result

QUESTION = "What is the timeout of connect in billing_job?"
GOOD = "`connect()` waits 30 seconds [1]."
INVENTED = "It is 30 [1]. Change it with `timeout_policy`."
FILES = {
    "acme/__init__.py": 'def connect(host, timeout=30):\n    """Wait for the timeout. Added in 0.9.1."""\n',
    "acme/pool.py": "def drain_pool(grace_period=45):\n    pass\n\n\nFLAGS = ['--dry-run']\n",
}


@pytest.fixture
def ask(add, use_model, workspace):
    add(FILES)

    def ask(*replies, policy="flag"):
        ask.model = use_model(*replies, unverified_policy=policy)
        return asyncio.run(Assistant(workspace).ask(QUESTION))

    return ask


def test_what_no_source_holds_is_found(ask):
    cases = {
        "Call `reconnect()`.": ["reconnect"],
        "Call acme.drainPool() first.": ["drainPool"],
        "Set ACME_TIMEOUT, or catch `acme.TimeoutFault`.": ["ACME_TIMEOUT", "TimeoutFault"],
        "Pass `--dry-runs`.": ["--dry-runs"],
        "It waits 75s, since v0.9.4.": ["75", "0.9.4"],
        "`connect` waits 45 seconds.": ["45"],
        "The default is `timeout=90`.": ["90"],
        "\n```python\nfrom acme import Pool\nacme.connect('db', retry_limit=3)\n```": ["Pool", "retry_limit"],
        "\n```js\nconst link = connect('db', { keepAlive: true })\nlink.hangUp()\n```": ["keepAlive", "hangUp"],
        "\n```python\nACME_WAIT = 5\n```": ["ACME_WAIT"],
        "\n```sh\nacme --no-wait\n```": ["--no-wait"],
    }
    found = {text: ask(f"So it is [1]. {text}").result.unsupported for text in cases}
    assert found == cases


def test_what_is_the_bundles_the_askers_the_examples_or_the_languages_is_no_fault(ask):
    cases = [
        "`drain_pool` has a `grace_period` of 45, and `--dry-run` came in 0.9.",
        "In `billing_job` that is thirty seconds, or 30 s, or 30,000 ms. Try more, such as 90.",
        "It raises `ValueError`; see `os.path.expanduser()`, GitHub or `my_app/settings.py`.",
        "\n\n1. First\n7. Then",
        "\n```python\nimport numpy as np\n\ndef wait_long(db_host):\n    my_link = connect(db_host, timeout=120)\n"
        "    print(np.nanmean(my_values), json.dumps({}, sort_keys=True))\n```\n`wait_long` waits 120 s on `my_link`.",
        "\n```js\nconst openAll = (hostNames) => hostNames.map((each) => connect(each.toUpperCase()))\n```",
        "\n```sh\npip install --upgrade acme\n```",
    ]
    assert {text: ask(f"So it is [1]. {text}").result.unsupported for text in cases} == {text: [] for text in cases}


@pytest.mark.parametrize(
    ("policy", "text", "unsupported"),
    [
        ("flag", "It is 30 [1]. Change it with `timeout_policy` (unverified).", ["timeout_policy"]),
        ("drop", "It is 30 [1]. Change it with `[…]`.", ["timeout_policy"]),
        ("retry", GOOD, []),
    ],
)
def test_they_follow_the_policy(ask, policy, text, unsupported):
    result = ask(INVENTED, GOOD, policy=policy).result
    assert (result.answer, result.unsupported, result.status) == (text, unsupported, "answered")
    assert ("timeout_policy" in ask.model.requests[-1]["messages"][-1]["content"]) == (policy == "retry")


def test_an_example_is_marked_below_and_stays_fit_to_copy(ask, cli):
    example = "So [1]:\n```python\nconnect(retry_limit=3)\n```"
    assert ask(example).result.answer == f"{example}\nIn this example: `retry_limit` (unverified)."
    assert "In this example: retry_limit (unverified)" in cli("ask", QUESTION).out


def test_a_tool_that_echoes_a_name_does_not_vouch_for_it(ask):
    result = ask(Reply(calls=[("read_symbol", {"symbol": "timeout_policy"})]), INVENTED).result
    assert result.unsupported == ["timeout_policy"]


@pytest.mark.parametrize("second", [Reply(status=500), "No idea, really.", f"{INVENTED} Or `wait_policy`."])
def test_a_corrective_round_that_fails_or_does_worse_leaves_the_first_answer(ask, second):
    answer = ask(INVENTED, second, policy="retry")
    assert (answer.usage.model, answer.result.unsupported) == ("scripted", ["timeout_policy"])
    assert answer.result.answer.endswith("`timeout_policy` (unverified).")


@pytest.mark.parametrize("policy", ["retry", "flag", "drop"])
def test_only_retry_quotes_in_place_of_an_answer_without_backing(ask, policy):
    answer = ask("Set `timeout_policy`.", policy=policy)
    is_quoted = answer.usage.model == "local"
    assert (is_quoted, len(ask.model.requests)) == ((True, 2) if policy == "retry" else (False, 1))
    assert ("timeout=30" in answer.markdown, "cited nothing that holds" in answer.markdown) == (is_quoted, is_quoted)
    assert (answer.result.status, answer.usage.requests) == ("incomplete", len(ask.model.requests))


def test_a_result_stored_without_the_field_opens():
    stored = json.dumps({"status": "answered", "summary": "", "answer": ""})
    assert Result.model_validate_json(stored).unsupported == []
