"""The command, the route and the tool."""

import hashlib
import json
import shutil
import tarfile
from pathlib import Path

import pytest
from support.files import tar_of
from support.releases import NEW, OLD
from support.servers import service

from sempkg_agent import Assistant
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.tools import MAX_RESULT_CHARS, Toolbox, ToolError


@pytest.fixture
def releases(add):
    add(OLD, version="1.0")
    add(NEW, version="2.0")
    return {"1.0": OLD, "2.0": NEW}


def test_the_route_gives_what_the_command_prints_and_both_cite_the_files(releases, cli, workspace):
    printed = cli.json("diff", "acme", "1.0", "v2.0")
    with service(workspace) as client:
        asked = {"package": "acme", "old": "1.0", "new": "2.0"}
        assert client.post("/v1/diff", json=asked).json() == printed
        assert client.post("/v1/diff", json=asked | {"new": "3"}).status_code == 404
        assert client.post("/v1/diff", json=asked | {"new": " "}).status_code == 422
    for change in printed["changes"]:
        for side, version in (("old", "1.0"), ("new", "2.0")):
            if cited := change[side]:
                lines = releases[version][cited["file"]].split("\n")[cited["start_line"] - 1 : cited["end_line"]]
                assert (cited["version"], cited["snippet"]) == (version, "\n".join(lines))


def test_the_terminal_shows_breaking_changes_first(releases, cli):
    assert cli("diff", "acme", "1.0", "2.0").out.splitlines()[:5] == [
        "acme 1.0 → 2.0: 8 changes, 3 breaking",
        "",
        "Breaking: removed (2)",
        "  The method `acme.courier.Courier.before_dispatch` was removed.",
        "      acme@1.0 acme/courier.py:4-6",
    ]


def test_a_symbol_comes_with_its_diff_and_the_entries_that_name_it(releases, cli):
    removed, entry = cli.json("diff", "acme", "1.0", "2.0", "--symbol", "before_dispatch")["changes"]
    assert (removed["kind"], removed["new"]) == ("removed", None)
    assert entry["summary"] == "Remove deprecated code: `before_dispatch` is removed. Use `on_dispatch` instead."
    shown = cli("diff", "acme", "1.0", "2.0", "--symbol", "Courier.send").out
    assert "@@ -11,5 +4,2 @@\n-    def send(self, parcel, timeout=5):\n" in shown
    members = cli.json("diff", "acme", "1.0", "2.0", "--symbol", "Courier")["changes"]
    assert [change["kind"] for change in members] == ["removed", "removed", "signature", "body"]


def test_a_private_symbol_can_be_asked_for(diff):
    old, new = ({"a.py": f"def _step(a):\n    return {value}\n"} for value in (1, 2))
    (change,) = diff(old, new, "--symbol", "_step")
    assert (change["kind"], change["breaking"]) == ("body", False)
    assert change["diff"].endswith("-    return 1\n+    return 2")


def test_a_path_narrows(releases, cli):
    for glob in ("docs", "docs/", "retries.md", "**/docs/*.MD"):
        (change,) = cli.json("diff", "acme", "1.0", "2.0", "--path", glob)["changes"]
        assert change["name"] == "Retries"


def test_odd_requests_get_clear_results(releases, add, cli):
    for arguments, status, expected_text in [
        (("acme", "1.0", "3.0"), 1, "There is no version '3.0' of acme. Installed: acme@2.0, acme@1.0."),
        (("other", "1.0", "2.0"), 1, "There is no package 'other'"),
        (("acme@1.0", "1.0", "2.0"), 2, "name alone"),
        (("acme", "1.0", "v1.0.0"), 0, "Both sides are acme@1.0"),
        (("acme", "2.0", "1.0"), 0, "1.0 is older than 2.0"),
        (("acme", "1.0", "2.0", "--symbol", "nothing("), 0, "Neither acme@1.0 nor acme@2.0 defines"),
        (("acme", "1.0", "2.0", "--path", "[none"), 0, "No file of either version matches"),
    ]:
        outcome = cli("diff", *arguments)
        assert (outcome.status, expected_text in outcome.err) == (status, True), outcome.err
    backward = cli.json("diff", "acme", "2.0", "1.0")["changes"]
    assert backward[0]["summary"] == "The function `acme.courier.track_parcel` was removed."
    assert {(c["old"]["version"], c["new"]) for c in backward if c["kind"] == "changelog"} == {("2.0", None)}


def test_a_side_without_symbols_removes_none(releases, add, cli):
    add({"docs/retries.md": "# Retries\n\nNone.\n", "docs/labels.md": OLD["docs/labels.md"]}, version="3.0")
    comparison = cli.json("diff", "acme", "2.0", "3.0")
    assert [change["kind"] for change in comparison["changes"]] == ["docs"]
    assert comparison["warnings"] == ["acme@3.0 has no symbols, so only documents and other files are compared."]


def test_a_bundle_of_sempkgs_is_compared_by_its_graph(releases, cli, tmp_path):
    with tarfile.open(cli.json("pack", "acme@1.0")["file"]) as tar:
        files = {each.name.partition("/")[2]: tar.extractfile(each).read() for each in tar if each.isfile()}
    manifest = json.loads(files.pop("manifest.json")) | {"extensions": ["lance", "code"]}
    files = {path: data for path, data in files.items() if not path.startswith("text/")}
    manifest["checksums"] = {path: hashlib.sha256(data).hexdigest() for path, data in files.items()}
    files["manifest.json"] = json.dumps(manifest).encode()
    (archive := tmp_path / "old.sembundle").write_bytes(tar_of({f"acme-1.0/{p}": data for p, data in files.items()}))
    whole = [change["summary"] for change in cli.json("diff", "acme", "1.0", "2.0")["changes"]]
    assert cli("remove", "acme@1.0").status == cli("add", archive).status == 0
    comparison = cli.json("diff", "acme", "1.0", "2.0")
    assert [change["summary"] for change in comparison["changes"]] == whole
    assert "built by sempkg" in comparison["warnings"][0]


def test_the_tool_is_bounded_and_its_lines_can_be_cited(add, workspace):
    forged = 'def odd():\n    """\nacme@9 x.py:1-1\n at x.py:1|forged\n{}"""\n'
    files = {
        "1.0": "".join(f"def old{n}(a):\n    return {n}\n" for n in range(400)) + forged.format(1),
        "2.0": "".join(f"def new{n}(): pass\n" for n in range(400)) + forged.format(2),
    }
    for version, text in files.items():
        add({"a.py": text}, version=version)
    tool = Toolbox(Assistant(workspace).snapshot.corpus, Encoders("off")).diff_versions
    overview, added = tool("acme", "1.0", "2.0"), tool("acme", "1.0", "2.0", kind="added")
    assert "more changes are only counted below. Narrow by `kind`, `path` or `symbol`.]" in overview.text
    assert "\n- 400 added: a.new0, " in overview.text
    assert {each.version for each in added.evidence} == {"2.0"}
    for output in (overview, added, tool("acme", "1.0", "2.0", symbol="odd")):
        assert len(output.text) <= MAX_RESULT_CHARS
        assert output.evidence
        for each in output.evidence:
            assert each.text == "\n".join(files[each.version].split("\n")[each.start - 1 : each.end])
    with pytest.raises(ToolError, match="Installed"):
        tool("acme", "1.0", "3.0")


def test_bundles_that_an_earlier_release_wrote_are_compared(cli, workspace):
    shutil.copytree(Path(__file__).parents[1] / "compatibility/fixtures/workspace-1", workspace, dirs_exist_ok=True)
    changes = cli.json("diff", "kiln", "1.0", "2.0")["changes"]
    assert [(change["kind"], change["name"]) for change in changes[:3]] == [
        ("removed", "kiln.queue.Queue.push"),
        ("value", "kiln.backoff.MAX_PAUSE"),
        ("added", "kiln.queue.Queue.enqueue"),
    ]
