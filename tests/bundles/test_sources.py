"""Git repositories, npm packages and archives, all on this machine."""

import json
import os
import shutil
import subprocess

import pytest
from support.files import tar_of, write_files, zip_of
from support.servers import dead_address, file_server


def git(folder, *arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit(folder, seconds):
    write_files(folder, {"lib/config.py": f"TIMEOUT = {seconds}\n"})
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


def only_hit(cli):
    (hit,) = cli.json("search", "TIMEOUT")["hits"]
    return hit


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Tagged v1.0 with TIMEOUT 5, and since changed to 9. git may reach nothing but files."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    git(tmp_path, "init", "-qb", "main", "pump")
    commit(tmp_path / "pump", 5)
    git(tmp_path / "pump", "tag", "-am", "Release", "v1.0")
    commit(tmp_path / "pump", 9)
    return tmp_path / "pump"


@pytest.mark.parametrize(
    ("source", "remote", "link"),
    [
        ("github:a/pump@v1.0", "https://github.com/a/pump.git", "github.com/a/pump/blob/%s?plain=1#L1-L1"),
        ("git:git@gitlab.test:a/b/pump.git@v1.0", "", "gitlab.test/a/b/pump/-/blob/%s?plain=1#L1-1"),
        ("git:ssh://git@bitbucket.org:22/a/pump@v1.0", "", "bitbucket.org/a/pump/src/%s#lines-1:1"),
        ("git:https://me:hunter2@gitea.test/a/pump@v1.0", "", "gitea.test/a/pump/src/commit/%s?display=source#L1-L1"),
    ],
)
def test_a_tag_is_linked_at_its_commit_without_credentials(cli, repository, workspace, source, remote, link):
    git(repository, "config", "--global", f"url.{repository}.insteadOf", remote or source[4:-5])
    assert "Added pump@1.0" in cli("add", source).out
    hit, tagged = only_hit(cli), git(repository, "rev-parse", "v1.0^{}")
    assert (hit["snippet"], hit["url"]) == ("TIMEOUT = 5", "https://" + link % f"{tagged}/lib/config.py")
    assert [file for file in workspace.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("source", "remote", "link"),
    [
        ("git:pump@v1.0#lib", None, None),
        ("github:a/pump@v1.0#lib/", "https://github.com/a/pump.git", "https://github.com/a/pump/blob/"),
        ("https://github.com/a/pump/tree/v1.0/lib", "https://github.com/a/pump", "https://github.com/a/pump/blob/"),
        ("https://gitlab.test/a/b/pump/-/tree/old/1.x/lib?ref_type=heads", "https://gitlab.test/a/b/pump", "/-/blob/"),
        ("git:git@github.com-work:a/pump@v1.0#lib", "git@github.com-work:a/pump", None),
        ("git:ssh://git@bitbucket.test:7999/a/pump@v1.0#lib", "ssh://git@bitbucket.test:7999/a/pump", "/projects/A/"),
    ],
)
def test_one_folder_of_a_repository_is_a_source(cli, repository, source, remote, link):
    git(repository, "config", "--global", f"url.{repository}.insteadOf", remote or "unused:")
    git(repository, "branch", "old/1.x", "v1.0")
    assert "Added lib@" in cli("add", source).out
    hit = only_hit(cli)
    assert (hit["file"], hit["snippet"]) == ("config.py", "TIMEOUT = 5")
    assert (link in hit["url"] and "/lib/config.py" in hit["url"]) if link else hit["url"] is None
    assert len(cli.json("sync")["unchanged"]) == 1


def test_a_short_hash_is_a_ref(cli, repository):
    tagged = git(repository, "rev-parse", "v1.0^{}")
    assert cli.json("add", f"git:pump@{tagged[:8]}")["bundle"]["version"] == tagged[:12]
    assert only_hit(cli)["snippet"] == "TIMEOUT = 5"


def test_sync_follows_the_default_branch(cli, repository):
    cli("add", "git:pump")
    assert cli.json("sync")["unchanged"] == ["pump@latest"]
    commit(repository, 30)
    assert cli.json("sync")["rebuilt"] == ["pump@latest"]
    assert only_hit(cli)["snippet"] == "TIMEOUT = 30"


def test_a_checkout_is_linked_only_while_it_is_clean(cli, repository):
    git(repository, "remote", "add", "origin", "git@github.com:a/pump.git")
    cli("add", repository / "lib")
    head = git(repository, "rev-parse", "HEAD")
    assert only_hit(cli)["url"] == f"https://github.com/a/pump/blob/{head}/lib/config.py?plain=1#L1-L1"
    write_files(repository, {"lib/config.py": "\nTIMEOUT = 1\n"})
    cli("sync")
    assert only_hit(cli)["url"] is None


@pytest.mark.usefixtures("repository")
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("git:pump@v7", "Its newest tags: v1.0"),
        ("git:pump@--all", "names no repository"),
        ("git:pump#v1.0", "Write @ before a ref"),
        ("git:--version", "names no repository"),
        ("git:ext::true", "names no repository"),
        ("git:https://me:hunter2@127.0.0.1/a/b", "git could not fetch https://127.0.0.1/a/b"),
        ("git:https://me:hunter2/x@127.0.0.1/a/b", "write / as %2F"),
        ("npm:--version", "not an npm source"),
        ("npm:a@file:.", "not an npm source"),
        ("npm:a.tgz", "not an npm source"),
    ],
)
def test_a_bad_source_is_one_message(cli, source, message):
    outcome = cli("add", source)
    assert message in outcome.err
    assert "hunter2" not in outcome.err


@pytest.fixture
def npm_registry(tmp_path, monkeypatch):
    """The address at which npm finds the folder `registry`."""
    if not shutil.which("npm"):
        pytest.skip("needs npm")
    for name in [name for name in os.environ if name.lower().startswith("npm_config")]:
        monkeypatch.delenv(name)
    with file_server(tmp_path / "registry") as address:
        monkeypatch.setenv("npm_config_registry", address)
        monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
        yield address


def test_an_npm_package_is_pinned_and_runs_no_script(cli, tmp_path, npm_registry):
    scripts = dict.fromkeys(("prepare", "prepack", "postinstall"), f"touch {tmp_path}/ran")
    package = {"name": "pump", "version": "1.2.0", "scripts": scripts}
    repository = {"url": "git+https://github.com/a/pump.git", "directory": "js"}
    release = package | {"dist": {"tarball": f"{npm_registry}/p.tgz"}, "repository": repository, "gitHead": "a" * 40}
    listing = {"name": "pump", "dist-tags": {"latest": "1.2.0"}, "versions": {"1.2.0": release}}
    tarball = tar_of({"package/package.json": json.dumps(package), "package/a.js": "const TIMEOUT = 5\n"})
    write_files(tmp_path / "registry", {"pump": json.dumps(listing), "p.tgz": tarball})
    outcome = cli("add", "npm:pump")
    shutil.rmtree(tmp_path / "registry")
    assert "Added pump@1.2.0" in outcome.out, outcome.err
    assert only_hit(cli)["url"] == f"https://github.com/a/pump/blob/{'a' * 40}/js/a.js?plain=1#L1-L1"
    assert cli.json("sync")["unchanged"] == ["pump@1.2.0"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize("repository", ["github:a/pump", "a/pump", "git://github.com/a/pump.git#main"])
def test_npms_short_addresses_give_links(cli, indexes, repository):
    indexes[0].publish_npm("pump", "3.0.0", repository=repository)
    assert cli.json("add", "npm:pump")["bundle"]["source_url"].startswith(
        "https://github.com/a/pump/blob/v3.0.0/{path}"
    )


def test_sync_follows_npms_latest(cli, tmp_path, npm_registry):
    def publish(version, seconds):
        package = {"name": "pump", "version": version}
        release = package | {"dist": {"tarball": f"{npm_registry}/{version}.tgz"}}
        listing = {"name": "pump", "dist-tags": {"latest": version}, "versions": {version: release}}
        tarball = tar_of({"package/package.json": json.dumps(package), "package/a.js": f"const TIMEOUT = {seconds}"})
        write_files(tmp_path / "registry", {"pump": json.dumps(listing), f"{version}.tgz": tarball})
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)  # the server's dates count in whole seconds

    assert "no such release" in cli("add", "npm:pump").err
    publish("1.0.0", 5)
    cli("add", "npm:pump", "--version", "latest")
    publish("1.1.0", 9)
    assert cli.json("sync")["rebuilt"] == ["pump@latest"]
    assert only_hit(cli)["snippet"] == "const TIMEOUT = 9"


@pytest.mark.parametrize(("name", "pack"), [("Pump-1.2.tar.gz", tar_of), ("pump_v1.2.ZIP", zip_of)])
def test_an_archive_is_a_source_by_path_or_url(cli, tmp_path, workspace, name, pack):
    write_files(tmp_path, {name: pack({"top/a.py": "TIMEOUT = 5\n"})})
    assert "Added pump@1.2" in cli("add", name).out
    with file_server(tmp_path) as address:
        url = f"{address.replace('//', '//me:hunter2@')}/{name}?token=hunter2"
        assert "not stored" in cli("add", url, "--name", "pump").out
    assert only_hit(cli)["file"] == "a.py"
    assert "hunter2" not in (workspace / "corpus.toml").read_text()
    assert cli.json("sync")["unchanged"] == ["pump@1.2"]


def test_an_unreachable_url_is_one_message_without_the_password(cli):
    with dead_address() as address:
        outcome = cli("add", f"{address.replace('//', '//me:hunter2@')}/a.zip")
    assert "could not be reached" in outcome.err
    assert "hunter2" not in outcome.err
