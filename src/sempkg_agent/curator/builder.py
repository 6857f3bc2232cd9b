"""Fetching a source and building an indexed bundle from it, ready to be installed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from pydantic import SecretStr

from sempkg_agent.bundles import sources
from sempkg_agent.bundles.build import BUILDER_VERSION, BuildReport, build_bundle
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.corpus_file import REPO, Entry, Recipe
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.fingerprint import digest_of, sha256_of
from sempkg_agent.bundles.manifest import Receipt, read_receipt
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sembundle.unpack import InvalidBundleError
from sempkg_agent.bundles.sources.fetched import AlreadyBuiltError, Fetched, Lock, Request
from sempkg_agent.bundles.sources.manuals import (
    Manual,
    NoManualError,
    fetch_from_repository,
    fetch_manual,
    has_manual,
    manual_source,
)
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import SourceError, UsageError
from sempkg_agent.retrieval.indexing import open_index


class Built(NamedTuple):
    """An indexed bundle in a scratch folder."""

    folder: Path
    report: BuildReport
    lacks_manual: bool
    """Whether it is a published package without documentation, and no manual was asked for."""


@dataclass(frozen=True)
class Job:
    """All that one build needs. It can be sent to another process."""

    entry: Entry
    fetched: Fetched
    manual: Manual
    recipe_digest: str
    scratch: Path
    indexes: Path

    def build(self, progress: Progress = silent) -> Built:
        """Build and index the bundle."""
        if self.fetched.is_bundle:
            folder, report = self.fetched.root, BuildReport([], [])
            bundle = self._index_prebuilt(folder, progress)
        else:
            folder = Path(mkdtemp(dir=self.scratch), "bundle")
            report = build_bundle(self.fetched, self.manual, self.entry, folder, progress)
            bundle = self._index(folder, progress)
        Receipt(recipe=self.recipe_digest, revision=self.fetched.revision, manual=self.manual.revision).write(folder)
        is_whole = not self.fetched.release or self.entry.docs or self.entry.include or self.entry.exclude
        return Built(folder, report, not (is_whole or has_manual(bundle.texts.paths)))

    def _index(self, folder: Path, progress: Progress) -> Bundle:
        bundle = Bundle(folder, *self.entry.key, self.entry, self.indexes)
        open_index(self.indexes, bundle, progress)
        return bundle

    def _index_prebuilt(self, folder: Path, progress: Progress) -> Bundle:
        if self.entry.include or self.entry.exclude or self.entry.docs:
            raise UsageError("A sembundle is taken whole. Leave out --include, --exclude and --docs.")
        try:
            return self._index(folder, progress)
        except DamagedError as error:
            raise InvalidBundleError("INVALID_FIELD", error.problem) from None
        except (TypeError, LookupError, AttributeError):  # SQLite lets a stranger put any value in any column
            raise InvalidBundleError("INVALID_FIELD", "its databases hold values of the wrong kind") from None


@dataclass(frozen=True)
class Builder:
    """Fetches sources into `scratch`, which `Workspace.write_lock` provides, and makes jobs of them."""

    workspace: Workspace
    scratch: Path
    progress: Progress
    registry_token: SecretStr | None

    def fetch(self, recipe: Recipe, lock: Lock | None = None, installed: str | None = None) -> Fetched:
        """Fetch the recipe's source. Raises `AlreadyBuiltError` if it is still at the revision `installed`."""
        return sources.fetch(self._request(recipe, installed, lock))

    def job(self, entry: Entry, fetched: Fetched, lock: Lock | None = None, manual: Manual | None = None) -> Job:
        """Return the job that builds `entry`, fetching its manual unless that is given."""
        manual = manual or self._fetch_manual(entry, lambda: fetched)
        return Job(entry, fetched, manual, self._recipe_digest(entry, lock), self.scratch, self.workspace.indexes)

    def job_if_changed(self, entry: Entry, lock: Lock | None, is_installed: bool) -> Job:
        """Fetch what `entry` needs, or raise `AlreadyBuiltError` if neither it nor its manual has changed."""
        installed = read_receipt(self.workspace.bundle_dir(entry.key)) if is_installed else None
        receipt = installed if installed and installed.recipe == self._recipe_digest(entry, lock) else None
        try:
            fetched = self.fetch(entry, lock, receipt.revision if receipt else None)
        except AlreadyBuiltError:
            if not (receipt and entry.docs) or (entry.docs == REPO and receipt.manual is not None):
                raise
            fetched = None
        try:
            manual = self._fetch_manual(entry, lambda: fetched or self.fetch(entry, lock), None if fetched else receipt)
        except SourceError as error:
            # A project's dependency is worth having without its manual, unless it would lose one.
            is_lasting = isinstance(error, NoManualError)
            if not lock or (installed and installed.manual and not is_lasting):
                raise
            problem = f"It has no manual: {error} In a project, write --docs {entry.name}=SOURCE, or =none."
            if not (fetched or is_lasting):
                raise AlreadyBuiltError(problem) from None
            manual = Manual("" if is_lasting else None, omissions=(problem,))  # with no revision, it is tried again
        return self.job(entry, fetched or self.fetch(entry, lock), lock, manual)

    def cache_folders(self, entry: Entry) -> list[Path]:
        """Return where the sources of `entry` may keep what spares a later download."""
        return [self._cache(entry.source), *([self._cache(self._manual_source(entry))] if entry.docs else [])]

    def _fetch_manual(self, entry: Entry, package: Callable[[], Fetched], receipt: Receipt | None = None) -> Manual:
        """Fetch the manual, or raise `AlreadyBuiltError` if it is the one of `receipt`."""
        if not entry.docs:
            return Manual("")
        recipe = Recipe(source=self._manual_source(entry), exclude=entry.exclude, allow_secrets=entry.allow_secrets)
        request = self._request(recipe, receipt.manual if receipt else None)
        return fetch_from_repository(request, package()) if entry.docs == REPO else fetch_manual(request)

    def _manual_source(self, entry: Entry) -> str:
        return manual_source(str(entry.docs).replace("{version}", entry.version))

    def _request(self, recipe: Recipe, installed: str | None, lock: Lock | None = None) -> Request:
        downloads, cache = Path(mkdtemp(dir=self.scratch)), self._cache(recipe.source)
        return Request(
            recipe, self.workspace.root, downloads, cache, self.progress, self.registry_token, installed, lock
        )

    def _cache(self, source: str) -> Path:
        return self.workspace.caches / digest_of(without_credentials(source))

    def _recipe_digest(self, entry: Entry, lock: Lock | None) -> str:
        """Hash the options that decide what is built.

        The card is not one: it is applied whenever the bundle is opened.
        """
        key = self.workspace.root / Path(entry.verify_key or "").expanduser()
        trusted = sha256_of(key) if key.is_file() else entry.verify_key
        origins = [without_credentials(each or "") for each in (entry.source, entry.docs)]
        hashes = entry.sha256, lock and [*sorted(lock.hashes), lock.subfolder]
        return digest_of(origins, entry.include, entry.exclude, entry.allow_secrets, hashes, trusted, BUILDER_VERSION)
