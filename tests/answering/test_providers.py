"""Each recipe of the guide to models, against a strict imitation of its provider."""

import asyncio
import json
import re
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient
from support.models import Reply
from support.providers import KEY, SERVICES, Ending, RefusedError, serving, tokens_of
from support.servers import dead_address

from sempkg_agent import Assistant, answer_kb_question
from sempkg_agent.server.app import create_app

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guides/models.md").read_text("utf-8")
QUESTION = "What is the timeout?"
GOOD = "It is 30 [1]."
READS = Reply(calls=[("read_symbol", {"symbol": "timeout"})])
FILES = {"config.py": 'def timeout():\n    """The timeout."""\n    return 30\n'}
LONG = {f"{n}.md": "\n".join(f"The timeout of pump {n} in case {i} is long." for i in range(60)) for n in range(9)}
each_recipe = pytest.mark.parametrize("name", SERVICES)
each_wire = pytest.mark.parametrize("name", ["OpenAI", "Anthropic", "vLLM"])


@pytest.fixture
def follow(add, workspace, monkeypatch):
    """Start a provider, and write its recipe to `.env` with nothing changed but the host and the key."""
    add(FILES)
    with ExitStack() as stack:

        def follow(name, *replies, model=None, **options):
            block = GUIDE.partition(f"### {name}\n")[2].split("```")[1]
            recipe = {key: value.replace("YOUR-KEY", KEY) for key, value in re.findall(r"(?m)^(\w+)=(\S+)", block)}
            recipe["SEMPKG_AGENT_MODEL"] = model = model or recipe["SEMPKG_AGENT_MODEL"]
            service = SERVICES[name](replies or [GOOD], model.removeprefix("anthropic:"), **options)
            stack.enter_context(serving(service))
            path = urlsplit(recipe.get("SEMPKG_AGENT_API_BASE", service.root)).path
            recipe["SEMPKG_AGENT_API_BASE"] = service.address + path
            (workspace / ".env").write_text("".join(f"{key}={value}\n" for key, value in recipe.items()))
            return service

        yield follow


@pytest.fixture
def doctor(cli):
    """The checks of the model that are not `ok`, as "status: finding fix"."""

    def doctor():
        checks = json.loads(cli("doctor", "--json").out)["checks"]
        troubles = [each for each in checks if each["area"] == "model" and each["status"] != "ok"]
        return " ".join(f"{each['status']}: {each['finding']} {each['fix']}" for each in troubles)

    return doctor


@pytest.fixture
def look_up(add, workspace, configure):
    add({"record.json": json.dumps({"manufacturer": "Tessmark"})}, "cell-7")
    configure(mcp_workspace=workspace, lookup_timeout=60)
    return lambda: asyncio.run(answer_kb_question(7, "Who is the manufacturer?"))


CLAIM = json.dumps({"answer": "manufacturer: Tessmark", "source": "/manufacturer", "confidence": 0.9})


@each_recipe
def test_a_recipe_serves_a_tool_round_starters_a_lookup_and_the_doctor(follow, cli, doctor, look_up, workspace, name):
    service = follow(name, READS, GOOD, QUESTION, CLAIM, "OK")
    answer = cli.json("ask", QUESTION, "--package", "acme")
    assert (answer["result"]["status"], answer["result"]["answer"]) == ("answered", GOOD)
    assert json.dumps(service.requests[1]).count("return 30") == 2
    starters = TestClient(create_app(Assistant(workspace))).get("/v1/page/starters", params={"package": "acme"})
    assert (starters.status_code, "newcomer" in json.dumps(service.requests[2])) == (200, True)
    assert look_up()["answer"] == "manufacturer: Tessmark"
    assert "fault" not in doctor()
    assert len(service.requests) == 5
    assert service.refusals == [] or name == "Azure"  # where only a refusal tells what model a deployment is


@pytest.mark.parametrize("model", ["gpt-5.6", "gpt-6-luna", "prod-chat"])
def test_tools_with_reasoning_go_over_the_responses_api_and_are_not_stored(follow, cli, model):
    service = follow("Azure", READS, GOOD, model=model)
    assert cli.json("ask", QUESTION)["result"]["status"] == "answered"
    assert [request["store"] for request in service.requests] == [False, False]
    assert len(service.refusals) == 2 * (model == "prod-chat")


@pytest.mark.parametrize("model", ["gpt-5", "o3", "prod-chat"])
def test_azure_gets_max_completion_tokens(follow, cli, model):
    service = follow("Azure", READS, GOOD, model=model, family="gpt-5")
    cli.json("ask", QUESTION)
    assert [request["max_completion_tokens"] for request in service.requests] == [4096, 4096]
    assert len(service.refusals) == (model == "prod-chat")


def test_claude_is_cached_and_priced_so(follow, cli):
    follow("Anthropic", READS, GOOD)
    usage = cli.json("ask", QUESTION)["usage"]  # of 10,000 tokens written to the cache, and then read from it
    assert usage["input_tokens"] == 20_200
    assert 1.25 < usage["cost_usd"] / (10_000 * 2e-6) < 1.4
    routed = follow("OpenRouter", READS, GOOD)
    cli.json("ask", QUESTION)
    assert ["cache_control" in json.dumps(request) for request in routed.requests] == [True, True]


@pytest.mark.parametrize(
    ("name", "model", "is_low"),
    [
        ("OpenAI", None, True),
        ("Anthropic", None, True),
        ("OpenRouter", None, True),
        ("Anthropic", "anthropic:claude-haiku-4-5", False),
        ("Ollama", None, False),
    ],
)
def test_a_lookup_asks_for_low_effort_only_where_the_model_would_think(follow, look_up, configure, name, model, is_low):
    service = follow(name, CLAIM, model=model)
    configure(lookup_model=service.model)
    assert look_up()["answer"] == "manufacturer: Tessmark"
    assert ('effort": "low"' in json.dumps(service.requests)) == is_low


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("vLLM", {"has_tools": False}, "--enable-auto-tool-choice"),
        ("llama.cpp", {"has_tools": False}, "--jinja"),
        ("Ollama", {"refusal": RefusedError(400, "gemma3:latest does not support tools")}, "takes no tools"),
        ("OpenAI", {"refusal": RefusedError(429, KEY, code="insufficient_quota")}, "Add credit"),
        ("OpenAI", {"refusal": RefusedError(429, KEY, code="rate_limit_exceeded")}, "Try again shortly"),
        ("OpenAI", {"refusal": RefusedError(400, KEY, code="context_length_exceeded")}, "CONTEXT_TOKENS"),
        ("OpenAI", {"has_key": lambda _: False}, "refuses the key"),
        ("OpenAI", {"paths": ()}, "SEMPKG_AGENT_API_BASE"),
        ("Azure", {"refusal": RefusedError(404, KEY, code="DeploymentNotFound")}, "a deployment's name"),
        ("Azure", {"refusal": RefusedError(400, KEY, code="content_filter")}, "content filter"),
        ("OpenRouter", {"refusal": RefusedError(402, "Insufficient credits", code=402)}, "Add credit"),
        ("OpenRouter", {"refusal": RefusedError(404, "No endpoints found matching your data policy")}, "privacy"),
        (
            "Anthropic",
            {"refusal": RefusedError(400, "Your credit balance is too low", type="invalid_request_error")},
            "Add credit",
        ),
    ],
)
def test_a_refusal_names_its_fix_costs_nothing_and_fails_the_doctor(follow, cli, doctor, name, options, advice):
    follow(name, **options)
    answer = cli.json("ask", QUESTION)
    assert advice in answer["result"]["warnings"][-1]
    assert (answer["usage"]["input_tokens"], KEY in json.dumps(answer)) == (0, False)
    assert re.match(f"fault: .*{advice}", doctor())


def test_nothing_is_booked_for_a_request_that_was_never_sent(follow, cli, configure):
    follow("vLLM")
    with dead_address() as address:
        configure(api_base=address, max_retries=0)
        answer = cli.json("ask", QUESTION)
    assert "cannot be reached" in answer["markdown"]
    assert [answer["usage"][key] for key in ("requests", "input_tokens")] == [0, 0]


@pytest.mark.parametrize("text", ["", "It is thi"])
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("OpenRouter", {"code": 502, "message": "Provider disconnected"}),
        ("Anthropic", {"type": "overloaded_error", "message": "Overloaded"}),
        ("OpenAI", {"code": "server_error", "message": "An error occurred"}),
    ],
)
def test_an_error_in_mid_stream_is_retried_and_its_text_withdrawn(follow, workspace, name, error, text):
    service = follow(name, Ending(text, error=error), GOOD)

    async def shown():
        draft = ""
        async for event in Assistant(workspace).stream(QUESTION):
            if event.type == "answer_delta":
                draft += event.text
            elif event.type == "answer_reset":
                draft = ""
        return draft

    assert (asyncio.run(shown()), len(service.requests)) == (GOOD, 2)


def test_retries_end_at_the_setting(follow, cli, configure):
    service = follow("OpenRouter", Ending("It", error={"code": 502, "message": KEY}))
    configure(max_retries=2)
    assert ("HTTP 502" in cli.json("ask", QUESTION)["markdown"], len(service.requests)) == (True, 3)


@each_wire
@pytest.mark.parametrize(
    ("reply", "cause"), [(Ending(thinking="Hm"), "on thinking"), (Ending(refusal="No"), "declined")]
)
def test_a_reply_of_thoughts_alone_or_a_refusal_is_named_and_paid_once(follow, cli, name, reply, cause):
    service = follow(name, reply)
    assert (cause in cli.json("ask", QUESTION)["markdown"], len(service.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("name", "is_listed"),
    [("Ollama", True), *((name, listed) for name in ("vLLM", "llama.cpp") for listed in (True, False))],
)
def test_a_small_window_is_found_out_and_sizes_the_request(follow, add, cli, name, is_listed):
    add(LONG, name="big")
    window = 4096 if name != "llama.cpp" else 3000
    service = follow(name, window=window, lists_window=is_listed)
    assert cli.json("ask", QUESTION)["result"]["status"] == "answered"
    (request,) = service.requests
    assert (request["max_tokens"], len(request["tools"])) == (window // 4, 4)
    assert tokens_of(request) + request["max_tokens"] <= window
    assert len(service.refusals) == (not is_listed)


def test_a_window_that_cuts_in_silence_is_reported(follow, cli, configure):
    service = follow("Ollama", window=2048, has_native_api=False)
    configure(system_prompt="Answer with care. " * 500)
    result = cli.json("ask", QUESTION)["result"]
    assert (result["status"], "read only 2,048" in result["warnings"][0]) == ("incomplete", True)
    assert tokens_of(service.requests[-1]) < 4_900


@pytest.mark.parametrize(("window", "status"), [(2048, "fault"), (4096, "note"), (32_768, "")])
def test_the_doctor_tells_of_a_small_window(follow, doctor, window, status):
    follow("Ollama", window=window)
    assert doctor().partition(":")[0] == status


@pytest.mark.parametrize(
    ("name", "options", "suffix"),
    [
        ("Ollama", {"window": 32_768}, ""),
        ("OpenRouter", {}, ":nitro"),
        ("llama.cpp", {}, ""),
        ("vLLM", {"model": "gemini-3.8-flash", "listing": lambda: [{"id": "models/gemini-3.8-flash"}]}, ""),
    ],
)
def test_a_model_that_is_listed_under_another_name_is_no_fault(
    follow, doctor, configure, workspace, name, options, suffix
):
    configure(model=follow(name, **options).model + suffix)
    assert (doctor(), asyncio.run(Assistant(workspace).check_models())) == ("", [])


def test_a_lookup_is_sized_for_the_window_that_was_found(follow, add, look_up):
    record = {"manufacturer": "Tessmark"} | {f"reading_{n}": f"value {n}" for n in range(900)}
    add({"record.json": json.dumps(record)}, "cell-7", "2.0")
    service = follow("vLLM", CLAIM, window=4096)
    assert (look_up()["answer"], service.refusals) == ("manufacturer: Tessmark", [])
