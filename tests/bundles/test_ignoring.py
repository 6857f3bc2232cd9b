"""`.gitignore` and `--exclude` choose the files that git would."""

import random
import subprocess

import pytest
from support.files import write_files

from sempkg_agent.bundles.corpus_file import Recipe
from sempkg_agent.bundles.walk import Walk

FILES = ["a.md", "b.txt", "data/a.md", "data/b.txt", "data/data/a.md", "data/raw/b.txt", "src/data", "src/raw/a.md"]
NAMES = ["*", "**", "*/", "/*", "/*/", "*.md", "*.txt", "data", "data/", "/data", "data/*", "data/**", "data/**/"]
NAMES += ["**/raw", "raw/", "data/a.md", "data/**/a.md", "src/*/", "data\\", "[z-a]", "[a", "", "b.txt  "]


def test_any_rules_choose_what_git_chooses(tmp_path):
    draw = random.Random(0)
    for case in range(300):
        lines = [draw.choice(["", "!"]) + draw.choice(NAMES) for _ in range(4)]
        write_files(tmp_path / str(case), dict.fromkeys(FILES, "x") | {".gitignore": "\n".join(lines) + "\n"})
    subprocess.run(["git", "init", "-q"], check=True)
    listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    assert set(Walk(tmp_path, Recipe(source="."), gitignore=True).files) == set(
        subprocess.check_output(listing, text=True).split()
    )


def test_exclude_can_take_a_file_back(add):
    added = add({"data/a.md": "x", "data/b.txt": "x", "~$plan.docx": "x"}, exclude=["data/**", "!data/a.md"])
    assert {skip.path: skip.reason for skip in added.skipped} == {
        "data/b.txt": "excluded",
        "~$plan.docx": "an office program's lock file",
    }


@pytest.mark.parametrize("option", ["--include", "--exclude"])
def test_a_malformed_pattern_is_bad_usage(cli, tmp_path, option):
    outcome = cli("add", write_files(tmp_path / "docs", {"a.md": "x"}), option, "[z-a]")
    assert (outcome.status, ".gitignore" in outcome.err) == (2, True)
