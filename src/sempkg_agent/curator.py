"""Changing what a workspace holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from sempkg_agent.bundles import sources
from sempkg_agent.bundles.build import build_bundle
from sempkg_agent.bundles.bundle import Bundle, describe
from sempkg_agent.bundles.corpus_file import Entry, Recipe
from sempkg_agent.bundles.names import checked_name, checked_version, normal_name, same_version, split_reference
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sources.fetched import Fetched
from sempkg_agent.bundles.walk import Skipped
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract import BundleInfo, CorpusInfo
from sempkg_agent.errors import NotInstalledError, UsageError, describe_invalid
from sempkg_agent.retrieval.index_store import open_index, prune_indexes
from sempkg_agent.settings import load_settings


@dataclass(frozen=True)
class Added:
    """What `add` did."""

    bundle: BundleInfo
    skipped: list[Skipped]
    notes: list[str]


class Curator:
    """Adds and removes the bundles of a workspace. Every change is atomic, across processes too."""

    def __init__(self, workspace: Path | str | None = None, *, progress: Progress = silent) -> None:
        """The default workspace is `SEMPKG_AGENT_MCP_WORKSPACE`, else the current folder."""
        self._workspace = Workspace(load_settings(workspace).mcp_workspace)
        self._progress = progress

    def corpus(self) -> CorpusInfo:
        """What is installed."""
        return describe(*self._workspace.open_bundles())

    def add(
        self,
        source: Path | str,
        *,
        name: str | None = None,
        version: str | None = None,
        description: str | None = None,
        source_url: str | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> Added:
        """Build and index a bundle from `source`, replacing one of the same name and version."""
        recipe = self._recipe(
            source,
            name=name,
            version=version,
            description=description,
            source_url=source_url,
            include=include,
            exclude=exclude,
        )
        self._workspace.corpus_file()  # if it is broken, say so before any slow work
        with self._workspace.writing(self._progress) as scratch:
            try:
                return self._build(recipe, scratch)
            finally:
                self._prune()

    def ensure(self, source: Path | str) -> Added | None:
        """Add `source`, unless a bundle from it is installed already."""
        wanted = self._recipe(source).source
        if self._workspace.corpus_path.exists():
            built = {(bundle.name, bundle.version) for bundle in self._workspace.open_bundles()[0]}
            entries = self._workspace.corpus_file().entries
            if any(key in built and sources.provides(wanted, entry.source) for key, entry in entries.items()):
                return None
        return self.add(source)

    def remove(self, package: str) -> str:
        """Remove `name@version`, or `name` if it has only one version. Returns what went, as `name@version`."""
        name, version = split_reference(package)
        listed = self._workspace.corpus_file().entries
        keys = [key for key in listed if key[0] == normal_name(name) and (not version or same_version(key[1], version))]
        keys = [key for key in keys if key[1] == version] or keys
        if not keys:
            raise NotInstalledError(
                f"There is no {package} to remove. Installed: {_labels(list(listed)) or 'nothing'}."
            )
        if len(keys) > 1:
            raise UsageError(f"{name} has several versions. Say which to remove: {_labels(keys)}.")
        with self._workspace.writing(self._progress):
            self._workspace.uninstall(keys)
            self._prune()
        return _labels(keys)

    def _recipe(self, source: Path | str, **options: object) -> Recipe:
        if not str(source).strip():
            raise UsageError("The source is empty. Give a folder, a file or pypi:NAME==VERSION.")
        try:
            return Recipe.model_validate({"source": sources.portable(str(source), self._workspace.root), **options})
        except ValidationError as error:
            raise UsageError(describe_invalid(error.errors())) from None

    def _build(self, recipe: Recipe, scratch: Path) -> Added:
        fetched = sources.fetch(recipe, self._workspace.root, scratch, self._progress)
        entry = self._entry(recipe, fetched)
        folder = scratch / "bundle"
        skipped = build_bundle(fetched, entry, folder, self._progress)
        open_index(self._workspace.indexes, Bundle(folder, *entry.key, overrides=entry), self._progress)
        self._workspace.install(entry, folder)
        installed = next(info for info in self.corpus().bundles if (info.name, info.version) == entry.key)
        return Added(installed, skipped, list(fetched.notes))

    def _entry(self, recipe: Recipe, fetched: Fetched) -> Entry:
        """`recipe` made exact. What the operator wrote about this name and version before stays, unless said anew."""
        name, version = checked_name(recipe.name or fetched.name), checked_version(recipe.version or fetched.version)
        listed = self._workspace.corpus_file().entries.get((name, version))
        if listed and not (recipe.name or sources.provides(fetched.source, listed.source)):
            raise UsageError(
                f"{name}@{version} already comes from {listed.source}. "
                f"Give --name {name} to replace it, or another --name or --version to keep both."
            )
        said = (listed.model_dump(exclude_defaults=True) if listed else {}) | recipe.model_dump(exclude_defaults=True)
        exact = {"name": name, "version": version, "source": fetched.source, "sha256": fetched.sha256}
        return Entry.model_validate(said | exact)

    def _prune(self) -> None:
        prune_indexes(self._workspace.indexes, keep=self._workspace.open_bundles()[0])


def _labels(keys: list[tuple[str, str]]) -> str:
    return ", ".join(map("@".join, keys))
