"""`embed` and finding by meaning, with the real sentence encoder."""

import asyncio
import json
import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from support.waiting import until

from sempkg_agent import Assistant, Curator, SearchRequest
from sempkg_agent.assistant import embedding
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


def test_a_first_question_computes_its_vectors(cli, add):
    add(MANUAL)
    cli("ask", IN_OTHER_WORDS)
    assert cli.json("search", IN_OTHER_WORDS, "--deep")["hits"][0]["file"] == "cars.md"


def test_a_question_that_cannot_wait_is_answered_and_the_vectors_follow(cli, add, workspace, monkeypatch):
    add(MANUAL)
    monkeypatch.setattr(embedding, "WAIT_SECONDS", 0)
    outcome = cli("ask", "When does the dough rise?")
    assert "Knead" in outcome.out
    assert "in the background" in outcome.err
    asyncio.run(until(lambda: any(workspace.rglob("vectors-*.safetensors"))))
    assert cli.json("search", IN_OTHER_WORDS, "--deep")["hits"][0]["file"] == "cars.md"


def test_an_embedder_is_used_with_its_own_pooling_and_prompts(tmp_path):
    default = Settings.model_fields["embedding_model"].default
    (folder := tmp_path / "model" / "1_Pooling").mkdir(parents=True)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        shutil.copy(hf_hub_download(default, name), folder.parent)
    (folder / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    prompts = {"prompts": {"query": "asked: ", "document": "stated: "}}
    (folder.parent / "config_sentence_transformers.json").write_text(json.dumps(prompts))

    encoders = Encoders("off", str(folder.parent))
    asked, stated = Encoders("off", default).embedder().token_vectors(["asked: oil", "stated: oil"])
    assert np.allclose(encoders.embedder().token_vectors(["oil"])[0], stated)
    assert np.allclose(encoders.question_encoder().encode("oil").direction, asked[0] / np.linalg.norm(asked[0]))


def test_a_multilingual_embedder_finds_passages_for_a_question_in_another_language(cli, add, configure):
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    if not (encoders := Encoders("off", model)).embedder():
        pytest.skip(encoders.warnings[0])
    configure(embedding_model=model)
    add(MANUAL)
    for question, file in (
        ("Wohin fliegen die Vögel, wenn es kalt wird?", "birds.md"),
        ("パン生地のこね方", "bread.md"),
    ):
        result = cli.json("ask", question)["result"]
        assert (result["related"][0]["file"], result["confidence"]) == (file, None)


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
    for file in (*workspace.rglob("vectors-*.safetensors"), *workspace.rglob("vectors-*.db")):
        file.write_bytes(b"junk" * 100)
    assert cli.json("search", "dough", "--deep")["hits"][0]["file"] == "bread.md"
    assert cli.json("embed")["computed"] == {"acme@1.0": 3}


def test_a_model_that_cannot_be_had_is_one_message(cli, add, monkeypatch, tmp_path):
    add(MANUAL)
    monkeypatch.setenv("SEMPKG_AGENT_EMBEDDING_MODEL", str(tmp_path))
    outcome = cli("embed")
    assert outcome.status == 1
    assert "SEMPKG_AGENT_EMBEDDING_MODEL" in outcome.err
