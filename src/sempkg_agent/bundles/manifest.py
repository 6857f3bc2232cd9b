"""The JSON files that describe a bundle: its manifest, text metadata and build receipt.

docs/reference/formats.md has the whole layout.
"""

import hashlib
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from sempkg_agent.bundles.card import Card, validate_link
from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.bundles.forges import Repository

MANIFEST = "manifest.json"
GRAPH = "graph/codegraph.db"
TEXTS = "text/files.db"
TEXT_METADATA = "text/metadata.json"
METADATA = "metadata.json"

TEXT_FORMAT = 1
NO_COMMIT = "0" * 40

RECEIPT = ".sempkg-agent.json"


class Manifest(BaseModel, frozen=True):
    """`manifest.json`: a bundle's identity, origin and checksums."""

    spec_version: str = "1.2.0"
    name: str
    version: str
    source_repo: str
    commit_hash: str
    tag: str | None = None
    created_at: str
    codegraph_version: str
    extensions: list[str] = []
    checksums: dict[str, str]

    @property
    def source_url(self) -> str | None:
        """The link template for the repository at the commit that the bundle was built from, if both are known."""
        is_commit = re.fullmatch("[0-9a-f]{40}", self.commit_hash) and self.commit_hash != NO_COMMIT
        return Repository(self.source_repo).source_url(self.commit_hash) if is_commit else None

    @property
    def has_texts(self) -> bool:
        """Whether the bundle holds whole files, as ours do. Any other is called foreign."""
        return TEXTS in self.checksums and GRAPH in self.checksums

    @property
    def digest(self) -> str:
        """A digest of the content that answers come from, whenever and wherever it was built."""
        if self.has_texts:
            return hashlib.sha256(f"{self.checksums[GRAPH]} {self.checksums[TEXTS]}".encode()).hexdigest()
        return digest_of(sorted(item for item in self.checksums.items() if item[0] != TEXT_METADATA))


class TextMetadata(BaseModel, frozen=True):
    """The header of our `text` extension."""

    format: int = TEXT_FORMAT
    card: Card = Card()
    links: dict[str, Annotated[str, AfterValidator(validate_link)] | None] = {}
    """For each file that the card's `source_url` does not cover, its own address or template, or None."""


class Receipt(BaseModel, frozen=True):
    """The record of what an installed bundle was built from, by which `sync` skips an unchanged one."""

    format: int = 1
    recipe: str
    """A digest of all but the source's content that decides what is built."""
    revision: str
    """The state of the source: a commit, an archive's SHA-256, or a digest of its files' sizes and times."""
    manual: str | None = None
    """The same of the manual that was joined to it. None if there is to be one, and it could not be fetched."""

    def write(self, folder: Path) -> None:
        (folder / RECEIPT).write_text(self.model_dump_json(indent=2), "utf-8")


def read_receipt(folder: Path) -> Receipt | None:
    """Return the receipt in `folder`, or None if it is missing or invalid."""
    try:
        return Receipt.model_validate_json((folder / RECEIPT).read_bytes())
    except (OSError, ValidationError):
        return None


def is_ours(folder: Path) -> bool:
    """Return whether sempkg-agent installed this bundle, and not sempkg."""
    return (folder / RECEIPT).exists()
