"""The JSON files that describe a bundle. docs/formats.md has the whole layout."""

import hashlib
from pathlib import Path

from pydantic import BaseModel

from sempkg_agent.bundles.card import Card

MANIFEST = "manifest.json"
GRAPH = "graph/codegraph.db"
TEXTS = "text/files.db"
TEXT_METADATA = "text/metadata.json"

TEXT_FORMAT = 1
NO_COMMIT = "0" * 40


class Manifest(BaseModel, frozen=True):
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
    def digest(self) -> str:
        """Names the content that answers come from, whenever and wherever it was built."""
        return hashlib.sha256(f"{self.checksums[GRAPH]} {self.checksums[TEXTS]}".encode()).hexdigest()


class TextMetadata(BaseModel, frozen=True):
    """The header of our `text` extension."""

    format: int = TEXT_FORMAT
    card: Card = Card()


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def checksums_of(folder: Path) -> dict[str, str]:
    """Of every file in `folder`, by relative path."""
    return {
        file.relative_to(folder).as_posix(): sha256_of(file) for file in sorted(folder.rglob("*")) if file.is_file()
    }
