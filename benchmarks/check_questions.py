"""Check that each labelled question's lines exist and hold its fact: `check_questions.py [FILE...]`."""

import sys
from collections import Counter
from pathlib import Path

from corpus import SETS, pins, read_rows, unpacked
from facts import states_a_fact

ANSWERABLE = {"how", "symptom", "fact", "own-names", "follow-up", "typo", "choice"}
UNANSWERABLE = {"neighbour", "invented", "off-topic"}
MAX_SPAN_LINES = 60
MAX_FACT_CHARS = 60  # a fact points at other people's text, and does not copy it


def faults(question, folder):
    """Yield what is wrong with one question's label."""
    if question["category"] not in (ANSWERABLE if question["answerable"] else UNANSWERABLE):
        yield "its category does not fit `answerable`"
    if question["category"] == "follow-up" and "earlier" not in question:
        yield "a follow-up needs `earlier`"
    if not question["answerable"]:
        return
    if not question["spans"] or not question["facts"]:
        yield "it needs spans and facts"
    if any(len(fact) > MAX_FACT_CHARS for fact in question["facts"]):
        yield f"a fact is over {MAX_FACT_CHARS} characters"
    if states_a_fact(question, question["question"]):
        yield "the question gives its own fact away"
    yield from span_faults(question, folder)


def span_faults(question, folder):
    """Yield what is wrong with the lines that a question's label points at."""
    for file, first, last in question["spans"]:
        if not (folder / file).is_file():
            yield f"{file} does not exist"
            continue
        lines = (folder / file).read_text("utf-8-sig", errors="replace").split("\n")
        if not 1 <= first <= last <= min(len(lines), first + MAX_SPAN_LINES):
            yield f"{file}:{first}-{last} is outside the file, or over {MAX_SPAN_LINES} lines"
        elif not states_a_fact(question, "\n".join(lines[first - 1 : last])):
            yield f"{file}:{first}-{last} holds none of the facts"


def main(paths):
    pinned, categories, wrong = pins(), Counter(), 0
    for path in paths or sorted((SETS / "questions").glob("*.jsonl")):
        for question in read_rows(path):
            categories[question["category"]] += 1
            for fault in faults(question, unpacked(pinned[question["package"], question["version"]])):
                print(f"{question['id']}: {fault}")
                wrong += 1
    print(f"{categories.total()} questions, {wrong} faults: {dict(categories.most_common())}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
