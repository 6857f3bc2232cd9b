import asyncio
import signal
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from support.equipment_mcp import equipment_url
from support.original_mcp import PACKAGES, Original
from support.servers import dead_address

from sempkg_agent.backends.connection import Failure, Target
from sempkg_agent.backends.pool import BackendError, Pool, Timeouts
from sempkg_agent.errors import UsageError

pytestmark = pytest.mark.anyio

TIMEOUTS = Timeouts(startup=30, call=30, first_backoff=0.02, longest_backoff=0.1)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def original(tmp_path, monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    monkeypatch.setattr("mcp.client.stdio.FORCE_KILL_TIMEOUT", 0.1)
    original = Original(tmp_path / "original")
    yield original
    assert not original.alive(), "a child outlived its pool"


def pool_of(address, size=1, **timeouts):
    return Pool(Target.parse("MCP_COMMAND", address), size, replace(TIMEOUTS, **timeouts))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110 (the condition is in another process)
            await asyncio.sleep(0.01)


async def test_warm_children_are_reused_and_their_errors_stay_text(original):
    async with pool_of(original.command, 2) as pool:
        replies = await asyncio.gather(*(pool.call("list_packages") for _ in range(20)))
        unknown = await pool.call("nothing")
        assert "read_code" in [tool.name for tool in await pool.tools()]
        await until(lambda: pool.health().ready == 2)
    assert {reply.text for reply in replies} == {PACKAGES}
    assert (unknown.text, unknown.is_error) == ("Unknown tool: nothing", False)
    assert len(original.starts()) == 2
    assert (pool.health().restarts, pool.health().last_fault) == (0, None)


@pytest.mark.parametrize(("act", "failure"), [("die", Failure.DIED), ("hang", Failure.HUNG)])
async def test_a_failed_child_costs_one_retry_and_health_remembers_it(original, act, failure):
    async with pool_of(original.command, call=1) as pool:
        original.on_next_call(act)
        assert (await pool.call("list_packages")).text == PACKAGES
        health = pool.health()
    assert len(original.calls()) == 2
    assert (health.ready, health.restarts, health.last_fault) == (1, 1, failure)


async def test_there_is_no_second_retry(original):
    async with pool_of(original.command, 3) as pool:
        original.on_next_call("die", "die")
        with pytest.raises(BackendError, match=r"closed the connection.*SEMPKG_AGENT_MCP_COMMAND"):
            await pool.call("query")
        assert len(original.calls()) == 2
        assert (await pool.call("query")).text == "No results."


@pytest.mark.parametrize("turns", range(3))
async def test_a_pool_that_is_closed_just_as_a_child_dies_starts_no_other(original, turns):
    async with asyncio.timeout(30), pool_of(original.command) as pool:
        await until(lambda: pool.health().ready)
        (connection,) = pool._connections  # nothing outside can time a death to one turn of the loop
        connection.retire(Failure.DIED)
        for _ in range(turns):
            await asyncio.sleep(0)
    assert len(original.starts()) == 1


async def test_a_call_succeeds_after_every_child_was_killed(original):
    async with pool_of(original.command, 4) as pool:
        await until(lambda: pool.health().ready == 4)
        original.kill()
        assert (await pool.call("list_packages")).text == PACKAGES


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
async def test_an_idle_child_that_fails_is_replaced_without_any_call(original, how):
    async with pool_of(original.command, ping_every=0.02, ping=0.5) as pool:
        await until(lambda: pool.health().ready)
        original.kill(how)
        await until(lambda: pool.health().restarts and pool.health().ready)
    assert len(original.starts()) >= 2


@pytest.mark.parametrize(("act", "failure"), [("die", Failure.NO_START), ("hang", Failure.SLOW_START)])
async def test_calls_fail_during_an_outage_and_work_after_it(original, act, failure):
    original.on_start(act)
    async with pool_of(original.command, startup=1) as pool:
        with pytest.raises(BackendError, match=failure):
            await pool.tools()
        original.on_start(None)
        await until(lambda: pool.health().ready)
        assert await pool.tools()
        assert pool.health().last_fault == failure


async def test_failed_starts_wait_ever_longer(monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def noted(seconds):
        waits.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", noted)
    async with pool_of("./no-such-program"):
        while len(waits) < 5:
            await sleep(0.01)
    assert waits[:5] == [0.02, 0.04, 0.08, 0.1, 0.1]


async def test_a_restart_lets_the_call_in_flight_finish_on_the_old_child(original):
    original.reply(query="old")
    async with pool_of(original.command, 2) as pool:
        await until(lambda: pool.health().ready == 2)
        original.on_next_call("wait")
        in_flight = asyncio.create_task(pool.call("query"))
        await until(original.calls)
        original.reply(query="new")
        await pool.restart()
        assert [(await pool.call("query")).text for _ in range(4)] == ["new"] * 4
        original.release()
        assert (await in_flight).text == "old"
        await until(lambda: len(original.alive()) == 2)
        assert pool.health().restarts == 0


async def test_no_call_queues_behind_one_that_was_given_up(original):
    async with pool_of(original.command, 2) as pool:
        original.on_next_call("hang")
        abandoned = asyncio.create_task(pool.call("query"))
        await until(original.calls)
        abandoned.cancel()
        for _ in range(3):
            await pool.call("query")
        assert (pool.health().busy, pool.health().restarts) == (1, 0)


async def test_closing_ends_calls_in_flight_and_waiting(original):
    async with pool_of(original.command) as pool:
        original.on_next_call("hang")
        calls = asyncio.gather(pool.call("query"), pool.call("query"), return_exceptions=True)
        await until(original.calls)
    assert [type(outcome) for outcome in await calls] == [BackendError, BackendError]


def test_children_end_with_the_event_loop_and_start_again_in_the_next(original):
    pool = pool_of(original.command)
    for _ in range(2):
        assert asyncio.run(pool.call("list_packages")).text == PACKAGES
        assert not original.alive()


async def test_a_child_gets_its_arguments_but_not_our_secrets(original, monkeypatch):
    monkeypatch.setenv("SEMPKG_AGENT_AUTH_TOKEN", "secret")
    monkeypatch.setenv("SEMPKG_WORKSPACE", "here")
    async with Pool(Target.parse("MCP_COMMAND", original.command + " 'a b'", "-C", "$HOME; x")) as pool:
        await pool.tools()
    [start] = original.starts()
    assert start["arguments"] == ["a b", "-C", "$HOME; x"]
    assert "SEMPKG_WORKSPACE" in start["variables"]
    assert "SEMPKG_AGENT_AUTH_TOKEN" not in start["variables"]


async def test_a_server_behind_a_url_may_be_restarted(tmp_path):
    (tmp_path / "1.json").write_text('{"cell_id": 1}')
    with equipment_url(tmp_path) as url:
        pool = pool_of(url)
        assert (await pool.call("get_equipment_kb", {"cell_id": 2})).is_error
    with equipment_url(tmp_path, urlsplit(url).port):
        async with pool:
            await until(lambda: pool.health().ready)
            assert (await pool.call("get_equipment_kb", {"cell_id": 1})).structured == {"cell_id": 1}


async def test_an_address_with_a_secret_is_not_repeated(caplog):
    with dead_address() as address:
        async with pool_of(f"{address}/mcp?key=hunter2") as pool:
            with pytest.raises(BackendError, match="could not be started or reached") as raised:
                await pool.tools()
    assert "hunter2" not in f"{raised.value} {pool.health()} {pool.target} {caplog.text}"


@pytest.mark.parametrize("command", ["sempkg 'mcp", "  "])
def test_a_broken_command_line_names_its_setting(command):
    with pytest.raises(UsageError, match="SEMPKG_AGENT_MCP_COMMAND"):
        Target.parse("MCP_COMMAND", command)
