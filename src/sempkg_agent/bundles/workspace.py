"""The folder that holds a corpus, and atomic changes to it.

Writers hold a lock, and build in a scratch folder. Only the few renames that put the result in place exclude readers. A
bundle that is being replaced waits in `retired/`, from where the next process restores it if the writer was killed.
"""

import atexit
import os
import shutil
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

from sempkg_agent import filesystem
from sempkg_agent.bundles.bundle import Bundle, sort_bundles
from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.corpus_file import CorpusFile, Entry
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.locked import Locked, read_locked
from sempkg_agent.bundles.manifest import MANIFEST, is_ours
from sempkg_agent.bundles.names import Key, first_few, normal_name, version_label
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sempkg_file import SempkgFile, read_sempkg_file
from sempkg_agent.errors import WorkspaceError

MAX_NAMED = 10
OPEN_FILES_PER_BUNDLE = 8  # its two databases, which a refresh has open several times over


class Workspace:
    """Opens, installs and removes the bundles under one root folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.corpus_path = self.root / "corpus.toml"
        self.data = self.root / ".sempkg"
        self._bundles = self.data / "bundles"
        self._retired = self.data / "retired"
        self.status_path = self.data / "sync.json"
        """Rewritten by every change."""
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

    def entries(self) -> dict[Key, Entry]:
        """Return what is to be installed: the `[[bundle]]` tables, and each project's dependencies as last read."""
        corpus = self.corpus_file()
        return _entries(corpus, self.locked(corpus))

    def locked(self, corpus: CorpusFile) -> dict[str, Locked]:
        """Return what the lock files of `corpus`'s projects said when they were last read."""
        return {source: each for source, each in read_locked(self.data).items() if source in corpus.projects}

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
            corpus, sempkg_bundles = self.corpus_file(), self.sempkg_bundles(sempkg)
            locked = self.locked(corpus)
            entries, defaults = _entries(corpus, locked), {key for each in locked.values() for key in each.defaults}
            _allow_open_files(OPEN_FILES_PER_BUNDLE * (len(entries) + len(sempkg_bundles)))
            for key in sorted(entries.keys() | sempkg_bundles.keys()):
                try:
                    if folder := sempkg_bundles.get(key):
                        dependency = sempkg.dependency(key[0])
                        card = Card(description=dependency.description).overridden_by(entries.get(key, Card()))
                        bundles.append(Bundle(folder, *key, card, self.indexes, dependency, is_locked=key in defaults))
                    elif self.bundle_dir(key).exists():
                        folder = self.bundle_dir(key)
                        bundles.append(Bundle(folder, *key, entries[key], self.indexes, is_locked=key in defaults))
                    elif key in corpus.entries:
                        warnings.append(f"{'@'.join(key)} is in corpus.toml but not built. Run `sempkg-agent sync`.")
                except DamagedError as error:
                    fix = f"As sempkg installed it, install it again with sempkg or delete {sempkg_bundles.get(key)}."
                    warnings.append(f"The bundle {error.problem}. {fix}" if key in sempkg_bundles else str(error))
                except WorkspaceError as error:
                    warnings.append(str(error))
            unbuilt = ["@".join(key) for key in entries if not (key in corpus.entries or self.bundle_dir(key).exists())]
        changed = [path for each in locked.values() for path in each.changed_files(self.root)]
        warnings += _project_warnings(corpus.projects.keys() - locked.keys(), unbuilt, changed)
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
        """Hold the write lock, and yield a scratch folder. Call `install` and `save` inside."""
        with self._wrap_errors():
            if not self.data.exists():
                self.data.mkdir(parents=True, exist_ok=True)
                (self.data / ".gitignore").write_text("*\n", "utf-8")  # it is large, and comes to hold conversations
            progress("Waiting for other changes to this workspace", 0, None)
            with FileLock(self.data / "write.lock"):
                filesystem.remove_tree(self._scratch)
                self._scratch.mkdir(exist_ok=True)  # on Windows, what is still open there outlasts that
                try:
                    yield self._scratch
                finally:
                    filesystem.remove_tree(self._scratch)

    def install(self, entry: Entry, built: Path) -> None:
        """List `entry` in `corpus.toml`, and move the folder `built` into its place."""
        corpus = self.corpus_file()
        corpus.put(entry)
        with self._replacing(corpus):
            self._retire(entry.key)
            _move(built, self.bundle_dir(entry.key))

    def save(self, corpus: CorpusFile) -> list[Key]:
        """Make `corpus` the workspace's file, then delete and return the bundles that only the old one listed."""
        dropped = sorted(self.entries().keys() - _entries(corpus, self.locked(corpus)).keys())
        with self._replacing(corpus):
            for key in set(dropped) - self.sempkg_bundles().keys():
                self._retire(key)
        return dropped

    def swap(self, key: Key, built: Path | None) -> None:
        """Replace a bundle with the folder `built`, or with nothing, and leave `corpus.toml` as it is."""
        with self._swap_lock():
            self._retire(key)
            if built:
                _move(built, self.bundle_dir(key))
            filesystem.remove_tree(self._retired)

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
            try:
                filesystem.replace(temporary, self.corpus_path.resolve())
            except OSError:  # it is a mount, or a link to another disk
                shutil.copyfile(temporary, self.corpus_path)
            filesystem.remove_tree(self._retired)

    @contextmanager
    def _swap_lock(self) -> Iterator[None]:
        """Hold the lock that keeps bundles in place, after undoing any replacement that was interrupted."""
        if not self.data.exists() or self._is_read_only():
            yield
            return
        with FileLock(self.data / "swap.lock"):
            for retired in list(self._retired.glob("*/*")):
                key = retired.parent.name, retired.name
                if key in self.entries() and not self.bundle_dir(key).exists():
                    _move(retired, self.bundle_dir(key))
            filesystem.remove_tree(self._retired)
            yield

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise WorkspaceError(
                f"Could not use the workspace {self.root}: {error}. Check its free space and permissions."
            ) from None


def _entries(corpus: CorpusFile, locked: dict[str, Locked]) -> dict[Key, Entry]:
    """Join the two kinds of entry. A table beats a lock file, but what either keeps from hosted models stays so."""
    brought = [
        project.entry(*release.key, release.source)
        for source, project in corpus.projects.items()
        for release in locked.get(source, Locked()).releases
        if not project.skips(*release.key)
    ]
    entries = dict(corpus.entries)
    private = {entry.name for entry in (*entries.values(), *brought) if entry.local_only}
    for entry in brought:
        listed = entries.setdefault(entry.key, entry)
        if listed.local_only is None and entry.name in private:
            entries[entry.key] = listed.model_copy(update={"local_only": True})
    return entries


def _project_warnings(unread: Iterable[str], unbuilt: list[str], changed: list[str]) -> Iterator[str]:
    for source in unread:
        yield f"{source} is in corpus.toml but was not read. Run `sempkg-agent sync`."
    if changed:
        yield (
            f"{first_few(changed, MAX_NAMED)} changed after the last sync, so the project may now lock other versions. "
            "Run `sempkg-agent sync`."
        )
    if unbuilt:
        yield (
            f"Locked but not built: {first_few(unbuilt, MAX_NAMED)}. "
            "Run `sempkg-agent sync`, or `sempkg-agent remove NAME` to do without one."
        )


def _allow_open_files(count: int) -> None:
    """Raise the process's limit on open files if `count` would take over half of it. It is often as low as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < 2 * count:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (2 * count if hard < 0 else min(2 * count, hard), hard))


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
    filesystem.replace(folder, target)
