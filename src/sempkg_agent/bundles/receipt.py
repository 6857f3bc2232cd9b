"""The note that we leave in each bundle's folder: that it is ours, and what it was made from."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

RECEIPT = ".sempkg-agent.json"


class Receipt(BaseModel, frozen=True):
    format: int = 1
    recipe: str
    """A digest of all but the source's content that decides what is built."""
    revision: str
    """The state of the source: a commit, an archive's SHA-256, or a digest of its files' sizes and times."""

    def write(self, folder: Path) -> None:
        (folder / RECEIPT).write_text(self.model_dump_json(indent=2), "utf-8")


def read_receipt(folder: Path) -> Receipt | None:
    try:
        return Receipt.model_validate_json((folder / RECEIPT).read_bytes())
    except (OSError, ValidationError):
        return None


def is_ours(folder: Path) -> bool:
    """Whether we put this bundle in place."""
    return (folder / RECEIPT).exists()
