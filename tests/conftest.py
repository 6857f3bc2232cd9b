"""Fixtures for every test. Each test gets its own folder and a clean environment, with the encoders off."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from support.databases import postgres_database
from support.files import write_files
from support.models import scripted_model
from support.registries import git_environment, registries

from sempkg_agent import Curator
from sempkg_agent.cli import main


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("SEMPKG_", "OPENROUTER_", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SEMPKG_AGENT_RERANK_MODEL", "off")
    monkeypatch.setenv("SEMPKG_AGENT_EMBEDDING_MODEL", "off")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder


@pytest.fixture
def add(workspace, tmp_path):
    """Add a bundle of `files` (path to text or bytes) to the workspace."""

    def add(files, name="acme", version="1.0", **options):
        source = write_files(tmp_path / "sources" / f"{name}-{version}".replace("/", "-"), files)
        return Curator(workspace).add(source, name=name, version=version, **options)

    return add


@pytest.fixture
def configure(monkeypatch):
    """Set `SEMPKG_AGENT_*` variables, named in lower case."""

    def configure(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SEMPKG_AGENT_{name.upper()}", str(value))

    return configure


@pytest.fixture
def postgres():
    """The URL of an empty PostgreSQL database."""
    with postgres_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def state_db(request, tmp_path, configure):
    """Run the test on each kind of state database, with `STATE_DB` set to an empty one."""
    location = request.getfixturevalue("postgres") if request.param == "postgresql" else str(tmp_path / "state.db")
    configure(state_db=location)
    return location


@pytest.fixture
def use_model(monkeypatch, configure):
    """Start a scripted model with these replies, and point the settings at it."""
    with ExitStack() as stack:

        def use_model(*replies, wire="openai", **settings):
            model = stack.enter_context(scripted_model(*replies))
            for name, value in model.environment(wire).items():
                monkeypatch.setenv(name, value)
            configure(**settings)
            return model

        yield use_model


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(workspace, capsys):
    """Run the command line on the workspace, in this process. `cli.json` parses what `--json` prints."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(["-C", str(workspace), *map(str, arguments)])
        return Outcome(stopped.value.code, *capsys.readouterr())

    def run_json(command, *arguments):
        outcome = run(command, "--json", *arguments)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    run.json = run_json
    return run


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder, in which pip, uv, npm and git have no settings yet. git finds `git.test` in `tmp_path` alone."""
    for name in [
        name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG", "XDG_", "YARN_"))
    ]:
        monkeypatch.delenv(name)
    folder = write_files(tmp_path / "home", {".npmrc": "noproxy=127.0.0.1\nfetch-retries=0\n"})
    for name, value in ({"HOME": folder, "XDG_CONFIG_DIRS": folder / "etc"} | git_environment(tmp_path)).items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture
def indexes(home):
    """The public and the private registry of `support.registries`. The first is pip's and npm's default."""
    with registries() as (public, private):
        write_files(home, {".config/pip/pip.conf": f"[global]\nindex-url = {public.index}\nextra-index-url =\n"})
        write_files(home, {".npmrc": f"{(home / '.npmrc').read_text()}registry={public.address}\n"})
        yield public, private
