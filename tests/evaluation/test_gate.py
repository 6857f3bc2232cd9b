"""The quality gate of CI, through the real command, and the proof that it can fail."""

import json
import shutil
from pathlib import Path

import pytest
from support.evidence_model import from_evidence

from sempkg_agent import Curator
from sempkg_agent.answering.llm import prompts
from sempkg_agent.backends import local
from sempkg_agent.retrieval import ranker, scope

FIXTURE = Path(__file__).parent / "fixture"
GATE = [
    *(f"--min={metric}=1" for metric in ("hit_rate", "fact_rate", "citation_rate", "refusal_rate")),
    *(f"--max={metric}=0" for metric in ("false_refusal_rate", "error_rate", "fault_rate")),
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("gate") / "workspace")
    Curator(folder).sync()
    return folder


@pytest.fixture
def gate(cli, tmp_path):
    """Runs the gate, and returns the metrics that broke it."""

    def gate():
        outcome = cli("eval", FIXTURE / "golden.yaml", "--report", "report.md", *GATE)
        breaches = json.loads((tmp_path / "report.json").read_text())["breaches"]
        print((tmp_path / "report.md").read_text())
        assert outcome.status == (1 if breaches else 0)
        return {breach.split()[0] for breach in breaches}

    return gate


@pytest.fixture(params=["quoting", "model"])
def _either_answerer(request, script):
    if request.param == "model":
        script(from_evidence)


@pytest.mark.usefixtures("_either_answerer")
def test_the_gate_passes(gate):
    assert gate() == set()


@pytest.mark.usefixtures("_either_answerer")
def test_it_fails_when_ranking_is_upside_down(gate, monkeypatch):
    def worst_only(ranking):
        return ranking.only([int(ranking.scores.argmin())])

    monkeypatch.setattr(ranker.Ranking, "best_first", worst_only)
    assert gate() >= {"hit_rate", "fact_rate"}


@pytest.mark.usefixtures("_either_answerer")
def test_it_fails_when_versions_leak(gate, monkeypatch):
    select = scope.select
    monkeypatch.setattr(scope, "select", lambda packages, package, _version: select(packages, package, None))
    assert gate() >= {"citation_rate", "refusal_rate"}


def test_it_fails_when_quoted_lines_are_off_by_one(gate, monkeypatch):
    as_finding = local.as_finding

    def shifted(passage, explanation):
        return as_finding(passage, explanation).model_copy(update={"start_line": passage.start + 1})

    monkeypatch.setattr(local, "as_finding", shifted)
    assert "citation_rate" in gate()


def test_it_fails_when_a_model_invents_citations(gate, script):
    invented = " [9]\n<citations>\n[9] kiln@2.0 docs/retries.md:1-2\n> Jobs never fail.\n</citations>"
    script(lambda request: from_evidence(request) + invented)
    assert "citation_rate" in gate()


def test_it_fails_when_the_prompt_loses_its_evidence(gate, script, monkeypatch):
    question = prompts.user_message
    monkeypatch.setattr(prompts, "user_message", lambda prompt, where, _: question(prompt, where, []))
    script(from_evidence)
    assert gate() >= {"hit_rate", "fact_rate", "false_refusal_rate"}
