"""Retrain everything under `retrieval/weights`: `python -m training.train`. README.md here says what it needs."""

import argparse
import random
import tempfile
from pathlib import Path

from sempkg_agent.retrieval.confidence import signals
from sempkg_agent.retrieval.encoders import WEIGHTS
from sempkg_agent.retrieval.encoders.runtime import CrossEncoder, QuestionEncoder
from sempkg_agent.retrieval.ranker import blended, first_stage, with_logits
from sempkg_agent.retrieval.snippets import quotations
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL
from training import derived
from training.adapter import average, fit_adapter, lesson_of
from training.conversations import conversations, fit_follow_ups
from training.examples import FOLDS, Example
from training.lookup import fit_lookup
from training.networks import SEED, fit_classifier, fit_ranker
from training.observations import observations
from training.packages import packages

BLENDED = ("score", "score_behind", "logit", "logit_behind", "was_reranked", "role_docs", "prose_share", "length")
SCREEN_CHARS = 2_400  # a fact further down an answer does not count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-lookup", action="store_true", help="fit the lookup's weights and leave the others")
    if not parser.parse_args().only_lookup:
        fit_answers()
    fit_lookup()


def fit_answers():
    corpus = packages()
    save("follow_up", fit_follow_ups(conversations(corpus, chance_for("conversations"))))
    examples = [example for package in corpus for example in examples_on(package, corpus)]
    with tempfile.TemporaryDirectory() as folder:
        whole = {package.index for package in corpus}  # the derived corpora only repeat questions
        encoders = cross_fitted([example for example in examples if example.index in whole], Path(folder))
    fit_networks(observed(examples, encoders), CrossEncoder(DEFAULT_RERANK_MODEL))


def chance_for(step):
    """Return random numbers of one step's own, so that a change to it leaves the others as they were."""
    return random.Random(f"{SEED} {step}")


def examples_on(package, corpus):
    label = package.index.bundle.label
    yield from (Example(row, package.index) for row in package.questions)
    for derive in derived.on_excerpts, derived.on_halves, derived.on_definitions, derived.on_errors:
        yield from derive(package, chance_for(f"{derive.__name__} {label}"))
    yield from derived.from_strangers(package, corpus, chance_for(f"strangers {label}"))


def observed(examples, encoders):
    chance = chance_for("observations")
    return [each for example in examples for each in observations(example, encoders[example.fold], chance)]


def fit_networks(seen, reranker):
    """Fit and save each network in turn: each learns from what the ones before it make of the examples."""
    save("ranker", fit_first_stage(seen))
    rankings = [(each.example, first_stage(each.example.query, each.candidates, each.features)) for each in seen]
    reranked = [(example, with_logits(ranking, reranker)) for example, ranking in rankings]
    save("blend", fit_blend(reranked))
    chance = chance_for("judges")
    without_reranker = chance.sample(rankings, len(rankings) // 4)
    final = [(example, blended(ranking)) for example, ranking in reranked] + without_reranker
    for name, model in fit_judges(final, chance).items():
        save(name, model)


def cross_fitted(examples, folder):
    """Fit an adapter without each fold, save their mean, and return each fold's encoder.

    So the networks learn from vectors that are as good as those of a package that the adapter has never seen.
    """
    unadapted = QuestionEncoder(DEFAULT_EMBEDDING_MODEL)
    lessons = [(example.fold, lesson) for example in examples if (lesson := lesson_of(example, unadapted))]
    files = [folder / f"adapter-{fold}.safetensors" for fold in range(FOLDS)]
    for held_out, file in enumerate(files):
        print(f"Fitting adapter {held_out + 1} of {FOLDS}", flush=True)
        fit_adapter([lesson for fold, lesson in lessons if fold != held_out], file, SEED)
    average(files, WEIGHTS / "adapter.safetensors")
    return [QuestionEncoder(DEFAULT_EMBEDDING_MODEL, file) for file in files]


def fit_first_stage(seen):
    names = [name for name in seen[0].features if not name.startswith("raw_")]
    lists = [(each.features, [each.example.label(c.passage) for c in each.candidates]) for each in seen]
    return fit_ranker(names, lists, width=64, epochs=8, decay=1.0)


def fit_blend(reranked):
    lists = [(ranking.features, list(map(example.label, ranking.passages))) for example, ranking in reranked]
    return fit_ranker(BLENDED, lists, width=8, epochs=12, decay=0.1)


def fit_judges(rankings, chance):
    """Fit the networks that say whether the quoted lines answer a question, and whether it is on the topic at all."""
    described = [
        signals(ranking, trust_reranker=chance.random() > 0.05, trust_embedder=chance.random() > 0.05)
        for _, ranking in rankings
    ]
    right = [example.is_answered_by(_screen(ranking)) for example, ranking in rankings]
    clear = [  # other unanswerable questions are on the topic to any degree
        (each, example.is_answerable)
        for each, (example, _) in zip(described, rankings, strict=True)
        if example.is_answerable or example.row["category"] == "off-topic"
    ]
    return {
        "confidence": fit_classifier(described, right, width=24, epochs=15, decay=0.5),
        "on_topic": fit_classifier(*zip(*clear, strict=True), width=8, epochs=15, decay=0.5),
    }


def save(name, model):
    model.save(WEIGHTS / f"{name}.safetensors")
    print(f"Wrote {name}", flush=True)


def _screen(ranking):
    return "\n".join(passage.text for passage in quotations(ranking.passages, ranking.query))[:SCREEN_CHARS]


if __name__ == "__main__":
    main()
