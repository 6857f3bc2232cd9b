"""Lookups with no model. The encoders are off unless a test turns them on, so most go by spelling."""

import asyncio
import json
import re
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sempkg_agent import answer_kb_question
from sempkg_agent.bundles.readers.records import keys_of
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.lookup.fields import fields_of
from sempkg_agent.lookup.loading import load_matcher
from sempkg_agent.lookup.matching import BY_SPELLING, answer_without_model
from sempkg_agent.lookup.records import KnowledgeBase
from sempkg_agent.retrieval.encoders import WEIGHTS, EncoderError, Encoders
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL

RECORDS = Path(__file__).parents[2] / "benchmarks/sets/records"
TRIP = "At what outlet temperature does it trip?"
TRIP_ANSWER = "airend outlet temp, trip: 110 °C"
UNSURE = "unknown: could not tell whether the record holds this"


def test_the_answer_names_the_field_and_gives_value_and_unit(cell, look):
    cell()
    outcome = look(TRIP)
    assert 0.5 < outcome.pop("confidence") <= 1
    assert outcome == {"answer": TRIP_ANSWER, "source": "/structured_data/thresholds/airend_outlet_temp_c/trip"}


def test_a_neighbouring_limit_does_not_stand_in(cell, look):
    cell()
    for question in (
        "At what winding temperature does it trip?",  # null
        "At what vibration does it trip?",  # absent
        "What is the low motor current alarm?",
        "What is the high oil pressure alarm?",  # its plain `alert` lies below its `nominal`
    ):
        outcome = look(question)
        assert (outcome["answer"][:7], outcome["source"], outcome["confidence"]) == ("unknown", None, 0.0), question


def test_only_an_empty_field_is_said_to_be_lacking(cell, look):
    cell()
    assert look("What is the serial number?")["answer"] == "unknown: the record has no value for serial number"
    for question in ("Which colour is the canopy?", "???"):
        assert look(question)["answer"].startswith(UNSURE)


@pytest.mark.parametrize(
    ("data", "described"),
    [
        ({"oilSump": {"CapacityL": 52}}, ["oil sump, capacity: 52 L"]),
        ({"Set Pressure": {"value": 4, "uom": "bar"}}, ["set pressure: 4 bar"]),
        (
            {"parts": [{"item": "Air filter", "part-no": "AF-2"}]},
            ["parts, item: Air filter", "parts, Air filter, part no: AF-2"],
        ),
        ({"fan_a": {"speed": 9}, "fan_b": {"speed": 8}}, ["fan a, speed: 9", "fan b, speed: 8"]),
        ({"temp_h": 80, "temp_hh": 90}, ["temp h: 80", "temp hh: 90"]),
        ({"pressure_min": 2, "duration_min": 5}, ["pressure min: 2", "duration: 5 min"]),
    ],
)
def test_keys_in_any_style_become_a_name_and_a_unit(data, described):
    assert [f"{field.name}: {field.text_with_unit}" for field in fields_of({"structured_data": data})] == described


def test_a_field_asked_for_by_its_name_is_always_given(record):
    kb = KnowledgeBase(record)
    for field in (field for field in kb.fields if len(field.names) > 1 and field.value and not field.is_title):
        assert answer_without_model(f"What is the {field.name}?", kb, BY_SPELLING)["source"] == field.pointer


def test_a_field_is_found_among_thousands(cell, look, record):
    record["structured_data"] = {f"bin_{n}": {"stock_count": n} for n in range(2_000)} | record["structured_data"]
    cell()
    assert look(TRIP)["answer"] == TRIP_ANSWER


def test_it_answers_when_the_embedder_cannot_be_loaded(cell, look, monkeypatch, tmp_path, caplog):
    cell()
    monkeypatch.setenv("SEMPKG_AGENT_EMBEDDING_MODEL", str(tmp_path))
    assert look(TRIP)["answer"] == TRIP_ANSWER
    assert "SEMPKG_AGENT_EMBEDDING_MODEL" in caplog.text


def test_it_does_not_wait_for_a_download(cell, look, monkeypatch, caplog):
    cell()
    look(TRIP)
    over = threading.Event()

    def stalled(model):
        over.wait()
        raise EncoderError("it could not be downloaded")

    monkeypatch.setattr("sempkg_agent.retrieval.encoders.cache.download", stalled)
    monkeypatch.setattr("sempkg_agent.lookup.service.SPELLING_SHARE", 0.99)
    monkeypatch.setenv("SEMPKG_AGENT_EMBEDDING_MODEL", "example/stalled")
    try:
        assert look(TRIP)["answer"] == TRIP_ANSWER
    finally:
        over.set()
    assert "went by spelling" in caplog.text


def test_a_matcher_is_loaded_once_unless_an_encoder_is_missing(tmp_path):
    def twice(encoders):
        return [asyncio.run(load_matcher(encoders)) for _ in range(2)]

    first, second = twice(Encoders("off"))
    assert first is second
    first, second = twice(Encoders("off", str(tmp_path)))
    assert first is not second


def test_all_weights_stay_within_their_limit():
    assert sum(file.stat().st_size for file in WEIGHTS.iterdir()) < 10_000_000


def test_zero_and_false_are_values(cell, look, record):
    record["structured_data"]["thresholds"]["dew_point_c"] = {"alert": 0}
    record["onboarding_complete"] = record["structured_data"]["kb_meta"]["onboarding_complete"] = False
    cell()
    assert look("dew point alarm")["answer"] == "dew point, alert: 0 °C"
    assert look("Is onboarding complete?")["answer"] == "onboarding complete: false"


def test_limits_exported_as_text_keep_their_side_and_their_gaps(cell, look, record):
    record["structured_data"]["thresholds"]["oil_pressure_bar"] = {"nominal": "3.8", "alert": "2.6", "trip": "N/A"}
    cell()
    assert look("low oil pressure alert")["answer"] == "oil pressure, alert (low): 2.6 bar"
    assert look("oil pressure trip")["source"] is None


def test_a_manual_answers_what_the_record_lacks(cell, look):
    cell({"manual.md": "# Bolts\n\n| Size | Torque |\n|---|---|\n| M6 | 10 Nm |\n| M8 | 25 Nm |\n"})
    outcome = look("What is the torque for M8 bolts?")
    assert (outcome["answer"], outcome["source"]) == ("| Size | Torque | | M8 | 25 Nm |", "manual.md:6-6")
    assert look("What is the torque for M10 bolts?")["source"] is None


def test_only_the_cells_own_newest_record_answers(cell, look, record):
    cell(version="1")
    record["structured_data"]["thresholds"]["airend_outlet_temp_c"]["trip"] = 115
    cell({"neighbour.json": json.dumps({"cell_id": 8}), "notes.json": "[]"}, version="2")
    assert "115" in look(TRIP)["answer"]
    for cell_id in (8, -7, "7!", ""):
        assert look(TRIP, cell_id)["answer"] == f"KB not available for cell {cell_id}"


def test_the_workspace_is_opened_again_only_when_it_has_changed(cell, look, record, cli, monkeypatch):
    cell()
    opened, real = [], Workspace.open_bundles
    monkeypatch.setattr(Workspace, "open_bundles", lambda self: opened.append(self) or real(self))

    async def together():
        return await asyncio.gather(*(answer_kb_question(7, TRIP) for _ in range(8)))

    assert asyncio.run(together()) == [look(TRIP)] * 8
    assert len(opened) == 1
    record["structured_data"]["thresholds"]["airend_outlet_temp_c"]["trip"] = 115
    cell()
    assert "115" in look(TRIP)["answer"]
    cli("remove", "cell-7")
    assert look(TRIP)["answer"] == "KB not available for cell 7"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_may_be_saved_by_hand(cell, look, record, encoding):
    text = json.dumps(record, indent=1, ensure_ascii=False).replace('"trip": 110,', '"trip": 110, // new\n')
    cell({"record.json": (text[:-1] + ", /* end */ }").replace("\n", "\r\n").encode(encoding)})
    assert look(TRIP)["answer"] == "airend outlet temp, trip: 110 °C"


def test_a_broken_record_is_named_in_the_log(cell, look, caplog):
    cell({"record.json": '{"cell_id": 7, "structured_data": {'})
    assert look(TRIP)["answer"] == "KB not available for cell 7"
    assert "record.json is not one JSON object" in caplog.text


def test_a_cell_that_is_not_onboarded_knows_nothing(cell, look, record):
    record["structured_data"] = {}
    cell()
    assert look(TRIP)["answer"].startswith("unknown")


def states(answer, fact):
    """Not as a part of a longer word or number."""
    return re.search(rf"(?<![^\W_])(?<!\d\.){re.escape(fact)}(?![^\W_]|\.\d)", answer, re.IGNORECASE)


@pytest.mark.parametrize(("encoders", "least_right"), [("off", 0.2), ("default", 0.45)])
def test_records_that_were_set_aside_keep_their_scores(add, workspace, monkeypatch, look, encoders, least_right):
    """The floors allow for the small sample. `benchmarks/lookup.py` gives the figures."""
    monkeypatch.setenv("SEMPKG_AGENT_MCP_WORKSPACE", str(workspace))
    if encoders == "default":
        models = Encoders(DEFAULT_RERANK_MODEL, DEFAULT_EMBEDDING_MODEL)
        if not (models.embedder() and models.field_reranker()):
            pytest.skip(models.warnings[0])
        monkeypatch.delenv("SEMPKG_AGENT_EMBEDDING_MODEL")
        monkeypatch.delenv("SEMPKG_AGENT_RERANK_MODEL")
    right, wrong = [], []
    for file in (RECORDS / f"cell-{number}.json" for number in (140, 141, 142)):
        add({file.name: file.read_bytes()}, file.stem)
        for row in map(json.loads, file.with_suffix(".jsonl").read_text("utf-8").splitlines()):
            outcome = look(row["question"], row["cell_id"])
            is_right = bool(outcome["source"]) and any(states(outcome["answer"], fact) for fact in row["facts"])
            wrong.append(bool(outcome["source"]) and not is_right)
            right += [is_right] * row["answerable"]
    assert sum(right) / len(right) >= least_right
    assert sum(wrong) / len(wrong) <= 0.08


WORDS = ["thresholds", "oil_temp_c", "alert", "trip", "low_alert", "nominal", "unit", "mode", "a/b", "0", "", "°"]
KEYS = st.sampled_from([*WORDS, "confidence", "cell_name", "equipment", "failure_patterns"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=400) | KEYS
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(KEYS, VALUES), st.lists(KEYS | st.text(max_size=5), max_size=3).map(" ".join))
def test_any_record_gives_a_short_answer_whose_source_holds_a_value(record, question):
    outcome = answer_without_model(question, KnowledgeBase(record), BY_SPELLING)
    assert len(outcome["answer"]) < 300
    assert 0 <= outcome["confidence"] <= 1
    value = record
    for key in keys_of(outcome["source"] or ""):
        value = value[int(key) if isinstance(value, list) else key]
    assert value is not None
