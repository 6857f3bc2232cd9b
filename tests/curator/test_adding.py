"""`add`, `list` and `remove` on folders and files."""

import pytest
from support.files import write_files

from sempkg_agent import Curator


def reasons(added):
    return {skip.path: skip.reason for skip in added.skipped}


def test_a_folder_is_added_listed_and_removed(cli, tmp_path, workspace):
    write_files(
        tmp_path / "Pump_Docs", {"guide.md": "# Priming\n\nFill the casing.\n", "pump.py": "def prime(): ...\n"}
    )

    assert "Added pump-docs@local: 2 files, 1 symbol." in cli("add", "Pump_Docs", "--description", "Pumps").out
    (bundle,) = cli.json("list")["bundles"]
    assert (bundle["name"], bundle["default"], bundle["description"]) == ("pump-docs", True, "Pumps")
    assert "pump-docs" in cli("list").out

    assert cli("remove", "Pump_Docs").status == 0
    assert cli.json("list")["bundles"] == []
    left = [file.name for file in (workspace / ".sempkg").rglob("*") if file.is_file() and file.suffix != ".lock"]
    assert left == [".gitignore"]


def test_one_file_is_a_source(cli, tmp_path):
    write_files(tmp_path, {"Notes.MD": "# Torque\n\nTighten to 25 Nm.\n"})
    cli("add", "Notes.MD")
    (hit,) = cli.json("search", "tighten")["hits"]
    assert (hit["package"], hit["file"], hit["symbol"]) == ("notes", "Notes.MD", "Torque")


def test_gitignore_files_apply_as_in_git(add):
    added = add(
        {
            ".gitignore": b"\xef\xbb\xbf*.log\r\nbuild/\r\n",
            "a.log": "x",
            "build/out.py": "x = 1",
            "logs/.gitignore": "!keep.log\n",
            "logs/keep.log": "x",
            "logs/drop.log": "x",
        }
    )
    assert reasons(added) == dict.fromkeys(["a.log", "build/", "logs/drop.log"], "in .gitignore")


def test_the_repositorys_gitignore_applies_to_a_subfolder(workspace, tmp_path):
    repository = write_files(
        tmp_path / "repo",
        {".git/HEAD": "", ".gitignore": "*.log\nout/\n", "docs/a.md": "x", "docs/a.log": "x", "out/b.md": "x"},
    )
    assert reasons(Curator(workspace).add(repository / "docs")) == {"a.log": "in .gitignore"}
    assert Curator(workspace).add(repository / "out").bundle.files == 1


def test_everything_left_out_is_reported_with_its_reason(add):
    files = {
        "app.js": "function main() {}\n",
        "app.min.js": "var a=1;" * 62_500,
        "data.bin": bytes(range(256)),
        "huge.txt": "line\n" * 2_100_000,
        "empty.py": "",
        ".env": "TOKEN=1",
        "node_modules/x/index.js": "x",
        "drafts/a.md": "x",
    }
    added = add(files, exclude=["drafts/"])
    assert added.bundle.files == 1
    assert reasons(added) == {
        "app.min.js": "minified",
        "data.bin": "binary",
        "huge.txt": "larger than 10 MB",
        "empty.py": "empty",
        ".env": "may hold secrets",
        "node_modules/": "a tool's folder",
        "drafts/": "excluded",
    }


def test_include_narrows(add):
    assert reasons(add({"docs/a.md": "x", "b.py": "y = 1"}, include=["*.md"])) == {"b.py": "not included"}


def test_links_are_not_followed(cli, tmp_path):
    source = write_files(tmp_path / "source", {"a.txt": "inside"})
    write_files(tmp_path, {"outside.txt": "confidential"})
    (source / "loop").symlink_to(".")
    (source / "leak.txt").symlink_to(tmp_path / "outside.txt")

    assert "Skipped (a link): leak.txt, loop" in cli("add", source).out
    assert cli.json("search", "confidential")["hits"] == []


def test_the_same_files_give_the_same_digest_and_a_change_gives_another(add):
    first = add({"a.py": "X = 5\n"}).bundle.digest
    assert add({"a.py": "X = 5\n"}, version="2.0").bundle.digest == first
    assert add({"a.py": "X = 9\n"}).bundle.digest != first


def test_another_folder_of_the_same_name_does_not_replace_a_bundle_unasked(cli, tmp_path):
    write_files(tmp_path, {"one/docs/a.md": "first", "two/docs/a.md": "second"})
    cli("add", "one/docs")
    assert "already comes from" in cli("add", "two/docs").err
    assert cli.json("search", "first")["hits"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["add", "nowhere"], 1, "There is no folder or file"),
        (["add", "images"], 1, "no text to index (1 binary)"),
        (["add", "docs", "--version", "../.."], 2, "cannot be a version"),
        (["add", "docs", "--name", "///"], 2, "cannot name a package"),
        (["add", "docs", "--source-url", "javascript:alert(1)"], 2, "must be an http"),
        (["add", "docs", "--source-url", "https://me:pw@example.com/{path}"], 2, "holds credentials"),
        (["add", "docs", "--source-url", "https://example.com/{file}"], 2, "{file} is unknown"),
        (["remove", "nothing"], 1, "Installed: acme@1.0, acme@2.0"),
        (["remove", "acme"], 2, "Say which"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, add, tmp_path, arguments, status, message):
    write_files(tmp_path, {"docs/a.md": "x", "images/a.png": b"\x89PNG"})
    add({"a.md": "x"})
    add({"a.md": "y"}, version="2.0")
    before = cli.json("list")

    outcome = cli(*arguments)

    assert outcome.status == status
    assert message in outcome.err
    assert outcome.err.count("Error:") == 1
    assert cli.json("list") == before


@pytest.mark.parametrize(
    ("source_url", "link"),
    [
        ("https://example.com/{version}/{path}#{start}-{end}", "https://example.com/1.0/a%20b%23.md#3-4"),
        ("https://github.com/acme/pump.git", "https://github.com/acme/pump/blob/1.0/a%20b%23.md?plain=1#L3-L4"),
    ],
)
def test_hits_link_to_their_lines(cli, add, source_url, link):
    add({"a b#.md": "\n\nprime\nthe pump\n"}, source_url=source_url)
    assert cli.json("search", "pump")["hits"][0]["url"] == link


def test_what_cannot_be_added_as_typed_names_the_way(cli, tmp_path):
    assert "pypi:NAME" in cli("add", "flask==3.1.2").err
    assert "--name" in cli("add", write_files(tmp_path / "Руководство", {"a.md": "x"})).err


def test_a_read_only_workspace_is_searched_without_a_write(cli, add, workspace, monkeypatch):
    add({"a.md": "Fill the casing."})
    for lock in workspace.rglob("*.lock"):
        lock.unlink()
    before = set(workspace.rglob("*"))
    monkeypatch.setattr("os.access", lambda path, mode: path != workspace / ".sempkg")  # modes do not bind root
    assert [hit["file"] for hit in cli.json("search", "casing")["hits"]] == ["a.md"]
    assert set(workspace.rglob("*")) == before
