"""What listing history and the gap report cost at 10,000 and at 100,000 turns. Exits with 1 at ten times or more.

It measures SQLite, and PostgreSQL too if TEST_POSTGRES_URL names a server on which it may make databases.
"""

import asyncio
import gc
import os
import random
import re
import shutil
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, select

from sempkg_agent import Assistant, Curator
from sempkg_agent.evaluation.gaps import GapReporter
from sempkg_agent.state.history import searchable
from sempkg_agent.state.schema.history import conversations, turns

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from support.databases import postgres_database  # noqa: E402

SIZES = (10_000, 100_000)
RUNS = 5
CALLERS = 50
ANSWER_SENTENCES = 12  # made up as questions are, for the words that an answer adds to a search
HEAVY_SHARE = 0.2  # of all conversations are those of the caller whose history is listed
FORMS = (
    "How do I {} the {} of a {}?",
    "What is the default {} for {} {}?",
    "Why does {} fail with {} when {} is set to {}?",
    "{} {}",
    "Is there a way to {} {} without {} in {}?",
    "Where is {}_{} defined?",
    "After the upgrade our {} {} no longer {}. We tried {} and {}, but the {} still says {}. What changed?",
)
OFF = {"SEMPKG_AGENT_RERANK_MODEL": "off", "SEMPKG_AGENT_EMBEDDING_MODEL": "off", "SEMPKG_AGENT_MODEL": "off"}


def questions(chance: random.Random) -> Iterator[str]:
    """Words of the docs by Zipf's law. A quarter repeat an earlier question, and one in ten has a name of its own."""
    text = " ".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/**/*.md")))
    words = sorted(set(re.findall("[a-z]{4,}", text)))
    chance.shuffle(words)
    weights, asked = list(accumulate(1 / (rank + 10) for rank in range(len(words)))), []
    while True:
        if asked and chance.random() < 0.25:
            asked.append(chance.choice(asked))
        else:
            own = f" (job-{chance.getrandbits(24):x})" * (chance.random() < 0.1)
            asked.append(chance.choice(FORMS).format(*chance.choices(words, cum_weights=weights, k=7)) + own)
        yield asked[-1]


def fill(connection: Connection, size: int) -> None:
    """Four turns to a conversation, over 29 days. A fifth are refused, and one in twenty is voted down."""
    chance, now = random.Random(1), datetime.now(UTC)
    real, asked = connection.execute(select(turns)).one()._asdict(), questions(chance)
    for start in range(1, size, 2_000):
        heads, rows = [], []
        for n in range(start, start + 2_000):
            at, question = now - timedelta(29) * (1 - n / size), next(asked)
            if n % 4 == 1:
                owner = "heavy" if chance.random() < HEAVY_SHARE else f"caller-{chance.randrange(CALLERS)}"
                names = {"key": f"{chance.getrandbits(256):064x}", "owner": owner, "session_id": str(n)}
                heads.append(names | {"title": question[:120], "created_at": at, "updated_at": at, "words": ""})
            heads[-1]["words"] = searchable(
                question, [next(asked) for _ in range(ANSWER_SENTENCES)], heads[-1]["words"]
            )
            status = "not_found" if chance.random() < 0.2 else "answered"
            rating = chance.choices([None, "up", "down"], [85, 10, 5])[0]
            own = {"id": n + 1, "answer_id": f"{n:032x}", "conversation": heads[-1]["key"], "created_at": at}
            rows.append(real | own | {"question": question, "status": status, "rating": rating})
        connection.execute(conversations.insert(), heads)
        connection.execute(turns.insert(), rows)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("ANALYZE")  # as autovacuum would


def jobs(assistant: Assistant) -> dict[str, Callable[[], Awaitable[object]]]:
    history, common = assistant.conversations, "default"
    return {
        "list": lambda: history.list("heavy"),
        "search, a common word": lambda: history.list("heavy", query=common),
        "search, two words": lambda: history.list("heavy", query=f"{common} upgrade"),
        "search, no match": lambda: history.list("heavy", query="zeppelin"),
        "gap report": lambda: GapReporter(assistant).report(),
    }


async def milliseconds(job: Callable[[], Awaitable[object]]) -> float:
    gc.collect()
    started = time.perf_counter()
    await job()
    return 1_000 * (time.perf_counter() - started)


async def measure(kind: str, workspace: Path, locations: list[str]) -> float:
    """Prints a row for each job, and returns the worst ratio. The sizes take turns, so that noise hits both."""
    assistants = []
    for size, location in zip(SIZES, locations, strict=True):
        os.environ["SEMPKG_AGENT_STATE_DB"] = location
        assistants.append(assistant := Assistant(workspace))
        await assistant.ask("How many times is a failed job retried?")
        await assistant.database.transact(lambda connection, size=size: fill(connection, size))
    ratios = []
    for name in jobs(assistants[0]):
        runs = [[await milliseconds(jobs(each)[name]) for each in assistants] for _ in range(1 + RUNS)]
        small, large = map(median, zip(*runs[1:], strict=True))
        ratios.append(large / small)
        print(f"{kind:<11}{name:<23}{small:9.1f} ms{large:9.1f} ms{ratios[-1]:6.1f} times", flush=True)
    for assistant in assistants:
        await assistant.aclose()
    return max(ratios)


def main() -> None:
    os.environ.update(OFF)
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        workspace = shutil.copytree(ROOT / "tests/evaluation/fixture", Path(scratch, "workspace"))
        Curator(workspace).sync()
        kinds = {"SQLite": [f"{scratch}/{size}.db" for size in SIZES]}
        if os.environ.get("TEST_POSTGRES_URL"):
            kinds["PostgreSQL"] = [stack.enter_context(postgres_database()) for _ in SIZES]
        else:
            print("PostgreSQL is not measured, as TEST_POSTGRES_URL is not set.")
        print(f"{'Turns':<34}{SIZES[0]:>12,}{SIZES[1]:>12,}")
        worst = max(asyncio.run(measure(kind, workspace, locations)) for kind, locations in kinds.items())
    sys.exit(worst >= SIZES[1] / SIZES[0])


if __name__ == "__main__":
    main()
