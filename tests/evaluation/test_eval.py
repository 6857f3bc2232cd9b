"""`eval`: scoring, the report, baselines, limits and interruptions."""

import json
import random
import signal
import subprocess
import threading

import pytest
from markdown_it import MarkdownIt
from support.models import Reply
from support.servers import COMMAND

from sempkg_agent import Assistant
from sempkg_agent.evaluation.metrics import quantile, rate
from sempkg_agent.evaluation.runner import setup_of
from sempkg_agent.evaluation.scoring import contains_fact

FILES = {
    "docs/timeouts.md": "# Timeouts\n\nThe request timeout is 30 seconds by default.\n",
    "docs/uploads.md": "# Uploads\n\nLimit the size of uploads with MAX_SIZE.\n",
    "src/acme/pool.py": "class Pool:\n    def drain(self):\n        return 1\n",
}
TIMEOUT = {"id": "timeout", "question": "What is the request timeout?", "files": ["docs/timeouts.md"], "facts": [30]}
UPLOADS = {"id": "uploads", "question": "How do I limit the size of uploads?", "files": ["docs/uploads.md"]}
OUTSIDE = {"id": "outside", "question": "Who wrote Hamlet?", "answerable": False}


@pytest.fixture(autouse=True)
def corpus(add):
    add(FILES)


def values(figures, *metrics):
    return [(figures[metric]["value"], figures[metric]["cases"]) for metric in metrics]


def test_each_metric_counts_the_cases_that_measure_it(cli, golden, tmp_path):
    wrong = {"question": "What is the default timeout?", "files": ["uploads.md"], "facts": ["3"], "tags": ["hard"]}
    refused = {"question": "Who painted Guernica?"}
    answered = {"question": "What limits the size of uploads?", "answerable": False}

    report = cli.json("eval", golden([TIMEOUT, UPLOADS, OUTSIDE, wrong, refused, answered]))

    rates = "hit_rate", "fact_rate", "citation_rate", "refusal_rate", "false_refusal_rate", "cost_usd"
    assert values(report["metrics"], *rates) == [(2 / 3, 3), (0.5, 2), (1, 4), (0.5, 2), (0.25, 4), (0, 6)]
    assert values(report["by_tag"]["hard"], "hit_rate") == [(0, 1)]
    assert values(report["by_package"]["acme@1.0"], "pass_rate") == [(0.5, 6)]
    assert json.loads((tmp_path / "golden.report.json").read_text()) == report
    markdown = (tmp_path / "golden.report.md").read_text()
    for part in (cli.json("list")["digest"], "**Expected files:** uploads.md", "is 30 seconds", "The answer lacks 3."):
        assert part in markdown
    assert cli.json("gaps")["totals"]["questions"] == 0


def test_what_the_corpus_lacks_is_a_fault_and_no_miss(cli, golden):
    cases = [
        TIMEOUT | {"files": ["docs/timeout.md"]},
        UPLOADS | {"symbols": ["Other.drain"]},
        {"question": "Anything?", "package": "acme", "version": "9"},
        {"question": "Anything else?", "packages": ["absent"]},
        {"question": "What is the timeout?", "symbols": ["absent"]},
    ]
    report = cli.json("eval", golden(cases))
    assert values(report["metrics"], "hit_rate", "fault_rate") == [(1, 1), (1, 5)]
    assert "Did you mean docs/timeouts.md?" in report["cases"][0]["faults"][0]
    assert [case["verdict"] for case in report["cases"]] == ["passed"] * 2 + ["skipped"] * 3


def test_files_and_symbols_are_found_as_people_write_them(cli, golden):
    spellings = [{"symbols": name} for name in ("drain", "Pool::drain", "acme.pool.Pool.drain()")]
    spellings += [{"files": name} for name in ("src\\acme\\Pool.py", "./src/acme/pool.py", "acme/pool.py")]
    report = cli.json("eval", golden([{"question": "What does Pool.drain do?", **each} for each in spellings]))
    assert values(report["metrics"], "hit_rate", "fault_rate") == [(1, 6), (0, 6)]


def test_a_reference_or_a_version_label_is_no_fact(cli, golden):
    report = cli.json("eval", golden([TIMEOUT | {"facts": ["1", "1.0"]}]))
    assert report["cases"][0]["problems"] == ["The answer lacks 1, 1.0."]


def test_a_fact_is_stated_as_whole_words():
    holding = [
        ("wait 30s", "30"),
        ("It is **30**.", "30"),
        ("`MAX\\_SIZE`", "max_size"),
        ("a\n b", "A B"),
        ("超时是", "超时"),
    ]
    lacking = [
        ("300", "30"),
        ("1.30", "30"),
        ("30.5", "30"),
        ("I know not", "no"),
        ("1.1", "1.10"),
        ("MAX_SIZE", "SIZE"),
    ]
    assert [pair for pair in holding + lacking if contains_fact(*pair)] == holding


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--min hit_rate=1 --max false_refusal_rate=0", 0, "report is in"),
        ("--min pass_rate=60%", 1, "pass_rate is 0.5, below the floor of 0.6"),
        ("--max latency_p50_ms=0", 1, "above the ceiling"),
        ("--min refusal_rate=0", 1, "No case measures refusal_rate"),
        ("--min hitrate=1", 2, "--min takes pass_rate, hit_rate"),
        ("--min hit_rate=80", 2, "between 0 and 1"),
        ("--min hit_rate=nan", 2, "needs a number"),
        ("--min false_refusal_rate=0.1", 2, "limit it with --max"),
        ("--baseline golden.json", 2, "is not a report"),
        ("--baseline absent.json", 2, "Cannot read"),
        ("--report golden.md", 2, "would overwrite"),
        ("--report golden.json/report.md", 1, "Cannot write"),
        ("--model other", 2, "not in the catalog"),
    ],
)
def test_limits_and_bad_usage(cli, golden, arguments, status, message):
    outcome = cli("eval", golden([TIMEOUT, UPLOADS | {"facts": ["absent"]}], "golden.json"), *arguments.split())
    assert (outcome.status, message in outcome.err) == (status, True), outcome.err


def test_a_baseline_shows_what_got_better_and_worse(cli, golden, add, tmp_path):
    kafka = {"id": "kafka", "question": "How do I connect to a Kafka broker?"}
    cli.json("eval", golden([TIMEOUT, UPLOADS, OUTSIDE, kafka]))
    changed = {"docs/timeouts.md": FILES["docs/timeouts.md"].replace("30", "60"), "k.md": "Connect to a Kafka broker."}
    add(FILES | changed, version="2.0")

    cases = [kafka, UPLOADS | {"facts": ["absent"]}, TIMEOUT, {"id": "new", "question": "Why?"}]
    against = cli.json("eval", golden(cases), "--baseline", "golden.report.md")["baseline"]

    assert [(each["id"], each["what"]) for each in against["worse"] + against["better"]] == [
        ("timeout", ["passed → failed", "fact: yes → no"]),
        ("kafka", ["failed → passed", "false refusal: yes → no"]),
    ]
    assert [against[key] for key in ("compared", "added", "edited", "removed")] == [
        2,
        ["new"],
        ["uploads"],
        ["outside"],
    ]
    assert "### Worse (1)" in (tmp_path / "golden.report.md").read_text()
    assert "later release" in cli("eval", "golden.yaml", "--baseline", golden('{"format": 2}', "later.json")).err


def test_a_failing_model_is_an_error_of_that_case_alone(cli, golden, script):
    script(lambda request: Reply(status=400) if "uploads?" in str(request) else "It is 30 [1].", wire="openrouter")
    report = cli.json("eval", golden([UPLOADS, TIMEOUT]))
    assert [case["verdict"] for case in report["cases"]] == ["error", "passed"]
    assert values(report["metrics"], "hit_rate", "error_rate") == [(0.5, 2), (0.5, 2)]
    assert report["cases"][1]["usage"]["cost_usd"] == pytest.approx(0.0004)
    outcome = cli("eval", golden([UPLOADS]))
    assert (outcome.status, "No case was scored" in outcome.err) == (1, True)


def test_questions_are_asked_side_by_side_and_afresh(cli, golden, script):
    model = script("It is 30 [1].")
    cli.json("ask", TIMEOUT["question"])
    together = threading.Barrier(3, timeout=60)
    model.replies = [lambda _: (together.wait(), "It is 30 [1].")[-1]]
    report = cli.json("eval", golden([TIMEOUT | {"id": None}] * 3), "--concurrency", 3)
    assert (len(model.requests), values(report["metrics"], "pass_rate", "cost_usd")) == (4, [(1, 3), (None, 0)])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_what_it_paid_for(cli, golden, script, workspace, tmp_path, stop):
    reached = threading.Event()
    model = script("It is 30 [1].", lambda _: reached.set() or Reply(stalls=True, finishes=False), "MAX_SIZE [1].")
    command = [*COMMAND, "-C", workspace, "eval", golden([TIMEOUT, UPLOADS]), "--concurrency", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        reached.wait(120)
        run.send_signal(stop)
        stderr = run.communicate()[1]
    if stop == signal.SIGINT:
        assert (run.returncode, "The same command continues it" in stderr, "Traceback" in stderr) == (1, True, False)
        assert "1 of 2 passed, 1 not reached" in (tmp_path / "golden.report.md").read_text()

    report = cli.json("eval", "golden.yaml")

    assert (len(model.requests), values(report["metrics"], "pass_rate")) == (3, [(1, 2)])
    assert not list(tmp_path.glob("*.partial.*"))


def test_a_run_is_not_continued_over_another_corpus(cli, golden, add, tmp_path):
    (tmp_path / "golden.report.json").mkdir()  # so the run fails at its very end
    assert cli("eval", golden([TIMEOUT | {"files": []}])).status == 1
    (tmp_path / "golden.report.json").rmdir()
    add({"timeouts.md": "The request timeout is 60 seconds."}, version="2.0")
    report = cli.json("eval", "golden.yaml")
    assert (report["cases"][0]["verdict"], "was not continued" in report["warnings"][0]) == ("failed", True)


def test_questions_and_answers_stay_text_in_the_report(cli, golden, script, tmp_path):
    markup = "<img src=x> [a](b) | ``` \n# big"
    script(f"It is 30 [1].\n```\n{markup}")
    cli.json("eval", golden([{"id": markup, "question": f"timeout {markup}", "facts": [f"{markup}!"], "tags": markup}]))
    html = MarkdownIt().enable("table").render((tmp_path / "golden.report.md").read_text())
    assert ("<img" in html, "<a " in html, html.count("<h1>")) == (False, False, 1)


def test_intervals_hold_the_truth_about_95_times_in_100():
    wilson = rate([True] * 8 + [False] * 2)
    assert (wilson.low, wilson.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    chance = random.Random(8)
    for share in (0.5, 0.95):
        figures = [quantile(sorted(chance.random() for _ in range(200)), share) for _ in range(300)]
        assert 0.92 < sum(each.low <= share <= each.high for each in figures) / 300 < 0.995


@pytest.mark.parametrize("setting", ["api_base", "mcp_command"])
def test_a_run_is_not_resumed_against_another_server(add, workspace, configure, setting):
    add({"a.md": "prime"})
    digests = set()
    for port in (1, 1, 2):
        configure(**{setting: f"http://127.0.0.1:{port}/v1"})
        digests.add(setup_of(Assistant(workspace), None).digest)
    assert len(digests) == 2
