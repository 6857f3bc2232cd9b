"""Computing the embeddings of bundles. It takes no write lock, as it changes only disposable files."""

from sempkg_agent.bundles.progress import Progress
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.curator.reports import Embedded
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import OFF, EncoderError, Encoders
from sempkg_agent.retrieval.vectors import embed, is_embedded


def embed_all(workspace: Workspace, model: str, progress: Progress) -> Embedded:
    """Embed every bundle that lacks vectors, smallest first so that most are done early."""
    if model.lower() == OFF:
        raise UsageError("SEMPKG_AGENT_EMBEDDING_MODEL is off. Unset it, or name a model.")
    corpus, encoders = Corpus.load(workspace, progress), Encoders(OFF, model)
    computed = {}
    for index in sorted(corpus.indexes, key=lambda index: index.size):
        if is_embedded(index, model):
            computed[index.bundle.label] = 0
        elif embedder := encoders.embedder():
            computed[index.bundle.label] = embed(index, embedder, progress)
        else:
            raise EncoderError(encoders.warnings[0])
    return Embedded(model=model, computed=computed, warnings=corpus.info.warnings)
