"""`doctor`, on installations that are sound and on ones that are not."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.equipment_mcp import equipment_url
from support.original_mcp import Original
from support.providers import KEY, SERVICES, serving
from support.servers import COMMAND, dead_address

from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.settings import Settings

DOCS = {"timeouts.md": "# Timeouts\n\nThe request timeout is 30 seconds by default.\n"}
RELEASED = Path(__file__).parents[1] / "compatibility/fixtures/state-0002.db"


@pytest.fixture
def doctor(cli):
    """The checks of one status, as "area: finding fix"."""

    def doctor(status="fault"):
        outcome = cli("doctor", "--json")
        checks = json.loads(outcome.out)["checks"]
        faults = [check for check in checks if check["status"] == "fault"]
        assert outcome.status == bool(faults)
        assert all(check["fix"] for check in faults)
        assert not any(secret in outcome.out + outcome.err for secret in ("hunter2", KEY, "sk-wrong"))
        return [f"{each['area']}: {each['finding']} {each['fix']}" for each in checks if each["status"] == status]

    return doctor


def assert_each(findings, *expected):
    assert len(findings) == len(expected), findings
    for finding, words in zip(findings, expected, strict=True):
        assert all(part in finding for part in words.split("…")), finding


def test_a_sound_installation_has_no_fault_and_gets_its_indexes_back(state_db, add, cli, doctor, workspace):
    add(DOCS)
    shutil.rmtree(workspace / ".sempkg/index")
    assert doctor() == []
    assert list(workspace.glob(".sempkg/index/*/keywords-*"))
    cli.json("ask", "timeout")
    outcome = cli("doctor")
    assert (outcome.status, "answers, at revision" in outcome.out, "No faults." in outcome.out) == (0, True, True)


def test_no_fault_hides_another(add, cli, doctor, workspace, configure, tmp_path):
    for name in ("altered", "missing", "sound", "vanished"):
        add(DOCS, name=name)
    shutil.rmtree(tmp_path / "sources/vanished-1.0")
    cli("sync")
    shutil.rmtree(workspace / ".sempkg/bundles/missing")
    texts = workspace / ".sempkg/bundles/altered/1.0/text/files.db"
    texts.write_bytes(texts.read_bytes().replace(b"30 seconds", b"31 seconds"))
    with dead_address() as address:
        configure(port="eighty", max_tokens=0, doctors_tokn="hunter2", system_prompt_file="absent.md")
        configure(rerank_model=tmp_path, state_db=address.replace("http://", "postgresql://ann:hunter2@"))
        configure(api_base=address, model="listed", mcp_command=address.replace("//", "//ann:hunter2@"))
        assert_each(
            doctor(),
            "settings: SEMPKG_AGENT_MAX_TOKENS",
            "settings: SEMPKG_AGENT_PORT",
            "settings: SEMPKG_AGENT_DOCTORS_TOKN is not a setting",
            "settings: …absent.md",
            "workspace: The bundle altered@1.0 is damaged (text/files.db",
            "workspace: missing@1.0…sempkg-agent sync",
            "workspace: vanished@1.0 failed to sync",
            "encoders: …SEMPKG_AGENT_RERANK_MODEL",
            "database: …refuses connections",
            "model: …cannot be reached",
            "mcp: …SEMPKG_AGENT_MCP_COMMAND",
        )


def test_the_fix_for_a_damaged_bundle_works(add, cli, doctor, workspace):
    add(DOCS)
    (folder := workspace / ".sempkg/bundles/acme/1.0").joinpath("config.json").unlink()
    assert_each(doctor(), f"{folder}…delete it and run `sempkg-agent sync`")
    shutil.rmtree(folder)
    cli("sync")
    assert doctor() == []


def test_a_broken_corpus_file_and_a_broken_database_are_both_named(doctor, workspace, configure):
    assert_each(doctor(), "workspace: There is no bundle")
    (workspace / "corpus.toml").write_text("[[bundle")
    Path("state.db").write_bytes(RELEASED.read_bytes()[:30_000])
    configure(state_db="state.db", user_header="X-User")
    assert_each(doctor(), "settings: …TRUSTED_PROXIES", "workspace: …corpus.toml", "database: …damaged")


def test_an_earlier_database_is_left_as_it_is(doctor, configure):
    configure(state_db=shutil.copy(RELEASED, "state.db"))
    assert any("revision 0002" in note for note in doctor("note"))
    assert Path("state.db").read_bytes() == RELEASED.read_bytes()


@pytest.mark.parametrize(
    ("variable", "name", "prefix"),
    [
        ("SEMPKG_AGENT_API_KEY", "OpenAI", ""),
        ("OPENROUTER_API_KEY", "OpenRouter", ""),
        ("ANTHROPIC_API_KEY", "Anthropic", "anthropic:"),
    ],
)
def test_the_key_and_the_catalog_are_checked(add, doctor, configure, monkeypatch, variable, name, prefix):
    add(DOCS)
    with serving(SERVICES[name](["OK"], "maker/listed")) as service:
        model = f"{prefix}maker/listed"
        configure(api_base=service.address + service.root, model=model, model_catalog=f'[{{"id": "{model}"}}]')
        monkeypatch.setenv(variable, "sk-wrong")
        assert_each(doctor(), "model: …refuses the key")
        monkeypatch.setenv(variable, KEY)
        assert (doctor(), len(service.requests)) == ([], 1)
        configure(model=f"{prefix}maker/retired")
        assert_each(doctor(), "model: …retired…does not know it")


def test_a_key_that_is_not_valid_is_sent_nowhere(doctor, use_model):
    model = use_model("Unused.", api_key="sk-wröng")
    assert (any("model: Not checked" in note for note in doctor("note")), model.requests) == (True, [])


def test_a_name_that_openrouter_cannot_have_is_a_fault(doctor, use_model):
    use_model("Unused.", wire="openrouter", model="sonnet", model_catalog='[{"id": "sonnet"}]')
    assert any("MAKER/MODEL" in fault for fault in doctor())


def test_a_model_that_takes_no_tools_is_a_fault(add, doctor, use_model):
    add(DOCS)
    model = use_model("Unused.")
    assert_each(doctor(), "model: The model scripted takes no tools")
    assert model.requests == []


def test_mcp_backends_are_started_asked_and_ended(doctor, configure, tmp_path):
    original = Original(tmp_path / "original")
    with equipment_url(tmp_path) as records:
        configure(mcp_command=original.command, kb_mcp=records)
        assert doctor() == []
    configure(kb_mcp=original.command)
    assert_each(doctor(), "mcp: …has no get_equipment_kb")
    assert not original.alive()


def test_after_the_doctor_both_encoders_work_offline(add, doctor, workspace, tmp_path, monkeypatch):
    encoders = Encoders(*(Settings.model_fields[name].default for name in ("rerank_model", "embedding_model")))
    if not (encoders.reranker() and encoders.embedder()):
        pytest.skip(encoders.warnings[0])
    add(DOCS)
    for name in ("RERANK", "EMBEDDING"):
        monkeypatch.delenv(f"SEMPKG_AGENT_{name}_MODEL")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert doctor() == []

    def offline(*arguments):
        line = [*COMMAND, "-C", workspace, *arguments, "--json"]
        variables = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
        return json.loads(subprocess.run(line, env=variables, capture_output=True, check=True).stdout)

    assert offline("embed")["computed"] == {"acme@1.0": 1}
    result = offline("ask", "What is the request timeout?")["result"]
    assert (result["status"], result["warnings"]) == ("answered", [])
