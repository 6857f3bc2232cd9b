"""`--docs` joins a manual to a package's bundle."""

import shlex
import shutil

import pytest
from support.files import write_files
from support.registries import commit
from support.servers import file_server

GITHUB = "https://github.com/acme/"
MANUAL = {
    "README.md": "# Pump\n",
    "docs/en/priming.md": "# Priming\n\nOpen the bleed screw for 5 seconds.\n",
    "docs/de/priming.md": "# Ansaugen\n\nbleed screw\n",
    "website/versioned_docs/version-0.1/priming.md": "bleed screw\n",
    "packages/hose/package.json": "{}",
    "packages/hose/docs/priming.md": "bleed screw\n",
    "src/internal.py": "BLEED_SCREW = 1\n",
}


def hits(cli, package="pump"):
    found = cli.json("search", "bleed screw", "--package", package)["hits"]
    return [(hit["file"], hit["snippet"].splitlines()[-1], hit["url"]) for hit in found]


@pytest.fixture
def public(indexes, tmp_path):
    """The public registry, where `pump` 3.0.0 names a repository that git finds in `tmp_path`."""
    with (tmp_path / ".gitconfig").open("a") as config:
        config.write(f'[url "file://{tmp_path}/"]\ninsteadOf = {GITHUB}\n')
    indexes[0].publish_python("pump", "3.0.0", files={"README.md": "# Pump\n"}, metadata=f"Home-page: {GITHUB}pump\n")
    return indexes[0]


@pytest.mark.parametrize("tag", ["3.0.0", "v3.0", "pump@3.0.0", "pump==3.0.0", "rel_3_0_0", "release/v3.0.0"])
@pytest.mark.usefixtures("public")
def test_the_printed_command_joins_the_manual_of_that_release(cli, tmp_path, tag):
    command = cli("add", "pypi:pump").out.partition("from its repository: sempkg-agent ")[2]
    commit(tmp_path / "pump", {"docs/old.md": "bleed screw"}, tag="hose@3.0.0")
    (tmp_path / "pump/docs/old.md").unlink()
    tagged = commit(tmp_path / "pump", MANUAL, tag=tag)
    commit(tmp_path / "pump", {"docs/en/priming.md": "bleed screw, later"}, tag="v13.0.0")

    outcome = cli(*shlex.split(command))

    link = f"{GITHUB}pump/blob/{tagged}/docs/en/priming.md?plain=1#L1-L3"
    assert hits(cli) == [("docs/en/priming.md", "Open the bleed screw for 5 seconds.", link)], outcome.err
    assert "/blob/3.0.0/pump.py" in cli.json("search", "RELEASE")["hits"][0]["url"]
    assert "ships no manual" not in outcome.out
    shutil.rmtree(tmp_path / "pump")
    assert cli.json("sync")["unchanged"] == ["pump@3.0.0"]


@pytest.mark.usefixtures("public")
def test_pages_that_only_look_like_translations_or_versions_are_kept_and_the_rest_are_named(cli, tmp_path):
    kept = [
        "docs/topics/i18n/a.md",
        "docs/tests/b.md",
        "docs/v3/c.md",
        "docs/api/v1/d.md",
        "docs/js/e.md",
        "docs/en/f.md",
    ]
    commit(
        tmp_path / "pump", {path: f"bleed screw {path}" for path in [*kept, "docs/v2/c.md", "docs/de/f.md"]}, "3.0.0"
    )
    skipped = cli.json("add", "pypi:pump", "--docs", "repo")["skipped"]
    assert sorted(hit[0] for hit in hits(cli)) == sorted(kept)
    assert [each["path"] for each in skipped] == ["docs/de/", "docs/v2/"]


def test_a_package_that_ships_its_manual_gets_no_advice(cli, public):
    public.publish_python("pump", "4.0.0", files={"docs/index.rst": "Priming\n"})
    assert "manual" not in cli("add", "pypi:pump").out


@pytest.mark.usefixtures("public")
def test_no_other_releases_manual_stands_in(cli, tmp_path):
    commit(tmp_path / "pump", MANUAL, tag="v3.0.1")
    assert "has no tag for pump 3.0.0" in cli("add", "pypi:pump", "--docs", "repo").err
    assert "states no repository" in cli("add", "pypi:gauge", "--docs", "repo").err
    assert cli.json("list")["bundles"] == []


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_npm_package_of_a_monorepo_gets_its_own_documents(cli, public, tmp_path):
    commit(tmp_path / "pump.git", MANUAL, tag="@acme/hose@1.0.0")
    repository = {"url": "git+ssh://git@github.com/acme/pump.git", "directory": "packages/hose"}
    public.publish_npm("@acme/hose", "1.0.0", repository=repository)
    cli("add", "npm:@acme/hose", "--docs", "repo")
    assert {hit[0] for hit in hits(cli, "acme-hose")} == {"docs/en/priming.md", "packages/hose/docs/priming.md"}


@pytest.mark.usefixtures("public")
def test_a_folder_is_followed_by_sync_and_travels_in_a_sembundle(cli, tmp_path, workspace):
    write_files(tmp_path, {"notes/a.md": "bleed screw, 5 s", "notes/.env": "TOKEN=1"})
    assert "manual/.env" in cli("add", "pypi:pump", "--docs", "notes").out
    assert 'docs = "../notes"' in (workspace / "corpus.toml").read_text()
    assert cli.json("sync")["unchanged"] == ["pump@3.0.0"]
    write_files(tmp_path, {"notes/a.md": "bleed screw, 9 s"})
    assert cli.json("sync")["rebuilt"] == ["pump@3.0.0"]
    shutil.rmtree(tmp_path / "notes")
    assert "Its last good build stays" in cli("sync").err

    cli("add", cli.json("pack", "pump")["file"], "--name", "copy")
    assert hits(cli) == hits(cli, "copy") == [("manual/a.md", "bleed screw, 9 s", None)]
    cli("add", "pypi:pump", "--docs", "none")
    assert hits(cli) == []


@pytest.mark.usefixtures("public")
def test_a_project_joins_each_dependencys_manual(cli, tmp_path):
    page = "<html><body><main><h1 id='zeroing'>Zeroing</h1><p>Turn the bleed screw to zero.</p></main></body></html>"
    write_files(tmp_path, {"app/requirements.txt": "pump==3.0.0\ngauge==4.1.0\nseal==0.3.0"})
    write_files(tmp_path, {"site/4.1.0/index.html": page})
    assert "README: pump. To take it" in cli("add", "project:app").err

    with file_server(tmp_path / "site") as address:
        outcome = cli("add", "project:app", "--docs", "repo", "--docs", f"Gauge={address}/{{version}}/")
        assert "seal@0.3.0: It has no manual: seal states no repository" in outcome.err
        again = cli("sync")
        assert (outcome.status, again.status, "It has no manual: git could not reach" in again.err) == (0, 0, True)
        commit(tmp_path / "pump", MANUAL, tag="v3.0.0")
        report = cli.json("sync")
    assert (report["rebuilt"], report["unchanged"]) == (["pump@3.0.0"], ["gauge@4.1.0", "seal@0.3.0"])
    assert hits(cli)[0][0] == "docs/en/priming.md"
    assert hits(cli, "gauge")[0][1:] == ("Turn the bleed screw to zero.", f"{address}/4.1.0/#zeroing")
