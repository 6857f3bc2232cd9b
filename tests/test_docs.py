"""The README and the docs, against the product. Their examples download packages, and skip where that fails."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx2
import pytest
import typer
from markdown_it import MarkdownIt
from support.files import write_files
from support.servers import serving

from sempkg_agent import Curator, SempkgAgentError
from sempkg_agent.cli import app
from sempkg_agent.settings import Settings

ROOT = Path(__file__).parent.parent
SOURCE, DOCS = ROOT / "src/sempkg_agent", ROOT / "docs"
PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "benchmarks/README.md", "training/README.md")]
PAGES += sorted(DOCS.rglob("*.md"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [shlex.split(found, comments=True) for found in re.findall(r"(?m)^(?:uv run )?sempkg-agent (.*)", lines)]


def anchors(page):
    """Return the fragments that GitHub gives the page's headings."""
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def shell(*scripts):
    """Run the scripts in one shell, with this environment's `sempkg-agent`, and return what each printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-euc", "printf '\\0'\n".join(scripts)]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\0")


def add_or_skip(workspace, source):
    try:
        Curator(workspace).add(source)
    except SempkgAgentError as error:
        pytest.skip(str(error))


@pytest.fixture
def flask(workspace):
    add_or_skip(workspace, "pypi:flask==3.1.2")


@pytest.mark.usefixtures("flask")
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_the_readmes_commands_work_and_answer_for_the_locked_version(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("SEMPKG_AGENT_RERANK_MODEL")
    shutil.copytree(DOCS, tmp_path / "docs")
    write_files(tmp_path, {"pyproject.toml": "[project]\nname = 'app'\nversion = '1'\ndependencies = ['flask==2.2.5']"})
    subprocess.run(["uv", "lock", "--quiet"], check=True)

    outcomes = [cli(*arguments) for arguments in commands(ROOT / "README.md")]

    assert [outcome.err for outcome in outcomes if outcome.status] == []
    assert "docs/patterns/fileuploads.rst" in outcomes[0].out
    assert "MAX_CONTENT_LENGTH" in outcomes[0].out
    assert "Added flask@2.2.5" in outcomes[1].out
    assert ("flask@2.2.5" in outcomes[2].out, "flask@3.1.2" in outcomes[2].out) == (True, False)
    assert "before the first request" in " ".join(outcomes[2].out.split())


@pytest.mark.usefixtures("flask")
def test_the_python_example_runs():
    (example,) = blocks(DOCS / "reference/api.md", "python")
    assert "flask@3.1.2" in subprocess.run([sys.executable, "-c", example], capture_output=True, text=True).stdout


def test_the_tutorial_leads_to_a_page_with_tokens(workspace, tmp_path, monkeypatch):
    _install, *setup, serve, ask, refresh, revoke = blocks(DOCS / "guides/tutorial.md", "sh")
    add_or_skip(workspace, re.search(r"pypi:\S+", setup[0])[0])

    _, listing, answers, tokens = shell(*setup)
    assert "itsdangerous" in listing
    assert re.search(r"shipit undo.*max_age.*I don.t know", answers, re.DOTALL), answers

    assert serve == "sempkg-agent serve\n"
    monkeypatch.chdir(tmp_path / "knowledge")
    with serving(Path.cwd()) as address:
        assert "Platform team" in httpx2.get(address).text
        assert httpx2.get(f"{address}/v1/corpus").status_code == 401
        assert httpx2.post(f"{address}/v1/login", json={"token": tokens.strip()}).status_code == 204
        scripts = (script.replace("http://127.0.0.1:8900", address) for script in (ask, refresh, revoke))
        answer, refreshed, revoked = shell(*scripts)
    assert "shipit undo" in answer
    assert "15 December" in refreshed
    assert "Revoked ann" in revoked


@each_page
def test_commands_and_their_options_exist(page):
    for arguments in commands(page):
        command, words = typer.main.get_command(app), arguments[2:] if arguments[0] == "-C" else arguments
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options


@each_page
def test_links_and_their_anchors_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_and_every_setting_is_listed():
    index, settings = (DOCS / "README.md").read_text("utf-8"), (DOCS / "reference/settings.md").read_text("utf-8")
    assert [page.name for page in DOCS.glob("*/*.md") if f"({page.relative_to(DOCS)})" not in index] == []
    assert [name for name in Settings.model_fields if name.upper() not in settings] == []


def test_contributing_names_real_paths_and_the_layers_in_order():
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    paths = re.findall(r"`([\w.]+/[\w./]*|\w+\.(?:py|toml))`", text) + re.findall(r"pytest (tests/\S+)", text)
    assert [path for path in paths if not ((SOURCE / path).exists() or (ROOT / path).exists())] == []

    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    the_map = text.partition("## The map")[2].partition("\n## ")[0]
    assert re.findall(r"`(\w+)(?:/|\.py)`", the_map) == re.findall(r"\w+", " ".join(contract["layers"]))


def test_the_source_points_at_pages_that_exist():
    named = {page for file in SOURCE.rglob("*.py") for page in re.findall(r"docs/[\w/]+\.md", file.read_text("utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []
