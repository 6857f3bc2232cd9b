"""The advice that `check` gives with a finding: the package's own words for that very change, or none."""

import pytest
from support.upgrades import NEW, OLD


@pytest.mark.usefixtures("releases")
def test_a_finding_has_the_packages_advice_and_cites_both_releases(check):
    code = "import acme\nacme.legacy()  # !\nacme.Pump(1).before_start(1)  # !\nacme.soon()  # ~"
    findings = check({"a.py": code})["findings"]
    assert [(each["name"], each["replacement"]) for each in findings] == [
        ("acme.legacy", "legacy() is deprecated. Use connect() instead."),
        ("Pump.before_start", "`before_start` is removed. Use `on_start` instead."),
        ("acme.soon", "soon() is deprecated; use later()."),
    ]
    for finding in findings:
        for files, cited in (OLD, finding["old"]), (NEW, finding["new"]):
            lines = files[cited["file"]].split("\n")[cited["start_line"] - 1 : cited["end_line"]]
            assert cited["snippet"] == "\n".join(lines)
            assert finding["name"].split(".")[-1] in cited["snippet"]


@pytest.mark.parametrize(
    ("use", "entry", "is_meant"),
    [
        ("acme.Pump().max_flow", "`Pump.max_flow` is removed. Use `limit` instead.", True),
        ("acme.Pump().max_flow", "`max_flow` is removed. Use `limit` instead.", True),
        ("acme.Pump().max_flow", "`Valve.max_flow` is removed. Use `limit` instead.", False),
        ("acme.Pump().max_flow", "`max_flow` of `Valve` is removed. Use `limit` instead.", False),
        ("acme.Pump().max_flow", "`max_flow` and `use_cache` are removed.", False),
        ("acme.Pump().max_flow", "`drain` is replaced:\n\n  ```\n  pump.max_flow\n  ```", False),
        ("acme.Pump().max_flow", f"`drain` is replaced. {'And so on. ' * 30}`max_flow` is gone.", False),
        ("acme.Pump().default", "`Pump` is renamed in the manual.", False),
        ("acme.load(raw_text=1)", "The `raw_text` parameter is removed. Use `text` instead.", True),
        ("acme.load(raw_text=1)", "`raw_text` of `load()` and `dump()` is removed. Use `text` instead.", True),
        ("acme.load(raw_text=1)", "The `raw_text` parameter of `dump()` is removed. Use `text` instead.", False),
        ("acme.Valve", "The `size` parameter of `Valve` is deprecated. Use `width` instead.", False),
        ("acme.Valve", "`Valve.max_flow` is deprecated. Use `limit` instead.", False),
        ("acme.Valve", "`Tap` is renamed to `Valve`.", False),
        ("acme.Valve", "Removed `Valve`. Substitute is `Pump`.", True),
        ("acme.Valve", "Removed `Tap`. Substitute is `Valve`.", False),
        ("acme.Pump().max_flow", "Deprecate the `Pump` class. Use `Tap` instead.", True),
        ("acme.Pump().max_flow", "`acme.Pump` is deprecated in favor of `Tap`.", True),
        ("acme.Pump().max_flow", "`other.Pump` is deprecated in favor of `Tap`.", False),
        ("acme.Pump().max_flow", "The `size` of `Pump` is deprecated. Use `width` instead.", False),
        ("acme.Pump().max_flow", "Remove `Pump` from the manual. Use `Tap` instead.", False),
        ("acme.load(raw_text=1)", "Deprecate the `acme` module. Use `json` instead.", False),
    ],
)
def test_only_the_entry_of_this_very_change_gives_advice(add, check, use, entry, is_meant):
    classes = "class Pump:\n    max_flow = default = 1\nclass Valve:\n    max_flow = 1\n"
    add({"acme.py": f"{classes}def load(raw_text=0): ...\ndef dump(raw_text=0): ..."}, version="1.0")
    add({"acme.py": "class Pump: ...\ndef load(): ...", "CHANGES.md": f"# 2.0\n\n- {entry}\n"}, version="2.0")
    (finding,) = check({"a.py": f"import acme\n{use}  # !"})["findings"]
    assert finding["replacement"] == (entry if is_meant else None)
    assert "default export" not in finding["summary"]


@pytest.mark.parametrize(
    ("entry", "is_meant"),
    [
        ("Deprecate the `acme.text` module, except for the `keep` function. Use `shlex` instead.", True),
        ("The `text` module is deprecated and will be removed in 3.0. Use `shlex` instead.", True),
        ("Deprecate the `acme.text` module, except for its helpers. Use `shlex` instead.", False),
        ("Deprecate the `acme.web.text` module. Use `shlex` instead.", False),
        ("Deprecate the `acme.text` module's constants. Use `shlex` instead.", False),
        ("`text` is deprecated. Use `body` instead.", False),
        ("Deprecate the `acme.text` module. It is slow.", False),
    ],
)
def test_advice_for_a_whole_module_holds_for_its_names(add, check, cli, entry, is_meant):
    old = {"acme/__init__.py": "", "acme/text.py": "def shell_quote(): ...\ndef split(): ...\ndef keep(): ..."}
    add(old, version="1.0")
    add(old | {"acme/text.py": "@deprecated\ndef split(): ...", "CHANGES.md": f"# 2.0\n\n- {entry}\n"}, version="2.0")
    code = "from acme import text\ntext.shell_quote()  # !\ntext.split()  # ~\ntext.keep()  # !"
    *advised, kept = (each["replacement"] for each in check({"a.py": code})["findings"])
    assert advised == [entry if is_meant else None] * 2
    assert kept == (entry if is_meant and "`keep`" not in entry else None)
    for question in "What replaced shell_quote?", "What replaced text.split()?":
        answer = cli.json("ask", question, "--package", "acme@1.0", "--compare-to", "2.0")["result"]["answer"]
        assert ("- Changelog, 2.0" in answer) == is_meant
