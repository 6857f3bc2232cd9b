"""Time `check` on some 50,000 lines: python benchmarks/upgrades/check_time.py WORKSPACE NAME OLD NEW PATH..."""

import asyncio
import resource
import subprocess
import sys
import time
from pathlib import Path

from sempkg_agent import Assistant, CheckRequest
from sempkg_agent.check.files import read_sources

LINES = 50_000


def main(workspace, name, old, new, *paths):
    files, lines = {}, 0
    for path, text in sorted(read_sources(map(Path, paths)).texts.items()):
        if lines < LINES and text:
            files[path], lines = text, lines + text.count("\n")
    started = time.perf_counter()
    command = [sys.executable, "-m", "sempkg_agent", "-C", workspace, "check", name, old, new, *files]
    subprocess.run(command, check=True, capture_output=True)
    whole, cpu = time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    assistant, request = Assistant(workspace), CheckRequest(package=name, old=old, new=new, files=files)
    asyncio.run(assistant.check(request))
    started = time.perf_counter()
    report = asyncio.run(assistant.check(request))
    print(f"{lines:,} lines, {report.uses_read:,} uses, {len(report.findings):,} findings")
    print(f"command {whole:.1f} s ({cpu:.1f} s of CPU), again in one process {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
