"""Score `result.unsupported` on `sets/explained.jsonl`, as written and with planted faults. README.md has figures."""

import argparse
import asyncio
import builtins
import json
import keyword
import random
import re
import time
from collections import defaultdict
from statistics import mean, median, quantiles

from corpus import SETS, read_rows
from everyday import workspace_for
from first_request import evidence_of, is_set_aside, recording

from sempkg_agent.answering.llm.citations import EvidenceSet
from sempkg_agent.answering.llm.unsupported import find_unsupported
from sempkg_agent.retrieval.evidence import Evidence

VERBS = ["enable", "auto", "force", "skip", "strict", "with", "use", "allow"]
NOUNS = ["fallback", "policy", "window", "limit", "mode", "hook", "scope", "guard"]
HEADING = re.compile(r"^\[\d+\] \S+@\S+ (.+?):(\d+)-(\d+)", re.MULTILINE)
NAMED = re.compile(r"^[\w.@]*?\b([A-Za-z]\w{3,})(?:$|\(| ?=)")  # what a span of code is about, and not its receiver
CALLED = re.compile(r"[.@]([A-Za-z]\w{3,})\(")
BLOCK = re.compile(r"```.*?```", re.DOTALL)
VERSION = re.compile(r"(?<![\w.])v?(\d+\.\d+(?:\.\d+)?)(?!\.?\d)")
NUMBER = re.compile(r"(?<![\w.,\[-])(\d+)(?![\w\]]|[.,]\d|\. [A-Z`])")


def alone(word):
    return re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")


def parts_of(name):
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z\d]+", name)]


def styled(parts, like):
    """Join `parts` in the style of the name `like`."""
    if like.startswith("--"):
        return "--" + "-".join(parts)
    if like.isupper():
        return "_".join(parts).upper()
    if like.islower():
        return "_".join(parts)
    joined = "".join(map(str.title, parts))
    return joined if like[0].isupper() else parts[0] + joined[len(parts[0]) :]


def invented(name, chance):
    return styled([chance.choice(VERBS), chance.choice(NOUNS)], name)


def variant(name, chance):
    """Return a slip for `name`: another number, order or spelling, or a word more or less."""
    *first, last = parts = parts_of(name)
    plural = last.removesuffix("s") if last.endswith("s") else f"{last}s"
    slips = [[*first, plural], parts[::-1], [*parts, chance.choice(NOUNS)], ["set", *parts], parts[1:] or parts]
    return chance.choice([*(styled(slip, name) for slip in slips), styled(parts, "aB" if name.islower() else "ab")])


def planted(answer, evidence, package_text, chance):
    """Yield each kind of fault, the answer with one planted, and the false name or number."""
    prose = BLOCK.sub(lambda block: " " * len(block[0]), answer)
    spans = re.findall(r"`([^`]+)`", prose)
    in_code = " ".join([*spans, *BLOCK.findall(answer)])
    names = [name for span in spans for name in NAMED.findall(span)] + CALLED.findall(in_code)
    options = re.findall(r"--[a-z][\w-]+", in_code) + re.findall(r"[(,{] ?([A-Za-z]\w{3,})(?:=|: )", in_code)
    for kind, real, change in (
        ("invented name", names, invented),
        ("variant", names, variant),
        ("option", options, invented),
    ):
        real = [n for n in real if alone(n).search(evidence) and not (keyword.iskeyword(n) or hasattr(builtins, n))]
        for name in chance.sample(sorted(set(real)), min(len(set(real)), 2)):
            tries = (change(name, chance) for _ in range(9))
            if false := next((each for each in tries if each not in package_text and each not in answer), None):
                in_place = re.compile(r"```.*?```|`[^`]+`", re.DOTALL)
                changed = in_place.sub(lambda code, old=name, new=false: alone(old).sub(new, code[0]), answer)
                if changed != answer:
                    yield kind, changed, false
    for kind, pattern in (("number", NUMBER), ("version", VERSION)):
        for match in pattern.finditer(prose):
            if re.search(rf"(?<![\d.]){re.escape(match[1])}(?!\d)", evidence):
                for false in changed_numbers(match[1]):
                    yield kind, answer[: match.start(1)] + false + answer[match.end(1) :], false


def changed_numbers(number):
    if "." in number:
        major, minor, *patch = map(int, number.split("."))
        return [
            ".".join(map(str, [*each, *patch])) for each in ((major, minor + 1), (major + 1, minor), (major, minor + 3))
        ]
    return sorted({str(each) for each in (int(number) * 2, int(number) + 5, int(number) * 3 // 2)} - {number})


async def shown_for(workspace, questions):
    """Return what a model is shown for each question: its first request, and the labelled lines as a tool's result."""
    found = []
    async with recording(workspace) as (assistant, first_request):
        for question in questions:
            scope = assistant.snapshot.corpus.scope(question["package"], question["version"])
            bundle, places = scope.indexes[0].bundle, HEADING.findall(evidence_of(await first_request(question)))
            spans = [(file, int(start), int(end)) for file, start, end in [*places, *question["spans"]]]
            evidence = [
                Evidence(bundle.name, bundle.version, file, *lines, bundle.document(file).excerpt(*lines))
                for file, *lines in spans
            ]
            found.append(EvidenceSet(scope, evidence, asked=question["question"]))
    return found


def scores(answers, all_shown, *, verbose):
    counted, seconds, texts = defaultdict(list), [], {}
    for row, shown in zip(answers, all_shown, strict=True):
        bundle = shown.scope.indexes[0].bundle
        if bundle.label not in texts:
            texts[bundle.label] = "\n".join(document.text for document in bundle.documents())
        faulty = planted(row["answer"], shown.text, texts[bundle.label], random.Random(row["question"]))
        for kind, answer, false in [("good answers flagged", row["answer"], None), *faulty]:
            started = time.perf_counter()
            found = [name for names in find_unsupported(answer, shown).values() for name in names]
            seconds.append(time.perf_counter() - started)
            for name in (f"caught: {kind}", "caught") if false else (kind,):
                counted[name].append(false in found if false else bool(found))
            if verbose and (false not in found if false else found):
                print(row["question"], kind, false or found)
    figures = {name: f"{mean(each):.3f} of {len(each)}" for name, each in sorted(counted.items())}
    return figures | {
        "median_ms": round(1000 * median(seconds), 1),
        "p95_ms": round(1000 * quantiles(seconds, n=20)[-1], 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="score the packages for tuning, and list each mistake")
    options = parser.parse_args()
    questions = {each["id"]: each for each in read_rows(SETS / "everyday.jsonl")}
    answers = [
        row for row in read_rows(SETS / "explained.jsonl") if is_set_aside(questions[row["question"]]) != options.tuning
    ]
    workspace = workspace_for(questions.values(), with_vectors=True)
    shown = asyncio.run(shown_for(workspace, [questions[row["question"]] for row in answers]))
    print(json.dumps(scores(answers, shown, verbose=options.tuning), indent=2))


if __name__ == "__main__":
    main()
