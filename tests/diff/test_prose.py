import pytest

RELEASES = ["2.1.0", "2.0.0", "1.10.0", "1.9.0", "1.0.0", "0.9.0"]
SHAPES = {
    "CHANGELOG.md": "## [{v}] - 2024-01-01\n\n### Dropped Python 3.8\n\n- Note of {v},\n  continued.\n\n",
    "CHANGES.rst": "Version {v}\n--------------\n\nReleased 2024-01-01\n\n-   Note of {v},\n    continued.\n\n",
    "History.md": "{v} / 2024-01-01\n==================\n\n  * Note of {v}, continued.\n\n",
    "docs/changelog.md": "# [{v}](https://example.com/v0.1...v9.0) (01.02.2024)\n\n* Note of {v}, continued.\n\n",
    "NEWS": "v{v} (2024-01-01)\n  * Note of {v}, continued.\n\n",
    "debian/changelog": "acme ({v}) stable; urgency=low\n\n  * Note of {v}, continued.\n\n",
}
BETWEEN = [(v, f"Note of {v}, continued.") for v in ("2.0.0", "1.10.0", "1.9.0")]


@pytest.mark.parametrize(("path", "shape"), SHAPES.items(), ids=SHAPES)
def test_entries_lie_strictly_after_old_and_up_to_new(diff, path, shape):
    changes = diff({"a.py": "x = 1"}, {"a.py": "x = 1", path: "".join(shape.format(v=v) for v in RELEASES)})
    assert [(change["name"], change["summary"]) for change in changes] == BETWEEN


def test_a_folder_of_release_notes_is_a_changelog(diff):
    page = "{rule}\nAcme {v} release notes\n{rule}\n\n.. _gone:\n\nFeatures deprecated in 0.5\n{rule}\n\n"
    page += "* Note of {v}, continued.\n"
    notes = {f"docs/releases/{v}.txt": page.format(v=v, rule="=" * 30) for v in RELEASES}
    notes["docs/releases/index.txt"] = "2.0 release\n-----------\n.. toctree::\n\n   2.0.0\n"
    changes = diff({"a.py": "x = 1"}, {"a.py": "x = 1", **notes})
    assert [(change["name"], change["summary"]) for change in changes] == BETWEEN


def test_between_branches_the_entries_are_those_that_are_new(diff):
    old, new = "## Unreleased\n\n- Old.\n", "## Unreleased\n\n- Removed:\n  - `a`\n  - `b`\n- Old.\n"
    changes = diff({"CHANGES.md": old}, {"CHANGES.md": new}, versions=("stable", "main"))
    assert [change["summary"] for change in changes] == ["Removed: `a`", "Removed: `b`"]


def test_sections_change_but_wrapping_does_not(diff):
    old = {"guide.md": "# Use\n\nOpen the\nvalve.\n\n## Limits\n\nAt most 5.\n\n## Fax\n\nSend one.\n", "a.json": "[1]"}
    new = {"guide.md": "Use\n===\n\nOpen the valve.\n\n## Limits\n\nAt most 7.\n", "faq.md": "# Why\n", "a.json": "[2]"}
    changes = diff(old, new)
    assert [change["summary"] for change in changes] == [
        "The section “Limits” of guide.md changed.",
        "The section “Fax” of guide.md was removed.",
        "faq.md was added.",
        "a.json changed.",
    ]
    assert "At most 5." in changes[0]["old"]["snippet"]
    assert "At most 7." in changes[0]["new"]["snippet"]
