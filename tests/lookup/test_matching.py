"""Lookups with no model."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sempkg_agent import answer_kb_question
from sempkg_agent.bundles.readers.records import keys_of
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.lookup.fields import fields_of
from sempkg_agent.lookup.matching import answer_from_fields
from sempkg_agent.lookup.question import parse_question

SETS = Path(__file__).parents[2] / "benchmarks/sets"
TRIP = "At what outlet temperature does it trip?"


def test_the_answer_names_the_field_and_gives_value_and_unit(cell, look):
    cell()
    assert look(TRIP) == {
        "answer": "airend outlet temp, trip: 110 °C",
        "source": "/structured_data/thresholds/airend_outlet_temp_c/trip",
        "confidence": 0.81,
    }
    assert look("At what airend outlet temperature does it trip?")["confidence"] == 0.9


def test_a_neighbouring_limit_never_stands_in(cell, look):
    cell()
    for question in (
        "At what winding temperature does it trip?",  # null
        "At what vibration does it trip?",  # absent
        "At what winding temperature must I stop it?",
        "What is the rated carry-over?",  # a word that only some symptoms have
        "What is the low motor current alarm?",
        "What is the high oil pressure alarm?",  # its plain `alert` lies below its `nominal`
        "What is the suction pressure alarm?",
    ):
        outcome = look(question)
        assert (outcome["answer"][:7], outcome["source"], outcome["confidence"]) == ("unknown", None, 0.0), question


def test_a_level_that_is_only_mentioned_is_not_the_one_asked_for(cell, look):
    cell()
    alert, trip = "motor current, alert: 166 A", "motor current, trip: 181 A"
    for question, answer in {
        "The motor current is in alarm. At what level does it trip?": trip,
        "Not the alarm but the trip for motor current?": trip,
        "After the alarm, what motor current trips it?": trip,
        "What motor current gives a warning before it trips?": alert,
        "What are the motor current alarm and trip?": f"{alert}; {trip}",
    }.items():
        assert look(question)["answer"] == answer, question
    assert look("The winding temperature alarm is on, when does it trip?")["source"] is None


def test_the_side_of_a_plain_limit_is_not_guessed(cell, look, record):
    record["structured_data"]["thresholds"] = {"seal_air_kpa": {"low_alert": 20, "trip": 10}, "fuel_pct": {"alert": 30}}
    cell()
    assert look("low seal air trip")["answer"] == "seal air, trip (low): 10 kPa"
    assert look("fuel alarm")["answer"] == "fuel, alert: 30 %"
    assert [look(question)["source"] for question in ("high seal air trip", "high fuel alarm")] == [None, None]


def test_a_field_that_is_only_near_is_not_given(cell, look, record):
    record["structured_data"]["thresholds"]["fan_a_speed"] = {"nominal": 900, "alert": 990}
    record["structured_data"]["maintenance_procedures"] = [{"action": "Replace belt", "interval_months": 18}]
    cell()
    for question in (
        "fan C speed alarm",
        "motor current trip delay",
        "motor current alarm reset value",
        "How often replace bearings?",
        "How long to replace the belt?",
    ):
        assert look(question)["source"] is None, question


def test_a_record_with_no_confidence_gives_the_least(cell, look, record):
    record["confidence_score"] = 0.0
    cell()
    assert look("motor current trip")["confidence"] == 0.05


def test_a_question_that_leaves_a_choice_gets_each_field_by_name(cell, look):
    cell()
    outcome = look("What is the max bolt torque on the compressor?")
    assert "airend flange bolts, torque: 190 Nm; " in outcome["answer"]
    assert "motor foot bolts, torque: 260 Nm" in outcome["answer"]
    assert outcome["source"] == "/structured_data/fasteners"
    assert outcome["confidence"] < look("What is the torque of the motor foot bolts?")["confidence"]


def test_zero_and_false_are_values(cell, look, record):
    record["structured_data"]["thresholds"]["dew_point_c"] = {"alert": 0}
    record["onboarding_complete"] = record["structured_data"]["kb_meta"]["onboarding_complete"] = False
    cell()
    assert look("dew point alarm")["answer"] == "dew point, alert: 0 °C"
    assert look("Is onboarding complete?")["answer"] == "onboarding complete: false"


def test_limits_exported_as_text_keep_their_side_and_their_gaps(cell, look, record):
    record["structured_data"]["thresholds"]["oil_pressure_bar"] = {"nominal": "3.8", "alert": "2.6", "trip": "N/A"}
    cell()
    assert look("low oil pressure alarm")["answer"] == "oil pressure, alert (low): 2.6 bar"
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


@pytest.mark.parametrize(
    ("name", "least_right", "least_unknown", "most_wrong"),
    [("lookup", 0.93, 0.97, 0.02), ("lookup-held-out", 0.72, 0.9, 0.07)],  # each within a few questions of its score
)
def test_the_labelled_questions_keep_their_scores(
    add, workspace, monkeypatch, look, name, least_right, least_unknown, most_wrong
):
    for path in (SETS / "equipment").iterdir():
        add({path.name: path.read_bytes()}, path.stem)
    monkeypatch.setenv("SEMPKG_AGENT_MCP_WORKSPACE", str(workspace))
    right, unknown, wrong = [], [], []
    for row in map(json.loads, (SETS / f"{name}.jsonl").read_text().splitlines()):
        answer = look(row["question"], row["cell_id"])["answer"]
        is_unknown = "unknown" in answer
        is_right = not is_unknown and any(states(answer, fact) for fact in row["facts"])
        wrong.append(not is_unknown and not is_right)
        (right if row["answerable"] else unknown).append(is_right if row["answerable"] else is_unknown)
    shares = [sum(each) / len(each) for each in (right, unknown, wrong)]
    print("right {:.2f}, unknown {:.2f}, wrong_value {:.2f}".format(*shares))
    assert shares[0] >= least_right
    assert shares[1] >= least_unknown
    assert shares[2] <= most_wrong


WORDS = ["thresholds", "oil_temp_c", "alert", "trip", "low_alert", "nominal", "unit", "mode", "a/b", "0", "", "°"]
KEYS = st.sampled_from([*WORDS, "confidence", "cell_name", "equipment", "failure_patterns"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=400) | KEYS
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(KEYS, VALUES), st.lists(KEYS | st.text(max_size=5), max_size=3).map(" ".join))
def test_any_record_gives_a_short_answer_whose_source_holds_a_value(record, question):
    if outcome := answer_from_fields(parse_question(question, record), list(fields_of(record))):
        assert len(outcome["answer"]) < 300
        assert 0 <= outcome["confidence"] <= 1
        value = record
        for key in keys_of(outcome["source"] or ""):
            value = value[int(key) if isinstance(value, list) else key]
        assert value is not None
