"""Choosing among an outside server's hits. With no index to say which words are rare, they are judged alone."""

from collections.abc import Sequence

from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.selection import COVERAGE_WEIGHT, EVERYDAY_THRESHOLD, MARGIN, guessed_logit
from sempkg_agent.retrieval.terms import is_stop_word, terms, tokens

CANDIDATES = 10
QUOTATIONS = 3  # they come untrimmed, so fewer fill a screen


def answering(question: str, found: Sequence[Evidence], encoders: Encoders) -> list[Evidence]:
    """Those that answer, best first. The bar is the built-in answerer's; a word in no hit counts as unheard of."""
    if not found:
        return []
    texts = [f"{exhibit.title} {exhibit.text}" for exhibit in found]
    asked = set(terms(" ".join(word for word in tokens(question) if not is_stop_word(word)) or question))
    held = [asked.intersection(terms(f"{each.package} {text}")) for each, text in zip(found, texts, strict=True)]
    shares = [len(each) / len(asked) if asked else 0.0 for each in held]
    unheard_of = len(asked.difference(*held)) / (len(asked) or 1)
    reranker = encoders.reranker()
    logits = reranker.scores(question, texts) if reranker else list(map(guessed_logit, shares))
    if max(logits) + COVERAGE_WEIGHT * (max(shares) - 0.5 - unheard_of) <= EVERYDAY_THRESHOLD:
        return []
    ranked = sorted(zip(logits, found, strict=True), key=lambda pair: -pair[0])
    return [exhibit for logit, exhibit in ranked[:QUOTATIONS] if logit > max(logits) - MARGIN]
