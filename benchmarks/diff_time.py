"""The wall and CPU seconds of comparing two releases from PyPI, against those of adding each.

    python benchmarks/diff_time.py WORKSPACE [NAME OLD NEW SYMBOL]

Each step is a command of its own, so its figure includes start-up and any worker processes. A release that the
workspace holds already is not added again.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def run(workspace, *arguments):
    before = os.times()
    command = [sys.executable, "-m", "sempkg_agent", "-C", workspace, *arguments]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return printed, {"wall": round(after.elapsed - before.elapsed, 1), "cpu": round(cpu, 1)}


def main(workspace, name="django", old="4.2", new="5.2", symbol="index_together"):
    Path(workspace).mkdir(parents=True, exist_ok=True)
    held = {(each["name"], each["version"]) for each in json.loads(run(workspace, "list", "--json")[0])["bundles"]}
    seconds = {f"add {v}": run(workspace, "add", f"pypi:{name}=={v}")[1] for v in (old, new) if (name, v) not in held}
    printed, seconds["diff"] = run(workspace, "diff", name, old, new, "--json")
    seconds["one symbol"] = run(workspace, "diff", name, old, new, "--symbol", symbol)[1]
    print(json.dumps({"seconds": seconds, "changes": len(json.loads(printed)["changes"])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
