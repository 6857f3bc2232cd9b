"""Forgetting old conversations."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from sempkg_agent import AskRequest, Assistant
from sempkg_agent.errors import BudgetError
from sempkg_agent.state import expiry
from sempkg_agent.state.database import Database
from sempkg_agent.state.schema.history import conversations, turns

run = asyncio.run


@pytest.fixture(autouse=True)
def corpus(add):
    add({"timeouts.md": "# Timeouts\n\nThe request timeout is 30 seconds by default.\n"})


def ask(assistant, session):
    return assistant.ask(AskRequest(prompt="What is the request timeout?", session_id=session), caller="ann")


def age(assistant, days):
    ageing = conversations.update().values(updated_at=datetime.now(UTC) - timedelta(days))
    run(assistant.database.transact(lambda connection: connection.execute(ageing)))


def kept(assistant):
    """The conversations' ids, and how many turns there are in all."""
    listed = run(assistant.conversations.list("ann")).sessions
    count = run(assistant.database.transact(lambda c: c.scalar(select(func.count()).select_from(turns))))
    return sorted(each.session_id for each in listed), count


def test_replicas_forget_each_old_conversation_once_and_keep_a_continued_one_whole(state_db, workspace, monkeypatch):
    monkeypatch.setattr(expiry, "BATCH", 2)
    assistant = Assistant(workspace)
    for session in ("continued", *"abcdefg"):
        run(ask(assistant, session))
    age(assistant, 31)
    run(ask(assistant, "continued"))

    async def together(days):
        return sum(await asyncio.gather(*(expiry.delete_old_conversations(Database(state_db), days) for _ in range(3))))

    assert (run(together(32)), run(together(30))) == (0, 7)
    assert kept(assistant) == (["continued"], 2)


def test_forgetting_resets_no_budget(state_db, workspace, use_model):
    use_model("I don't know.", session_budget_tokens=1)
    assistant = Assistant(workspace)
    run(ask(assistant, "spent"))
    age(assistant, 2)
    assert run(expiry.delete_old_conversations(assistant.database, 1)) == 1
    with pytest.raises(BudgetError):
        run(ask(assistant, "spent"))


def test_prune_takes_its_period_from_the_flag_or_the_setting(cli, workspace, configure):
    assert "no state database" in cli("state", "prune", "--days", 1).err
    assistant = Assistant(workspace)
    run(ask(assistant, "old"))
    age(assistant, 10)
    assert cli("state", "prune").status == 2
    configure(retention_days=9)
    assert "Deleted 0 conversations" in cli("state", "prune", "--days", 11).out
    assert "Deleted 1 conversation " in cli("state", "prune").out
    assert kept(assistant) == ([], 0)
