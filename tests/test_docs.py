"""The README and the manual, against the product. Their examples download Flask, and skip where that cannot be done."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from sempkg_agent import Curator, SempkgAgentError
from sempkg_agent.cli import app
from sempkg_agent.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [shlex.split(found, comments=True) for found in re.findall(r"(?m)^(?:uv run )?sempkg-agent (.*)", lines)]


@pytest.fixture
def flask(workspace):
    try:
        Curator(workspace).add("pypi:flask==3.1.2")
    except SempkgAgentError as error:
        pytest.skip(str(error))


@pytest.mark.usefixtures("flask")
def test_the_readmes_commands_work_and_its_first_names_the_setting(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("SEMPKG_AGENT_RERANK_MODEL")
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    outcomes = [cli(*arguments) for arguments in commands(ROOT / "README.md")]
    assert [outcome.err for outcome in outcomes if outcome.status] == []
    assert "docs/patterns/fileuploads.rst" in outcomes[0].out
    assert "MAX_CONTENT_LENGTH" in outcomes[0].out


@pytest.mark.usefixtures("flask")
def test_the_python_example_runs():
    (example,) = blocks(ROOT / "docs/python.md", "python")
    assert "flask@3.1.2" in subprocess.run([sys.executable, "-c", example], capture_output=True, text=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links_exist(page):
    known = typer.main.get_command(app).commands
    for arguments in commands(page):
        name, *rest = arguments[2:] if arguments[0] == "-C" else arguments
        options = {option for parameter in known[name].params for option in parameter.opts}
        assert {word for word in rest if word.startswith("--")} <= options
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_and_every_setting_is_listed():
    readme, settings = (ROOT / "README.md").read_text("utf-8"), (ROOT / "docs/settings.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert [name for name in Settings.model_fields if name.upper() not in settings] == []
