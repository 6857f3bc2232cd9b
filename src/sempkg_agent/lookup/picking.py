"""Answering with no language model: pick the field, and state it by name so that a wrong pick shows."""

from collections.abc import Sequence
from itertools import takewhile

from sempkg_agent.bundles.readers.pointers import pointer_to
from sempkg_agent.lookup.fields import MAX_NAME_CHARS, Field
from sempkg_agent.lookup.matching import Match
from sempkg_agent.lookup.outcome import MAX_ANSWER_CHARS, Outcome, found, shortened, unknown
from sempkg_agent.lookup.question import Question

# Confidence is the record's own, times these. They order answers by their evidence and are not probabilities.
PER_UNEXPLAINED_WORD = 0.8
PER_UNMENTIONED_WORD = 0.9
SEVERAL_FIELDS = 0.6


def pick(question: Question, fields: Sequence[Field]) -> Outcome | None:
    """None if no field fits. One that fits but is empty gives "unknown"."""
    best = _best([match for field in fields if (match := Match(field, question)).is_possible()])
    best = [match for match in best if match.is_convincing()]
    if not best:
        return None
    held = _distinct([match for match in best if match.field.value is not None])
    if not held:
        return unknown(f"the record has no value for {best[0].field.name}")
    if len(held) == 1:
        field = held[0].field
        return found(shortened(_stated(field)), field.pointer, _confidence(held[0]))
    return _several(held)


def _best(matches: list[Match]) -> list[Match]:
    """All that share the first place."""
    ranks = [(round(match.score, 2), match.closeness) for match in matches]
    first = max(ranks, default=None)
    return [match for match, rank in zip(matches, ranks, strict=True) if rank == first]


def _distinct(matches: list[Match]) -> list[Match]:
    """A record says some things twice, such as its manufacturer."""
    distinct: dict[tuple[str, frozenset[str]], Match] = {}
    for match in matches:
        is_repeat = match.field.grade == {"nominal"} or not match.unmentioned or not match.field.unit
        distinct.setdefault((match.field.stated, match.field.grade if is_repeat else match.field.named), match)
    return list(distinct.values())


def _several(matches: list[Match]) -> Outcome:
    """The question leaves a choice, as "the vibration limit" does. It is the asker's to make."""
    fields = [match.field for match in matches]
    answer = " ".join("; ".join(map(_stated, fields)).split())
    if len(answer) > MAX_ANSWER_CHARS:
        return unknown(f"several fields fit; ask for one of: {'; '.join(field.name for field in fields)}")
    steps = zip(*(field.keys for field in fields), strict=False)
    source = pointer_to(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, steps))
    return found(answer, source, SEVERAL_FIELDS * min(map(_confidence, matches)))


def _stated(field: Field) -> str:
    side = " (low)" if field.side == "low" else ""
    return f"{shortened(field.name, MAX_NAME_CHARS)}{side}: {field.stated}"


def _confidence(match: Match) -> float:
    doubts = PER_UNEXPLAINED_WORD ** len(match.unexplained) * PER_UNMENTIONED_WORD ** len(match.unmentioned)
    return max(match.field.trust * doubts, 0.05)
