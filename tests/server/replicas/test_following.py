"""Refreshes that nobody sent to this replica, and the other background tasks."""

import asyncio
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from support.replicas import ADMIN, ask, eventually, health, refresh, serves
from support.servers import dead_address

from sempkg_agent import Assistant
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.state.schema.history import conversations


@pytest.mark.parametrize("volume", ["workspace", "other_workspace"])
def test_a_refresh_sent_to_one_reaches_the_other(state_db, replica, publish, volume, request):
    one, two = replica(answer_cache=True), replica(folder=request.getfixturevalue(volume), answer_cache=True)
    assert [ask(each)["usage"]["cached"] for each in (one, two)] == [False, True]
    publish(9)
    digest = refresh(one)["digest"]
    eventually(lambda: health(two)["corpus_digest"] == digest)
    assert "TIMEOUT = 9" in ask(two)["markdown"]


def test_a_replica_that_was_stopped_catches_up_once(state_db, workspace, other_workspace, publish):
    def follow(folder):
        assistant = Assistant(folder)
        return asyncio.run(assistant.refresher.follow(assistant.database))

    assert follow(other_workspace) is None
    publish(9)
    asyncio.run(Assistant(workspace).refresh())
    assert follow(other_workspace).changed == ["acme@1.0"]
    assert [follow(other_workspace), follow(workspace)] == [None, None]


def test_a_replica_that_was_cut_off_hears_and_is_heard(postgres, line, replica, other_workspace, publish):
    near, far = replica(state_db=postgres), replica(folder=other_workspace, state_db=line.url)
    line.refuse()
    publish(70)
    refresh(near)
    assert serves(far, "TIMEOUT = 5")
    line.mend()
    eventually(lambda: serves(far, "TIMEOUT = 70"))

    line.refuse()
    publish(900)
    assert "once the database is back" in refresh(far)["warnings"][0]
    line.mend()
    eventually(lambda: serves(near, "TIMEOUT = 900"))


def test_a_follower_that_fails_says_so_and_tries_again_later(workspace, other_workspace, configure, monkeypatch):
    configure(state_db=workspace / "state.db")
    follower, listed = Assistant(other_workspace), (other_workspace / "corpus.toml").read_text()
    (other_workspace / "corpus.toml").write_text("[[bundle")
    asyncio.run(Assistant(workspace).refresh())
    for retry_seconds in (0, 60):
        monkeypatch.setattr("sempkg_agent.assistant.refresh.RETRY_SECONDS", retry_seconds)
        with pytest.raises(WorkspaceError):
            asyncio.run(follower.refresher.follow(follower.database))
    assert asyncio.run(follower.refresher.follow(follower.database)) is None
    assert "corpus.toml" in follower.refresher.status().error
    (other_workspace / "corpus.toml").write_text(listed)
    asyncio.run(Assistant(workspace).refresh())
    assert asyncio.run(follower.refresher.follow(follower.database)).unchanged == ["acme@1.0"]
    assert follower.refresher.status().error is None


def test_a_change_found_at_an_interval_reaches_every_replica(replica, other_workspace, publish, configure, tmp_path):
    configure(state_db=tmp_path / "state.db")
    replicas = replica(refresh_interval=1), replica(folder=other_workspace)
    publish(9)
    eventually(lambda: all(serves(each, "TIMEOUT = 9") for each in replicas))


def test_the_last_sync_and_error_are_shown_without_credentials(replica, workspace, cli, tmp_path):
    client = replica()
    shutil.rmtree(tmp_path / "sources/acme-1.0")
    with dead_address() as address, (workspace / "corpus.toml").open("a") as listed:
        source = address.replace("//", "//ann:hunter2@") + "/far.zip?token=hunter2"
        print(f'\n[[bundle]]\nname = "far"\nversion = "2"\nsource = "{source}"', file=listed, flush=True)
        refresh(client)
    assert client.get("/v1/admin/sync").status_code == 401
    reply, shown = client.get("/v1/admin/sync", headers=ADMIN), cli("list")
    acme, far = reply.json()["bundles"]
    assert (acme["bundle"], "acme-1.0" in acme["error"], far["synced_at"]) == ("acme@1.0", True, None)
    assert acme["synced_at"][:10] in shown.out
    assert all(f"{label} failed to sync" in shown.err for label in ("acme@1.0", "far@2"))
    assert ("far.zip" in shown.err, "hunter2" in reply.text + shown.out + shown.err) == (True, False)


def test_the_service_forgets_conversations_past_the_retention_period(state_db, replica, workspace):
    earlier, then = Assistant(workspace), datetime.now(UTC) - timedelta(31)
    old = asyncio.run(earlier.ask("TIMEOUT")).session_id
    asyncio.run(earlier.database.transact(lambda c: c.execute(conversations.update().values(updated_at=then))))
    new = asyncio.run(earlier.ask("TIMEOUT")).session_id
    client = replica(retention_days=30)
    eventually(lambda: client.get(f"/v1/sessions/{old}").status_code == 404)
    assert client.get(f"/v1/sessions/{new}").status_code == 200
