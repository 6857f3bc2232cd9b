"""What a package itself says of a change: the replacement that it advises, and the lines to cite in each release."""

import re
from typing import NamedTuple

from sempkg_agent.check.attribution import is_about, subject_of_entry
from sempkg_agent.check.verdicts import Verdict, subject_of
from sempkg_agent.contract.changes import Change
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff.changelog import summarize
from sempkg_agent.diff.citing import cite, cite_notice
from sempkg_agent.diff.deprecation import ADVISES
from sempkg_agent.diff.differ import Differ
from sempkg_agent.diff.files import File
from sempkg_agent.diff.holder_advice import holder_advice
from sempkg_agent.diff.resolver import Found

MAX_FILES_SEARCHED = 30

_IS_COMPUTED = re.compile(r"""["'] \+ | \+ ["']""")  # a message that the code puts together
_TELLS_OF_A_BREAK = re.compile(r"\b(?:remov|deprecat|drop|no longer|renam|replac|moved|break)", re.IGNORECASE)
_TELLS_OF_A_REMOVAL = re.compile(r"^\W*(?:remove|drop)|\b(?:is|are|was|were|been) (?:now )?removed", re.IGNORECASE)


class Advice(NamedTuple):
    replacement: str | None
    old: Excerpt | None
    new: Excerpt | None
    confirms_removal: bool = False
    """Whether the changelog says that a name is gone, where the code left that open."""


def advice_on(verdict: Verdict, differ: Differ) -> Advice:
    """Return the advice of a deprecation, else of the changelog, else of the new version's code.

    Failing those, a name that is gone or deprecated gets the changelog's advice for its whole module or class.
    """
    api, new = verdict.api, verdict.api.new
    entries = _changelog_entries(verdict, differ)
    texts = (*map(summarize, _notices(verdict)), *(entry.summary for entry in entries if _opens_with(entry, verdict)))
    replacement = next((text for text in texts if ADVISES.search(text) and not _IS_COMPUTED.search(text)), None)
    if isinstance(new, Found):
        if verdict.notice and not (replacement or verdict.keyword) and (entry := holder_advice(api.name, differ)):
            return Advice(entry.summary, api.old.excerpt, entry.new)
        return Advice(replacement, api.old.excerpt, cite_notice(verdict.notice) if verdict.notice else new.excerpt)
    is_confirmed = verdict.is_unconfirmed_removal and any(_TELLS_OF_A_REMOVAL.search(each.summary) for each in entries)
    message, place = (None, None) if replacement else _message(api.old, differ) or _moved(api.old, differ)
    if not (replacement or message) and (entry := holder_advice(api.name, differ)):
        return Advice(entry.summary, api.old.excerpt, entry.new, is_confirmed)
    holder = api.parent.new.excerpt if api.parent and isinstance(api.parent.new, Found) else None
    cited = [*(entry.new for entry in entries), place, holder]
    return Advice(replacement or message, api.old.excerpt, next(filter(None, cited), None), is_confirmed)


def _notices(verdict: Verdict) -> list[str]:
    """Return what the code of either version says about this name or keyword."""
    if verdict.notice:
        return [verdict.notice.reason]
    old, new, keyword = verdict.api.old, verdict.api.new, verdict.keyword
    if not keyword:
        return [each.reason for each in old.notices if each.is_total]
    refusals = [each.refused.get(keyword, "") for each in new.signatures] if isinstance(new, Found) else []
    return [*refusals, *(each.reason for each in old.notices if re.search(rf"\b{keyword}\b", subject_of(each.reason)))]


def _changelog_entries(verdict: Verdict, differ: Differ) -> list[Change]:
    """Return the entries between the two versions that tell of this very change."""
    return [
        entry
        for entry in differ.changelog
        if entry.new
        and _TELLS_OF_A_BREAK.search(f"{entry.new.symbol} {entry.summary}")
        and is_about(subject_of_entry(entry.new.snippet), verdict)
    ]


def _opens_with(entry: Change, verdict: Verdict) -> bool:
    """Return whether an entry's summary, which is only its beginning, tells of this change too."""
    return bool(entry.new and is_about(summarize(subject_of_entry(entry.new.snippet)), verdict))


def _message(old: Found, differ: Differ) -> tuple[str, Excerpt] | None:
    """Return a string in the new version's code that says where a removed name went, as an error's message does."""
    pattern = re.compile(
        rf"""(["'])(`?{re.escape(old.name)}\b`? (?:has|was|is) [^\n]*?(?:moved|renamed|replaced).*?)\1"""
    )
    code = {path for paths in differ.resolvers[1].files.values() for path in paths}
    for path in filter(code.__contains__, differ.new.texts.containing(old.name, MAX_FILES_SEARCHED)):
        document = differ.new.document(path)
        if found := pattern.search(document.text):
            line = document.text.count("\n", 0, found.start()) + 1
            return summarize(found[2]), File(differ.new, document).cite(line, line)
    return None


def _moved(old: Found, differ: Differ) -> tuple[str | None, Excerpt | None]:
    """Return where the one public definition of a removed top-level name now is."""
    if not (was := old.definition) or was.owner:
        return None, None
    resolver = differ.resolvers[1]
    api = resolver.python_api if old.api is differ.resolvers[0].python_api else resolver.ecma_api
    found = [
        each
        for each in api.named(was.symbol.name)
        if not each.owner and api.is_public(each.module) and each.symbol.kind == was.symbol.kind
    ]
    if len(found) != 1:
        return None, None
    return f"`{api.label(found[0].module, found[0].name)}` has that name now.", cite(found[0])
