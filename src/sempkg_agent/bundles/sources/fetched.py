"""What every kind of source hands to the build."""

from dataclasses import dataclass, field
from pathlib import Path

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.manifest import NO_COMMIT


@dataclass(frozen=True)
class Fetched:
    root: Path
    """A folder, or a single file."""
    source: str
    """For `corpus.toml`: pinned, and free of credentials."""
    name: str
    version: str
    repository: str
    commit: str = NO_COMMIT
    sha256: str | None = None
    card: Card = field(default_factory=Card)
    is_working_copy: bool = False
    """Whether `.gitignore` applies. What was published is taken whole."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the source was understood."""
