"""What earlier releases wrote opens whole.

The releases themselves wrote `fixtures/`, over the invented packages of `tests/evaluation/fixture`. Beside each
fixture is a JSON file of what that release answered. Only the folder that a manifest records was set, to `/srv`.
Add new ones when a format changes, and never rewrite these.
"""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.errors import BudgetError
from sempkg_agent.server.app import create_app
from sempkg_agent.state.database import Database
from sempkg_agent.state.schema import metadata

FIXTURES = Path(__file__).parent / "fixtures"

run = asyncio.run


def recorded(name):
    return json.loads((FIXTURES / f"{name}.json").read_bytes())


def holds(now, then):
    """Whether all that was there is still there. Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.fixture(autouse=True)
def earlier_workspace(workspace):
    """Its sources are gone."""
    shutil.copytree(FIXTURES / "workspace-1", workspace, dirs_exist_ok=True)


@pytest.fixture
def earlier_state(state_db, cli):
    """SQLite opens the file itself, and PostgreSQL gets a copy."""

    def earlier_state(revision):
        is_server = "://" in state_db
        file = shutil.copyfile(FIXTURES / f"state-{revision}.db", Path("old.db" if is_server else state_db))
        if is_server:
            assert cli("state", "copy", file, state_db).status == 0
            assert file.read_bytes() == (FIXTURES / f"state-{revision}.db").read_bytes()
        return recorded(f"state-{revision}")

    return earlier_state


@pytest.mark.parametrize("revision", ["0001", "0002", "0005"])
def test_an_earlier_state_database_opens_whole(revision, earlier_state, workspace, cli, use_model):
    then, assistant = earlier_state(revision), Assistant(workspace)
    history = assistant.conversations

    for old in then["turns"]:
        turns = run(history.get(old["caller"], old["answer"]["session_id"])).turns
        [turn] = [each for each in turns if each.answer.answer_id == old["answer"]["answer_id"]]
        assert holds(turn.answer.model_dump(mode="json"), old["answer"])
        assert (turn.request.prompt, turn.rating, turn.comment) == tuple(map(old.get, ("prompt", "rating", "comment")))
    assert [each.session_id for each in run(history.list("ann", query="PAUSE job")).sessions] == ["retries"]
    assert [each.session_id for each in run(history.list("ann", query="KILN_RETRIES changes")).sessions] == ["retries"]
    assert run(history.get("ann", "retries")).turns[0].answer.kept_scope == ["kiln@1.0"]
    spent = sum(old["answer"]["usage"]["cost_usd"] for old in then["turns"])
    assert cli.json("gaps", "--days", 3_660)["totals"]["cost_usd"] == pytest.approx(spent) != 0

    follow_up = run(assistant.ask(AskRequest(prompt="Where are jobs stored?", session_id="retries"), caller="ann"))
    assert follow_up.result.packages_searched == ["kiln@1.0"]
    assert run(history.get("ann", "retries")).turns[2].answer == follow_up

    use_model("Unused.", session_budget_tokens=100)
    with pytest.raises(BudgetError):
        run(Assistant(workspace).ask(AskRequest(prompt="What is the job timeout?", session_id="paid"), caller="ann"))

    if browser := then.get("browser"):
        with TestClient(create_app(Assistant(workspace), "rest"), cookies=browser["cookies"]) as client:
            assert holds(client.get("/v1/sessions/browser").json(), browser["conversation"])
            for share_id, shared in browser.get("shares", {}).items():
                assert holds(client.get(f"/v1/shares/{share_id}").json(), shared)
            assert client.post("/v1/logout").status_code == 204
            client.cookies = browser["cookies"]
            assert client.get("/v1/sessions/browser").status_code == (401 if "shares" in browser else 200)


def test_an_earlier_workspace_opens_whole_and_passes_its_own_evaluation(cli, workspace):
    assert holds(cli.json("list"), {"bundles": recorded("workspace-1")["bundles"], "warnings": []})
    for version, seconds in (("1.0", "30"), ("2.0", "120")):
        assert seconds in cli.json("ask", "What is the default job timeout?", "--version", version)["markdown"]
    assert cli.json("search", "next_pause", "--package", "kiln@1.0")["hits"][0]["file"] == "kiln/backoff.py"
    outcome = cli("eval", workspace / "golden.yaml", "--baseline", workspace / "report.json")
    assert (outcome.status, "0 better, 0 worse" in outcome.out) == (0, True)
    assert cli.json("doctor")["faults"] == 0


def test_the_migrations_yield_exactly_the_schema(state_db):
    def differences(connection):
        return compare_metadata(MigrationContext.configure(connection, opts={"compare_server_default": True}), metadata)

    assert run(Database(state_db).transact(differences)) == []
