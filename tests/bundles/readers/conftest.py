import pytest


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
