"""`add project:PATH`, on the lock files that real tools wrote, and `sync` as they change."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from curator.lockfiles.write import PRIVATE, PROJECTS, PUBLIC, replaced, surroundings
from support.files import write_files
from support.registries import PASSWORD, REPOSITORY, commit, package_files
from support.servers import COMMAND

from sempkg_agent import Curator

LOCK_FILES = Path(__file__).parent / "lockfiles"
JAVASCRIPT = [name for name in PROJECTS if "package.json" in PROJECTS[name][0]]


def labels(cli):
    return [f"{each['name']}@{each['version']}" for each in cli.json("list")["bundles"]]


def release(cli, package):
    return cli.json("search", "RELEASE", "--package", package)["hits"][0]["snippet"]


@pytest.fixture
def project(tmp_path, home, indexes, monkeypatch):
    """Copy the project that `tool` locked to `app`, beside its other dependencies, and log in to the private index."""
    public, private = indexes
    hosts = {PUBLIC: public.address.removeprefix("http://"), PRIVATE: private.address.removeprefix("http://")}
    surroundings(tmp_path)
    npmrc = f"{(home / '.npmrc').read_text()}//{hosts[PRIVATE]}/:_authToken={PASSWORD}\n"
    write_files(home, {".netrc": f"machine 127.0.0.1 login me password {PASSWORD}\n", ".npmrc": npmrc})
    monkeypatch.setenv("ACME_TOKEN", PASSWORD)

    def project(tool, save=str.encode, folder="app"):
        if tool in JAVASCRIPT and not shutil.which("npm"):
            pytest.skip("needs npm")
        if tool == "yarn4":
            write_files(home, {".npmrc": "noproxy=127.0.0.1\nregistry=" + public.address})  # its token is Yarn's alone
        files = {file.relative_to(LOCK_FILES / tool): file for file in (LOCK_FILES / tool).rglob("*") if file.is_file()}
        texts = {path: replaced(file.read_text(), hosts) for path, file in files.items()}
        saved = {path: text if path.name == ".npmrc" else save(text) for path, text in texts.items()}
        return write_files(tmp_path / folder, saved)

    return project


@pytest.mark.parametrize("tool", PROJECTS)
def test_direct_dependencies_are_added_at_their_locked_versions(cli, project, indexes, tmp_path, workspace, tool):
    public, private = indexes
    project(tool)
    vault = "acme-vault" if tool in JAVASCRIPT else "vault"
    expected = {"pump": "pump 1.0.0", "gauge": "gauge 4.1.0", vault: "vault 7.0.0"}
    expected |= {} if tool.startswith("pip-") else {"gear": "gear 5.0.0", "bolt": "bolt 0.9.0"}

    report = cli.json("add", "project:app")

    assert [label.partition("@")[0] for label in report["added"]] == sorted(expected)
    assert [name for name, text in expected.items() if text not in release(cli, name)] == []
    assert [path for path, _ in public.requests if "vault" in path] == []
    assert not list(tmp_path.rglob("ran"))
    assert (workspace / "corpus.toml").read_text().endswith('\n[[project]]\nsource = "project:../app"\n')

    assert cli.json("add", "project:app", "--all")["added"] == ["seal@0.3.0"]
    asked = len(public.requests) + len(private.requests)
    shutil.rmtree(tmp_path / "gear.git")
    assert len(cli.json("sync")["unchanged"]) == len(expected) + 1
    assert len(public.requests) + len(private.requests) == asked


@pytest.mark.parametrize("tool", ["uv", "pip-compile", "yarn1"])
def test_a_lock_file_saved_on_windows_is_the_same(cli, project, tool):
    project(tool, save=lambda text: text.replace("\n", "\r\n").encode("utf-16" if "==" in text else "utf-8-sig"))
    assert {"pump@1.0.0", "gauge@4.1.0"} < set(cli.json("add", "project:app")["added"])


@pytest.mark.usefixtures("indexes")
def test_the_locked_version_answers_by_default_and_sync_follows_it(cli, tmp_path, workspace):
    write_files(tmp_path, {"app/requirements.txt": "pump==1.0.0\ngauge==4.1.0\nseal==0.3.0"})
    cli("add", "pypi:pump==2.0.0")
    cli("add", "project:app")
    listed = (workspace / "corpus.toml").read_text()
    assert "pump 1.0.0" in release(cli, "pump")
    assert "1.0.0 (locked, default)" in cli("list").out
    assert cli.json("ask", "@pump@latest RELEASE")["result"]["packages_searched"] == ["pump@2.0.0"]

    assert (
        len(cli.json("ask", "RELEASE", "--package", "pump", "--compare-to", "1.0.0")["result"]["packages_searched"])
        == 2
    )

    write_files(tmp_path, {"app/requirements.txt": "pump==2.0.0"})
    assert "requirements.txt changed after the last sync" in cli.json("ask", "RELEASE")["markdown"]
    assert "requirements.txt changed" in cli("doctor").out
    assert cli.json("sync")["removed"] == ["gauge@4.1.0", "pump@1.0.0", "seal@0.3.0"]
    assert cli.json("list")["warnings"] == []
    assert (workspace / ".sempkg/.gitignore").read_text() == "*\n"
    assert labels(cli) == ["pump@2.0.0"]
    assert (workspace / "corpus.toml").read_text() == listed


@pytest.mark.usefixtures("indexes")
def test_what_is_unpinned_or_missing_is_reported_and_the_rest_go_on(cli, tmp_path):
    lines = ["pump==1.0.0", "gauge>=4", "absent==1.0", f"git+{REPOSITORY}#egg=gear", "./gone", "-e .", "what is this"]
    write_files(tmp_path, {"app/requirements.txt": "\n".join(lines), "app/web/package.json": "{}", "app/pdm.lock": ""})
    outcome = cli("add", "project:app")
    assert (outcome.status, labels(cli)) == (1, ["pump@1.0.0"])
    for text in "left out gauge, gear", "no project named 'absent'", "gone@local", "'what is this'", "pdm export":
        assert text in outcome.err
    assert "web/package.json has no lock file" in outcome.err
    assert "Locked but not built: absent@1.0, gone@local" in cli("list").err

    assert (cli("remove", "absent").status, cli("remove", "gone").status, cli("sync").status) == (0, 0, 0)


@pytest.mark.usefixtures("indexes")
def test_nothing_is_lost_to_a_broken_lock_file_or_a_failed_upgrade(cli, tmp_path):
    write_files(tmp_path, {"app/requirements.txt": "pump==1.0.0", "app/api/requirements.txt": "gauge==4.1.0"})
    cli("add", "project:app")

    write_files(tmp_path, {"app/requirements.txt": "pump==9.0.0"})
    assert "no pump 9.0.0" in cli("sync").err
    write_files(tmp_path, {"app/api/requirements.txt": "-r missing.txt"})
    assert "includes missing.txt" in cli("sync").err
    write_files(tmp_path, {"app/requirements.txt": "", "app/api/requirements.txt": ""})
    assert "pin nothing any more" in cli("sync").err
    shutil.rmtree(tmp_path / "app")
    assert "There is no folder" in cli("sync").err
    assert labels(cli) == ["gauge@4.1.0", "pump@1.0.0"]

    write_files(tmp_path, {"app/requirements.txt": "pump==2.0.0"})
    assert cli.json("sync")["removed"] == ["gauge@4.1.0", "pump@1.0.0"]


def test_an_archive_that_is_not_the_locked_one_is_refused(cli, project, indexes):
    project("poetry")
    indexes[0].files.pop("/simple/pump/")
    indexes[0].publish_python("pump", "1.0.0", files={"other.py": "x = 1"})
    assert "pump@1.0.0: E_CHECKSUM_MISMATCH" in cli("add", "project:app").err


def test_requirements_files_include_and_constrain_each_other(cli, indexes, tmp_path, workspace, monkeypatch):
    public, private = indexes
    monkeypatch.setenv("TOKEN", PASSWORD)
    index = private.index.replace("//", "//me:${TOKEN}@")
    files = {
        "requirements/dev.txt": f"--extra-index-url={index}\n-r base.txt  # shared\n-c ../constraints.txt\nPump[fast]",
        "requirements/base.txt": "-r dev.txt\nVault == 7.0.0 ; python_version >= '3'",
        "constraints.txt": "pump==1.0.0\ngauge==4.1.0",
        "docs/requirements.txt": "pump==2.0.0",
        "node_modules/a/requirements.txt": "seal==0.3.0",
        "build/requirements.txt": "seal==0.3.0",
        ".gitignore": "build/\n*.txt",
    }
    write_files(tmp_path / "app", files)
    assert cli.json("add", "project:app")["added"] == ["pump@1.0.0", "pump@2.0.0", "vault@7.0.0"]
    assert "pump 1.0.0" in release(cli, "pump")
    assert cli.json("add", "project:app", "--skip", "docs/")["removed"] == ["pump@2.0.0"]
    assert [each for each in public.requests if "vault" in each[0] or each[1]] == []
    assert [file for file in workspace.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("files", "added", "default"),
    [
        ({"requirements.txt": "pump==1.0.0", "requirements-dev.txt": "-c requirements.txt\nseal==0.3.0"}, 2, "1.0.0"),
        ({"requirements.txt": "pump==1.0.0", "requirements-dev.txt": "pump==2.0.0"}, 2, "1.0.0"),
        (
            {
                "requirements.txt": "pump==1.0.0",
                "a/requirements.txt": "pump==2.0.0",
                "b/requirements.txt": "-r ../requirements.txt",
            },
            2,
            "1.0.0",
        ),
        ({"requirements/base.txt": "./libs/a\npump==2.0.0", "libs/a/a.py": "x = 1"}, 2, "2.0.0"),
        ({"requirements.txt": "..\npump==2.0.0", "../pyproject.toml": "[project]\nname = 'above'"}, 2, "2.0.0"),
    ],
)
@pytest.mark.usefixtures("indexes")
def test_layouts_of_requirements_files(cli, tmp_path, files, added, default):
    write_files(tmp_path / "repository/app", files)
    assert len(cli.json("add", "project:repository/app")["added"]) == added
    assert default in release(cli, "pump")


def test_a_default_registry_of_pnpms_has_the_scoped_packages_too(cli, project, indexes):
    public, private = indexes
    folder = project("pnpm10")
    write_files(folder, {".npmrc": "", "pnpm-workspace.yaml": f"registries:\n  default: {private.address}/\n"})
    assert "acme-vault@7.0.0" in cli("add", "project:app").out
    assert public.requests == []


@pytest.mark.parametrize("asks", ["catalog:", "npm:^0.1"])
def test_yarn_takes_no_indirect_version_for_a_catalogs_or_an_overridden_one(cli, project, asks):
    lock = project("yarn4") / "yarn.lock"
    indirect = '"pump@npm:2":\n  version: 2.0.0\n  resolution: "pump@npm:2.0.0"\n'
    text = (
        lock.read_text()
        .replace("water-pump@npm:pump@", "pump@npm:")
        .replace('water-pump: "npm:pump@^1"', f'pump: "{asks}"')
    )
    lock.write_text(text.replace('    seal: "npm:*"', '    pump: "npm:2"') + f"\n{indirect}")
    assert cli.json("add", "project:app", "--skip", "g*", "--skip", "*vault", "--skip", "bolt")["added"] == [
        "pump@1.0.0"
    ]


def test_a_url_dependency_has_pips_login_and_may_be_a_folder_of_its_archive(cli, indexes, tmp_path, monkeypatch):
    private = indexes[1]
    private.publish_python("all", "1.0", files={"libs/gear/gear.py": "RELEASE = 5"})
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.index.replace("//", f"//me:{PASSWORD}@"))
    write_files(
        tmp_path, {"app/requirements.txt": f"gear @ {private.address}/files/all-1.0.tar.gz#subdirectory=libs/gear"}
    )
    cli.json("add", "project:app")
    assert [hit["file"] for hit in cli.json("search", "RELEASE")["hits"]] == ["gear.py"]


def test_namesakes_on_two_registries_stay_apart(cli, project, tmp_path):
    project("pnpm10")
    write_files(tmp_path, {"app/backend/requirements.txt": "pump==1.0.0"})
    cli("add", "project:app", "--skip", "g*", "--skip", "@acme/*", "--skip", "bolt")
    assert labels(cli) == ["pump@1.0.0", "pump-npm@1.0.0"]
    assert (release(cli, "pump")[:7], release(cli, "pump-npm")[:5]) == ("RELEASE", "const")


def test_a_folder_of_a_repository_is_a_dependency(cli, home, tmp_path):
    head = commit(tmp_path / "gear.git", {f"libs/{path}": text for path, text in package_files("gear", "5").items()})
    write_files(tmp_path, {"app/requirements.txt": f"gear @ git+{REPOSITORY}@{head}#subdirectory=libs"})
    cli("add", "project:app")
    assert cli.json("search", "RELEASE")["hits"][0]["file"] == "gear.py"


@pytest.mark.usefixtures("indexes")
def test_a_projects_settings_reach_its_bundles_and_removing_it_removes_them(cli, tmp_path, workspace):
    write_files(tmp_path, {"app/requirements.txt": "pump==1.0.0\ngauge==4.1.0"})
    cli("add", "pypi:gauge==4.1.0")
    cli("add", "project:app", "--local-only")
    cli("add", f"project:{tmp_path}/app/", "--exclude", "setup.py")
    assert [(each["local_only"], each["files"]) for each in cli.json("list")["bundles"]] == [(True, 3), (True, 2)]
    assert cli("remove", "project:app").out == "Removed pump@1.0.0.\n"
    assert labels(cli) == ["gauge@4.1.0"]
    assert "project" not in (workspace / "corpus.toml").read_text()


@pytest.mark.usefixtures("indexes")
def test_a_fresh_clone_needs_only_sync_and_with_needs_nothing(cli, workspace):
    write_files(workspace, {"requirements.txt": "pump==1.0.0", "corpus.toml": "[[project]]\nsource = 'project:.'"})
    assert "project:. is in corpus.toml but was not read" in cli("list").err
    assert "pump 1.0.0" in cli("ask", "--with", "project:workspace", "RELEASE").out
    (workspace / ".sempkg/projects.json").write_text("{")
    assert Curator(workspace).sync().unchanged == ["pump@1.0.0"]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["project:nowhere"], "There is no folder"),
        ({"app/pyproject.toml": ""}, ["project:app"], "Write one with `uv lock`"),
        ({"app/uv.lock": "", "app/api/a.py": ""}, ["project:app/api"], "/app: add project:"),
        ({"app/uv.lock": "version = 2"}, ["project:app"], "newer than this release"),
        ({"app/uv.lock": "<<<<<<< HEAD"}, ["project:app/uv.lock"], "merge conflict"),
        ({"app/yarn.lock": "<<<<<<< HEAD"}, ["project:app"], "is not Yarn's"),
        ({"app/uv.lock": "version = 1"}, ["project:app", "--name", "a"], "--name is for one package"),
        ({"app/uv.lock": "version = 1"}, ["project:app", "--docs", "./docs"], "NAME=SOURCE"),
        ({"app/a.md": "a"}, ["app", "--all"], "--all is for project:PATH"),
    ],
)
def test_a_bad_project_is_one_message_and_is_not_listed(cli, tmp_path, workspace, files, arguments, message):
    write_files(tmp_path, files)
    outcome = cli("add", *arguments)
    assert outcome.status
    assert message in outcome.err
    assert not (workspace / "corpus.toml").exists()


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a shell with ulimit")
def test_more_bundles_open_than_the_usual_limit_on_files_allows(cli, tmp_path, workspace):
    files = {f"lib{number}/a.md": f"prime {number}" for number in range(24)}
    write_files(tmp_path, files | {"app/requirements.txt": "\n".join(f"../{path[:-5]}" for path in files)})
    cli("add", "project:app")
    command = ["sh", "-c", 'ulimit -Sn 40 && exec "$@"', "sh", *COMMAND, "-C", workspace, "list", "--json"]
    assert len(json.loads(subprocess.check_output(command))["bundles"]) == len(files)


def test_adding_a_lock_file_as_text_names_the_project(cli, tmp_path):
    write_files(tmp_path, {"app/uv.lock": "version = 1\n"})
    assert "sempkg-agent add project:app" in cli("add", "app/uv.lock").out


@pytest.mark.parametrize("tool", PROJECTS)
def test_no_damage_to_a_lock_file_gives_a_traceback(cli, project, tool):
    folder, chance = project(tool), random.Random(tool)
    (file,) = (each for each in folder.iterdir() if "lock" in each.name or each.name == "requirements.txt")
    lines = file.read_text().splitlines()
    for _ in range(8):
        damaged = list(lines)
        at, words = chance.randrange(len(lines)), json.dumps(chance.choice([[], {}, 7, None, "", ["a"]]))
        damaged[at] = chance.choice(["", lines[at][:-4], lines[at].replace('"', ""), lines[at].split('"')[0] + words])
        file.write_text("\n".join(damaged))
        assert cli("add", "project:app", "--all", "--skip", "*").status in (0, 1)
