"""Reading an unpacked bundle."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.graph import Graph
from sempkg_agent.bundles.manifest import GRAPH, MANIFEST, TEXT_FORMAT, TEXT_METADATA, TEXTS, Manifest, TextMetadata
from sempkg_agent.bundles.names import preference
from sempkg_agent.bundles.texts import Texts
from sempkg_agent.contract import BundleInfo, CorpusInfo
from sempkg_agent.errors import NotInstalledError, WorkspaceError


class Bundle:
    """One version of one package, as it was when opened: replacing its folder does not disturb it."""

    def __init__(self, folder: Path, name: str, version: str, overrides: Card) -> None:
        self.folder = folder
        self.name = name
        self.version = version
        try:
            self.manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            header = TextMetadata.model_validate_json((folder / TEXT_METADATA).read_bytes())
            self.digest = self.manifest.digest
        except (OSError, ValidationError, KeyError):
            raise WorkspaceError(f"The bundle {self.label} is damaged. Add its source again.") from None
        if header.format > TEXT_FORMAT:
            raise WorkspaceError(f"The bundle {self.label} was built by a later release. Upgrade sempkg-agent.")
        self.card = header.card.overridden_by(overrides)
        self.texts = Texts(folder / TEXTS, self.label)
        self.graph = Graph(folder / GRAPH, self.label)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    def document(self, path: str) -> Document:
        if document := self.texts.get(path):
            return document
        raise NotInstalledError(f"{self.label} has no file {path!r}.")

    def documents(self) -> Iterator[Document]:
        return map(self.document, self.texts.paths)

    def link(self, path: str, start: int, end: int) -> str | None:
        return self.card.link(self.version, path, start, end)


def in_order(bundles: Iterable[Bundle]) -> list[Bundle]:
    """By name, with each package's default version last."""
    return sorted(bundles, key=lambda bundle: (bundle.name, preference(bundle.version, bundle.manifest.created_at)))


def describe(bundles: Iterable[Bundle], warnings: Iterable[str] = ()) -> CorpusInfo:
    """What `list` and `/v1/corpus` show. The digest changes with any bundle's content or card."""
    bundles = in_order(bundles)
    defaults = {bundle.name: bundle for bundle in bundles}
    described = [
        BundleInfo(
            name=bundle.name,
            version=bundle.version,
            digest=bundle.digest,
            default=defaults[bundle.name] is bundle,
            files=len(bundle.texts.paths),
            symbols=bundle.graph.symbol_count,
            built_at=bundle.manifest.created_at,
            **bundle.card.model_dump(),
        )
        for bundle in bundles
    ]
    identity = "\n".join(info.model_dump_json(exclude={"built_at"}) for info in described)
    return CorpusInfo(digest=hashlib.sha256(identity.encode()).hexdigest(), bundles=described, warnings=list(warnings))
