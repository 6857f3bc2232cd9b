"""JSON, YAML and tables: cited in their own lines, by pointer or row."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sempkg_agent.bundles.readers.json_records import read_json
from sempkg_agent.bundles.readers.records import keys_of, pointer_to
from sempkg_agent.bundles.readers.yaml_records import read_yaml
from sempkg_agent.retrieval.chunking import chunks_of

PUMP = {
    "name": "P-114",
    "limits": {"mm/s": {"alert": 4.5, "trip": "seven"}, **{f"spare{n}": {"note": "unused " * 9} for n in range(15)}},
    "owner": "utilities",
}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("pump.json", json.dumps(PUMP, indent=2)),
        ("pump.json", json.dumps(PUMP, indent="\t").replace("\n", "\r\n").encode("utf-16")),
        ("pump.json", "// exported\n" + json.dumps(PUMP, indent=2).replace('"seven"', '"seven", /* } */')),
        ("pump.json", json.dumps(PUMP)),
        ("pump.YML", yaml.safe_dump(PUMP, sort_keys=False)),
    ],
    ids=["indented", "utf-16", "comments", "one line", "yaml"],
)
def test_a_field_is_cited_by_its_pointer(find, path, content):
    (hit,) = find({path: content}, "seven")
    assert (hit["locator"], hit["symbol"], hit["kind"]) == ("/limits/mm~1s", "limits > mm/s", "other")
    assert "4.5" in hit["snippet"]
    assert "unused" not in hit["snippet"]


def test_a_record_on_one_long_line_changes_only_in_white_space():
    text = "[" + ",".join(['{"a":1.50,"a":"\\u00e9 ,","b":[],"c":{}}'] * 300) + "]"
    document = read_json("a.json", text)
    assert not document.has_own_lines
    assert "".join(document.text.split()) == "".join(text.split())
    assert document.locators[-1][1] == "/299"


@pytest.mark.parametrize(
    ("path", "content", "snippet"),
    [
        ("a.jsonl", '{"bolt": "M6"}\n\n{"bolt": "M8"}\n', '{"bolt": "M8"}'),
        ("a.yaml", "bolt: M6\n---\nbolt: !Ref M8\n", "bolt: !Ref M8"),
    ],
)
def test_one_of_several_records_is_cited_by_its_number(find, path, content, snippet):
    hit = find({path: content}, "M8")[0]
    assert (hit["locator"], hit["snippet"], hit["start_line"]) == ("record 2", snippet, 3)


def test_a_passage_knows_the_words_behind_json_escapes():
    (chunk,) = chunks_of(read_json("a.json", json.dumps({"note": "sécurité\n超时 🔧 C:\\new"})), [])
    assert chunk.words == '{"note": "sécurité\n超时 🔧 C:\\new"}'


def test_a_comment_stays_with_the_key_below_it(find):
    (hit,) = find({"a.yaml": "web:\n  port: 80\n# Holds the orders\ndb:\n  port: 5432\n"}, "orders")
    assert hit["locator"] == "/db"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("cut.json", '{"a": {"bolt": "M8"'),
        ("deep.json", "[\n" * 5_000 + '"M8"' + "]\n" * 5_000),
        ("helm.yaml", "{{ if .on }}\nbolt: M8\n{{ end }}: [\n"),
        ("deep.yaml", "[\n" * 5_000 + "M8" + "]\n" * 5_000),
        ("unclosed.csv", 'bolt,note\nM8,"' + "word\n" * 40_000),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_does_not_parse_is_plain_text(find, path, content):
    (hit,) = find({path: content}, "M8")
    assert hit["locator"] is None


def test_yaml_aliases_are_not_expanded(find):
    laughs = "a0: &a0 [M8]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))
    assert len(find({"a.yaml": laughs}, "M8")) == 1


@pytest.mark.parametrize(
    ("content", "row", "snippet"),
    [
        ("Bolt,Torque\nM6,10\nM8,25\n", 3, "M8,25"),
        ("Bolt;Torque\r\nM6;10,5\r\nM8;25,5\r\n", 3, "M8;25,5"),
        ("Bolt\tTorque\r\nM6\t10\r\nM8\t25\r\n".encode("utf-16"), 3, "M8\t25"),
        ("Bolt|Torque\nM6|10\nM8|25", 3, "M8|25"),
        ("Bolt,Torque\rM6,10\rM8,25\r", 3, "M8,25"),
        ("sep=;\nBolt;Torque\nM6;10\nM8;25\n", 3, "M8;25"),
        ("Plant list,\n,\nBolt,Torque\nM6,10\nM8,25\n,\n", 5, "M8,25"),
        ("Bolts, by size\n\nBolt;Torque\nM6;10\nM8;25 fileté\n".encode("cp1252"), 5, "M8;25 fileté"),
        ('"Bolt","Torque"\n"M6","10\nor 12"\n"M8","25"\n', 3, '"M8","25"'),
        ("Bolt,Torque\nM6,10\nM8,25,checked\n", 3, "M8,25,checked"),
    ],
)
def test_a_row_is_found_by_its_header_however_the_table_was_saved(find, content, row, snippet):
    hit = find({"bolts.csv": content}, "M8 torque")[0]
    assert (hit["locator"], hit["symbol"], hit["snippet"]) == (f"row {row}", "Bolt | Torque", snippet)


def test_the_rows_of_a_long_table_share_locators(find):
    (hit,) = find({"a.tsv": "part\tbin\n" + "".join(f"p{n}\tb\n" for n in range(2, 10_100)) + "gasket\tc\n"}, "gasket")
    assert hit["locator"] == "row 10100"
    assert find({"a.tsv": "part\tbin\ngasket\tc\n" + "p\tb\n" * 10_100}, "gasket")[0]["locator"] == "rows 2-3"


KEYS = st.text("ab/~ é\u2028", min_size=1, max_size=3)
VALUES = st.recursive(
    st.sampled_from(["mark", "mark " + "long " * 60, "mark\nsecond line\n"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=30,
)


def marks(value, keys=()):
    """The pointer of every text in `value`, in order."""
    if isinstance(value, str):
        return [pointer_to(keys)]
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return [pointer for key, member in members for pointer in marks(member, (*keys, key))]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(KEYS, VALUES, min_size=1), st.sampled_from([None, 0, 2, "yaml"]))
def test_every_value_is_in_one_passage_whose_pointer_leads_to_it(record, layout):
    if layout == "yaml":
        document = read_yaml("a.yaml", yaml.safe_dump(record, sort_keys=False))
    else:
        document = read_json("a.json", json.dumps(record, indent=layout, ensure_ascii=False))
    cited = []
    for chunk in chunks_of(document, []):
        locator = next((name for line, name in reversed(document.locators) if line <= chunk.start), "")
        cited += [keys_of(locator)] * document.excerpt(chunk.start, chunk.end).count("mark")
    for keys, pointer in zip(cited, marks(record), strict=True):
        assert keys_of(pointer)[: len(keys)] == keys
