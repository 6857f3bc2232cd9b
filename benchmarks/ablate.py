"""What each ranking rule is worth: the same questions, with one rule switched off at a time.

    python benchmarks/ablate.py search|answers WORKSPACE:QUESTIONS.jsonl ...

Each workspace holds the questions' packages. A question has `package`, `version`, `question`,
`answerable`, `category`, gold `files` and `facts`. The result is a Markdown table with a column for each set.
"""

import json
import math
import re
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from sempkg_agent import Curator
from sempkg_agent.answering.extractive import quote
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval import bm25, question, rerank, selection
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.settings import Settings

SCREEN_CHARS = 2_500

SETTINGS = Settings()
KEYWORDS = Encoders(OFF)
RERANKED = Encoders(SETTINGS.rerank_model)
BY_MEANING = Encoders(OFF, SETTINGS.embedding_model)
EVERYTHING = Encoders(SETTINGS.rerank_model, SETTINGS.embedding_model)

# Each row: its name, the encoders, and the (module, name, value) to patch.
SEARCH = [
    ("Fast tier", KEYWORDS, []),
    ("without titles and paths", KEYWORDS, [(question, "FIELD_WEIGHTS", {"body": 1.0})]),
    ("without definitions", KEYWORDS, [(question, "DEFINITION_WEIGHT", 0.0)]),
    ("without repeated words", KEYWORDS, [(question, "REPETITION_WEIGHT", 0.0)]),
    ("without file roles", KEYWORDS, [(bm25, "ROLE_WEIGHTS", dict.fromkeys(bm25.ROLE_WEIGHTS, 1.0))]),
    (
        "without what the question points at",
        KEYWORDS,
        [(question, name, re.compile("$^")) for name in ("_ABOUT_CODE", "_ABOUT_TESTS")],
    ),
    ("without a file's support", KEYWORDS, [(bm25, "SUPPORT_WEIGHT", 0.0)]),
    ("without spreading over files", KEYWORDS, [(rerank, "FOR_FILES", rerank.Pool(12, 1.0, 0.0))]),
    ("Deep tier, reranker only", RERANKED, []),
    ("Deep tier, vectors only", BY_MEANING, []),
    ("Deep tier, both", EVERYTHING, []),
]
ANSWERS = [
    ("Keywords only", KEYWORDS, []),
    ("With the reranker", RERANKED, []),
    ("With the reranker and vectors", EVERYTHING, []),
    ("without trimming", EVERYTHING, [(selection, "trimmed", lambda passage, *_: passage)]),
    ("without doubts about names and releases", EVERYTHING, [(selection, "doubts", lambda *_: [])]),
    ("without term coverage", EVERYTHING, [(selection, "COVERAGE_WEIGHT", 0.0)]),
    ("without a higher bar for factual questions", EVERYTHING, [(selection, "FACTUAL_THRESHOLD", selection.EVERYDAY_THRESHOLD)]),
]


@cache
def load(argument):
    workspace, _, questions = argument.rpartition(":")
    rows = [json.loads(line) for line in Path(questions).read_text("utf-8").splitlines()]
    Curator(workspace).embed()
    corpus = Corpus.load(Workspace(Path(workspace)))
    return [(row, corpus, corpus.scope(row["package"], row["version"], row["question"])) for row in rows]


def reciprocal_rank(cases, encoders):
    """Of the first gold file among ten hits. A gold path may begin above the bundle's root."""
    ranks = []
    for row, _, scope in (case for case in cases if case[0]["answerable"]):
        hits = rerank.deep_search(question.Query(row["question"], scope), 10, encoders)
        is_gold = [any(f"/{gold}".endswith(f"/{hit.file}") for gold in row["files"]) for hit in hits]
        ranks.append(is_gold.index(True) + 1 if any(is_gold) else math.inf)
    return f"{mean(1 / rank for rank in ranks):.2f}"


def right_and_refused(cases, encoders):
    right, refused = [], []
    for row, corpus, scope in (case for case in cases if case[0]["category"] != "near-miss"):
        result = quote(row["question"], corpus, scope, encoders, SETTINGS.max_findings)
        screen = " ".join(result.answer[:SCREEN_CHARS].lower().split())
        if row["answerable"]:
            right.append(bool(result.findings) and any(fact.lower() in screen for fact in row["facts"]))
        else:
            refused.append(not result.findings)
    return f"{mean(right):.2f} / {mean(refused):.2f}"


def main(table, *arguments):
    rows, score = {"search": (SEARCH, reciprocal_rank), "answers": (ANSWERS, right_and_refused)}[table]
    print("| |", " | ".join(arguments), "|\n|---" + "|---" * len(arguments) + "|")
    for name, encoders, patches in rows:
        with ExitStack() as patched:
            for change in patches:
                patched.enter_context(patch.object(*change))
            print(f"| {name} |", " | ".join(score(load(each), encoders) for each in arguments), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
