"""`Curator`, the entry point for every change to a workspace."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sempkg_agent import filesystem
from sempkg_agent.bundles import sources
from sempkg_agent.bundles.bundle import describe
from sempkg_agent.bundles.corpus_file import NO_DOCS, PROJECT, REPO, CorpusFile, Entry, Project, Recipe, split_docs
from sempkg_agent.bundles.lockfiles import is_project_file
from sempkg_agent.bundles.names import Key, normal_name, same_version, split_reference, validate_name, validate_version
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.sources.fetched import Fetched
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.command_lines import join_command
from sempkg_agent.contract.service import CorpusInfo
from sempkg_agent.curator.builder import Builder
from sempkg_agent.curator.projects import plan_project
from sempkg_agent.curator.reports import Added, Embedded, Packed, SyncReport, SyncStatus, read_status, record_status
from sempkg_agent.curator.sync import remember_unlisted, sync, update
from sempkg_agent.errors import NotInstalledError, SourceError, UsageError, WorkspaceError, describe_invalid
from sempkg_agent.retrieval.indexing import prune_indexes
from sempkg_agent.settings import load_settings

Model = TypeVar("Model", bound=BaseModel)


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
        docs: Path | str | None = None,
    ) -> Added:
        """Build and index a bundle from `source`, replacing one of the same name and version.

        A new version of a `local_only` package is `local_only` too, unless that is given as false. `docs` is the source
        of a manual to join to it, or `"repo"` for its own repository at that release.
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
            docs=None if docs is None else self._docs_source(str(docs)),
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
            job = builder.job(entry, fetched)
            built = job.build(self._progress)
            notes = [*fetched.notes, *job.manual.notes, *built.report.notes, *self._replacement_notes(entry)]
            notes += _advice(str(source), entry, fetched, built.lacks_manual)
            remember_unlisted(self._workspace)
            stored_docs = entry.docs and without_credentials(entry.docs)
            self._workspace.install(entry.model_copy(update={"docs": stored_docs}), built.folder)
            record_status(self._workspace, {"@".join(entry.key): None})
            installed = next(info for info in self.corpus().bundles if (info.name, info.version) == entry.key)
        return Added(installed, built.report.skipped, notes)

    def add_project(
        self,
        path: Path | str = ".",
        *,
        indirect: bool | None = None,
        skip: Sequence[str] = (),
        docs: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        allow_secrets: Sequence[str] = (),
        local_only: bool | None = None,
    ) -> SyncReport:
        """Add the direct dependencies of the project at `path` at their locked versions, which `sync` then follows.

        Each of `docs` is `"repo"`, or `"NAME=SOURCE"` for one dependency. A dependency that fails raises nothing. What
        is listed for the project already stays: `skip` and `docs` are added to, and the rest replaced if given.
        """
        source = PROJECT + sources.local.relative_to_workspace(str(path) or ".", self._workspace.root)
        with self._transaction() as builder:
            corpus = self._workspace.corpus_file()
            listed = self._listed_project(source, corpus) or Project(source=source)
            manuals = dict(map(split_docs, listed.docs))
            manuals |= {name: self._docs_source(each) for name, each in map(split_docs, docs)}
            given = {
                "all": indirect,
                "skip": list(dict.fromkeys([*listed.skip, *skip])),
                "docs": [f"{name}={each}" if name else each for name, each in manuals.items()],
                "include": include,
                "exclude": exclude,
                "allow_secrets": allow_secrets,
                "local_only": local_only,
            }
            project = _validated(Project, dict(listed) | {k: v for k, v in given.items() if v or v is False})
            if project.docs != [without_credentials(each) for each in project.docs]:
                raise UsageError("A project's --docs is stored, so it can hold no credentials. Keep them in ~/.netrc.")
            plan = plan_project(project, self._workspace.root)
            if not plan.lock_files:
                raise SourceError(" ".join(plan.errors))
            remember_unlisted(self._workspace)
            corpus.put(project)
            skipped = self._workspace.save(corpus)
            report = update(builder, [plan])
        report.removed += map("@".join, skipped)
        if listed.skip:
            report.warnings.append(f"Its `skip` in corpus.toml leaves out {', '.join(listed.skip)}.")
        if not (plan.dependencies or report.warnings):
            report.warnings.append("Its lock files pin no dependency.")
        return report

    def ensure(self, source: Path | str) -> Added | None:
        """Add `source`, unless a bundle from it is installed already."""
        requested = self._recipe(source).source
        if self._workspace.corpus_path.exists():
            built = {(bundle.name, bundle.version) for bundle in self._workspace.open_bundles()[0]}
            entries = self._workspace.entries()
            if any(
                key in built and sources.provides(requested, entry.source, self._workspace.root)
                for key, entry in entries.items()
            ):
                return None
        return self.add(source)

    def remove(self, package: str) -> str:
        """Remove `name@version`, `name` if it has only one version, or `project:PATH`. Returns what went.

        A project's dependency is added to the project's `skip`.
        """
        corpus = self._workspace.corpus_file()
        doomed = self._find_project(package, corpus) if package.startswith(PROJECT) else self._find_entry(package)
        with self._transaction():
            corpus = self._workspace.corpus_file()
            if isinstance(doomed, Entry):
                self._skip_in_projects(doomed, corpus)
            if doomed.key in (*corpus.entries, *corpus.projects):
                corpus.remove(doomed)
            removed = self._workspace.save(corpus)
            record_status(self._workspace, {})
        return _labels(removed) or "the project"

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
        """Take the write lock, yield a builder, and delete unused indexes and caches afterwards."""
        with self._workspace.write_lock(self._progress) as scratch:
            builder = Builder(self._workspace, scratch, self._progress, self._settings.registry_token)
            try:
                yield builder
            finally:
                prune_indexes(self._workspace.indexes, keep=self._workspace.open_bundles()[0])
                in_use = {each for entry in self._workspace.entries().values() for each in builder.cache_folders(entry)}
                for folder in set(self._workspace.caches.glob("*")) - in_use:
                    filesystem.remove_tree(folder)

    def _find_entry(self, package: str) -> Entry:
        listed, sempkg_bundles = self._workspace.entries(), self._workspace.sempkg_bundles()
        keys = _matching_keys(package, listed | sempkg_bundles, "remove")
        if len(keys) > 1:
            raise UsageError(f"{keys[0][0]} has several versions. Say which to remove: {_labels(keys)}.")
        if keys[0] not in listed:
            raise UsageError(
                f"sempkg installed {_labels(keys)}. Remove it with sempkg, or delete {sempkg_bundles[keys[0]]}."
            )
        return listed[keys[0]]

    def _find_project(self, source: str, corpus: CorpusFile) -> Project:
        """Return the project that `source` names as it is listed, or by a path from the current folder."""
        path = sources.local.relative_to_workspace(source.removeprefix(PROJECT) or ".", self._workspace.root)
        if project := self._listed_project(path, corpus) or corpus.projects.get(source):
            return project
        raise NotInstalledError(f"There is no {source} to remove. Listed: {', '.join(corpus.projects) or 'none'}.")

    def _skip_in_projects(self, entry: Entry, corpus: CorpusFile) -> None:
        for source, locked in self._workspace.locked(corpus).items():
            versions = [release.version for release in locked.releases if release.name == entry.name]
            if entry.version in versions:
                project, skip = corpus.projects[source], "@".join(entry.key) if len(versions) > 1 else entry.name
                corpus.put(project.model_copy(update={"skip": [*project.skip, skip]}))

    def _replacement_notes(self, entry: Entry) -> list[str]:
        """Say what `entry` takes the place of, unless that is an earlier build of the same source."""
        listed, label = self._workspace.entries().get(entry.key), "@".join(entry.key)
        if listed and not sources.provides(entry.source, listed.source, self._workspace.root):
            return [
                f"This replaced the {label} from {without_credentials(listed.source)}. To have both, add that again, "
                "with this as its --docs if it is the manual, or else add this under another --name."
            ]
        if not listed and self._workspace.bundle_dir(entry.key).exists():
            return [f"This replaced a {label} that corpus.toml no longer listed."]
        return []

    def _recipe(self, source: Path | str, **options: object) -> Recipe:
        if not str(source).strip():
            raise UsageError("The source is empty. Give a folder, a file, or another that `add --help` lists.")
        if str(source).startswith(PROJECT):
            raise UsageError("A project is many bundles. Add it with `add_project`.")
        return _validated(
            Recipe, {"source": sources.relative_to_workspace(str(source), self._workspace.root), **options}
        )

    def _docs_source(self, typed: str) -> str:
        if not typed.strip():
            raise UsageError(f"--docs is empty. Give a folder, a site's address, or {REPO}.")
        return typed if typed in (REPO, NO_DOCS) else sources.relative_to_workspace(typed, self._workspace.root)

    def _listed_project(self, source: str, corpus: CorpusFile) -> Project | None:
        """Return the project whose path leads where that of `source` does."""
        path, root = source.removeprefix(PROJECT), self._workspace.root
        return next((each for each in corpus.projects.values() if sources.provides(path, each.path, root)), None)

    def _entry(self, recipe: Recipe, fetched: Fetched) -> Entry:
        """Pin `recipe` as an entry. The existing settings of this name and version stay unless they are given again."""
        name, version = validate_name(recipe.name or fetched.name), validate_version(recipe.version or fetched.version)
        if (name, version) in self._workspace.sempkg_bundles():
            raise UsageError(f"sempkg installed {name}@{version} here. Give another --name or --version to keep both.")
        entries = self._workspace.entries()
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
        return Entry.model_validate(fields | exact | ({"docs": None} if recipe.docs == NO_DOCS else {}))


def _validated(model: type[Model], fields: dict[str, object]) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise UsageError(describe_invalid(error.errors())) from None


def _advice(typed: str, entry: Entry, fetched: Fetched, lacks_manual: bool) -> Iterator[str]:
    """Yield the command that the user may have meant, or will want next."""
    if fetched.root.is_file() and fetched.is_working_copy and is_project_file(fetched.root):
        command = join_command(["sempkg-agent", "add", f"{PROJECT}{Path(typed).parent}"])
        yield f"That is only the file's text. For the packages that the project uses: {command}"
    if lacks_manual:
        renamed = ["--name", entry.name] if entry.name != normal_name(fetched.name) else []
        renamed += ["--version", entry.version] if entry.version != fetched.release else []
        command = join_command(["sempkg-agent", "add", entry.source, *renamed, "--docs"])
        how = f"from its repository: {command} {REPO}" if fetched.upstream else f"from its site: {command} site:URL"
        yield f"It ships no manual beyond a README. To join one {how}"


def _matching_keys(package: str, installed: Collection[Key], verb: str) -> list[Key]:
    """Return the keys of `installed` that `name` or `name@version` means, in their order."""
    name, version = split_reference(package)
    keys = [key for key in installed if key[0] == normal_name(name) and (not version or same_version(key[1], version))]
    if not keys:
        raise NotInstalledError(f"There is no {package} to {verb}. Installed: {_labels(list(installed)) or 'nothing'}.")
    return [key for key in keys if key[1] == version] or keys


def _labels(keys: list[Key]) -> str:
    return ", ".join(map("@".join, keys))
