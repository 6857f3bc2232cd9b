"""CPU time and peak memory of `eval` for growing sets, by quoting over the fixture corpus with the encoders off."""

import json
import os
import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from sempkg_agent import Curator
from sempkg_agent.evaluation.golden import load_set

FIXTURE = Path(__file__).parents[1] / "tests/evaluation/fixture"
SIZES = (1, 100, 1_000, 10_000)  # the first shows what starting costs
ENCODERS_OFF = {"SEMPKG_AGENT_RERANK_MODEL": "off", "SEMPKG_AGENT_EMBEDDING_MODEL": "off", "SEMPKG_AGENT_MODEL": "off"}


def main() -> None:
    cases = [case.model_dump(exclude_defaults=True) for case in load_set(FIXTURE / "golden.yaml").values()]
    with TemporaryDirectory() as scratch:
        workspace = shutil.copytree(FIXTURE, Path(scratch, "workspace"))
        Curator(workspace).sync()
        for size in SIZES:
            (dataset := workspace / "set.yaml").write_text(json.dumps({"cases": list(islice(cycle(cases), size))}))
            command = [sys.executable, "-m", "sempkg_agent", "-C", workspace, "eval", dataset, "--min", "pass_rate=1"]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            _, status, used = os.wait4(subprocess.Popen(command, env=os.environ | ENCODERS_OFF, **quiet).pid, 0)
            if status:
                sys.exit(f"The run of {size:,} cases failed.")
            print(f"{size:>6,} cases {used.ru_utime + used.ru_stime:6.2f} s of CPU {used.ru_maxrss / 1024:5.0f} MB")


if __name__ == "__main__":
    main()
