"""After a kill, a full disk or a second writer, the workspace is whole."""

import itertools
import resource
import subprocess
import sys

import pytest
from support.files import write_files
from support.servers import COMMAND

KILLED_AT_NTH_RENAME = """
import os, sys
from sempkg_agent.cli import main

remaining = int(sys.argv[1])

def watch(event, arguments):
    global remaining
    if event == "os.rename" and ".sempkg" in str(arguments[0]) and (remaining := remaining - 1) < 0:
        os.kill(os.getpid(), 9)

sys.addaudithook(watch)
main(sys.argv[2:])
"""


def timeouts(cli):
    found = cli.json("search", "TIMEOUT")
    assert found["warnings"] == []
    return [hit["snippet"] for hit in found["hits"]]


def test_a_kill_at_any_step_of_a_replacement_leaves_the_old_bundle_or_the_new(cli, add, workspace, tmp_path):
    add({"a.py": "TIMEOUT = 5\n"})
    new = write_files(tmp_path / "new", {"a.py": "TIMEOUT = 9\n"})
    replace = ["-C", workspace, "add", new, "--name", "acme", "--version", "1.0"]
    for renames in itertools.count():
        status = subprocess.run([sys.executable, "-c", KILLED_AT_NTH_RENAME, str(renames), *replace]).returncode
        if status != -9:
            break
        assert timeouts(cli) in (["TIMEOUT = 5"], ["TIMEOUT = 9"])
    assert (status, timeouts(cli)) == (0, ["TIMEOUT = 9"])
    assert renames >= 2
    assert not (workspace / ".sempkg" / "scratch").exists()


def test_running_out_of_space_keeps_the_old_bundle(cli, add, workspace, tmp_path):
    add({"a.py": "TIMEOUT = 5\n"})
    new = write_files(tmp_path / "new", {"a.py": "TIMEOUT = 9\n", "filler.txt": "some words\n" * 50_000})
    done = subprocess.run(
        [*COMMAND, "-C", workspace, "add", new, "--name", "acme", "--version", "1.0"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "free space" in done.stderr
    assert "Traceback" not in done.stderr
    assert timeouts(cli) == ["TIMEOUT = 5"]


def test_adds_at_the_same_time_all_land(cli, workspace, tmp_path):
    sources = [write_files(tmp_path / f"pkg{n}", {"a.py": f"TIMEOUT = {n}\n"}) for n in range(3)]
    writers = [subprocess.Popen([*COMMAND, "-C", workspace, "add", source]) for source in sources]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sorted(timeouts(cli)) == ["TIMEOUT = 0", "TIMEOUT = 1", "TIMEOUT = 2"]


@pytest.mark.parametrize(
    "damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"\0" * file.stat().st_size)]
)
def test_a_damaged_index_is_rebuilt(cli, add, workspace, damage):
    add({"a.py": "TIMEOUT = 5\n"})
    (postings,) = (workspace / ".sempkg" / "index").rglob("*.idx")
    damage(postings)
    assert timeouts(cli) == ["TIMEOUT = 5"]


def test_a_damaged_bundle_is_named_and_the_others_go_on(cli, add, workspace):
    add({"a.py": "TIMEOUT = 5\n"})
    add({"a.py": "TIMEOUT = 9\n"}, name="other")
    (workspace / ".sempkg/bundles/other/1.0/text/files.db").write_bytes(b"junk" * 500)
    found = cli.json("search", "TIMEOUT")
    assert [hit["package"] for hit in found["hits"]] == ["acme"]
    assert "other@1.0 is damaged" in found["warnings"][0]
