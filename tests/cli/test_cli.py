"""The command line as a terminal sees it."""

import subprocess
import sys

import pytest

HEAVY = {
    "fastapi",
    "uvicorn",
    "starlette",
    "mcp",
    "a2a",
    "pydantic_ai",
    "onnx",
    "onnxruntime",
    "tokenizers",
    "huggingface_hub",
}


def test_ask_shows_the_citation_and_numbered_lines(cli, add):
    add({"config.py": "import os\n\n\ndef timeout():\n    return 30\n"})
    outcome = cli("ask", "What is the timeout?")
    assert outcome.status == 0
    assert "[1] acme@1.0 config.py:4-5" in outcome.out
    assert "5     return 30" in outcome.out


def test_a_document_cannot_drive_the_terminal(cli, add):
    add({"a.txt": "The timeout is \x1b[2J[bold]five[/bold]. " + "More words follow. " * 20})
    for command in ("ask", "search"):
        shown = cli(command, "timeout").out
        assert "\x1b" not in shown
        assert "[bold]five[/bold]" in shown


@pytest.mark.parametrize(("question", "message"), [(" ", "it is empty"), ("x" * 20_001, "shorten it to 20,000")])
def test_an_unusable_question_is_bad_usage(cli, question, message):
    outcome = cli("ask", question)
    assert outcome.status == 2
    assert message in outcome.err


def test_an_empty_workspace_says_how_to_fill_it(cli):
    assert "sempkg-agent add" in cli("ask", "anything").out
    assert "sempkg-agent add" in cli("list").out


def test_a_bad_setting_is_named(cli, tmp_path):
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfSEMPKG_AGENT_PORT=many\r\n")
    outcome = cli("list")
    assert outcome.status == 2
    assert "SEMPKG_AGENT_PORT" in outcome.err


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_light_commands_import_no_model_or_server_library(add, workspace, argument):
    add({"a.txt": "x"})
    command = [sys.executable, "-X", "importtime", "-m", "sempkg_agent", "-C", workspace, argument]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert imported & HEAVY == set()
