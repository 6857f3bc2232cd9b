"""Fetching a source and building an indexed bundle from it, ready to be installed."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from pydantic import SecretStr

from sempkg_agent.bundles import sources
from sempkg_agent.bundles.build import BUILDER_VERSION, BuildReport, build_bundle
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.corpus_file import Entry, Recipe
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.fingerprint import digest_of, sha256_of
from sempkg_agent.bundles.manifest import Receipt, read_receipt
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.sembundle.unpack import InvalidBundleError
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.indexing import open_index


@dataclass(frozen=True)
class Builder:
    """Fetches, builds and indexes bundles in `scratch`, which `Workspace.write_lock` provides."""

    workspace: Workspace
    scratch: Path
    progress: Progress
    registry_token: SecretStr | None

    def fetch(self, recipe: Recipe, installed: str | None = None) -> Fetched:
        """Fetch the recipe's source. Raises `AlreadyBuiltError` if it is still at the revision `installed`."""
        downloads = Path(mkdtemp(dir=self.scratch))
        cache = self.workspace.caches / digest_of(without_credentials(recipe.source))
        request = Request(recipe, self.workspace.root, downloads, cache, self.progress, self.registry_token, installed)
        return sources.fetch(request)

    def build(self, fetched: Fetched, entry: Entry) -> tuple[Path, BuildReport]:
        """Build and index the bundle, and return its folder and what was skipped or guessed."""
        if fetched.is_bundle:
            folder, report = fetched.root, BuildReport([], [])
            self._index_prebuilt(folder, entry)
        else:
            folder = self.scratch / "bundle"
            report = build_bundle(fetched, entry, folder, self.progress)
            self._index(folder, entry)
        Receipt(recipe=self._recipe_digest(entry), revision=fetched.revision).write(folder)
        return folder, report

    def installed_revision(self, entry: Entry) -> str | None:
        """Return the revision of the source that is installed, if it was built just as `entry` would be now."""
        receipt = read_receipt(self.workspace.bundle_dir(entry.key))
        return receipt.revision if receipt and receipt.recipe == self._recipe_digest(entry) else None

    def _index(self, folder: Path, entry: Entry) -> None:
        open_index(self.workspace.indexes, Bundle(folder, *entry.key, entry, self.workspace.indexes), self.progress)

    def _index_prebuilt(self, folder: Path, entry: Entry) -> None:
        if entry.include or entry.exclude:
            raise UsageError("A sembundle is taken whole. Leave out --include and --exclude.")
        try:
            self._index(folder, entry)
        except DamagedError as error:
            raise InvalidBundleError("INVALID_FIELD", error.problem) from None
        except (TypeError, LookupError, AttributeError):  # SQLite lets a stranger put any value in any column
            raise InvalidBundleError("INVALID_FIELD", "its databases hold values of the wrong kind") from None

    def _recipe_digest(self, entry: Entry) -> str:
        """Hash the options that decide what is built.

        The card is not one: it is applied whenever the bundle is opened.
        """
        key = self.workspace.root / Path(entry.verify_key or "").expanduser()
        trusted = sha256_of(key) if key.is_file() else entry.verify_key
        return digest_of(
            entry.source, entry.include, entry.exclude, entry.allow_secrets, entry.sha256, trusted, BUILDER_VERSION
        )
