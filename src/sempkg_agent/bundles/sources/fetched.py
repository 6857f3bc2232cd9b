"""The request that every kind of source takes, and the result that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import SecretStr

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.corpus_file import Recipe
from sempkg_agent.bundles.fingerprint import has_any_hash, sha256_of
from sempkg_agent.bundles.forges import Repository
from sempkg_agent.bundles.manifest import NO_COMMIT
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.errors import SourceError

PUBLIC_INDEX = "public"


class AlreadyBuiltError(Exception):
    """The source is still at the revision that is installed, so fetching has stopped.

    A message, if there is one, is a warning.
    """


@dataclass(frozen=True)
class Lock:
    """What a project says of where one release is and what it holds. It may hold credentials, and is never stored."""

    folder: Path
    """Whose pip, uv and npm configuration applies."""
    files: tuple[str, ...] = ()
    """The URLs of its archives."""
    hashes: frozenset[str] = frozenset()
    """As `sha256:HEX`. An archive must have one of them."""
    index: str | None = None
    """The index that has it, or `PUBLIC_INDEX`."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Settings that pip or npm would not find by itself, as in a `pip.conf` or an `.npmrc`."""
    subfolder: str = ""
    """The part of its archive that is the package."""


@dataclass(frozen=True)
class Request:
    """The recipe to fetch, and the context for fetching it."""

    recipe: Recipe
    base: Path
    """Where a relative path starts."""
    scratch: Path
    """Where downloads go."""
    cache: Path
    """A disposable folder that this source keeps from one fetch to the next. It may not exist yet."""
    progress: Progress
    registry_token: SecretStr | None = None
    installed: str | None = None
    """The revision that need not be fetched again."""
    lock: Lock | None = None

    def stop_if_pinned(self) -> None:
        """Raise `AlreadyBuiltError` if what is installed is the download that `corpus.toml` or a lock file pins."""
        self.stop_if_installed(self.installed if self.lock else self.recipe.sha256)

    def stop_if_installed(self, revision: str | None) -> None:
        """Raise `AlreadyBuiltError` if `revision` is the installed one.

        Call it as soon as the revision is known, which is before the slow work wherever it can be.
        """
        if revision and revision == self.installed:
            raise AlreadyBuiltError

    def verify_sha256(self, archive: Path) -> str:
        """Return an archive's SHA-256, after checking that it is the one pinned and not the one installed."""
        sha256 = sha256_of(archive)
        if self.recipe.sha256 not in (None, sha256):
            raise SourceError(
                f"E_CHECKSUM_MISMATCH: {archive.name} does not match its sha256 in corpus.toml. "
                "If you trust it, delete that key."
            )
        if self.lock and self.lock.hashes and not has_any_hash(archive, self.lock.hashes):
            raise SourceError(
                f"E_CHECKSUM_MISMATCH: {archive.name} does not match its hash in the lock file. "
                "Check which index or registry is configured."
            )
        self.stop_if_installed(sha256)
        return sha256

    def path(self, written: str) -> Path:
        return (self.base / Path(written).expanduser()).resolve()


@dataclass(frozen=True)
class Fetched:
    """A source's files on disk, with their name, version and origin."""

    root: Path
    """A folder, or a single file."""
    source: str
    """For `corpus.toml`: pinned, and free of credentials."""
    name: str
    version: str
    repository: str
    revision: str = ""
    """Changes whenever the files do."""
    commit: str = NO_COMMIT
    sha256: str | None = None
    card: Card = field(default_factory=Card)
    links: Mapping[str, str] = field(default_factory=dict)
    """The address of each file that has its own, by its path."""
    upstream: Repository | None = None
    """Where it is developed. Its `ref` is the release's commit, if that is known."""
    release: str | None = None
    """The published version, also where `version` is `latest`."""
    is_working_copy: bool = False
    """Whether `.gitignore` applies. What was published is taken whole."""
    is_bundle: bool = False
    """Whether `root` is a checked sembundle, which needs no build."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the source was understood, when they add it."""
    omissions: tuple[str, ...] = ()
    """What the source has and `root` lacks. Every build reports it."""
