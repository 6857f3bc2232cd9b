"""What `check` reads and prints, and its other transports."""

import asyncio
import json
import random
from pathlib import Path

import jsonschema
import pytest
from mcp import Client
from support.files import write_files
from support.servers import service

from sempkg_agent import Assistant, CheckRequest

SARIF_SCHEMA = Path(__file__).parents[2] / "node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json"
CODE = "import acme\nacme.legacy('é')\nacme.soon()\n"
CHECK = "check", "acme", "1.0", "2.0"
REQUEST = {"package": "acme", "old": "1.0", "new": "2.0", "files": {"src/a.py": CODE}}

pytestmark = pytest.mark.usefixtures("releases")


def lines(report):
    return [(each["file"], each["line"], each["severity"]) for each in report["findings"]]


def test_text_gives_each_change_once_with_its_places_and_advice(cli, tmp_path):
    write_files(tmp_path, {"app/a.py": CODE, "lib/a.py": CODE})
    shown = cli(*CHECK, "app", "lib/a.py").out
    assert "Breaks: `acme.legacy` was removed.\n  app/a.py:2\n  lib/a.py:2\n  The package says: legacy()" in shown
    assert "acme@1.0 acme/core.py:5-6\n  acme@2.0 CHANGES.md:4" in shown


@pytest.mark.parametrize(
    ("code", "fail_on", "status"),
    [
        (CODE, None, 0),
        (CODE, "breaks", 1),
        ("from acme import soon", "breaks", 0),
        ("from acme import soon", "deprecated", 1),
    ],
)
def test_the_exit_status_is_0_unless_fail_on_is_met(cli, tmp_path, code, fail_on, status):
    write_files(tmp_path, {"a.py": code})
    assert cli(*CHECK, "a.py", *(["--fail-on", fail_on] if fail_on else [])).status == status


def test_nothing_found_says_what_was_read_and_what_was_not(cli, tmp_path):
    files = {
        "a.py": "import acme\nacme.connect('a')",
        "bad.py": "x = 1\ndef (:",
        "b.ipynb": "{}",
        "deep.py": "x = " + "[" * 5_000 + "]" * 5_000,
    }
    write_files(tmp_path / "app", files | {"node_modules/c.py": CODE, ".venv/d.py": CODE})
    outcome = cli(*CHECK, "app")
    assert "Nothing found among 2 uses of acme in 3 files. Such a check cannot see" in outcome.out
    for warning in "app/bad.py cannot be parsed at line 2", "not read: app/b.ipynb", "app/deep.py is nested too deeply":
        assert warning in outcome.err
    unused, unread = (cli(*CHECK, path).err for path in ("app/bad.py", "app/b.ipynb"))
    assert ("No use of acme was found" in unused, "paths" in unused, "Check the paths" in unread) == (True, False, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_file_as_it_is_really_saved_gives_the_same_lines(cli, tmp_path, encoding, end):
    write_files(tmp_path, {"app/A.PY": CODE.replace("\n", end).encode(encoding)})
    assert lines(cli.json(*CHECK, "app")) == [("A.PY", 2, "breaks"), ("A.PY", 3, "deprecated")]


def test_what_is_missing_is_named_with_its_fix(cli, indexes, tmp_path):
    write_files(tmp_path, {"a.py": CODE})
    cli("add", "pypi:pump==1.0.0")
    assert "`sempkg-agent add pypi:pump==2.0.0`" in cli("check", "pump", "1.0.0", "2.0.0", "a.py").err
    assert "There is no file or folder at nowhere" in cli(*CHECK, "nowhere").err


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="needs `npm install`")
def test_sarif_is_valid(cli, tmp_path):
    write_files(tmp_path, {"my app/a.py": CODE, "my app/bad.py": "def (:"})
    log = json.loads(cli(*CHECK, "my app", "--format", "sarif").out)
    jsonschema.validate(log, json.loads(SARIF_SCHEMA.read_text("utf-8")))
    broken, deprecated = log["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "my%20app/a.py"}, "region": {"startLine": 2}}
    assert (broken["level"], deprecated["level"], broken["locations"]) == (
        "error",
        "note",
        [{"physicalLocation": place}],
    )


def test_a_files_name_cannot_start_another_workflow_command(cli, tmp_path):
    write_files(tmp_path, {"app/a,b\n::error::x.py": CODE})
    error, notice, summary = cli(*CHECK, "app", "--format", "github").out.splitlines()
    assert error.startswith(
        "::error file=app/a%2Cb%0A%3A%3Aerror%3A%3Ax.py,line=2,title=acme 2.0%3A acme.legacy::`acme"
    )
    assert (notice[:13], summary[:15]) == ("::notice file", "::notice::Found")


def test_over_a_network_only_the_texts_sent_are_read_and_none_is_kept(workspace, tmp_path):
    on_disk = str(write_files(tmp_path, {"secret.py": "from acme import legacy as secret"}) / "secret.py")
    files = {"src/a.py": CODE + "# zebra\n" * 200_000, on_disk: "", "src/b.py": "from secret import secret\nsecret()"}

    async def over_mcp(address):
        async with Client(f"{address}/mcp") as client:
            (tool,) = (each for each in (await client.list_tools()).tools if each.name == "check")
            assert "paths" not in tool.input_schema["properties"]
            return (await client.call_tool("check", REQUEST | {"paths": [on_disk]})).content[0].text

    with service(workspace) as client:
        report = client.post("/v1/check", json=REQUEST | {"files": files}).json()
        assert client.post("/v1/check", json=REQUEST | {"new": "3"}).status_code == 404
        text = asyncio.run(over_mcp(str(client.base_url).rstrip("/")))
    assert lines(report) == [("src/a.py", 2, "breaks"), ("src/a.py", 3, "deprecated")]
    assert ("breaks: `acme.legacy` was removed." in text, "src/a.py:2" in text, "secret" in text) == (True, True, False)
    assert [file for file in workspace.rglob("*") if file.is_file() and b"zebra" in file.read_bytes()] == []


def test_no_damage_to_a_file_raises(workspace):
    from check.test_javascript import CASES as SCRIPTS
    from check.test_python import CASES as MODULES

    chance, assistant = random.Random(5), Assistant(workspace)
    samples = [*((text, ".py") for text in MODULES.values()), *((text, path[1:]) for path, text in SCRIPTS.items())]
    files = {}
    for number in range(600):
        text, suffix = chance.choice(samples)
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", *"()[]{}.,:@*=\n\0\ud800'"]) + text[at + chance.randint(0, 12) :]
        files[f"{chance.choice(['', '../', '/', 'a//', 'C:/'])}f{number}{suffix}"] = text.replace("\n        ", "\n")
    request = CheckRequest.model_construct(**REQUEST | {"files": files})
    assert asyncio.run(assistant.check(request)).files_read == len(files)
