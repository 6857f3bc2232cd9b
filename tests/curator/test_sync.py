"""`sync` makes the workspace match `corpus.toml`."""

import random
import shutil

from support.files import write_files, zip_of

from sempkg_agent import Curator
from sempkg_agent.curator import builder


def listing(*names, more=""):
    return "".join(f"[[bundle]]\nname = '{name}'\nversion = '1'\nsource = './{name}'\n" for name in names) + more


def changes(workspace):
    return Curator(workspace).sync().model_dump(exclude_defaults=True, exclude={"skipped"})


def test_only_what_changed_is_built(cli, workspace):
    write_files(workspace, {"a/a.md": "one", "b/a.md": "two", "b/b.md": "2", "corpus.toml": listing("a", "b")})
    assert changes(workspace) == {"added": ["a@1", "b@1"]}

    steps = []
    assert Curator(workspace, progress=lambda step, *_: steps.append(step)).sync().unchanged == ["a@1", "b@1"]
    assert steps == ["Waiting for other changes to this workspace"]

    write_files(workspace, {"a/a.md": "six", "corpus.toml": listing("a", "b", more="description = 'New'")})
    assert changes(workspace) == {"rebuilt": ["a@1"], "unchanged": ["b@1"]}
    write_files(workspace, {"corpus.toml": (edited := listing("b", more="exclude = 'b.md'  # noise"))})
    assert changes(workspace) == {"rebuilt": ["b@1"], "removed": ["a@1"]}
    assert (workspace / "corpus.toml").read_text() == edited
    assert [(bundle["name"], bundle["files"]) for bundle in cli.json("list")["bundles"]] == [("b", 1)]


def test_a_raised_builder_version_rebuilds(add, workspace, monkeypatch):
    add({"a.md": "prime"})
    assert changes(workspace) == {"unchanged": ["acme@1.0"]}
    monkeypatch.setattr(builder, "BUILDER_VERSION", builder.BUILDER_VERSION + 1)
    assert changes(workspace) == {"rebuilt": ["acme@1.0"]}


def test_a_source_that_fails_keeps_its_last_good_build(cli, add, workspace, tmp_path):
    add({"a.md": "prime"})
    add({"a.md": "old"}, name="other")
    shutil.rmtree(tmp_path / "sources/acme-1.0")
    write_files(tmp_path, {"sources/other-1.0/a.md": "new"})

    outcome = cli("sync")

    assert (outcome.status, "Rebuilt other@1.0" in outcome.out, "last good build" in outcome.err) == (1, True, True)
    assert cli.json("search", "prime")["hits"]
    status = Curator(workspace).status()["acme@1.0"]
    assert status.synced_at
    assert "There is no folder" in status.error


def test_a_version_edited_without_its_source_is_a_warning(cli, workspace):
    table = "[[bundle]]\nname = 'a'\nversion = '2.0'\nsource = 'a-1.0.zip'"
    write_files(workspace, {"a-1.0.zip": zip_of({"a.md": "x"}), "corpus.toml": table})
    assert "a@2.0 holds release 1.0" in cli("sync").err


def test_a_damaged_bundle_is_mended(add, workspace):
    add({"a.md": "prime"})
    write_files(workspace, {".sempkg/bundles/acme/1.0/text/files.db": "junk" * 99})
    assert changes(workspace) == {"rebuilt": ["acme@1.0"]}


def test_no_scope_leaks_another_version_whatever_was_synced(cli, workspace):
    chance = random.Random(3)
    for step in range(5):
        texts = {
            v: f"retry {chance.choice([v, 'same'])} {step // 2}" for v in chance.sample(["1", "1.1", "1.10", "2rc1"], 3)
        }
        tables = (f"[[bundle]]\nname = 'acme'\nversion = '{v}'\nsource = './{v}'\n" for v in texts)
        write_files(workspace, {f"{v}/a.md": text for v, text in texts.items()} | {"corpus.toml": "".join(tables)})
        cli.json("sync")
        for version, text in texts.items():
            scope = chance.choice([["--version", version], ["--package", f"acme@v{version}"]])
            hits = cli.json("search", "retry", *scope)["hits"]
            assert [(hit["version"], hit["snippet"]) for hit in hits] == [(version, text)]
