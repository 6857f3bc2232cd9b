"""What differs on Windows, tested on Linux: its rules for files are imposed on this process, and its code page set."""

import asyncio
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest
from support.files import write_files
from support.registries import commit
from support.servers import COMMAND

from sempkg_agent import Assistant, SearchRequest, filesystem
from sempkg_agent.backends.connection import Target
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval import vectors
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL


@pytest.fixture
def windows(monkeypatch):
    """Nothing that is open or mapped is renamed or deleted, nor is a folder around it. Nor is a read-only file."""
    if sys.platform != "linux":
        pytest.skip("open files are read from /proc")
    rename, unlink = os.rename, os.unlink

    def refuse_if_open(path):
        mapped = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
        held = [*mapped, *(file.path for file in psutil.Process().open_files())]
        if any(f"{each}/".startswith(f"{os.path.realpath(path)}/") for each in held):
            raise PermissionError(13, "It is being used by another process", str(path))

    def strict_rename(source, target):
        refuse_if_open(source)
        refuse_if_open(target)
        rename(source, target)

    def strict_unlink(name, *, dir_fd=None):
        path = Path(name) if dir_fd is None else Path(f"/proc/self/fd/{dir_fd}", name)
        if path.suffix not in (".lock", ".busy"):  # filelock has its own code for Windows
            refuse_if_open(path)
        if not path.lstat().st_mode & 0o200:
            raise PermissionError(13, "Access is denied", str(path))
        unlink(name, dir_fd=dir_fd)

    for name, strict in {"rename": strict_rename, "replace": strict_rename, "unlink": strict_unlink}.items():
        monkeypatch.setattr(os, name, strict)
    monkeypatch.setattr(filesystem, "IS_WINDOWS", True)


def snippets(assistant):
    return [hit.snippet for hit in asyncio.run(assistant.search(SearchRequest(query="TIMEOUT"))).hits]


@pytest.mark.usefixtures("windows", "home")
def test_a_git_source_leaves_nothing_in_the_way_of_later_changes(cli, workspace, tmp_path):
    commit(tmp_path / "pump", {"a.py": "TIMEOUT = 5\n"})
    assert cli("add", f"git:{tmp_path / 'pump'}").status == 0
    assert not (workspace / ".sempkg/scratch").exists()
    commit(tmp_path / "pump", {"a.py": "TIMEOUT = 9\n"})
    assert cli.json("sync")["rebuilt"] == ["pump@latest"]
    assert cli("remove", "pump").status == 0


@pytest.mark.usefixtures("windows")
def test_a_bundle_in_use_is_rebuilt_restored_and_removed_and_its_reader_goes_on(add, cli, workspace):
    add({"a.py": "TIMEOUT = 5\n"})
    serving = Assistant(workspace)
    for text in "TIMEOUT = 9", "TIMEOUT = 5":
        add({"a.py": f"{text}\n"})
        assert [hit["snippet"] for hit in cli.json("search", "TIMEOUT")["hits"]] == [text]
        assert snippets(serving) == ["TIMEOUT = 5"]
    assert cli("remove", "acme").status == 0
    assert (list(workspace.glob(".sempkg/bundles/*/*")), snippets(serving)) == ([], ["TIMEOUT = 5"])


@pytest.mark.usefixtures("windows")
def test_an_index_goes_with_the_first_change_after_its_reader(add, cli, workspace):
    digest = add({"a.py": "TIMEOUT = 5\n"}).bundle.digest
    with next((workspace / ".sempkg/index" / digest).rglob("*.idx")).open():
        add({"a.py": "TIMEOUT = 9\n"})
        assert len(list(workspace.glob(".sempkg/index/*/"))) == 2
    cli.json("sync")
    assert [folder.name for folder in workspace.glob(".sempkg/index/*/")] == [cli.json("list")["bundles"][0]["digest"]]


@pytest.mark.usefixtures("windows")
def test_a_damaged_copy_of_a_bundle_is_made_again(add, cli, workspace):
    add({"a.py": "TIMEOUT = 5\n"})
    (copy,) = workspace.glob(".sempkg/index/*/files-*.db")
    copy.write_bytes(b"junk")
    assert [hit["snippet"] for hit in cli.json("search", "TIMEOUT")["hits"]] == ["TIMEOUT = 5"]


@pytest.mark.usefixtures("windows")
def test_a_change_waits_for_a_reader_of_its_status(add, workspace, monkeypatch):
    add({"a.py": "TIMEOUT = 5\n"})
    reader = (workspace / ".sempkg/sync.json").open()
    monkeypatch.setattr(filesystem.time, "sleep", lambda _: reader.close())
    add({"a.py": "TIMEOUT = 5\n"}, name="other")
    assert "other@1.0" in (workspace / ".sempkg/sync.json").read_text()


def test_vectors_in_use_are_completed(add, workspace, request):
    if not (encoder := Encoders("off", DEFAULT_EMBEDDING_MODEL).embedder()):
        pytest.skip("the sentence encoder cannot be had")
    request.getfixturevalue("windows")
    add({"a.md": "Knead the dough."})
    (index,) = Corpus.load(Workspace(workspace)).indexes
    for deadline, is_complete in (0, False), (float("inf"), True), (float("inf"), True):
        vectors.embed(index, encoder, lambda *_: None, deadline)
        assert vectors.load_vectors(index, encoder.model).is_complete == is_complete


@pytest.mark.usefixtures("windows")
def test_names_that_windows_does_not_allow_are_left_out_of_an_archive_and_named(cli, tmp_path):
    refused = ["src/aux.c", "src/c:x.md", "why?.md", "dots./a.md"]
    with zipfile.ZipFile(archive := tmp_path / "pump.zip", "w") as zipped:
        for name in *refused, "auxiliary.md", "src/.con.md":
            zipped.writestr(name, "Text")
    outcome = cli("add", archive)
    assert [name for name in zipped.namelist() if f"Left out {name}, whose" in outcome.out + outcome.err] == refused


@pytest.mark.usefixtures("windows")
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"C:\tools\x.exe", [r"C:\tools\x.exe"]),
        (r'"C:\Program Files\x.exe" -C "D:\my docs\" #1', [r"C:\Program Files\x.exe", "-C", "D:\\my docs\\", "#1"]),
        (r"""'\\host\a b\x.exe' --in="O'Brien" """, [r"\\host\a b\x.exe", "--in=O'Brien"]),
    ],
)
def test_a_command_keeps_its_backslashes(text, words):
    assert list(Target.parse("MCP_COMMAND", text).address) == words


@pytest.mark.usefixtures("windows")
def test_a_command_that_lost_a_backslash_to_double_quotes_in_dotenv_says_so(workspace):
    write_files(workspace, {".env": r'SEMPKG_AGENT_MCP_COMMAND="C:\tools\x.exe"'})
    with pytest.raises(UsageError, match="single quotes"):
        Assistant(workspace)


def test_a_pipe_gets_utf_8_whatever_the_code_page(add, workspace):
    def run(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run([*COMMAND, "-C", workspace, *arguments], env=environment, capture_output=True)

    add({"a.md": "TIMEOUT → 5 秒"})
    assert "TIMEOUT → 5 秒" in run("search", "TIMEOUT").stdout.decode()
    assert "no 秒 to remove" in run("remove", "秒").stderr.decode()
