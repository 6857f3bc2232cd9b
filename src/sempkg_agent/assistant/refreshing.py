"""From the corpus in use to the next."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.service import CorpusInfo, Refreshed
from sempkg_agent.errors import SempkgAgentError, WorkspaceError
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.index_store import open_index

_CHILD = f"import sys, {__name__} as refreshing; print(refreshing.sync(sys.argv[1]).model_dump_json())"


class Synced(BaseModel, frozen=True):
    """What the child reports."""

    error: str | None = None
    failed: dict[str, str] = {}
    warnings: list[str] = []


async def synced_corpus(old: Corpus, workspace: Workspace) -> tuple[Corpus, Refreshed]:
    has_sources = old.packages or workspace.corpus_path.exists()
    synced = await _sync_apart(workspace) if has_sources else Synced()
    if synced.error:
        raise WorkspaceError(f"{synced.error} The corpus in use stays as it was.")
    corpus = await asyncio.to_thread(_reopened, old, workspace)
    return corpus, _difference(old.info, corpus.info, synced)


def sync(root: str) -> Synced:
    from sempkg_agent.curator import Curator

    try:
        report = Curator(root).sync()
        Corpus.load(Workspace(Path(root)))  # indexes what sempkg installed, which no sync builds
    except SempkgAgentError as error:
        return Synced(error=str(error))
    return Synced(failed={failure.bundle: failure.reason for failure in report.failed}, warnings=report.warnings)


async def _sync_apart(workspace: Workspace) -> Synced:
    """In a process of its own, a build competes for no interpreter lock, returns its memory, and can be stopped."""
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    command = (sys.executable, "-P", "-X", "utf8", "-c", _CHILD, workspace.root)
    child = await asyncio.create_subprocess_exec(*command, stdin=nothing, stdout=pipe, stderr=nothing)
    try:
        output, _ = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.terminate()
        await child.wait()
    if child.returncode:
        return Synced(error=f"The sync ended with status {child.returncode}. Run `sempkg-agent sync` to see why.")
    return Synced.model_validate_json(output.splitlines()[-1])


def _reopened(old: Corpus, workspace: Workspace) -> Corpus:
    """A bundle that has not changed keeps its open index."""
    known = {(i.bundle.label, i.bundle.digest): i for versions in old.packages.values() for i in versions}
    bundles, warnings = workspace.open_bundles()
    indexes = []
    for bundle in bundles:
        kept = known.get((bundle.label, bundle.digest))
        indexes.append(kept if kept and kept.bundle.card == bundle.card else open_index(workspace.indexes, bundle))
    return Corpus(indexes, warnings)


def _difference(old: CorpusInfo, new: CorpusInfo, synced: Synced) -> Refreshed:
    before, after = (
        {f"{b.name}@{b.version}": b.model_dump(exclude={"default", "built_at"}) for b in info.bundles}
        for info in (old, new)
    )
    return Refreshed(
        digest=new.digest,
        previous_digest=old.digest,
        added=[label for label in after if label not in before],
        changed=[label for label in after if label in before and before[label] != after[label]],
        removed=[label for label in before if label not in after],
        unchanged=[label for label in after if before.get(label) == after[label]],
        failed=synced.failed,
        warnings=[*synced.warnings, *new.warnings],
    )
