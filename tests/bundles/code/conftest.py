import pytest
from support.tools import AsText

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.tools import Toolbox


@pytest.fixture
def tools_for(add, workspace):
    """The tools over a bundle of `files`."""

    def tools_for(files):
        add(files)
        return AsText(Toolbox(Corpus.load(Workspace(workspace)), Encoders("off")))

    return tools_for
