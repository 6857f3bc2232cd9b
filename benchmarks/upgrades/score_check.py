"""Precision and recall of `check`'s `breaks`, on generated calls that each release's own tools then judge.

    python benchmarks/upgrades/score_check.py FOLDER tuning|set_aside|NAME... [--errors]

FOLDER is that of score.py. benchmarks/README.md says what is counted.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from oracle import BREAKS, HERE, UNSCORED, WORKS, _calls, listings
from score import Score, chosen_pairs, print_totals

from sempkg_agent import Assistant, CheckRequest

CALLS_PER_PAIR = 600


class Call(NamedTuple):
    module: str
    name: str
    method: str | None
    is_class: bool
    positional: int
    keywords: list[str]


def generated_calls(listing, chance):
    """Return calls that bind in the old release: of its public functions, classes and methods, drawn evenly."""
    objects, targets = listing["objects"], {}
    for module, key in sorted(listing["modules"].items(), key=lambda item: len(item[0])):
        for name, (target, is_public) in objects[key].get("members", {}).items() if key and "._" not in module else ():
            if is_public and name != "default" and objects[target].get("is_own", True):
                targets.setdefault(target, []).append((module, name, None))
                for method, (inner, is_open) in objects[target].get("members", {}).items():
                    if is_open and objects[target]["kind"] == "class" and objects[inner]["kind"] == "function":
                        targets.setdefault(inner, []).append((module, name, method))
    ways = {key: _ways_to_call(objects[key], is_script="loaded" in listing) for key in targets}
    calls = {}
    callable_keys = [key for key in ways if ways[key]]
    for key in chance.choices(callable_keys, k=CALLS_PER_PAIR) if callable_keys else ():
        count, keywords = chance.choice(ways[key])
        call = Call(*chance.choice(targets[key]), objects[key]["kind"] == "class", count, keywords)
        calls |= {} if "?" in keywords else {repr(call): call}
    return list(calls.values())


def _ways_to_call(listed, is_script):
    if listed.get("overloads") or listed.get("signature") is not None:
        return [call for each in listed.get("overloads") or [listed["signature"]] for call in _calls(each)]
    return [(1, [])] * (is_script and listed["kind"] in ("function", "class"))


def python_file(call, chance):
    """Write a call in one of the ways that people do."""
    positional, keywords = ["x"] * call.positional, [f"{each}=x" for each in call.keywords]
    spread = f"*[{', '.join(positional)}], **{dict.fromkeys(call.keywords, 1)}"
    arguments = chance.choice([", ".join(positional + keywords), ",\n    ".join(positional + keywords), spread])
    imported, name = chance.choice(
        [
            (f"import {call.module}", f"{call.module}.{call.name}"),
            (f"import {call.module} as lib", f"lib.{call.name}"),
            (f"from {call.module} import {call.name}", call.name),
            (f"from {call.module} import {call.name} as alias", "alias"),
        ]
    )
    if call.method:
        uses = [
            f"def f(it: {name}):\n  it.{call.method}({arguments})",
            f"it = {name}(*args, **kwargs)\nit.{call.method}({arguments})",
            f"class Mine({name}):\n  def mine(self):\n    self.{call.method}({arguments})",
        ]
    else:
        uses = [f"{name}({arguments})", f"other = {name}\ndef f():\n  return other({arguments})"]
        uses += [f"class Mine({name}):\n  def __init__(self):\n    super().__init__({arguments})"] * call.is_class
    return f"{imported}\n{chance.choice(uses)}\n"


def script_file(call, chance, is_typed):
    forms = [(f'import * as lib from "{call.module}";', f"lib.{call.name}")]
    forms.append((f'import {{ {call.name} as Alias }} from "{call.module}";', "Alias"))
    if not is_typed:
        forms = [(f'const lib = require("{call.module}");', f"lib.{call.name}")]
        forms.append((f'const {{ {call.name}: Alias }} = require("{call.module}");', "Alias"))
    (imported, name), arguments = chance.choice(forms), ", ".join(["x"] * call.positional)
    use = f"{'new ' * call.is_class}{name}({arguments});"
    if call.method:
        receiver = f"(it: {name}) => it" if is_typed else f"new {name}(...x)"
        use = f"{receiver}.{call.method}({arguments});"
    return f"{imported}\n{'declare const x: never;' * is_typed}\n{use}\n"


def python_outcomes(folders, calls):
    """Have each release's interpreter import the name and bind the arguments."""
    command = "-I", HERE / "bind_python.py"
    printed = (
        subprocess.check_output([each / "bin/python", *command], input=json.dumps(calls).encode()) for each in folders
    )
    return [_python_outcome(*both) for both in zip(*map(json.loads, printed), strict=True)]


def _python_outcome(before, after):
    if not isinstance(before, dict) or after == UNSCORED:
        return UNSCORED
    if after == BREAKS:
        return BREAKS
    pairs = [(was, now) for was, now in zip(before["taken"], after["taken"], strict=True) if was != now]
    if any("*" in pair for pair in pairs):  # only the body could tell
        return UNSCORED
    return BREAKS if any(was in after["names"] or now in before["names"] for was, now in pairs) else WORKS


def compiler_outcomes(folders, files):
    """Have TypeScript compile each file against each release."""
    failing = []
    for folder in folders:
        (cases := folder / "cases").mkdir(exist_ok=True)
        for path, text in files.items():
            (cases / path).write_text(text)
        options = (
            "--noEmit --skipLibCheck --esModuleInterop --module preserve --moduleResolution bundler --target esnext"
        )
        command = [folder / "node_modules/.bin/tsc", *options.split(), *files]
        printed = subprocess.run(command, cwd=cases, capture_output=True, text=True).stdout
        failing.append(set(re.findall(r"(?m)^(\w+\.ts)\(", printed)))
    return [UNSCORED if path in failing[0] else BREAKS if path in failing[1] else WORKS for path in files]


def node_outcomes(folders, calls):
    """Have Node load each release, and look for the function. Any call of one binds."""
    script = """
    const has = ([module, name, method]) => {
      try { const it = require(module)[name]; return typeof (method ? it.prototype[method] : it) === "function"; }
      catch { return false; }
    };
    console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0)).map(has)));"""
    printed = (
        subprocess.check_output(["node", "-e", script], cwd=each, input=json.dumps(calls).encode()) for each in folders
    )
    return [
        UNSCORED if not was else WORKS if now else BREAKS for was, now in zip(*map(json.loads, printed), strict=True)
    ]


def score(assistant, folder, scheme, name, old, new, show_errors):
    chance, folders = random.Random(name), [folder / "oracle" / f"{name}-{version}" for version in (old, new)]
    calls = generated_calls(listings(folder / "oracle", scheme, name, old, new)[0], chance)
    if scheme == "pypi":
        files = {f"f{n}.py": python_file(call, chance) for n, call in enumerate(calls)}
        outcomes = python_outcomes(folders, calls)
    else:
        is_typed = all(any((each / "node_modules" / name).rglob("*.d.ts")) for each in folders)
        files = {
            f"f{n}.{'ts' if is_typed else 'js'}": script_file(call, chance, is_typed) for n, call in enumerate(calls)
        }
        outcomes = compiler_outcomes(folders, files) if is_typed else node_outcomes(folders, calls)
    report = asyncio.run(assistant.check(CheckRequest(package=name, old=old, new=new, files=files)))
    flagged = {each.file: each.summary for each in report.findings if each.severity == BREAKS}
    doubted = {each.file: each.summary for each in report.findings}
    true, works = (
        {path for path, each in zip(files, outcomes, strict=True) if each == kind} for kind in (BREAKS, WORKS)
    )
    for word, paths in (("false", works & flagged.keys()), ("missed", true - flagged.keys())) if show_errors else ():
        for path in sorted(paths):
            print(f"  {word}: {' '.join(files[path].split())[:170]}  # {flagged.get(path) or doubted.get(path, '')}")
    found = len(true & flagged.keys())
    return Score(found, len(works & flagged.keys()), len(true) - found, outcomes.count(UNSCORED)), len(works)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("chosen", nargs="+")
    parser.add_argument("--errors", action="store_true", help="list the false and the missed")
    options = parser.parse_args()
    folder, scores = options.folder.resolve(), []
    assistant = Assistant(folder / "workspace")
    print(f"{'':34} prec. recall found  false missed unscored  work")
    for pair in chosen_pairs(options.chosen):
        scored, working = score(assistant, folder, *pair, options.errors)
        scores.append(scored)
        print(f"{' '.join(pair[1:]):34} {scored} {working:6}", flush=True)
    print_totals(scores)


if __name__ == "__main__":
    main()
