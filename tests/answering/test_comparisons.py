"""Questions across two versions, with and without a model."""

import json
import random
import re
import shlex

import pytest
from support.models import Reply
from support.original_mcp import Original
from support.releases import NEW, OLD
from support.servers import COMMAND

from sempkg_agent import Curator, SempkgAgentError

ACROSS = ("--package", "acme@1.0", "--compare-to", "2.0")
GONE = "Why does before_dispatch no longer work?"
VERSION_HINT = "before_dispatch is not defined in acme@2.0, but it is in acme@1.0."


@pytest.fixture
def releases(add):
    add(OLD, version="1.0")
    add(NEW, version="2.0")


def places(result):
    return [(finding["side"], finding["version"], finding["file"]) for finding in result["findings"]]


def citing(*entries):
    listed = "".join(f"[{n}] {place}\n> {quote}\n" for n, (place, quote) in enumerate(entries, 31))
    return f"So {''.join(f'[{31 + n}]' for n in range(len(entries)))}.\n<citations>\n{listed}</citations>"


@pytest.mark.usefixtures("releases")
class TestQuoted:
    def test_a_removed_symbol_is_cited_where_it_stood_and_where_its_removal_is_noted(self, cli):
        answer = cli.json("ask", GONE, *ACROSS)
        result = answer["result"]
        assert places(result)[:2] == [("old", "1.0", "acme/courier.py"), ("new", "2.0", "CHANGELOG.md")]
        assert result["findings"][1]["snippet"] == "  - `before_dispatch` is removed. Use `on_dispatch` instead."
        assert (result["packages_searched"], result["warnings"]) == (["acme@1.0", "acme@2.0"], [])
        assert "1. old: acme@1.0 acme/courier.py" in answer["markdown"]
        shown = cli("ask", GONE, *ACROSS).out
        assert all(text in shown for text in ("removed", "[1] old: acme@1.0", "[2] new: acme@2.0"))

    def test_a_topic_is_quoted_from_each_side(self, cli):
        result = cli.json("ask", "How often is a failed delivery retried in acme 1.0 vs 2.0?")["result"]
        old, new = re.search(r"(?s)### Old: acme@1.0(.*)### New: acme@2.0(.*)", result["answer"]).groups()
        assert ("three times" in old, "five times" in old, "five times" in new) == (True, False, True)

    def test_a_passage_that_did_not_change_is_quoted_once(self, cli):
        result = cli.json("ask", "Did the paper that labels are printed on change?", *ACROSS)["result"]
        assert places(result) == [("old", "1.0", "docs/labels.md"), ("new", "2.0", "docs/labels.md")]
        assert result["answer"].count("thermal") == 1
        assert all(expected in result["answer"] for expected in ("read the same in both", "No changed symbol"))

    def test_a_changed_default_is_cited_on_both_sides(self, cli):
        result = cli.json("ask", "What changed in Courier.send?", *ACROSS)["result"]
        assert re.search(r"- .*`timeout`.*5.*30.* \[1\]\[2\]", result["answer"])
        assert [finding["side"] for finding in result["findings"][:2]] == ["old", "new"]

    @pytest.mark.parametrize(
        ("question", "expected", "absent"),
        [
            ("What changed?", ("before_dispatch", "track_parcel"), ()),
            ("What breaks if I upgrade?", ("before_dispatch",), ("track_parcel",)),
            ("What's new?", ("track_parcel",), ("before_dispatch",)),
        ],
    )
    def test_a_general_question_gets_the_changes_of_the_kind_asked_for(self, cli, question, expected, absent):
        answer = cli.json("ask", question, *ACROSS)["result"]["answer"]
        assert [name for name in (*expected, *absent) if name in answer] == list(expected)
        assert "`sempkg-agent diff acme 1.0 2.0`" in answer

    @pytest.mark.parametrize("question", ["Who painted the Sistine Chapel?", "What changed about kettle descaling?"])
    def test_what_neither_side_has_is_not_known(self, cli, question):
        result = cli.json("ask", question, *ACROSS)["result"]
        assert (result["status"], result["findings"]) == ("not_found", [])

    def test_every_finding_is_its_own_sides_text_and_is_referred_to(self, cli, configure):
        chance = random.Random(1)
        words = ["what", "changed", "before_dispatch", "retried", "labels", "Courier.send", "breaks", "track_parcel"]
        for _ in range(12):
            configure(max_findings=(most := chance.randint(1, 6)))
            result = cli.json("ask", " ".join(chance.sample(words, 3)), *ACROSS)["result"]
            for f in result["findings"]:
                lines = {"old": OLD, "new": NEW}[f["side"]][f["file"]].split("\n")
                assert f["snippet"] == "\n".join(lines[f["start_line"] - 1 : f["end_line"]])
            numbers = {int(n) for n in re.findall(r"\[(\d+)\]", result["answer"])}
            assert numbers == set(range(1, len(result["findings"]) + 1))
            assert len(numbers) <= most

    def test_a_follow_up_stays_across_the_two_until_one_is_named(self, cli):
        prompts = ["What changed from acme 1.0 to 2.0?", "What about labels?", "And in acme 2.0?", "And retries?"]
        searched = [cli.json("ask", each, "--session", "s")["result"]["packages_searched"] for each in prompts]
        assert searched == [["acme@1.0", "acme@2.0"]] * 2 + [["acme@2.0"]] * 2


def test_what_breaks_is_counted_as_diff_counts_it(add, cli, configure):
    add({"a.py": "def f(): ...\ndef g(): ...\ndef h(*, a=1): ..."}, version="1.0")
    add({"a.py": "def h(**rest): ...", "CHANGES.md": "# 2.0\n\n- Removed `f`.\n"}, version="2.0")
    configure(max_findings=1)
    answer = cli.json("ask", "What breaks if I upgrade?", *ACROSS)["result"]["answer"]
    assert "2 breaking, 1 that may break" in cli("diff", "acme", "1.0", "2.0").out
    assert "1 of 3 such changes (2 in the code, 1 in the changelog)" in answer
    assert "Breaking: 2. May break: 1." in answer


def test_only_changes_that_hold_a_questions_designation_or_method_are_told(add, cli):
    notes = "# 2.0\n\n- Dropped support for HTTP/2 push.\n- Added support for HTTP3 push.\n"
    add({"a.py": "class A:\n  def dump(self): ...\ndef dump_all(): ..."}, version="1.0")
    add({"a.py": "class A: ...", "CHANGES.md": notes}, version="2.0")
    for question, expected, absent in (
        ("Is HTTP/3 push supported?", "HTTP3", "HTTP/2"),
        ("Is .dump() gone?", "A.dump", "_all"),
    ):
        lines = cli.json("ask", question, *ACROSS)["result"]["answer"].splitlines()
        (point,) = (line for line in lines if line.startswith("- "))
        assert (expected in point, absent in point) == (True, False)


class TestUpgrading:
    @pytest.fixture(autouse=True)
    def releases(self, add):
        many = "".join(f"def alpha_{number}(): ...\n" for number in range(20))
        old = "def zebra_run():\n    warnings.warn('Use `gallop` instead.', DeprecationWarning)\n"
        kept = "def jsonify(): ...\ndef zebra_walk(a): return a\n"
        add({"acme/__init__.py": many + old + kept, "docs/a.md": "Call `acme.zebra_run()`."}, version="1.0")
        notes = "# 2.0\n\n- Use tabs instead of spaces.\n- `JSONIFY_TYPE` is removed.\n"
        add({"acme/__init__.py": kept.replace("n a", "n -a") + "def gallop(): ...", "CHANGES.md": notes}, version="2.0")

    def points(self, cli, question, *options):
        answer = cli.json("ask", question, *(options or ACROSS))["result"]["answer"]
        return [line for line in answer.splitlines() if line.startswith("- ")], answer

    @pytest.mark.parametrize("question", ["Will anything break in production?", "Which of my code is affected?"])
    def test_the_overview_leads_with_the_most_used_and_shows_the_way_to_the_rest(self, cli, question):
        points, answer = self.points(cli, question, *ACROSS, "--session", "s")
        assert ("zebra_run" in points[0], "These are 12 of 22" in answer) == (True, True)
        assert "`sempkg-agent check acme 1.0 2.0 PATH`" in answer
        points, answer = self.points(cli, "Show me all of them", "--session", "s")
        assert (len(points), "These are" in answer) == (22, False)

    @pytest.mark.parametrize(
        ("question", "first"),
        [
            ("Did jsonify change?", "`jsonify` is the same in both"),
            ("Does zebra_walk still work?", "`zebra_walk` is in both versions, and is called in the same way"),
            ("Does from acme import gallop work?", "`acme.gallop` was added"),
            ("What breaks if I downgrade?", "`acme.gallop` was removed"),
            ("What breaks from 2.0 to 1.0?", "`acme.gallop` was removed"),
        ],
    )
    def test_the_first_line_answers(self, cli, question, first):
        assert first in self.points(cli, question)[0][0]

    def test_what_to_use_instead_is_the_deprecations_own_advice(self, cli):
        self.points(cli, "Does zebra_run still work?", *ACROSS, "--session", "s")
        assert "Use `gallop` instead" in self.points(cli, "What should I use instead?", "--session", "s")[0][0]

    def test_a_follow_up_that_names_another_symbol_is_about_that_alone(self, cli):
        self.points(cli, "Does zebra_run still work?", *ACROSS, "--session", "s")
        points, _ = self.points(cli, "And what about zebra_walk?", "--session", "s")
        assert ("zebra_walk" in points[0], "zebra_run" in "".join(points)) == (True, False)

    def test_no_match_is_no_all_clear_and_another_package_is_not_answered_for(self, cli):
        assert "does not show that nothing changed" in cli.json("ask", "Did kettles change?", *ACROSS)["markdown"]
        assert "not of django" in self.points(cli, "What breaks in Django?")[1]


def test_versions_that_do_not_differ_are_said_not_to(add, cli):
    add(OLD, version="1.0")
    add(OLD, version="2.0")
    result = cli.json("ask", "What changed?", *ACROSS)["result"]
    assert (result["status"], result["findings"]) == ("not_found", [])
    assert "no difference" in result["warnings"][-1]


@pytest.mark.usefixtures("releases")
class TestExplained:
    def test_the_model_gets_both_sides_labelled_and_can_diff_them(self, cli, use_model):
        diff = ("diff_versions", {"package": "acme", "old": "1.0", "new": "2.0"})
        model = use_model(Reply(calls=[diff]), "It was there [1], and was removed [2].")
        result = cli.json("ask", GONE, *ACROSS)["result"]
        assert places(result) == [("old", "1.0", "acme/courier.py"), ("new", "2.0", "CHANGELOG.md")]
        brief, listed = (request["messages"][-1]["content"] for request in model.requests)
        assert re.search(r"\[1\] acme@1.0 .*\[old version\].* removed", brief)
        assert re.search(r"\[2\] acme@2.0 .*\[new version\]", brief)
        assert "track_parcel" in listed

    def test_a_citation_is_never_moved_into_the_other_version(self, cli, use_model):
        claims = [(f"acme@{version} docs/retries.md:1", "retried three times") for version in ("1.0", "2.0")]
        use_model(citing(*claims), unverified_policy="flag")
        findings = cli.json("ask", "How often is a delivery retried?", *ACROSS)["result"]["findings"]
        assert [(f["side"], f["check"]) for f in findings] == [("old", "relocated"), ("new", "failed")]

    def test_one_version_gets_the_warning_but_neither_the_diff_nor_the_other_versions_lines(self, cli, use_model):
        model = use_model(citing(("acme@1.0 acme/courier.py:4", "def before_dispatch")), unverified_policy="drop")
        result = cli.json("ask", GONE)["result"]
        assert (VERSION_HINT in result["warnings"], result["findings"]) == (True, [])
        sent = json.dumps(model.requests[0])
        assert (VERSION_HINT in sent, "diff_versions" in sent, "def before_dispatch" in sent) == (True, False, False)

    def test_our_own_server_as_a_backend_gives_both_sides(self, cli, use_model, configure, workspace):
        configure(mcp_command=shlex.join([*COMMAND, "mcp", "-C", str(workspace)]), mcp_pool_size=1)
        calls = [("diff_versions", {"package": "acme", "old": "1.0", "new": new}) for new in ("2.0", "3.0")]
        claims = [("acme@1.0 acme/courier.py:4", "def before_dispatch"), ("acme@2.0 docs/retries.md:3", "five times")]
        model = use_model(Reply(calls=calls), citing(*claims))
        findings = cli.json("ask", "How often is a failed delivery retried?", *ACROSS)["result"]["findings"]
        assert [(f["side"], f["check"]) for f in findings] == [("old", "exact"), ("new", "exact")]
        assert "no version '3.0'" in model.requests[1]["messages"][-1]["content"]


def test_the_original_as_a_backend_is_quoted_from_each_side_and_lists_no_changes(cli, configure, tmp_path):
    listing = "".join(f"  • **acme** @ {version}  [indexed]\n" for version in ("1.0", "2.0"))
    hits = (
        f"### {n}. `timeout`\n\n| **Package** | `acme@{n}.0` |\n| **Source** | `a.py` |\n```\ntimeout = {n}\n```"
        for n in (1, 2)
    )
    original = Original(tmp_path / "original", list_packages=listing, query="## Hits\n\n" + "\n\n---\n\n".join(hits))
    configure(mcp_command=original.command, mcp_pool_size=1)
    topic, whole = (cli.json("ask", each, *ACROSS)["result"] for each in ("Did timeout change?", "What changed?"))
    assert [(f["side"], f["snippet"]) for f in topic["findings"]] == [("old", "timeout = 1"), ("new", "timeout = 2")]
    assert {call["arguments"].get("package") for call in original.calls()} == {None, "acme@1.0", "acme@2.0"}
    assert (whole["status"], "cannot list the changes" in whole["warnings"][-1]) == ("not_found", True)


@pytest.mark.usefixtures("releases")
def test_a_symbol_of_another_version_is_a_warning_and_no_finding(cli):
    cancel = "cancel is not defined in acme@2.0, but it is in acme@1.0."
    expected = {
        GONE: [VERSION_HINT],
        "'Courier' object has no attribute 'cancel'": [cancel],
        "What is Courier.cancel?": [cancel],
        "What is `cancel`?": [cancel],
        "track_parcel in acme 1.0": ["track_parcel is not defined in acme@1.0, but it is in acme@2.0."],
        "How do I cancel a delivery?": [],
        "Is it like asyncio.cancel?": [],
        "What are fake_parcel and inner_step?": [],
        "What is Courier.send?": [],
    }
    results = {question: cli.json("ask", question)["result"] for question in expected}
    assert {q: [w for w in result["warnings"] if "not defined" in w] for q, result in results.items()} == expected
    for result in results.values():
        (searched,) = result["packages_searched"]
        assert all(f"acme@{finding['version']}" == searched for finding in result["findings"])


def test_flasks_before_first_request_is_explained_from_both_sides(cli, workspace, use_model):
    try:
        for version in ("2.2.5", "3.1.2"):
            Curator(workspace).add(f"pypi:flask=={version}")
    except SempkgAgentError as error:
        pytest.skip(str(error))
    question = "ask", "Why does before_first_request no longer work?", "--compare-to", "2.2.5"
    quoted = cli.json(*question)["result"]
    use_model("It was a method of the app [1] until 2.3 removed it [2].")
    for result in (quoted, cli.json(*question)["result"]):
        assert places(result)[:2] == [("old", "2.2.5", "src/flask/app.py"), ("new", "3.1.2", "CHANGES.rst")]
        assert all(f["check"] == "exact" and "before_first_request" in f["snippet"] for f in result["findings"])
