"""Whether a text answers a labelled question."""

import re


def states_a_fact(question, text):
    """Whether `text` holds one of the question's facts, and not as part of a longer word or number."""
    text = " ".join(text.lower().split())
    for fact in question["facts"]:
        fact = " ".join(fact.lower().split())
        before = r"(?<![^\W_])(?<!\d\.)" if fact[0].isalnum() else ""
        after = r"(?![^\W_])(?!\.\d)" if fact[-1].isalnum() else ""
        if re.search(before + re.escape(fact) + after, text):
            return True
    return False
