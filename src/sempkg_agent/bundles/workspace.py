"""The folder that holds a corpus, and changes to it that are whole or not at all.

Writers take turns, and build in a scratch folder. Only the few renames that put the result in place exclude readers.
A bundle that is being replaced waits in `retired/`, from where the next process restores it if the writer was killed.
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

from sempkg_agent.bundles.bundle import Bundle, in_order
from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.corpus_file import CorpusFile, Entry
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.manifest import MANIFEST, is_ours
from sempkg_agent.bundles.names import Key, normal_name, version_label
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sempkg_file import SempkgFile, read_sempkg_file
from sempkg_agent.errors import WorkspaceError


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.corpus_path = self.root / "corpus.toml"
        self.data = self.root / ".sempkg"
        self._bundles = self.data / "bundles"
        self._retired = self.data / "retired"
        self._scratch = self.data / "scratch"

    @property
    def indexes(self) -> Path:
        """Even reading an index takes a lock in its folder, so a read-only workspace lends a copy of them."""
        return _private_copy(self.data / "index") if self._is_read_only() else self.data / "index"

    def corpus_file(self) -> CorpusFile:
        return CorpusFile(self.corpus_path)

    def open_bundles(self) -> tuple[list[Bundle], list[str]]:
        """Every usable bundle, and a warning for each one that is not."""
        if not self.root.is_dir():
            raise WorkspaceError(f"There is no workspace at {self.root}. Check the path, or `add` a source to it.")
        bundles, warnings = [], []
        with self._reporting_faults(), self._steady():
            try:
                sempkg = read_sempkg_file(self.root)
            except WorkspaceError as error:
                sempkg = SempkgFile()
                warnings.append(str(error))
            entries, adopted = self.corpus_file().entries, self.adopted(sempkg)
            for key in sorted(entries.keys() | adopted.keys()):
                try:
                    if folder := adopted.get(key):
                        dependency = sempkg.dependency(key[0])
                        card = Card(description=dependency.description).overridden_by(entries.get(key, Card()))
                        bundles.append(Bundle(folder, *key, card, self.indexes, dependency))
                    elif self.home(key).exists():
                        bundles.append(Bundle(self.home(key), *key, entries[key], self.indexes))
                    else:
                        warnings.append(f"{'@'.join(key)} is in corpus.toml but not built. Run `sempkg-agent sync`.")
                except DamagedError as error:
                    cure = f"As sempkg installed it, install it again with sempkg or delete {adopted.get(key)}."
                    warnings.append(f"The bundle {error.problem}. {cure}" if key in adopted else str(error))
                except WorkspaceError as error:
                    warnings.append(str(error))
        return in_order(bundles), warnings

    def home(self, key: Key) -> Path:
        """Where we keep the bundle of that name and version."""
        return self._bundles.joinpath(*key)

    def ours(self) -> list[Key]:
        """The bundles that we put in place, whether or not they are still listed."""
        return [(folder.parent.name, folder.name) for folder in sorted(self._bundles.glob("*/*/")) if is_ours(folder)]

    def adopted(self, sempkg: SempkgFile | None = None) -> dict[Key, Path]:
        """The folders of the bundles that sempkg installed: here, and in its global store if `sempkg` asks for them."""
        wanted = sempkg.wanted() if sempkg else set()
        shared = Path("~/.sempkg/bundles").expanduser() if wanted else None
        elsewhere = {key: folder for key, folder in _installed_by_sempkg(shared) if not self.home(key).exists()}
        return {key: elsewhere[key] for key in elsewhere.keys() & wanted} | dict(_installed_by_sempkg(self._bundles))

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
            self._retire(entry.key)
            _move(built, self.home(entry.key))

    def uninstall(self, keys: Iterable[Key]) -> None:
        corpus, keys = self.corpus_file(), list(keys)
        for key in keys:
            corpus.remove(key)
        with self._replacing(corpus):
            for key in set(keys) - self.adopted().keys():
                self._retire(key)

    def swap(self, key: Key, built: Path | None) -> None:
        """Replace a bundle with the folder `built`, or with nothing, and leave `corpus.toml` as it is."""
        with self._steady():
            self._retire(key)
            if built:
                _move(built, self.home(key))
            shutil.rmtree(self._retired, ignore_errors=True)

    def _is_read_only(self) -> bool:
        return self.data.exists() and not os.access(self.data, os.W_OK)

    def _retire(self, key: Key) -> None:
        if self.home(key).exists():
            _move(self.home(key), self._retired.joinpath(*key))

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
        if not self.data.exists() or self._is_read_only():
            yield
            return
        with FileLock(self.data / "swap.lock"):
            for retired in list(self._retired.glob("*/*")):
                key = retired.parent.name, retired.name
                if key in self.corpus_file().entries and not self.home(key).exists():
                    _move(retired, self.home(key))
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


def _installed_by_sempkg(store: Path | None) -> Iterator[tuple[Key, Path]]:
    for folder in sorted(store.glob("*/*/")) if store else ():
        name = normal_name(folder.parent.name)
        if name and (folder / MANIFEST).exists() and not is_ours(folder):
            yield (name, version_label(folder.name)), folder


@cache
def _private_copy(folder: Path) -> Path:
    """A writable copy that lasts as long as this process."""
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
