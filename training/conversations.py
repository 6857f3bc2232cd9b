"""Fitting the network that tells a follow-up from a change of subject."""

from collections import Counter

from benchmarks.corpus import SETS, read_rows
from sempkg_agent.retrieval.follow_ups import cues
from training.networks import fit_classifier

MIN_USES = 5  # a rarer cue says more about its topic than about following up
CHANGES_PER_PACKAGE = 16


def conversations(packages, chance):
    """Return the labelled conversations, and more that are made of the questions on packages."""
    rows = read_rows(SETS / "conversations.jsonl")
    for package in packages:
        topic = package.index.bundle.name
        rows += [row | {"topic": topic, "follows": True} for row in package.questions if "earlier" in row]
        openers = [row["question"] for row in package.questions if "earlier" not in row]
        for _ in range(CHANGES_PER_PACKAGE):
            earlier, question = chance.sample(openers, 2)
            rows.append({"topic": topic, "earlier": earlier, "question": question, "follows": False})
    return rows


def fit_follow_ups(rows):
    described = [cues(row["question"], row["earlier"]) for row in rows]
    names = sorted(
        name for name, uses in Counter(name for each in described for name in each).items() if uses >= MIN_USES
    )
    signals = [{name: float(each[name]) for name in names} for each in described]
    return fit_classifier(signals, [row["follows"] for row in rows], width=8, epochs=15, decay=2.0)
