"""Answers without a model, with and without the real reranker."""

import asyncio
import shutil

import pytest
from huggingface_hub import hf_hub_download
from markdown_it import MarkdownIt

from sempkg_agent import Assistant, SearchRequest
from sempkg_agent.retrieval import encoders
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.settings import Settings

FILLER = "\n\n".join(
    f"Paragraph {n} is about the colour of the paint on the housing, and little else." for n in range(9)
)
MANUAL = {
    "docs/uploads.md": f"# Uploads\n\n{FILLER}\n\nTo limit the size of uploads, set:\n\n    MAX_BODY = 1024\n",
    "docs/sessions.md": "# Sessions\n\nA session expires after `SESSION_TTL` seconds, by default 600.\n",
    "docs/errors.md": "# Errors\n\n`Pump is not primed` means that the casing is dry. Fill it before you start.\n",
    "CHANGES.md": "# 1.0\n\n- Removed the old limit on the size of uploads.\n",
    "tests/test_uploads.py": "def test_limit_size_of_uploads():\n    assert limit(size(uploads))\n",
}


@pytest.fixture(scope="session")
def reranker():
    model = Settings.model_fields["rerank_model"].default
    loaded = Encoders(model)
    if not loaded.reranker():
        pytest.skip(loaded.warnings[0])
    return model


@pytest.fixture(params=["keywords", "reranked"])
def ask(request, cli, add, monkeypatch):
    if request.param == "reranked":
        monkeypatch.setenv("SEMPKG_AGENT_RERANK_MODEL", request.getfixturevalue("reranker"))
    add(MANUAL)
    return lambda question: cli.json("ask", question)["result"]


def test_the_passage_that_explains_comes_first_and_is_trimmed(ask):
    result = ask("How do I limit the size of uploads?")
    first = result["findings"][0]
    assert (result["status"], first["file"], first["check"]) == ("answered", "docs/uploads.md", "exact")
    assert first["snippet"] == "\n".join(MANUAL[first["file"]].split("\n")[first["start_line"] - 1 : first["end_line"]])
    assert first["snippet"].endswith("MAX_BODY = 1024")
    assert "Paragraph 0" not in first["snippet"]
    assert "MAX_BODY = 1024" in result["answer"]


@pytest.mark.parametrize(
    "question",
    [
        "zxqv blorf",
        "capital of Peru",
        "What is the default of SESSION_REDIS_TTL?",
        "How do I limit the size of uploads with acme-s3?",
        "What was removed in acme 3.0?",
    ],
)
def test_what_the_corpus_lacks_is_refused_without_sources(ask, question):
    result = ask(question)
    assert (result["status"], result["findings"]) == ("not_found", [])
    assert "I don't know" in result["answer"]
    assert result["related"] or "Installed: acme@1.0" in result["answer"]


@pytest.mark.parametrize("question", ["Pump is not primed when I run CoolingLoop", "my CoolingLoop casing is dry"])
def test_the_users_own_names_are_no_reason_to_refuse(ask, question):
    assert ask(question)["findings"][0]["file"] == "docs/errors.md"


def test_a_long_table_is_cut_to_the_row_asked_for(ask, add):
    add({"bolts.md": "| Bolt | Torque |\n" + "".join(f"|M{n}|{3 * n} Nm|\n" for n in range(200))}, name="bolts")
    finding = ask("What is the torque for M150?")["findings"][0]
    assert finding["snippet"] == "|M149|447 Nm|\n|M150|450 Nm|\n|M151|453 Nm|"


def test_a_question_about_where_code_is_needs_only_its_name(ask, add):
    add({"tank.py": "def drain():\n    return 0\n", "main.py": "drain()\ndrain()\n"}, name="tank")
    assert ask("Where is the function drain defined?")["findings"][0]["file"] == "tank.py"


def test_a_question_in_the_language_of_a_record_finds_it(ask, add):
    add({"teile.csv": "Artikel;Preis;Lieferzeit\nDichtung;4,50 €;3 Tage\n"}, name="teile")
    result = ask("Wie lang ist die Lieferzeit für die Dichtung?")
    assert "3 Tage" in (result["findings"] or result["related"])[0]["snippet"]
    assert result["warnings"] == []


def test_the_reranker_scores_as_its_model_card_says(reranker):
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = Encoders(reranker).reranker().scores("How many people live in Berlin?", passages)
    assert scores == pytest.approx([8.607, -4.320], abs=0.4)


def test_a_reranker_that_cannot_be_had_is_done_without(cli, add, monkeypatch, tmp_path):
    add(MANUAL)
    monkeypatch.setenv("SEMPKG_AGENT_RERANK_MODEL", str(tmp_path))
    result, found = cli.json("ask", "When does a session expire?")["result"], cli.json("search", "session", "--deep")
    assert result["findings"][0]["file"] == found["hits"][0]["file"] == "docs/sessions.md"
    assert "keywords alone" in result["warnings"][0]
    assert found["warnings"] == result["warnings"]


@pytest.mark.parametrize("trigger", ["time", "refresh"])
def test_a_reranker_that_failed_is_tried_again(reranker, add, workspace, configure, monkeypatch, tmp_path, trigger):
    add(MANUAL)
    configure(rerank_model=(folder := tmp_path / "model"))
    folder.mkdir()
    monkeypatch.setattr(encoders, "RETRY_SECONDS", 0.05 if trigger == "time" else 3_600)

    async def story(assistant):
        async def warnings():
            return (await assistant.search(SearchRequest(query="session", deep=True))).warnings

        assert "keywords alone" in (await warnings())[0]
        for name in ("config.json", "tokenizer.json", "model.safetensors"):
            shutil.copy(hf_hub_download(reranker, name), folder)
        if trigger == "refresh":
            await assistant.refresh()
        async with asyncio.timeout(60):
            while trigger == "time" and await warnings():  # noqa: ASYNC110 (it loads in another thread)
                await asyncio.sleep(0.05)
        assert await warnings() == []

    asyncio.run(story(Assistant(workspace)))


def test_quoted_text_stays_text(cli, add):
    text = "# <b>Timeout</b> [2]\n\nThe timeout is argv[1].\n````\n<img src=x onerror=alert(1)>\n````\n"
    add({"a](x).md": text}, source_url="https://example.com/{path}")
    html = MarkdownIt().render(cli.json("ask", "What is the timeout?")["markdown"])
    assert "argv[1]" in html
    assert "&lt;img" in html
    assert "<img" not in html
    assert "<b>" not in html
    assert '<a href="https://example.com/a%5D%28x%29.md">acme@1.0 a](x).md:3-6</a>' in html
