"""The service under load, on loopback: load.py [SCENARIO...] [--clients N] [--seconds S] [--refreshes N]

Each scenario starts what it needs, prints its figures, and says whether they pass.
"""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from loading import replicas, single
from loading.common import make_workspace
from loading.crowd import crowd
from loading.sizing import sizing

GROUPS = {
    "single": [single.refresh, single.overlap, single.kill],
    "replicas": [replicas.streaming, replicas.failover, replicas.restart, replicas.budget, sizing],
    "crowd": [crowd],
}
CHOICES = GROUPS | {scenario.__name__: [scenario] for group in GROUPS.values() for scenario in group}


async def stoppable(scenario):
    """So that SIGTERM, too, leaves no server running."""
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    return await scenario


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(CHOICES)}; by default single")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--refreshes", type=int, default=10)
    parser.add_argument("--encoders", action="store_true", help="rerank and embed, as the service does by default")
    parser.add_argument(
        "--sabotage", action="store_true", help="break what each check of replicas guards: it must fail"
    )
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(CHOICES):
        parser.error(f"there is no scenario {min(unknown)!r}")

    for name in list(os.environ):  # no key or database of the operator's may be used
        if name.startswith(("SEMPKG_", "OPENROUTER_", "ANTHROPIC_")):
            del os.environ[name]
    if not options.encoders:
        os.environ |= {"SEMPKG_AGENT_RERANK_MODEL": "off", "SEMPKG_AGENT_EMBEDDING_MODEL": "off"}
    passed = []
    for scenario in (each for name in options.scenarios or ["single"] for each in CHOICES[name]):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):  # away from any .env
            print(f"== {scenario.__name__}", flush=True)
            make_workspace(Path(folder))
            passed.append(asyncio.run(stoppable(scenario(Path(folder), options))))
            print("pass" if passed[-1] else "FAIL", flush=True)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
