"""Grouping questions that ask the same in other words, in time proportional to their number."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from sempkg_agent.bundles.names import normal_name
from sempkg_agent.retrieval.terms import is_stop_word, tokens, whole

# Of the words in either question, more than this share must stand in both. At exactly half,
# "configure a Kafka consumer" would join "configure a Redis consumer".
SHARED = 0.5
LOOKED_UP_WORDS = 6  # a question's rarest words find the groups that it may join
GROUPS_FOR_A_WORD = 8  # and each word remembers only the first that it stood in

Words = frozenset[str]


def group_alike(questions: Sequence[str], packages: Collection[str] = ()) -> list[list[int]]:
    """The positions of each group's questions. Naming one of `packages` does not make two questions alike."""
    words = {question: _words(question, packages) for question in set(questions)}
    positions: defaultdict[Words, list[int]] = defaultdict(list)
    for position, question in enumerate(questions):
        positions[words[question]].append(position)
    frequency = Counter(word for each in positions for word in each)
    groups: dict[Words, list[int]] = {}
    leaders: defaultdict[str, list[Words]] = defaultdict(list)
    # Each is compared with a group's most asked question alone, so that a chain of near matches cannot drift.
    for asked in sorted(positions, key=lambda each: -len(positions[each])):
        rarest = sorted(asked, key=lambda word: (frequency[word] == 1, frequency[word], word))[:LOOKED_UP_WORDS]
        likeness = {leader: _likeness(asked, leader) for word in rarest for leader in leaders[word]}
        leader = max(likeness, key=likeness.__getitem__, default=asked)
        if likeness.get(leader, 0) <= SHARED:
            leader = asked
            for word in (word for word in asked if len(leaders[word]) < GROUPS_FOR_A_WORD):
                leaders[word].append(asked)
        groups.setdefault(leader, []).extend(positions[asked])
    return [sorted(group) for group in groups.values()]


def _words(question: str, packages: Collection[str]) -> Words:
    own = (word.lower() for word in tokens(question) if not is_stop_word(word) and normal_name(word) not in packages)
    return frozenset(whole(word) or word for word in own) or frozenset([question.casefold()])


def _likeness(one: Words, other: Words) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)
