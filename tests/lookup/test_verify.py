"""A model's values must stand at the source that it gives."""

import pytest

DATA = "/structured_data"
LIMITS = f"{DATA}/thresholds/airend_outlet_temp_c"
PARTS = f"{DATA}/maintenance_procedures/0/parts"
TRIP = "At what outlet temperature does it trip?"
BOLTS = "What is the torque for M8 bolts?"
MANUAL = "# Bolts\n\n| Size | Torque |\n|---|---|\n| M6 | 10 Nm |\n| M8 | 25 Nm |\n"

HELD = [
    (TRIP, "110", f"{LIMITS}/trip"),
    (TRIP, "The K-301 trips at 110.0°C.", f"{LIMITS}/trip"),
    ("What are the outlet limits?", "alert 102 °C, trip 110 °C", LIMITS),
    ("What are the outlet alert and trip?", "alert 102 °C, trip 110 °C", LIMITS),
    ("The outlet is in alarm. When does it trip?", "110 degrees Celsius", f"{LIMITS}/trip"),
    ("How heavy is it?", "1,640 kg", f"{DATA}/equipment/weight_kg"),
    ("Who made it?", "It was made by Tessmark Air.", "/manufacturer"),
    ("Which model is it?", "Model: TA-90V", "/model"),
    ("When was it installed?", "installation date: 2017-06-12", "/installation_date"),
    ("Which parts for the separator?", "separator element TA-S90 and lid gasket", PARTS),
    ("Which separator element?", "TA-S90", f"{PARTS}/0"),
    ("What pressure drop raises an alert?", "8.6 bar", f"{DATA}/thresholds/delivery_pressure_bar/high_alert"),
    ("How long will the line be stopped for it?", "75 min", f"{DATA}/maintenance_procedures/0/duration_min"),
    ("Is it onboarded?", "Yes", "/onboarding_complete"),
    (BOLTS, "M8 bolts: 25 Nm", "manual.md:6-6"),
]
NOT_HELD = [
    (TRIP, "120 °C", f"{LIMITS}/trip"),
    (TRIP, "102 °C", f"{LIMITS}/trip"),  # the alert's number
    (TRIP, "11 °C", f"{LIMITS}/trip"),
    (TRIP, "-110 °C", f"{LIMITS}/trip"),
    (TRIP, "110 °F", f"{LIMITS}/trip"),
    (TRIP, "110 °C, or 115 °C in summer", f"{LIMITS}/trip"),
    (TRIP, "Ninety degrees", f"{LIMITS}/trip"),
    (TRIP, "110 °C", f"{LIMITS}/high_trip"),
    (TRIP, "181", DATA),
    (TRIP, "110 °C", None),
    ("What are the outlet limits?", "trip 102 °C", LIMITS),
    ("What are the outlet limits?", "alert 110 °C, trip 102 °C", LIMITS),
    (TRIP, "110 degrees Fahrenheit", f"{LIMITS}/trip"),
    ("Vibration alarm?", "5.6 in/s", f"{DATA}/thresholds/vibration_mm_s/alert"),
    ("Winding trip?", "135 °C", f"{DATA}/thresholds/motor_winding_temp_c/trip"),
    ("Who made it?", "Ostrand Air", "/manufacturer"),
    ("Which model is it?", "TB-90V", "/model"),
    ("When was it installed?", "2017-12-06", "/installation_date"),
    ("Which separator element?", "TA-S91", PARTS),
    ("Is it onboarded?", "No", "/onboarding_complete"),
    ("Which oil?", "Ostrol 46", f"{DATA}/oil/type"),
    (BOLTS, "10 Nm", "manual.md:6-6"),
    (BOLTS, "M8: 25 Nm", "manual.md:5-5"),
    (BOLTS, "25 Nm", "manual.md:6-900"),
    (BOLTS, "25 Nm", "other.md:6-6"),
]


def test_values_at_their_source_pass_unchanged(cell, look, model):
    cell({"manual.md": MANUAL})
    model(*[(answer, source) for _, answer, source in HELD])
    assert [look(question) for question, *_ in HELD] == [
        {"answer": answer, "source": source, "confidence": 0.9} for _, answer, source in HELD
    ]


def test_any_other_value_becomes_unknown(cell, look, model):
    cell({"manual.md": MANUAL})
    model(*[(answer, source) for _, answer, source in NOT_HELD])
    outcomes = [look(question) for question, *_ in NOT_HELD]
    assert [outcome for outcome in outcomes if not outcome["answer"].startswith("unknown")] == []
    assert {(outcome["source"], outcome["confidence"]) for outcome in outcomes} == {(None, 0.0)}


@pytest.mark.parametrize("source", [LIMITS, f"#{LIMITS}/trip"])
def test_the_source_becomes_the_pointer_of_the_very_field(cell, look, model, source):
    cell()
    model(("110 °C", source))
    assert look(TRIP)["source"] == f"{LIMITS}/trip"


def test_a_value_with_the_word_unknown_is_a_value(cell, look, model, record):
    record["last_fault"] = "Unknown sensor type"
    cell()
    model(("Unknown sensor type", "/last_fault"), ("unknown", "/last_fault"))
    given, declined = (look("What was the last fault?") for _ in range(2))
    assert given == {"answer": "last fault: Unknown sensor type", "source": "/last_fault", "confidence": 0.9}
    assert declined["source"] is None


def test_a_private_record_is_read_without_the_model(cell, look, model):
    cell(local_only=True)
    scripted = model(("1", "/cell_id"))
    assert (look("Who is the manufacturer?")["answer"], scripted.requests) == ("manufacturer: Tessmark Air", [])
