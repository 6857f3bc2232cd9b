import re
from textwrap import dedent

import pytest
from support.files import write_files
from support.upgrades import NEW, OLD

MARKS = {"!": "breaks", "?": "maybe", "~": "deprecated"}


@pytest.fixture
def releases(add):
    add(OLD, version="1.0")
    add(NEW, version="2.0")


@pytest.fixture
def check(cli, tmp_path):
    """Check these files against acme 1.0 and 2.0. Just the lines with a comment `!`, `?` or `~` must be found."""

    def check(files):
        texts = {path: dedent(text) for path, text in files.items()}
        report = cli.json("check", "acme", "1.0", "2.0", write_files(tmp_path / "app", texts))
        marked = {
            (path, number, MARKS[mark[1]])
            for path, text in texts.items()
            for number, line in enumerate(text.split("\n"), 1)
            if (mark := re.search(r"(?:#|//) ([!?~])$", line))
        }
        assert {(each["file"], each["line"], each["severity"]) for each in report["findings"]} == marked
        return report

    return check
