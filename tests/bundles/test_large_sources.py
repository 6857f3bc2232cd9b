"""A source that is large enough for worker processes."""

import os
import subprocess
import sys

import psutil
import pytest
from support.files import write_files

from sempkg_agent import Curator


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    files = {f"part{n}.py": f"from part0 import step0\n\ndef step{n}():\n    step0()\n" for n in range(16)}
    files |= {f"part{n}.txt": f"{'Uninterruptible ' * 50}\n\n" * 260 for n in range(16)}
    trap = "raise SystemExit('the source was imported')\n"
    return write_files(tmp_path_factory.mktemp("large"), files | {"empty.md": "", "pickle.py": trap, "queue.py": trap})


def built(workspace, source, progress=lambda *_: None):
    added = Curator(workspace, progress=progress).add(source, name="large", version="1")
    return added.bundle.digest, added.skipped


@pytest.fixture(scope="module")
def built_on_one_core(source, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "cpu_count", lambda: 1)
        return built(tmp_path_factory.mktemp("alone"), source)


def workers():
    return [child for child in psutil.Process().children() if "workers.serve()" in " ".join(child.cmdline())]


def test_workers_build_the_same_bundle_and_then_end(cli, workspace, source, built_on_one_core, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.chdir(source)
    last_seen = {}

    assert built(workspace, source, lambda step, *_: last_seen.update({step: len(workers())})) == built_on_one_core
    assert (last_seen["Reading"], last_seen["Indexing"], workers()) == (2, 2, [])
    assert cli.json("search", "step9")["hits"][0]["file"] == "part9.py"


def test_a_worker_that_is_killed_loses_nothing(workspace, source, built_on_one_core, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    killed = []

    def kill_one(step, done, total):
        if total and done == total - 3:
            killed.append(workers()[0])
            killed[-1].kill()

    assert built(workspace, source, kill_one) == built_on_one_core
    assert len(killed) == 2


def test_a_script_needs_no_main_guard(workspace, source, tmp_path):
    script = tmp_path / "curate.py"
    script.write_text("import sys, sempkg_agent\nprint('run')\nsempkg_agent.Curator(sys.argv[1]).add(sys.argv[2])")

    done = subprocess.run([sys.executable, script, workspace, source], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("run\n", "")
