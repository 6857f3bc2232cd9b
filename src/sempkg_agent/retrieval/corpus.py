"""An unchanging snapshot of a workspace. A request holds one from start to end."""

from collections.abc import Iterable, Sequence
from typing import Self

from sempkg_agent.bundles.bundle import describe
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.excerpts import Source, SourceRequest
from sempkg_agent.errors import BundleChangedError, UsageError, WorkspaceError
from sempkg_agent.retrieval.evidence import excerpt_of
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.indexing import open_index
from sempkg_agent.retrieval.scope import Scope, inventory, resolve_scope


class Corpus:
    """The open indexes of a workspace's bundles."""

    def __init__(self, indexes: Sequence[Index], warnings: Iterable[str] = ()) -> None:
        """Group `indexes` by package. They come by name, with each package's default version last."""
        self.indexes = indexes
        self.packages: dict[str, list[Index]] = {}
        for index in indexes:
            self.packages.setdefault(index.bundle.name, []).append(index)
        self.info = describe((index.bundle for index in indexes), warnings)

    @classmethod
    def load(cls, workspace: Workspace, progress: Progress = silent, *, reusing: "Corpus | None" = None) -> Self:
        """Open every bundle, building the indexes that are missing. One that fails is left out with a warning.

        A bundle that is unchanged since `reusing` was loaded keeps its open index.
        """
        known = {index.bundle.fingerprint: index for index in reusing.indexes} if reusing else {}
        bundles, warnings = workspace.open_bundles()
        indexes = []
        for bundle in bundles:
            try:
                indexes.append(known.get(bundle.fingerprint) or open_index(workspace.indexes, bundle, progress))
            except WorkspaceError as error:
                warnings.append(str(error))
        return cls(indexes, warnings)

    @property
    def cards(self) -> dict[str, str]:
        """What each `name@version` is for."""
        return {
            f"{b.name}@{b.version}": f"{b.description or ''} {'; '.join(b.answers)}".strip() for b in self.info.bundles
        }

    def scope(self, package: str | None = None, version: str | None = None, prompt: str = "") -> Scope:
        return resolve_scope(self.packages, package, version, prompt)

    def inventory(self) -> str:
        """Return a sentence that says what is installed."""
        return inventory(self.packages)


def read_source(corpus: Corpus, request: SourceRequest) -> Source:
    """Return the requested lines of one file. Raises `BundleChangedError` if `request.digest` is out of date."""
    bundle = corpus.scope(request.package, request.version).indexes[0].bundle
    if request.digest and request.digest != bundle.digest:
        raise BundleChangedError(f"{bundle.label} has changed since then. Ask again, or leave the digest out.")
    document = bundle.document(request.file)
    total = len(document.lines)
    start, end = request.start_line or 1, min(request.end_line or total, total)
    if start > end:
        raise UsageError(f"That range holds no lines. Give one within 1-{total}, its start first.")
    lines = excerpt_of(bundle, document, start, end)
    return Source(**dict(lines), digest=bundle.digest, language=document.syntax, total_lines=total)
