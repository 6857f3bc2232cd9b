"""A scripted model that knows nothing but the evidence in its request, so that worse evidence makes worse answers."""

import re

READ = 2  # passages: like a real model, it leans on what it is shown first
MIN_SHARE = 0.6  # of the question's words, which a passage must hold

_PASSAGE = re.compile(r"^\[(\d+)\] (\S+@\S+ .*)\n((?:\d+\|.*\n?)+)", re.MULTILINE)
_FILLER = {"what", "when", "where", "who", "how", "many", "does", "the", "are", "with", "for", "defined"}


def from_evidence(request):
    """A reply for `scripted_model`: the passage that best fits the question, word for word, or a refusal."""
    prompts = [message["content"] for message in request["messages"] if message["role"] == "user"]
    evidence, _, question = next((text for text in prompts if "<evidence>" in text), "").rpartition("Question: ")
    question_stems = stems(question)
    fits = [
        (len(question_stems & stems(place + lines)), n, lines) for n, place, lines in _PASSAGE.findall(evidence)[:READ]
    ]
    shared, number, lines = max(fits, key=lambda fit: fit[0], default=(0, None, ""))
    if not shared or shared < MIN_SHARE * len(question_stems):
        return "I don't know."
    return f"{' '.join(re.sub(r'(?m)^[0-9]+[|]', '', lines).split())} [{number}]"


def stems(text):
    return {word[:5] for word in re.findall("[a-z]{3,}", text.lower()) if word not in _FILLER}
