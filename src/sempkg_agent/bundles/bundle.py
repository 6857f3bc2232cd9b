"""Reading an unpacked bundle."""

import hashlib
import re
import shutil
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from sempkg_agent import filesystem
from sempkg_agent.bundles.card import Card, fill_link
from sempkg_agent.bundles.corpus_file import Entry
from sempkg_agent.bundles.database import DamagedError
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.fingerprint import digest_of, sha256_of, stamp_of
from sempkg_agent.bundles.graph import Graph
from sempkg_agent.bundles.manifest import GRAPH, MANIFEST, TEXT_FORMAT, TEXT_METADATA, TEXTS, Manifest, TextMetadata
from sempkg_agent.bundles.names import version_sort_key
from sempkg_agent.bundles.sembundle.foreign import ensure_converted
from sempkg_agent.bundles.sempkg_file import LAYOUT_KEYS, Dependency
from sempkg_agent.bundles.texts import Texts
from sempkg_agent.contract.service import BundleInfo, CorpusInfo
from sempkg_agent.errors import NotInstalledError, WorkspaceError

REMEMBERED_CHECKSUMS = 4_096


class Bundle:
    """One version of one package, as it was when opened: replacing its folder does not disturb it."""

    def __init__(
        self,
        folder: Path,
        name: str,
        version: str,
        overrides: Card,
        store: Path,
        dependency: Dependency | None = None,
        *,
        is_locked: bool = False,
    ) -> None:
        """Open the bundle in `folder`.

        `store` keeps what is derived from it. `dependency` is given if sempkg installed this one.
        """
        self.folder = folder
        self.name = name
        self.version = version
        self.source = overrides.source if isinstance(overrides, Entry) else None
        self.is_locked = is_locked
        """Whether a project's lock file makes this version the default."""
        self.manifest, header = self._read_metadata()
        self.digest = self.manifest.digest
        if dependency:
            # We never checked these checksums, so they must not be able to name another bundle's index.
            self.digest = digest_of(self.digest, self.label, dependency.model_dump(include=LAYOUT_KEYS))
        content, card = folder, header.card
        self.links = header.links
        self._unmapped: frozenset[str] = frozenset()
        if not self.manifest.has_texts:
            content, self._unmapped = ensure_converted(
                folder, self.manifest, dependency, store / self.digest, self.label
            )
            card = Card(source_url=self.manifest.source_url).overridden_by(card)
        elif _checksum(folder / TEXTS, stamp_of(folder / TEXTS)) != self.manifest.checksums[TEXTS]:
            raise DamagedError(self.label, f"{TEXTS} is not what its manifest lists")
        self.card = card.overridden_by(overrides)
        self._linked_version = version if overrides.source_url else self.manifest.version
        texts, graph = content / TEXTS, content / GRAPH
        if filesystem.IS_WINDOWS and content == folder:  # an open file would keep the folder from being replaced
            texts, graph = (_copy_to_hold(file, store / self.digest) for file in (texts, graph))
        self.texts = Texts(texts, self.label)
        self.graph = Graph(graph, self.label)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def fingerprint(self) -> str:
        """A digest that differs whenever two bundles could answer differently."""
        return digest_of(self.label, self.digest, self.card.model_dump(mode="json"), self.links, self.is_locked)

    def document(self, path: str) -> Document:
        """Return the file at `path`, or raise `NotInstalledError`."""
        if document := self.texts.get(path):
            return document
        raise NotInstalledError(f"{self.label} has no file {path!r}.")

    def documents(self) -> Iterator[Document]:
        return map(self.document, self.texts.paths)

    def link(self, path: str, start: int, end: int) -> str | None:
        """Return the upstream URL of those lines. For extracted or reflowed text, that of its section or file."""
        template = None if path in self._unmapped else self.links.get(path, self.card.source_url)
        url = template and fill_link(template, self._linked_version, path, start, end)
        if not url or self.texts.has_own_lines(path):
            return url
        locator = self.texts.locator(path, start) or ""
        is_anchor = locator.startswith("#") and self.links.get(path) == url
        return re.split(r"\?plain=1|\?display=source|#", url)[0] + (locator if is_anchor else "")

    def _read_metadata(self) -> tuple[Manifest, TextMetadata]:
        try:
            manifest, header = Manifest.model_validate_json((self.folder / MANIFEST).read_bytes()), TextMetadata()
            if TEXT_METADATA in manifest.checksums:
                header = TextMetadata.model_validate_json((self.folder / TEXT_METADATA).read_bytes())
        except (OSError, ValidationError):
            raise DamagedError(self.label, "its description cannot be read") from None
        if header.format > TEXT_FORMAT:
            raise WorkspaceError(f"The bundle {self.label} was built by a later release. Upgrade sempkg-agent.")
        return manifest, header


@lru_cache(REMEMBERED_CHECKSUMS)
def _checksum(file: Path, stamp: Hashable) -> str | None:
    return sha256_of(file) if stamp else None


def _copy_to_hold(file: Path, cache_dir: Path) -> Path:
    """Return a copy of `file` in `cache_dir`. It is named after its content, so none in use is ever replaced."""
    if not (checksum := _checksum(file, stamp_of(file))):
        return file  # opening it will say that it is missing
    copy = cache_dir / f"{file.stem}-{checksum[:16]}{file.suffix}"
    if _checksum(copy, stamp_of(copy)) != checksum:
        with FileLock(cache_dir.with_suffix(".lock")):
            if _checksum(copy, stamp_of(copy)) != checksum:
                cache_dir.mkdir(exist_ok=True)
                shutil.copyfile(file, draft := copy.with_suffix(".draft"))
                filesystem.replace(draft, copy)
    return copy


def sort_bundles(bundles: Iterable[Bundle]) -> list[Bundle]:
    """Sort bundles by name, with each package's default version last: the one that a project locks, else the newest."""
    return sorted(
        bundles, key=lambda each: (each.name, each.is_locked, version_sort_key(each.version, each.manifest.created_at))
    )


def describe(bundles: Iterable[Bundle], warnings: Iterable[str] = ()) -> CorpusInfo:
    """Return what `list` and `/v1/corpus` show. The digest changes with any bundle's content or card."""
    bundles = sort_bundles(bundles)
    defaults = {bundle.name: bundle for bundle in bundles}
    described = [
        BundleInfo(
            name=bundle.name,
            version=bundle.version,
            digest=bundle.digest,
            default=defaults[bundle.name] is bundle,
            locked=bundle.is_locked,
            files=len(bundle.texts.paths),
            symbols=bundle.graph.symbol_count,
            built_at=bundle.manifest.created_at,
            **bundle.card.model_dump() | {"local_only": bool(bundle.card.local_only)},
        )
        for bundle in bundles
    ]
    identity = "\n".join(info.model_dump_json(exclude={"built_at"}, exclude_defaults=True) for info in described)
    return CorpusInfo(digest=hashlib.sha256(identity.encode()).hexdigest(), bundles=described, warnings=list(warnings))
