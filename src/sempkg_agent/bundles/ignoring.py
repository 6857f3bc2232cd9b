"""The lines of a `.gitignore`, applied as git applies them."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


class IgnoreRules:
    """Judges one entry at a time, of a walk that never enters an ignored folder.

    pathspec's own sets judge whole paths: for them `data/**` takes the folder too, so that `!data/keep` is never met.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in lines:
            only_folders = line.rstrip().endswith("/")
            with suppress(ValueError, re.error):  # in git, a malformed line matches nothing
                regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(line.rstrip()[:-1] if only_folders else line)
                if regex:
                    self._rules.append((re.compile(regex), only_folders, bool(ignores)))

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """What the last line that names `path` says, if one does. `path` has no slash at its end."""
        for regex, only_folders, ignores in reversed(self._rules):
            # A group matches where the line names only a folder above.
            if (is_folder or not only_folders) and (match := regex.search(path)) and not match.lastgroup:
                return ignores
        return None
