"""From a source to an indexed bundle that is ready to be put in place."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from pydantic import SecretStr

from sempkg_agent.bundles import sources
from sempkg_agent.bundles.build import BUILDER_VERSION, build_bundle
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.corpus_file import Entry, Recipe
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.fingerprint import digest_of, sha256_of
from sempkg_agent.bundles.manifest import Receipt, read_receipt
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.sembundle.unpack import RefusedError
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.walk import Skipped
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.indexing import open_index


@dataclass(frozen=True)
class Builder:
    """Works in `scratch`, which `Workspace.writing` provides."""

    workspace: Workspace
    scratch: Path
    progress: Progress
    registry_token: SecretStr | None

    def fetch(self, recipe: Recipe, installed: str | None = None) -> Fetched:
        downloads = Path(mkdtemp(dir=self.scratch))
        request = Request(recipe, self.workspace.root, downloads, self.progress, self.registry_token, installed)
        return sources.fetch(request)

    def build(self, fetched: Fetched, entry: Entry) -> tuple[Path, list[Skipped]]:
        """The bundle's folder, and what was left out of it."""
        if fetched.is_bundle:
            folder, skipped = fetched.root, []
            self._index_received(folder, entry)
        else:
            folder = self.scratch / "bundle"
            skipped = build_bundle(fetched, entry, folder, self.progress)
            self._index(folder, entry)
        Receipt(recipe=self._recipe_digest(entry), revision=fetched.revision).write(folder)
        return folder, skipped

    def installed_revision(self, entry: Entry) -> str | None:
        """The revision of the source that is installed, if it was built just as `entry` would be now."""
        receipt = read_receipt(self.workspace.home(entry.key))
        return receipt.revision if receipt and receipt.recipe == self._recipe_digest(entry) else None

    def _index(self, folder: Path, entry: Entry) -> None:
        open_index(self.workspace.indexes, Bundle(folder, *entry.key, entry, self.workspace.indexes), self.progress)

    def _index_received(self, folder: Path, entry: Entry) -> None:
        if entry.include or entry.exclude:
            raise UsageError("A sembundle is taken whole. Leave out --include and --exclude.")
        try:
            self._index(folder, entry)
        except DamagedError as error:
            raise RefusedError("INVALID_FIELD", error.problem) from None
        except (TypeError, LookupError, AttributeError):  # SQLite lets a stranger put any value in any column
            raise RefusedError("INVALID_FIELD", "its databases hold values of the wrong kind") from None

    def _recipe_digest(self, entry: Entry) -> str:
        """The card is no part of it: that is laid over the bundle whenever it is opened."""
        key = self.workspace.root / Path(entry.verify_key or "").expanduser()
        trusted = sha256_of(key) if key.is_file() else entry.verify_key
        return digest_of(entry.source, entry.include, entry.exclude, entry.sha256, trusted, BUILDER_VERSION)
