"""Precision and recall of `diff`'s removed names and broken signatures, against the oracle.

    python benchmarks/upgrades/score.py FOLDER tuning|set_aside|NAME... [--griffe] [--errors]

FOLDER keeps the workspace, the environments and their listings. benchmarks/README.md says what is counted.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from oracle import BREAKS, HERE, REMOVED, SIGNATURE, UNSCORED, Truth, listings

KINDS = {"removed": REMOVED, "moved": REMOVED, "signature": SIGNATURE}


class Score(NamedTuple):
    found: int
    false: int
    missed: int
    unscored: int

    @property
    def precision(self):
        return self.found / (self.found + self.false) if self.found + self.false else 1.0

    @property
    def recall(self):
        return self.found / (self.found + self.missed) if self.found + self.missed else 1.0

    def __str__(self):
        return f"{self.precision:.3f} {self.recall:.3f} " + " ".join(f"{count:6}" for count in self)


def diff_claims(folder, scheme, name, old, new):
    """Yield what `diff` calls breaking, as a kind, the names that it gives, and its words."""
    command = [sys.executable, "-m", "sempkg_agent", "-C", folder / "workspace"]
    (folder / "workspace").mkdir(exist_ok=True)
    held = json.loads(subprocess.check_output([*command, "list", "--json"]))["bundles"]
    for version in {old, new} - {each["version"] for each in held if each["name"] == name}:
        subprocess.check_output([*command, "add", f"{scheme}:{name}{'==' if scheme == 'pypi' else '@'}{version}"])
    for change in json.loads(subprocess.check_output([*command, "diff", name, old, new, "--json"]))["changes"]:
        if change["breaking"] and change["kind"] in KINDS:
            for each in change.get("names") or [change["name"]]:
                yield KINDS[change["kind"]], each, change["summary"]


def griffe_claims(folder, scheme, name, old, new):
    """Yield the same from griffe, which reads the installed files without importing them."""
    import griffe

    roots = {module.partition(".")[0] for module in listings(folder / "oracle", scheme, name, old, new)[0]["modules"]}
    for root in roots:
        paths = [list((folder / "oracle" / f"{name}-{version}").glob("lib/*/site-packages")) for version in (old, new)]
        sides = [griffe.load(root, search_paths=each, allow_inspection=False, resolve_aliases=True) for each in paths]
        for breakage in griffe.find_breaking_changes(*sides):
            if breakage.kind.name == "OBJECT_REMOVED":
                yield REMOVED, breakage.obj.path, breakage.kind.value
            elif breakage.kind.name.startswith("PARAMETER") and breakage.kind.name != "PARAMETER_CHANGED_DEFAULT":
                yield SIGNATURE, breakage.obj.path, breakage.kind.value


def score(truth, claims, show_errors):
    """Score claims. One that is true of a name that is not public counts for nothing."""
    breaks, found, false, unscored = truth.breaks, set(), {}, set()
    for kind, name, summary in claims:
        facts = truth.judge(kind, name)
        if units := {fact.unit for fact in facts if fact.outcome == BREAKS} & set(breaks):
            found |= units
        elif any(fact.outcome in (BREAKS, UNSCORED) for fact in facts):
            unscored.add((kind, name))
        else:
            false[kind, name] = summary if facts else f"(no such name) {summary}"
    missed = sorted((unit[0], name) for unit, name in breaks.items() if unit not in found)
    if show_errors:
        print(*(f"  false {kind} {name}: {summary[:160]}" for (kind, name), summary in false.items()), sep="\n")
        print(*(f"  missed {kind} {name}" for kind, name in missed), sep="\n")
    return Score(len(found), len(false), len(missed), len(unscored))


def chosen_pairs(chosen):
    """Yield the scheme, name, old and new version of each pair whose list or package is in `chosen`."""
    for part, pairs in tomllib.loads((HERE / "pairs.toml").read_text()).items():
        yield from (pair for each in pairs if {part, (pair := each.replace(":", " ").split())[1]} & set(chosen))


def print_totals(scores):
    print(f"{'pooled':34} {Score(*map(sum, zip(*scores, strict=True)))}")
    print(f"{'mean':34} {mean(s.precision for s in scores):.3f} {mean(s.recall for s in scores):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("chosen", nargs="+")
    parser.add_argument("--griffe", action="store_true", help="score griffe instead, on the Python pairs")
    parser.add_argument("--errors", action="store_true", help="list the false and the missed")
    options = parser.parse_args()
    folder, scores = options.folder.resolve(), []
    (folder / "oracle").mkdir(parents=True, exist_ok=True)
    print(f"{'':34} prec. recall found  false missed unscored")
    for pair in chosen_pairs(options.chosen):
        if pair[0] == "pypi" or not options.griffe:
            claims = (griffe_claims if options.griffe else diff_claims)(folder, *pair)
            scores.append(score(Truth(*listings(folder / "oracle", *pair)), claims, options.errors))
            print(f"{' '.join(pair[1:]):34} {scores[-1]}", flush=True)
    print_totals(scores)


if __name__ == "__main__":
    main()
