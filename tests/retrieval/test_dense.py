"""`embed` and finding by meaning, with the real sentence encoder."""

import asyncio

import pytest

from sempkg_agent import Assistant, Curator, SearchRequest
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.vectors import BATCH
from sempkg_agent.settings import Settings

MANUAL = {
    "cars.md": "An automobile needs fresh lubricant twice yearly.",
    "bread.md": "Knead the dough, then let it rise.",
    "birds.md": "Swallows migrate south for winter.",
}
IN_OTHER_WORDS = "vehicle oil change interval"


@pytest.fixture(autouse=True)
def embedder(monkeypatch):
    encoders = Encoders("off", Settings.model_fields["embedding_model"].default)
    if not encoders.embedder():
        pytest.skip(encoders.warnings[0])
    monkeypatch.delenv("SEMPKG_AGENT_EMBEDDING_MODEL")


def test_a_running_assistant_finds_by_meaning_once_the_vectors_are_there(cli, add, workspace):
    add(MANUAL)
    add({"cars.md": "A vehicle needs an oil change at every interval."}, version="2.0")
    assistant, request = Assistant(workspace), SearchRequest(query=IN_OTHER_WORDS, version="1.0", deep=True)
    assert asyncio.run(assistant.search(request)).hits == []

    assert cli.json("embed")["computed"] == {"acme@1.0": 3, "acme@2.0": 1}

    hits = asyncio.run(assistant.search(request)).hits
    assert hits[0].file == "cars.md"
    assert {hit.version for hit in hits} == {"1.0"}


def test_a_new_release_pays_only_for_what_changed(cli, add):
    add(MANUAL)
    cli("embed")
    add(MANUAL | {"birds.md": "Owls hunt at night."}, version="2.0")
    assert cli.json("embed")["computed"] == {"acme@1.0": 0, "acme@2.0": 1}


def test_an_interrupted_run_resumes(cli, add, workspace):
    add({f"{n}.md": f"Note number {n}." for n in range(BATCH + 5)})

    def interrupt(step, done, total):
        if step.startswith("Embedding") and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Curator(workspace, progress=interrupt).embed()
    assert cli.json("embed")["computed"] == {"acme@1.0": 5}


def test_damaged_vectors_are_built_again(cli, add, workspace):
    add(MANUAL)
    cli("embed")
    for file in (*workspace.rglob("vectors-*.npy"), *workspace.rglob("vectors-*.db")):
        file.write_bytes(b"junk" * 100)
    assert cli.json("search", "dough", "--deep")["hits"][0]["file"] == "bread.md"
    assert cli.json("embed")["computed"] == {"acme@1.0": 3}


def test_a_model_that_cannot_be_had_is_one_message(cli, add, monkeypatch, tmp_path):
    add(MANUAL)
    monkeypatch.setenv("SEMPKG_AGENT_EMBEDDING_MODEL", str(tmp_path))
    outcome = cli("embed")
    assert outcome.status == 1
    assert "SEMPKG_AGENT_EMBEDDING_MODEL" in outcome.err
