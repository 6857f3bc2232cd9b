import pytest
from support.tools import AsText

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.tools import Toolbox


@pytest.fixture
def toolbox(workspace):
    """The tools over the workspace as it is now, held to the scope of `package` if one is given."""

    def toolbox(package=None, **options):
        corpus = Corpus.load(Workspace(workspace))
        return AsText(Toolbox(corpus, Encoders("off"), scope=package and corpus.scope(package), **options))

    return toolbox
