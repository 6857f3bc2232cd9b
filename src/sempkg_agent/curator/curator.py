"""`Curator`, the entry point for every change to a workspace."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from sempkg_agent.bundles import sources
from sempkg_agent.bundles.bundle import describe
from sempkg_agent.bundles.corpus_file import Entry, Recipe
from sempkg_agent.bundles.names import Key, normal_name, same_version, split_reference, validate_name, validate_version
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sources.fetched import Fetched
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.service import CorpusInfo
from sempkg_agent.curator.builder import Builder
from sempkg_agent.curator.reports import Added, Embedded, Packed, SyncReport, SyncStatus, read_status, record_status
from sempkg_agent.curator.sync import remember_unlisted, sync
from sempkg_agent.errors import NotInstalledError, UsageError, WorkspaceError, describe_invalid
from sempkg_agent.retrieval.indexing import prune_indexes
from sempkg_agent.settings import load_settings


class Curator:
    """Adds, removes, syncs and packs the bundles of a workspace. Every change is atomic, across processes too."""

    def __init__(self, workspace: Path | str | None = None, *, progress: Progress = silent) -> None:
        """Open a workspace. The default workspace is `SEMPKG_AGENT_MCP_WORKSPACE`, else the current folder."""
        self._settings = load_settings(workspace)
        self._workspace = Workspace(self._settings.mcp_workspace)
        self._progress = progress

    def corpus(self) -> CorpusInfo:
        """Describe the installed bundles."""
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
        allow_secrets: Sequence[str] = (),
        verify_key: Path | str | None = None,
        local_only: bool | None = None,
    ) -> Added:
        """Build and index a bundle from `source`, replacing one of the same name and version.

        A new version of a `local_only` package is `local_only` too, unless that is given as false.
        """
        recipe = self._recipe(
            source,
            name=name,
            version=version,
            description=description,
            source_url=source_url,
            include=include,
            exclude=exclude,
            allow_secrets=allow_secrets,
            local_only=local_only,
            verify_key=None
            if verify_key is None
            else sources.local.relative_to_workspace(str(verify_key), self._workspace.root),
        )
        self._workspace.corpus_file()  # if it is broken, say so before any slow work
        with self._transaction() as builder:
            fetched = builder.fetch(recipe)
            entry = self._entry(recipe, fetched)
            if entry.verify_key != recipe.verify_key:  # the key that was listed for this bundle still holds
                fetched = builder.fetch(recipe.model_copy(update={"verify_key": entry.verify_key}))
            folder, built = builder.build(fetched, entry)
            notes = [*fetched.notes, *built.notes, *self._replacement_notes(entry)]
            remember_unlisted(self._workspace)
            self._workspace.install(entry, folder)
            record_status(self._workspace, {"@".join(entry.key): None})
            installed = next(info for info in self.corpus().bundles if (info.name, info.version) == entry.key)
        return Added(installed, built.skipped, notes)

    def ensure(self, source: Path | str) -> Added | None:
        """Add `source`, unless a bundle from it is installed already."""
        requested = self._recipe(source).source
        if self._workspace.corpus_path.exists():
            built = {(bundle.name, bundle.version) for bundle in self._workspace.open_bundles()[0]}
            entries = self._workspace.corpus_file().entries
            if any(
                key in built and sources.provides(requested, entry.source, self._workspace.root)
                for key, entry in entries.items()
            ):
                return None
        return self.add(source)

    def remove(self, package: str) -> str:
        """Remove `name@version`, or `name` if it has only one version. Returns what went, as `name@version`."""
        listed, sempkg_bundles = self._workspace.corpus_file().entries, self._workspace.sempkg_bundles()
        keys = _matching_keys(package, listed | sempkg_bundles, "remove")
        if len(keys) > 1:
            raise UsageError(f"{keys[0][0]} has several versions. Say which to remove: {_labels(keys)}.")
        if keys[0] not in listed:
            raise UsageError(
                f"sempkg installed {_labels(keys)}. Remove it with sempkg, or delete {sempkg_bundles[keys[0]]}."
            )
        with self._transaction():
            self._workspace.uninstall(keys)
            record_status(self._workspace, {})
        return _labels(keys)

    def sync(self, *, prune: bool = False) -> SyncReport:
        """Make the workspace match `corpus.toml`, building only what changed. A source that fails raises nothing.

        Without `prune` it refuses a wholesale removal, as after the file was emptied or lost.
        """
        if not (self._workspace.corpus_path.exists() or self._workspace.sempkg_bundles()):
            raise WorkspaceError(f"There is no {self._workspace.corpus_path}. Check the path, or `add` a source.")
        if not self._workspace.corpus_path.exists():  # a lost file is no reason to delete every bundle
            return SyncReport()
        with self._transaction() as builder:
            return sync(builder, prune=prune)

    def status(self) -> dict[str, SyncStatus]:
        """Return when each `name@version` last matched its source, and its last error."""
        return read_status(self._workspace)

    def embed(self) -> Embedded:
        """Compute every bundle's passage embeddings for the deep tier's dense retrieval. It resumes if interrupted."""
        from sempkg_agent.curator.embedding import embed_all  # with numpy

        return embed_all(self._workspace, self._settings.embedding_model, self._progress)

    def pack(self, package: str, output: Path | str = ".", *, sign_key: Path | str | None = None) -> Packed:
        """Write `name@version`, or the default version of `name`, as a sembundle. `output` is a file or a folder."""
        from sempkg_agent.curator.publishing import publish  # with lancedb, which takes seconds

        self._workspace.open_bundles()  # if there is no workspace, say so instead of making one
        with self._workspace.write_lock(self._progress) as scratch:
            bundles = {(bundle.name, bundle.version): bundle for bundle in self._workspace.open_bundles()[0]}
            bundle = bundles[_matching_keys(package, bundles, "pack")[-1]]
            key_file = None if sign_key is None else Path(sign_key).expanduser()
            return publish(bundle, Path(output).expanduser(), key_file, scratch, self._progress)

    @contextmanager
    def _transaction(self) -> Iterator[Builder]:
        """Take the write lock, yield a builder, and prune unused indexes afterwards."""
        with self._workspace.write_lock(self._progress) as scratch:
            try:
                yield Builder(self._workspace, scratch, self._progress, self._settings.registry_token)
            finally:
                prune_indexes(self._workspace.indexes, keep=self._workspace.open_bundles()[0])

    def _replacement_notes(self, entry: Entry) -> list[str]:
        """Say what `entry` takes the place of, unless that is an earlier build of the same source."""
        listed, label = self._workspace.corpus_file().entries.get(entry.key), "@".join(entry.key)
        if listed and not sources.provides(entry.source, listed.source, self._workspace.root):
            return [
                f"This replaced the {label} from {without_credentials(listed.source)}. To have both, add that again, "
                "and this under another --name: a question that names no package searches all."
            ]
        if not listed and self._workspace.bundle_dir(entry.key).exists():
            return [f"This replaced a {label} that corpus.toml no longer listed."]
        return []

    def _recipe(self, source: Path | str, **options: object) -> Recipe:
        if not str(source).strip():
            raise UsageError("The source is empty. Give a folder, a file, or another that `add --help` lists.")
        try:
            return Recipe.model_validate(
                {"source": sources.relative_to_workspace(str(source), self._workspace.root), **options}
            )
        except ValidationError as error:
            raise UsageError(describe_invalid(error.errors())) from None

    def _entry(self, recipe: Recipe, fetched: Fetched) -> Entry:
        """Pin `recipe` as an entry. The existing settings of this name and version stay unless they are given again."""
        name, version = validate_name(recipe.name or fetched.name), validate_version(recipe.version or fetched.version)
        if (name, version) in self._workspace.sempkg_bundles():
            raise UsageError(f"sempkg installed {name}@{version} here. Give another --name or --version to keep both.")
        entries = self._workspace.corpus_file().entries
        listed = entries.get((name, version))
        if listed and not (recipe.name or sources.provides(fetched.source, listed.source, self._workspace.root)):
            raise UsageError(
                f"{name}@{version} already comes from {without_credentials(listed.source)}. "
                f"Give --name {name} to replace it, or another --name or --version to keep both."
            )
        fields = (listed.model_dump(exclude_defaults=True) if listed else {}) | recipe.model_dump(exclude_defaults=True)
        if not listed and any(other.local_only for other in entries.values() if other.name == name):
            fields.setdefault("local_only", True)
        exact = {"name": name, "version": version, "source": fetched.source, "sha256": fetched.sha256}
        return Entry.model_validate(fields | exact)


def _matching_keys(package: str, installed: Collection[Key], verb: str) -> list[Key]:
    """Return the keys of `installed` that `name` or `name@version` means, in their order."""
    name, version = split_reference(package)
    keys = [key for key in installed if key[0] == normal_name(name) and (not version or same_version(key[1], version))]
    if not keys:
        raise NotInstalledError(f"There is no {package} to {verb}. Installed: {_labels(list(installed)) or 'nothing'}.")
    return [key for key in keys if key[1] == version] or keys


def _labels(keys: list[Key]) -> str:
    return ", ".join(map("@".join, keys))
