"""Finding the changelog's advice for a name in an entry that retires its whole module or class."""

import re

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.contract.changes import Change
from sempkg_agent.diff.changelog import summarize
from sempkg_agent.diff.deprecation import ADVISES
from sempkg_agent.diff.differ import Differ
from sempkg_agent.retrieval.roles import Role, role_of

_HOLDER = r"(?:the )?(?:(?:entire|whole|deprecated) )*`(?P<holder>[\w.$]+)`(?: (?P<kind>module|package|class))?"
_CLAUSE_ENDS = r"(?=[.;] |,? (?:use|in favou?r of|except(?: for)?(?: the)? `))"
_RETIREMENTS = [
    re.compile(rf"[\W\d_]*?{wording}", re.IGNORECASE)
    for wording in (
        rf"(?:deprecate[ds]?|remove[ds]?|drop(?:s|ped)?) {_HOLDER}{_CLAUSE_ENDS}",
        rf"{_HOLDER} (?:is|was|has been) (?:now )?(?:deprecated|removed)"
        rf"(?: and will be removed[\w. ]*?)?{_CLAUSE_ENDS}",
    )
]


def holder_advice(dotted_name: str, differ: Differ) -> Change | None:
    """Return the entry that deprecates or removes the nearest module or class around a name, and advises another.

    An entry that writes the name itself may make an exception of it, and so does not count.
    """
    steps = dotted_name.split(".")
    retirements = [
        (found, entry)
        for entry in differ.changelog
        if entry.new and ADVISES.search(entry.summary)
        for pattern in _RETIREMENTS
        if (found := pattern.match(summarize(entry.new.snippet))) and ADVISES.search(found.string, found.end())
    ]
    for depth in reversed(range(1, len(steps))):
        inner = re.compile(rf"(?<![\w$]){re.escape(steps[depth])}(?![\w$])")
        for found, entry in retirements:
            if entry.new and _is_meant(steps[:depth], found, differ.old):
                return None if inner.search(entry.new.snippet) else entry
    return None


def _is_meant(holder: list[str], retirement: re.Match[str], bundle: Bundle) -> bool:
    """Return whether an entry's subject is this module or class, and cannot be a namesake."""
    written, kind = retirement["holder"].split("."), retirement["kind"]
    if written[-1] != holder[-1]:
        return False
    if written in (holder, holder[1:]) and (len(written) > 1 or kind in ("module", "package")):
        return True
    named = (each for each in bundle.graph.named(holder[-1]) if role_of(each.file, "code") is Role.CODE)
    files = {each.file for each in named if each.kind == "class"}
    return len(files) == 1 and set(written[:-1]) <= set(re.findall(r"\w+", min(files)))
