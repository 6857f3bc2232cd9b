"""`corpus.toml`, as operators edit it."""

import pytest

EDITED = """\
# Größe matters.
[[bundle]]
name = "acme"  # ours
version = 1.10
source = "./acme"
description = "Pumpen für Kühlwasser"
answers = "pump questions"
"""


@pytest.fixture
def corpus_toml(workspace, add):
    add({"a.md": "prime the pump"}, version="1.10")
    return workspace / "corpus.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_reads_the_same_however_it_was_saved(cli, corpus_toml, encoding, newline):
    corpus_toml.write_text(EDITED, encoding, newline=newline)
    (bundle,) = cli.json("list")["bundles"]
    assert (bundle["version"], bundle["description"]) == ("1.10", "Pumpen für Kühlwasser")
    assert bundle["answers"] == ["pump questions"]


def test_comments_and_edits_survive_add_and_remove(cli, add, corpus_toml):
    corpus_toml.write_text(EDITED, "utf-8")
    add({"b.md": "x"}, name="other")
    add({"a.md": "new text"}, version="1.10")
    cli("remove", "other")

    kept = corpus_toml.read_text("utf-8")
    assert [line for line in EDITED.splitlines() if line not in kept] == ['source = "./acme"']
    assert "other" not in kept


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[bundle]\n", "line 1"),
        (EDITED + "descripton = 'x'\n", "[[bundle]] 1 (acme), descripton: unknown key"),
        (EDITED + EDITED, "acme@1.10 is listed twice"),
        ("[[bundle]]\nname = 'acme'\n", "version: Field required"),
        ("[bundle]\nname = 'acme'\n", "double brackets"),
        ("[[bundles]]\nname = 'acme'\n", "'bundles' is unknown"),
        ("format = 2\n", "upgrade sempkg-agent"),
        (EDITED.replace("1.10", '"../x"'), "cannot be a version"),
    ],
)
def test_a_broken_file_is_named_and_left_alone(cli, corpus_toml, tmp_path, text, message):
    corpus_toml.write_text(text, "utf-8")
    for command in (["list"], ["ask", "pump"], ["add", tmp_path / "sources"], ["remove", "acme"]):
        outcome = cli(*command)
        assert outcome.status == 1
        assert "corpus.toml" in outcome.err
        assert message in outcome.err
    assert corpus_toml.read_text("utf-8") == text


def test_an_entry_that_is_not_built_is_a_warning(cli, corpus_toml):
    corpus_toml.write_text(EDITED.replace("1.10", "2.0"), "utf-8")
    assert "acme@2.0 is in corpus.toml but not built" in cli("list").err
