from itertools import count
from textwrap import dedent

import pytest


@pytest.fixture
def diff(add, cli):
    """Add two releases of a new package, each a dict of files, and give the changes between them."""
    numbers = count(1)

    def diff(old, new, *options, versions=("1.0", "2.0")):
        name = f"acme{next(numbers)}"
        for files, version in zip((old, new), versions, strict=True):
            add({path: dedent(text) for path, text in files.items()}, name=name, version=version)
        return cli.json("diff", name, *versions, *options)["changes"]

    return diff


@pytest.fixture
def change_labels(diff):
    """As `diff`, but each change is only its kind and name, after `!` if it breaks and `?` if it may."""

    def label(change):
        return f"{'!' * change['breaking']}{'?' * change['maybe']}{change['kind']} {change['name']}"

    return lambda *arguments: set(map(label, diff(*arguments)))
