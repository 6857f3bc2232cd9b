"""Clustering questions that ask the same in other words, in linear time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial
from itertools import chain, combinations

from sempkg_agent.bundles.names import normal_name
from sempkg_agent.retrieval.terms import is_stop_word, tokens, whole

# Of the words in either question, more than this share must stand in both. At exactly half,
# "configure a Kafka consumer" would join "configure a Redis consumer".
SIMILARITY_THRESHOLD = 0.5
MAX_BLOCKING_WORDS = 6  # pairs of a question's rarest words find the groups that it may join
MAX_GROUPS_PER_PAIR = 8  # and each pair remembers only the first that it stood in

# Each word is its rank, and the rarest comes first. Sets of texts would take ten times the memory, and the garbage
# collector would visit them all again and again.
Words = tuple[int, ...]


def cluster_questions(questions: Sequence[str], packages: Collection[str] = ()) -> list[list[int]]:
    """Return each cluster as positions in `questions`, in order. Naming one of `packages` adds no similarity."""
    words, singletons = _ranked_words(questions, packages)
    leader_of = _leaders((each for each, _ in Counter(map(words.__getitem__, questions)).most_common()), singletons)
    groups: defaultdict[Words, list[int]] = defaultdict(list)
    for position, question in enumerate(questions):
        groups[leader_of[words[question]]].append(position)
    return list(groups.values())


def _ranked_words(questions: Iterable[str], packages: Collection[str]) -> tuple[dict[str, Words], int]:
    """Return each question's words as ranks, and how many words are in only one question. Those rank lowest."""
    term = cache(partial(_term, packages))
    terms = {each: tuple({*map(term, tokens(each))} - {""}) or (each.casefold(),) for each in set(questions)}
    frequency = Counter(chain.from_iterable(terms.values()))
    rank = {word: n for n, word in enumerate(sorted(sorted(frequency), key=frequency.__getitem__))}
    words = {question: tuple(sorted(map(rank.__getitem__, each))) for question, each in terms.items()}
    return words, sum(count == 1 for count in frequency.values())


def _leaders(most_asked_first: Iterable[Words], singletons: int) -> dict[Words, Words]:
    """Map each question to the leader of its cluster.

    Each is compared with a group's most asked question alone, so that a chain of near matches cannot drift.
    """
    leader_of: dict[Words, Words] = {}
    by_pair: dict[int, tuple[Words, ...]] = {}
    for asked in most_asked_first:
        pairs, own = _blocking_keys(asked, singletons), set(asked)
        leader, best = asked, SIMILARITY_THRESHOLD
        for candidate in chain.from_iterable(filter(None, map(by_pair.get, pairs))):
            if (similarity := _jaccard(own, candidate)) > best:
                leader, best = candidate, similarity
        if leader is asked:
            for pair in pairs:
                by_pair[pair] = (*by_pair.get(pair, ()), asked)[:MAX_GROUPS_PER_PAIR]
        leader_of[asked] = leader
    return leader_of


def _blocking_keys(words: Words, singletons: int) -> list[int]:
    """Return hashed pairs of a question's rarest words, by which candidate clusters are looked up.

    A similar question has one of these among its own, as the two rarest words that both hold come this early. Single
    words would not do: the more questions there are, the more groups each word leads to.
    """
    most_unshared = len(words) - int(SIMILARITY_THRESHOLD * len(words)) - 1
    early = [word for word in words[: most_unshared + 2] if word >= singletons]
    return list(map(hash, combinations(early[:MAX_BLOCKING_WORDS], 2)))


def _term(packages: Collection[str], token: str) -> str:
    """Return the search term for `token`, or an empty string for a stop word or a package's name."""
    return "" if is_stop_word(token) or normal_name(token) in packages else whole(token.lower()) or token.lower()


def _jaccard(one: set[int], other: Words) -> float:
    shared = len(one.intersection(other))
    return shared / (len(one) + len(other) - shared)
