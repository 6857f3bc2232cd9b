"""Finding the installed packages, and the releases, that a prompt names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from sempkg_agent.bundles.names import normal_name, normal_version

MAX_NUMBERS = 32  # any more are pasted data, and each would be tried against every package

_REST = r"(?:[\w.+-]{0,100}\w)?"
_MARK = r"(?:version\s+|v)"
_DOTTED = rf"\d+\.[\dx]{_REST}"
_FLAGS = re.VERBOSE | re.IGNORECASE | re.ASCII  # Chinese and Japanese put no space around a Latin name

_NAMELESS = re.compile(rf"(?:^|\b(?:in|for|on|with)\s+) {_MARK} (\d{_REST}) (?![\w.+-]*\s+of\b)", _FLAGS)
# A number after any other word is that word's version, as in "Python 3.1", and one before a unit is an amount.
_BARE = re.compile(
    rf"""(?: ^ | (?: [(,→–] | [-=]+> | (?<=\s)- ) \s* | \bvs\.\s*
          | \b (?:between|from|to|and|or|vs|versus|in|on|with|under|since|than|against|compare|comparing|did|does) \s+ )
        (?:(?:{_MARK}|versions\s+|releases?\s+) (?P<marked>\d{_REST}) | (?P<plain>{_DOTTED}|\d{{1,3}}))
        (?! [\w.+-]*\w | \s*(?:%|(?:m?s|secs?|(?:milli)?seconds?|minutes?|hours?|days?|[kmg]i?b|times)\b) )""",
    _FLAGS,
)


class Mention(NamedTuple):
    """A span of a prompt that names a package, a release or both."""

    start: int
    end: int
    name: str | None
    """None in "in version 2.2"."""
    release: str | None
    is_clear: bool
    """Whether it can only be a choice of package, and not a word, or a word and a count."""


def mentions(prompt: str, names: Iterable[str]) -> Iterator[Mention]:
    """Yield the mentions in `prompt` of the packages `names` and of releases. Those with a name come first."""
    if not prompt.isascii():
        prompt = "".join(unicodedata.normalize("NFKD", letter)[0] for letter in prompt)  # of the same length
    for match in _pattern(frozenset(names)).finditer(prompt):
        release = next(filter(None, match.group("pinned", "after", "bracketed", "before", "count")), None)
        is_clear = bool(match["at"] or (release and release != match["count"]))
        yield Mention(*match.span(), normal_name(match["name"]), release and normal_version(release), is_clear)
    for match in _NAMELESS.finditer(prompt):
        yield Mention(*match.span(), None, match[1], is_clear=False)


def bare_releases(prompt: str) -> list[Mention]:
    """Return numbers that may be releases though no name stands before them, as both do in "from 2.2 to 3.1"."""
    return [
        Mention(*match.span(), None, match["marked"] or match["plain"], is_clear=bool(match["marked"]))
        for match in islice(_BARE.finditer(prompt), MAX_NUMBERS)
    ]


@lru_cache(maxsize=256)
def _pattern(names: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(names, key=len, reverse=True)
    joined = [name.replace("-", "[-_./]+") for name in longest_first]
    spaced = [name.replace("-", "[ ]") + rf"(?=\s+{_MARK}?\d+\.)" for name in longest_first if "-" in name]
    return re.compile(
        rf"""(?<![\w@./-]) (?:{_MARK} (?P<before>\d{_REST}) \s+of\s+)?
        (?P<at>@)? (?P<name>{"|".join(spaced + joined) or "(?!)"})
        (?: (?: @[~^]? | [=~]= | [ ][=~]=[ ]?(?=\d) ) (?P<pinned>\w(?:[\w.+!-]*\w)?)
          | (?: \s+{_MARK} | (?:\s+|-)(?={_DOTTED}) | \s+(?=\d\d?\s*(?:[?!]|[.,:;](?!\d)|$)) ) (?P<after>\d{_REST})
          | \s+ \( {_MARK}? (?P<bracketed>{_DOTTED}) \)
          | \s+ (?P<count>\d+) (?![\w.,:-])
          | (?![./-]*\w)
        )""",
        _FLAGS,
    )
