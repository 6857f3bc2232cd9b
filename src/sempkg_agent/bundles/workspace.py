"""The folder that holds a corpus, and changes to it that are whole or not at all.

Writers take turns, and build in a scratch folder. Only the few renames that put the result in place exclude readers.
A bundle that is being replaced waits in `retired/`, from where the next process restores it if the writer was killed.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from sempkg_agent.bundles.bundle import Bundle, in_order
from sempkg_agent.bundles.corpus_file import CorpusFile, Entry
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.errors import WorkspaceError


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.corpus_path = self.root / "corpus.toml"
        self.data = self.root / ".sempkg"
        self.indexes = self.data / "index"
        self._bundles = self.data / "bundles"
        self._retired = self.data / "retired"
        self._scratch = self.data / "scratch"

    def corpus_file(self) -> CorpusFile:
        return CorpusFile(self.corpus_path)

    def open_bundles(self) -> tuple[list[Bundle], list[str]]:
        """Every usable bundle, and a warning for each one that is not."""
        if not self.root.is_dir():
            raise WorkspaceError(f"There is no workspace at {self.root}. Check the path, or `add` a source to it.")
        bundles, warnings = [], []
        with self._reporting_faults(), self._steady():
            for entry in self.corpus_file().entries.values():
                folder = self._bundles.joinpath(*entry.key)
                if not folder.exists():
                    warnings.append(f"{entry.name}@{entry.version} is in corpus.toml but not built. Add its source.")
                    continue
                try:
                    bundles.append(Bundle(folder, *entry.key, overrides=entry))
                except WorkspaceError as error:
                    warnings.append(str(error))
        return in_order(bundles), warnings

    @contextmanager
    def writing(self, progress: Progress = silent) -> Iterator[Path]:
        """Be the only writer, and yield an empty scratch folder. `install` and `uninstall` belong inside."""
        with self._reporting_faults():
            self.data.mkdir(parents=True, exist_ok=True)
            progress("Waiting for other changes to this workspace", 0, None)
            with FileLock(self.data / "write.lock"):
                shutil.rmtree(self._scratch, ignore_errors=True)
                self._scratch.mkdir()
                try:
                    yield self._scratch
                finally:
                    shutil.rmtree(self._scratch, ignore_errors=True)

    def install(self, entry: Entry, built: Path) -> None:
        """List `entry` in `corpus.toml`, and move the folder `built` into its place."""
        corpus = self.corpus_file()
        corpus.put(entry)
        with self._replacing(corpus):
            home, retired = self._bundles.joinpath(*entry.key), self._retired.joinpath(*entry.key)
            if home.exists():
                _move(home, retired)
            _move(built, home)

    def uninstall(self, keys: Iterable[tuple[str, str]]) -> None:
        corpus, keys = self.corpus_file(), list(keys)
        for key in keys:
            corpus.remove(key)
        with self._replacing(corpus):
            for key in keys:
                if (home := self._bundles.joinpath(*key)).exists():
                    _move(home, self._retired.joinpath(*key))

    @contextmanager
    def _replacing(self, corpus: CorpusFile) -> Iterator[None]:
        """Move bundles inside this block; `corpus` takes effect after it. It is written first, as space may run out."""
        draft = self._scratch / "corpus.toml"
        with draft.open("w", encoding="utf-8") as stream:
            stream.write(corpus.dumps())
            stream.flush()
            os.fsync(stream.fileno())
        with self._steady():
            yield
            shutil.move(draft, self.corpus_path.resolve())
            shutil.rmtree(self._retired, ignore_errors=True)

    @contextmanager
    def _steady(self) -> Iterator[None]:
        """Hold the bundles still, after undoing any replacement that was cut short."""
        if not self.data.exists():
            yield
            return
        with FileLock(self.data / "swap.lock"):
            for retired in list(self._retired.glob("*/*")):
                key = retired.parent.name, retired.name
                if key in self.corpus_file().entries and not self._bundles.joinpath(*key).exists():
                    _move(retired, self._bundles.joinpath(*key))
            shutil.rmtree(self._retired, ignore_errors=True)
            yield

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise WorkspaceError(
                f"Could not use the workspace {self.root}: {error}. Check its free space and permissions."
            ) from None


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
