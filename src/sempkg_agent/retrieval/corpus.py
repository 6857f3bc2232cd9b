"""An unchanging snapshot of a workspace. A request holds one from start to end."""

from collections.abc import Iterable, Sequence
from typing import Self

from sempkg_agent.bundles.bundle import describe
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.index_store import open_index
from sempkg_agent.retrieval.scope import Scope, inventory, settle


class Corpus:
    def __init__(self, indexes: Sequence[Index], warnings: Iterable[str] = ()) -> None:
        """`indexes` come by name, with each package's default version last."""
        self.packages: dict[str, list[Index]] = {}
        for index in indexes:
            self.packages.setdefault(index.bundle.name, []).append(index)
        self.info = describe((index.bundle for index in indexes), warnings)

    @classmethod
    def load(cls, workspace: Workspace, progress: Progress = silent) -> Self:
        """Open every bundle, building the indexes that are missing. One that fails is left out with a warning."""
        bundles, warnings = workspace.open_bundles()
        indexes = []
        for bundle in bundles:
            try:
                indexes.append(open_index(workspace.indexes, bundle, progress))
            except WorkspaceError as error:
                warnings.append(str(error))
        return cls(indexes, warnings)

    def scope(self, package: str | None = None, version: str | None = None, prompt: str = "") -> Scope:
        return settle(self.packages, package, version, prompt)

    def inventory(self) -> str:
        return inventory(self.packages)
