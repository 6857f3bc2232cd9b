"""Secrets stay out of bundles, by a file's name and by its content. All of them here are drawn at random."""

import asyncio
import json
import random
import string
import subprocess

import pytest
from support.files import write_files

from sempkg_agent import Assistant, Curator, SourceRequest

_chance = random.Random(0)


def drawn(count, letters=string.ascii_letters + string.digits):
    return "".join(_chance.choices(letters, k=count))


GUIDE = {"guide.md": "Prime the pump.\n"}
TOKEN, PASSWORD, BODY = f"ghp_{drawn(36)}", f"{drawn(14)}7a", drawn(64)
KEY = "-----BEGIN {0}-----\n{1}\n{2}\n-----END {0}-----\n".format("PRIVATE KEY", BODY, drawn(64))
CREDENTIAL_FILES = [
    *(".aws/credentials", "ops/.kube/config", "terraform.tfstate", ".git-credentials", ".pgpass", ".envrc"),
    *("prod.env", "id_ecdsa", "SERVER.KEY", ".ENV", ".docker/config.json"),
]
HOLDING_SECRETS = {
    "runbook.md": (f"Call the pump API with {TOKEN}.\n", TOKEN),
    "settings.py": (f'PUMP = 1\nDB_PASSWORD = "{PASSWORD}"\n', PASSWORD),
    "deploy.yaml": (f"pump:\n  password: {PASSWORD}\n", PASSWORD),
    "app.ini": (f"[pump]\r\nurl = postgres://app:{PASSWORD}@db/app\r\n", PASSWORD),
    "account.json": (json.dumps({"project": "pump", "private_key": KEY}, indent=2), BODY),
    "notes.txt": (f"The pump's key:\n{KEY}That is all.\n", BODY),
}


def stored(workspace):
    return b"".join(file.read_bytes() for file in (workspace / ".sempkg").rglob("*") if file.is_file())


def test_credential_files_are_left_out_and_reported(add, workspace):
    added = add(GUIDE | dict.fromkeys(CREDENTIAL_FILES, "numbat\n") | {".env.example": "PORT=1\n"})
    assert {each.path for each in added.skipped if each.reason == "may hold secrets"} == set(CREDENTIAL_FILES)
    assert added.bundle.files == 2
    assert b"numbat" not in stored(workspace)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("file", HOLDING_SECRETS)
def test_a_secret_in_a_useful_file_is_masked_on_its_lines_and_reported(add, workspace, file, encoding):
    text, secret = HOLDING_SECRETS[file]
    added = add({file: text.encode(encoding)})
    assert {(each.path, each.reason.partition(":")[0]) for each in added.skipped} == {(file, "a secret, masked")}
    assert secret.encode() not in stored(workspace)
    source = asyncio.run(Assistant(workspace).source(SourceRequest(package="acme", file=file)))
    assert "⟦secret⟧" in source.snippet
    assert "pump" in source.snippet.lower()
    assert source.total_lines == len(text.splitlines())


def test_examples_and_labels_are_no_secrets(add):
    files = {
        "guide.md": f"Set `SECRET_KEY = '{drawn(32)}'`, the key AKIAIOSFODNN7EXAMPLE and redis://me:hunter22@host.\n",
        "formats.md": "A key file opens with -----BEGIN PRIVATE KEY----- and is never shared.\n",
        "forms.py": 'password_field = "new_password1"\nsecret = "Enter the secret"\n',
        "config.yaml": "password: ${DB_PASSWORD}\napi_key: your-key-here\nsecret: null\n",
        "tests/test_login.py": f'password = "{PASSWORD}"\n',
    }
    assert add(files).skipped == []


def test_a_path_can_be_allowed_and_a_sync_follows_that(cli, add, workspace):
    add(GUIDE | {"demo.key": "numbat\n", "runbook.md": TOKEN})
    with (workspace / "corpus.toml").open("a") as corpus:
        corpus.write('allow_secrets = ["demo.key", "*.md"]\n')
    assert cli.json("sync")["rebuilt"] == ["acme@1.0"]
    assert cli.json("search", "numbat")["hits"]
    assert TOKEN in cli.json("search", TOKEN)["hits"][0]["snippet"]
    assert "may hold secrets" not in cli("doctor").out


def test_the_doctor_names_a_bundle_with_secrets_and_a_sync_mends_it(cli, add, workspace):
    add(GUIDE | {"prod.env": "A=1\n", "runbook.md": TOKEN}, allow_secrets=["*"])
    corpus = workspace / "corpus.toml"
    corpus.write_text(corpus.read_text().replace('allow_secrets = ["*"]', ""))
    report = " ".join(cli("doctor").out.split())
    assert "acme@1.0 may hold secrets, in prod.env, runbook.md." in report
    assert TOKEN not in report
    cli("sync")
    assert TOKEN.encode() not in stored(workspace)
    assert "may hold secrets" not in cli("doctor").out


def test_all_that_git_ignores_is_left_out(workspace, tmp_path, monkeypatch):
    folder = write_files(tmp_path / "repo", {f"docs/{name}": "Words.\n" for name in ("a.md", "b.mine", "c.ours")})
    subprocess.run(["git", "init", "-q", folder], check=True)
    write_files(tmp_path, {"repo/.git/info/exclude": "*.mine\n", "config/git/ignore": "*.ours\n"})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert [each.path for each in Curator(workspace).add(folder / "docs").skipped] == ["b.mine", "c.ours"]
