import pytest
from support.files import write_files

from sempkg_agent.bundles.readers.registry import read_document


@pytest.fixture
def find(add, cli):
    """Add `files`, and give the hits for `query`."""

    def find(files, query):
        assert add(files).skipped == []
        return cli.json("search", query)["hits"]

    return find


@pytest.fixture
def refusal(add):
    """Why a file is left out of a build that otherwise completes."""

    def refusal(path, content):
        (skipped,) = add({"readme.md": "Pumps", path: content}).skipped
        return skipped.reason

    return refusal


@pytest.fixture
def read(tmp_path):
    """The document that a file is read as."""
    return lambda path, content: read_document(write_files(tmp_path, {path: content}) / path, path)
