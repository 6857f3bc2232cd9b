"""Reading the files to check from this machine's disk. No transport that is open to a network calls it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.names import first_few
from sempkg_agent.bundles.walk import files_in_unignored_folders
from sempkg_agent.check import MAX_FILE_CHARS, MAX_PATHS_NAMED
from sempkg_agent.check.program import is_checked
from sempkg_agent.contract.checks import MAX_FILES
from sempkg_agent.errors import UsageError

_HOLDS_CODE = (".ipynb", ".vue", ".svelte", ".astro", ".pyx")  # which the check names as not read


@dataclass
class Sources:
    """Files by their paths from the current folder."""

    texts: dict[str, str] = field(default_factory=dict)
    short_names: dict[str, str] = field(default_factory=dict)
    """Each one's path from the folder that it was found in."""
    warnings: list[str] = field(default_factory=list)


def read_sources(paths: Iterable[Path]) -> Sources:
    """Read those files, and the code in those folders, except in hidden and ignored folders and environments."""
    sources, unread = Sources(), []
    for given in (path.expanduser() for path in paths):
        if not given.exists():
            raise UsageError(f"There is no file or folder at {given}. Give the path of your code.")
        root = given.resolve() if given.is_dir() else given.parent.resolve()
        for file in _code_in(root) if given.is_dir() else [root / given.name]:
            path = _from_here(file)
            sources.short_names[path] = _printable(file.relative_to(root).as_posix())
            try:
                with file.open("rb") as stream:
                    sources.texts[path] = decode(stream.read(4 * MAX_FILE_CHARS + 1)) if is_checked(path) else ""
            except OSError:
                unread.append(path)
            if len(sources.texts) > MAX_FILES:
                raise UsageError(f"There are over {MAX_FILES:,} files. Check a part of them at a time.")
    if unread:
        sources.warnings.append(f"Could not be opened: {first_few(unread, MAX_PATHS_NAMED)}. Check their permissions.")
    return sources


def _code_in(folder: Path) -> list[Path]:
    files = files_in_unignored_folders(folder)
    return [file for file in files if (is_checked(file.name) or file.suffix.lower() in _HOLDS_CODE) and file.is_file()]


def _from_here(file: Path) -> str:
    return _printable(Path(os.path.relpath(file) if file.anchor == Path.cwd().anchor else file).as_posix())


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
