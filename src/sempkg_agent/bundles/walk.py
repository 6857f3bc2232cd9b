"""Listing the files of a folder, subject to `.gitignore` and to include and exclude patterns."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from sempkg_agent.bundles.corpus_file import Recipe
from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.secrets import is_credential_file
from sempkg_agent.errors import SourceError, UsageError

MAX_FILES = 200_000

_TOOL_FOLDERS = GitIgnoreSpec.from_lines(
    [".git", ".hg/", ".svn/", ".sempkg/", ".venv/", ".tox/", ".*_cache/", "__pycache__/", "node_modules/"]
)


class _IgnoreRules:
    """Gitignore patterns, matched one entry at a time in a walk that never enters an ignored folder.

    pathspec's own sets match whole paths: for them `data/**` takes the folder too, so that `!data/keep` is never met.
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
        """Return whether the last line that matches `path` ignores it, or None if none does.

        `path` has no trailing slash.
        """
        for regex, only_folders, ignores in reversed(self._rules):
            # A group matches where the line names only a folder above.
            if (is_folder or not only_folders) and (match := regex.search(path)) and not match.lastgroup:
                return ignores
        return None


_IgnoreFiles = tuple[tuple[Path, _IgnoreRules], ...]
"""The `.gitignore` files in force, each with its folder, innermost first."""


@dataclass(frozen=True)
class Skipped:
    """A file, or a whole folder if `path` ends in a slash, that was left out."""

    path: str
    reason: str


class Walk:
    """The files under `root`, by their paths from there, and all that was passed over. Links are never followed."""

    def __init__(self, root: Path, recipe: Recipe, *, gitignore: bool) -> None:
        self._root = root
        self._include = GitIgnoreSpec.from_lines(_globs(recipe.include)) if recipe.include else None
        self._exclude = _IgnoreRules(_globs(recipe.exclude))
        self.allows_secrets = path_matcher(recipe.allow_secrets)
        self._gitignore = gitignore
        self.files: dict[str, Path] = {}
        self.skipped: list[Skipped] = []
        if root.is_file():
            self.files[root.name] = root
            return
        pending = [(root, _inherited_rules(root) if gitignore else ())]
        while pending:
            pending += self._visit(*pending.pop())
        self.files = dict(sorted(self.files.items()))

    def _visit(self, folder: Path, rules: _IgnoreFiles) -> Iterator[tuple[Path, _IgnoreFiles]]:
        """Take the files in `folder`, and yield the folders to visit next."""
        prefix = "" if folder == self._root else f"{folder.relative_to(self._root).as_posix()}/"
        try:
            entries = list(os.scandir(folder))
            rules = _rules_in(folder) + rules if self._gitignore else rules
        except OSError as error:
            self.skipped.append(Skipped(prefix, f"unreadable: {error.strerror}"))
            return
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = prefix + os.fsencode(entry.name).decode(errors="replace") + "/" * is_folder
            if reason := self._skip_reason(entry, path, rules):
                self.skipped.append(Skipped(path, reason))
            elif is_folder:
                yield Path(entry), rules
            else:
                self.files[path] = Path(entry)
        if len(self.files) > MAX_FILES:
            raise SourceError(f"{self._root} holds over {MAX_FILES:,} files. Narrow it with --include or --exclude.")

    def _skip_reason(self, entry: os.DirEntry[str], path: str, rules: _IgnoreFiles) -> str | None:
        is_folder = path.endswith("/")
        if entry.is_symlink():
            return "a link"
        if not is_folder and not entry.is_file():
            return "not a regular file"
        if "\ufffd" in path:
            return "its name is not UTF-8"
        if _TOOL_FOLDERS.match_file(path):
            return "a tool's folder"
        if entry.name.startswith("~$"):
            return "an office program's lock file"
        if not is_folder and is_credential_file(path) and not self.allows_secrets(path):
            return "may hold secrets"
        if self._exclude.ignores(path.removesuffix("/"), is_folder):
            return "excluded"
        if self._include and not is_folder and not self._include.match_file(path):
            return "not included"
        return "in .gitignore" if _is_ignored(Path(entry), is_folder, rules) else None


def files_in_unignored_folders(root: Path) -> Iterator[Path]:
    """Yield every file under `root`, ignored or not, but none in a hidden or ignored folder or an environment."""
    pending = [(root, _inherited_rules(root))]
    while pending:
        folder, rules = pending.pop()
        _, folders, files = next(os.walk(folder), ("", [], []))
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            continue
        yield from map(folder.joinpath, files)
        rules = _rules_in(folder) + rules
        inner = (folder / name for name in folders if not (name[0] == "." or _TOOL_FOLDERS.match_file(f"{name}/")))
        pending += [(each, rules) for each in inner if not (each.is_symlink() or _is_ignored(each, True, rules))]


def path_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Return a test for whether a path matches the operator's patterns."""
    return GitIgnoreSpec.from_lines(_globs(patterns)).match_file


def _globs(patterns: Sequence[str]) -> list[str]:
    """Convert the operator's patterns to lines of a `.gitignore`."""
    lines = [pattern.replace("\\", "/").removeprefix("./") for pattern in patterns]
    try:
        GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise UsageError(f"{error}. Write patterns of paths like the lines of a .gitignore.") from None
    return lines


def _rules_in(folder: Path) -> _IgnoreFiles:
    """Return the rules of the folder's `.gitignore`, and at the top of a repository git's other lists too."""
    files = [] if (folder / ".gitignore").is_symlink() else [folder / ".gitignore"]
    files += _exclude_files(folder) if (folder / ".git").exists() else []
    return tuple((folder, _IgnoreRules(decode(file.read_bytes()).split("\n"))) for file in files if file.is_file())


def _exclude_files(repository: Path) -> list[Path]:
    """Return the repository's own list of exclusions, then the user's."""
    from sempkg_agent.bundles.sources.programs import git  # the sources import this module

    own = repository / ".git/info/exclude"
    users = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore").expanduser()
    with suppress(SourceError):  # without git, the usual places stand
        own = repository / git(repository, "rev-parse", "--git-path", "info/exclude")
        users = repository / git(repository, "config", "--path", "--default", str(users), "core.excludesFile")
    return [own, users]


def _inherited_rules(root: Path) -> _IgnoreFiles:
    """Return the rules above `root` in its repository, unless they ignore `root`, which was asked for by name."""
    rules: _IgnoreFiles = ()
    for below, folder in zip((root, *root.parents), root.parents, strict=False):
        if (below / ".git").exists():
            return () if _is_ignored(root, True, rules) else rules
        rules += _rules_in(folder)
    return ()


def _is_ignored(path: Path, is_folder: bool, rules: _IgnoreFiles) -> bool:
    for folder, spec in rules:
        is_ignored = spec.ignores(path.relative_to(folder).as_posix(), is_folder)
        if is_ignored is not None:
            return is_ignored
    return False
