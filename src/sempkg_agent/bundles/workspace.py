"""The folder that holds a corpus, and atomic changes to it.

Writers hold a lock, and build in a scratch folder. Only the few renames that put the result in place exclude readers. A
bundle that is being replaced waits in `retired/`, from where the next process restores it if the writer was killed.
"""

import atexit
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

from sempkg_agent.bundles.bundle import Bundle, sort_bundles
from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.corpus_file import CorpusFile, Entry
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.manifest import MANIFEST, is_ours
from sempkg_agent.bundles.names import Key, normal_name, version_label
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sempkg_file import SempkgFile, read_sempkg_file
from sempkg_agent.errors import WorkspaceError


class Workspace:
    """Opens, installs and removes the bundles under one root folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.corpus_path = self.root / "corpus.toml"
        self.data = self.root / ".sempkg"
        self._bundles = self.data / "bundles"
        self._retired = self.data / "retired"
        self.caches = self.data / "cache"
        self._scratch = self.data / "scratch"

    @property
    def indexes(self) -> Path:
        """The folder of the indexes.

        Even reading one takes a lock there, so a read-only workspace gives a temporary copy.
        """
        return _private_copy(self.data / "index") if self._is_read_only() else self.data / "index"

    def corpus_file(self) -> CorpusFile:
        return CorpusFile(self.corpus_path)

    def open_bundles(self) -> tuple[list[Bundle], list[str]]:
        """Return every usable bundle, and a warning for each one that is not."""
        if not self.root.is_dir():
            raise WorkspaceError(f"There is no workspace at {self.root}. Check the path, or `add` a source to it.")
        bundles, warnings = [], []
        with self._wrap_errors(), self._swap_lock():
            try:
                sempkg = read_sempkg_file(self.root)
            except WorkspaceError as error:
                sempkg = SempkgFile()
                warnings.append(str(error))
            entries, sempkg_bundles = self.corpus_file().entries, self.sempkg_bundles(sempkg)
            for key in sorted(entries.keys() | sempkg_bundles.keys()):
                try:
                    if folder := sempkg_bundles.get(key):
                        dependency = sempkg.dependency(key[0])
                        card = Card(description=dependency.description).overridden_by(entries.get(key, Card()))
                        bundles.append(Bundle(folder, *key, card, self.indexes, dependency))
                    elif self.bundle_dir(key).exists():
                        bundles.append(Bundle(self.bundle_dir(key), *key, entries[key], self.indexes))
                    else:
                        warnings.append(f"{'@'.join(key)} is in corpus.toml but not built. Run `sempkg-agent sync`.")
                except DamagedError as error:
                    fix = f"As sempkg installed it, install it again with sempkg or delete {sempkg_bundles.get(key)}."
                    warnings.append(f"The bundle {error.problem}. {fix}" if key in sempkg_bundles else str(error))
                except WorkspaceError as error:
                    warnings.append(str(error))
        return sort_bundles(bundles), warnings

    def bundle_dir(self, key: Key) -> Path:
        """Return the folder for the bundle of that name and version."""
        return self._bundles.joinpath(*key)

    def managed_keys(self) -> list[Key]:
        """Return the bundles that we put in place, whether or not they are still listed."""
        return [(folder.parent.name, folder.name) for folder in sorted(self._bundles.glob("*/*/")) if is_ours(folder)]

    def sempkg_bundles(self, sempkg: SempkgFile | None = None) -> dict[Key, Path]:
        """Return the folders of the bundles that sempkg installed.

        Those in its global store are included if `sempkg` asks for them.
        """
        required_keys = sempkg.required_keys() if sempkg else set()
        global_store = Path("~/.sempkg/bundles").expanduser() if required_keys else None
        in_global_store = {
            key: folder for key, folder in _installed_by_sempkg(global_store) if not self.bundle_dir(key).exists()
        }
        return {key: in_global_store[key] for key in in_global_store.keys() & required_keys} | dict(
            _installed_by_sempkg(self._bundles)
        )

    @contextmanager
    def write_lock(self, progress: Progress = silent) -> Iterator[Path]:
        """Hold the write lock, and yield an empty scratch folder. Call `install` and `uninstall` inside."""
        with self._wrap_errors():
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
            self._retire(entry.key)
            _move(built, self.bundle_dir(entry.key))

    def uninstall(self, keys: Iterable[Key]) -> None:
        """Remove bundles from `corpus.toml`, and delete those that sempkg did not install."""
        corpus, keys = self.corpus_file(), list(keys)
        for key in keys:
            corpus.remove(key)
        with self._replacing(corpus):
            for key in set(keys) - self.sempkg_bundles().keys():
                self._retire(key)

    def swap(self, key: Key, built: Path | None) -> None:
        """Replace a bundle with the folder `built`, or with nothing, and leave `corpus.toml` as it is."""
        with self._swap_lock():
            self._retire(key)
            if built:
                _move(built, self.bundle_dir(key))
            shutil.rmtree(self._retired, ignore_errors=True)

    def _is_read_only(self) -> bool:
        return self.data.exists() and not os.access(self.data, os.W_OK)

    def _retire(self, key: Key) -> None:
        if self.bundle_dir(key).exists():
            _move(self.bundle_dir(key), self._retired.joinpath(*key))

    @contextmanager
    def _replacing(self, corpus: CorpusFile) -> Iterator[None]:
        """Move bundles inside this block; `corpus` takes effect after it. It is written first, as space may run out."""
        temporary = self._scratch / "corpus.toml"
        with temporary.open("w", encoding="utf-8") as stream:
            stream.write(corpus.dumps())
            stream.flush()
            os.fsync(stream.fileno())
        with self._swap_lock():
            yield
            shutil.move(temporary, self.corpus_path.resolve())
            shutil.rmtree(self._retired, ignore_errors=True)

    @contextmanager
    def _swap_lock(self) -> Iterator[None]:
        """Hold the lock that keeps bundles in place, after undoing any replacement that was interrupted."""
        if not self.data.exists() or self._is_read_only():
            yield
            return
        with FileLock(self.data / "swap.lock"):
            for retired in list(self._retired.glob("*/*")):
                key = retired.parent.name, retired.name
                if key in self.corpus_file().entries and not self.bundle_dir(key).exists():
                    _move(retired, self.bundle_dir(key))
            shutil.rmtree(self._retired, ignore_errors=True)
            yield

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise WorkspaceError(
                f"Could not use the workspace {self.root}: {error}. Check its free space and permissions."
            ) from None


def _installed_by_sempkg(store: Path | None) -> Iterator[tuple[Key, Path]]:
    for folder in sorted(store.glob("*/*/")) if store else ():
        name = normal_name(folder.parent.name)
        if name and (folder / MANIFEST).exists() and not is_ours(folder):
            yield (name, version_label(folder.name)), folder


@cache
def _private_copy(folder: Path) -> Path:
    """Return a writable copy that lasts as long as this process."""
    copy = Path(mkdtemp(prefix="sempkg-agent-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    for file in filter(Path.is_file, folder.rglob("*")):
        target = copy / file.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return copy


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
