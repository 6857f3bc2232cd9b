"""How much is worked out, how often, and for how long it is kept."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.releases import NEW, OLD

from sempkg_agent import Assistant
from sempkg_agent.diff import compare, differ
from sempkg_agent.diff.python import api


@pytest.fixture
def sides(add, workspace):
    """Gives the two indexes, opened anew."""
    for files, version in ((OLD, "1.0"), (NEW, "2.0")):
        add(files | {"other.py": f"def unrelated(size={version}): ..."}, version=version)
    return lambda: list(Assistant(workspace).snapshot.corpus.packages["acme"])


@pytest.fixture
def parsed(monkeypatch):
    paths, read = [], api.PythonModule
    monkeypatch.setattr(api, "PythonModule", lambda key, file: paths.append(file.document.path) or read(key, file))
    return paths


def test_callers_that_ask_at_once_share_the_work(sides, parsed):
    old, new = sides()
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(lambda _: compare(old, new), range(6))
    assert (others, parsed.count("other.py")) == ([first] * 5, 2)


def test_a_bundle_is_let_go_with_its_index(sides):
    old, new = sides()
    assert compare(old, new).changes
    bundle = weakref.ref(new.bundle)
    del new
    while gc.collect():
        pass
    assert bundle() is None


def test_a_symbol_of_a_large_package_is_compared_without_the_rest(sides, parsed, monkeypatch):
    whole = sides()
    names = {c.name.rpartition(".")[2] for c in compare(*whole).changes if c.kind not in ("changelog", "docs", "file")}
    expected = {name: compare(*whole, symbol=name) for name in names - {"unrelated"}}
    monkeypatch.setattr(differ, "FEW_FILES", 0)
    parsed.clear()
    narrow = sides()
    assert {name: compare(*narrow, symbol=name) for name in expected} == expected
    assert parsed
    assert "other.py" not in parsed
