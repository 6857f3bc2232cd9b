"""Nothing is deleted, replaced or trusted without a word."""

import asyncio
import io
import resource
import shutil
import stat
import tarfile

import pytest
from support.files import write_files

from sempkg_agent import Assistant, Curator
from sempkg_agent.settings import load_settings

GUIDE = {"guide.md": "Prime the pump for 40 seconds.\n"}


def installed(workspace):
    return sorted(folder.parent.name for folder in workspace.glob(".sempkg/bundles/*/*"))


@pytest.mark.parametrize("accident", ["emptied", "lost", "cut short"])
def test_a_wholesale_removal_needs_a_flag(cli, add, workspace, accident):
    corpus = workspace / "corpus.toml"
    add(GUIDE, "one")
    first_entry = corpus.read_text()
    add(GUIDE, "two")
    if accident == "lost":
        corpus.unlink()
    add(GUIDE, "three")
    if accident != "lost":
        corpus.write_text("" if accident == "emptied" else first_entry)

    refused = cli("sync")
    assert (refused.status, installed(workspace)) == (1, ["one", "three", "two"])
    assert "two@1.0" in refused.err
    assert "--prune" in refused.err
    assert "two@1.0" in cli.json("sync", "--prune")["removed"]
    assert cli("sync").status == 0


def test_an_add_says_what_it_replaces(add, workspace, tmp_path):
    assert add(GUIDE).notes == add(GUIDE).notes == []
    other = write_files(tmp_path / "other", GUIDE)
    (note,) = Curator(workspace).add(other, name="acme", version="1.0").notes
    assert "replaced the acme@1.0 from" in note


def test_a_relative_source_moves_with_its_project(tmp_path, monkeypatch):
    write_files(tmp_path / "project", {"docs/guide.md": "Old words.\n", "kb/.keep": ""})
    monkeypatch.chdir(tmp_path / "project/kb")
    Curator().add(tmp_path / "project/docs")
    assert Curator().add("../docs").notes == []
    copy = shutil.copytree(tmp_path / "project", tmp_path / "copy")
    (copy / "docs/guide.md").write_text("Fresh numbats.\n")
    Curator(copy / "kb").sync()
    assert asyncio.run(Assistant(copy / "kb").search("numbats")).hits


def test_settings_come_from_the_workspace_before_the_current_folder(workspace, tmp_path):
    (workspace / ".env").write_text("SEMPKG_AGENT_AUTH_TOKEN=inner\nSEMPKG_AGENT_UI_TITLE=Inner\n", "utf-16")
    (tmp_path / ".env").write_text("SEMPKG_AGENT_UI_TITLE=Outer\nSEMPKG_AGENT_UI_SUBTITLE=Outer\n")
    settings = load_settings(workspace)
    assert (settings.auth_token.get_secret_value(), settings.ui_title) == ("inner", "Inner")
    assert settings.ui_subtitle == "Outer"


def test_a_changed_byte_is_noticed_before_it_is_quoted_and_a_sync_mends_it(cli, add, workspace):
    add(GUIDE)
    (texts,) = workspace.rglob("files.db")
    texts.write_bytes(texts.read_bytes().replace(b"40 seconds", b"90 seconds"))
    answer = cli.json("ask", "How long do I prime the pump?")
    assert "90 seconds" not in answer["markdown"]
    assert "damaged" in answer["markdown"]
    cli("sync")
    assert "40 seconds" in cli.json("search", "prime")["hits"][0]["snippet"]


def test_a_full_disk_shows_in_health_until_there_is_room(add, workspace):
    add(GUIDE)
    assistant, limits = Assistant(workspace), resource.getrlimit(resource.RLIMIT_FSIZE)

    async def story():
        await assistant.ask("prime")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        try:
            answer, health = await assistant.ask("pump"), await assistant.health()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "disk" in answer.result.warnings[-1]
        assert health.status == "degraded"
        async with asyncio.timeout(60):
            while (await assistant.health()).status != "ok":  # noqa: ASYNC110 - the probe runs in another thread
                await asyncio.sleep(0.05)

    asyncio.run(story())


def test_a_new_state_database_is_for_its_owner_only(cli, add, workspace):
    add(GUIDE)
    cli("ask", "prime")
    assert stat.S_IMODE((workspace / ".sempkg/state.db").stat().st_mode) == 0o600


def test_the_newest_of_a_monorepos_tags_is_the_default(cli, add):
    for version in ("widget-2.10.0", "widget-2.9.0"):
        add(GUIDE, version=version)
    assert cli.json("search", "prime")["hits"][0]["version"] == "widget-2.10.0"


def test_an_overlong_name_and_an_lfs_pointer_are_skipped_and_reported(workspace, tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    with tarfile.open(tmp_path / "kit.tar", "w") as archive:
        for name, text in (GUIDE | {"n" * 300: "Long.", "manual.pdf": pointer}).items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    added = Curator(workspace).add(tmp_path / "kit.tar")
    assert added.bundle.files == 1
    assert "too long" in added.notes[0]
    assert "LFS" in added.skipped[0].reason
