"""Sites that MkDocs, Sphinx and Docusaurus built from the sources in this folder, served and as folders.

Docusaurus takes two minutes to install and run, so `docusaurus/build` keeps the HTML and the sitemap of
`npx docusaurus build`, version 3.10.2 with `@docusaurus/preset-classic`.
"""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urldefrag
from urllib.request import urlopen

import pytest
from support.files import write_files
from support.servers import file_server

from sempkg_agent import Curator

HERE = Path(__file__).parent
THEMES = ["mkdocs:mkdocs", "mkdocs:material", "sphinx:alabaster", "sphinx:furo", "sphinx:sphinx_rtd_theme"]
PRIMING = """\
# Priming

## Filling the casing

Open the vent and call `pump.fill_up()` until water flows.

```
for pump in pumps:
    # never dry
    pump.fill_up(litres=3)
```

**Hot surface**

Let the motor cool first.

## Installing

**Linux**

Use apt.

**Windows**

Use winget.

## Torque limits

| Bolt | Torque |
|---|---|
| M8 | 25 Nm |
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Give the folder that holds, as `manual`, the site that a generator builds with a theme."""

    @cache
    def built(name):
        generator, _, theme = name.partition(":")
        site = tmp_path_factory.mktemp(generator) / "manual"
        if generator == "docusaurus":
            pages = {file.relative_to(HERE / "docusaurus/build"): file for file in HERE.glob("docusaurus/build/**/*.*")}
            scripts = {"assets/js/runtime~main.0.js": "boot()", "assets/js/1.js": 'show("Open the vent")'}
            write_files(site, {path: file.read_bytes() for path, file in pages.items()} | scripts)
        else:
            arguments = {
                "mkdocs": ["build", "-f", HERE / "mkdocs/mkdocs.yml", "-t", theme, "-d", site],
                "sphinx": ["-D", f"html_theme={theme}", HERE / "sphinx", site],
            }
            subprocess.run([sys.executable, "-m", generator, *arguments[generator]], check=True, capture_output=True)
        for file in site.rglob("*"):
            os.utime(file, (1e9, 1e9))
        return site.parent

    return built


@pytest.mark.parametrize("name", [*THEMES, "docusaurus"])
def test_a_built_site_is_read_without_its_theme_and_cited_by_anchors_that_exist(built, name, cli, workspace, texts):
    with file_server(built(name)) as server:
        added = Curator(workspace).add(f"site:{server}/manual")
        assert (added.bundle.name, added.bundle.version) == ("pumpkit", "2.1.0" if "sphinx" in name else "latest")
        pages = {re.sub(r"(/index)?\.html", "", path): text for path, text in texts().items()}
        assert pages.keys() - {"api"} == {"index", "guide/priming", "guide/storage"}
        assert re.sub(r"\n\n+", "\n\n", pages["guide/priming"].replace("```python", "```")) == PRIMING
        assert not any("Footer of the theme" in text for text in pages.values())
        for words, anchor in [("vent", "filling-the-casing"), ("winget", "installing"), ("M8", "torque-limits")]:
            (hit,) = cli.json("search", words)["hits"]
            address, fragment = urldefrag(hit["url"])
            with urlopen(address) as response:
                assert re.search(f'id="?{anchor}[" >]', response.read().decode())
            assert fragment == anchor
        assert Curator(workspace).sync().unchanged == [f"pumpkit@{added.bundle.version}"]

    Curator(workspace).remove("pumpkit")
    Curator(workspace).add(built(name) / "manual")
    (hit,) = cli.json("search", "vent")["hits"]
    assert re.fullmatch(r"guide/priming(/index)?\.html", hit["file"])
    assert "<" not in hit["snippet"]
    assert cli.json("search", "function footer sitemaps")["hits"] == []

    if "sphinx" in name:
        (hit,) = cli.json("search", "impeller")["hits"]
        assert hit["symbol"] == "Reference > `pumpkit.Pump` > `pumpkit.Pump.fill_up`"
        assert hit["locator"] == "#pumpkit.Pump.fill_up"
        assert "```\nfill_up(litres: int = 3) → None\n```" in hit["snippet"]


def test_a_sitemap_that_was_built_for_another_host_and_path_is_read_and_only_changes_are_fetched(
    built, serve, workspace, texts
):
    folder = built("mkdocs:mkdocs") / "manual"
    files = [folder / "sitemap.xml", *folder.rglob("index.html")]
    site = serve({f"/{file.relative_to(folder)}".removesuffix("index.html"): file.read_text() for file in files})
    for path in site.routes:
        site.routes[path] = re.sub(r'href="[^"]*storage/"', "", site.routes[path])
    Curator(workspace).add(f"site:{site.url}")
    assert "first frost" in texts()["guide/storage/index.html"]

    site.asked.clear()
    site.routes["/guide/storage/"] = site.routes["/guide/storage/"].replace("first frost", "first snow")
    assert Curator(workspace).sync().rebuilt == ["pumpkit@latest"]
    assert site.paths(200) == ["/guide/storage/"]
    assert "first snow" in texts()["guide/storage/index.html"]


@pytest.mark.parametrize("path", ["", "/", "/guide/storage/", "/sitemap.xml", "/index.html"])
def test_a_plain_address_of_a_site_names_the_source_that_reads_it(built, cli, path):
    with file_server(built("mkdocs:mkdocs")) as server:
        outcome = cli("add", f"{server}/manual{path}")
    assert f"site:{server}/manual{path}" in outcome.out + outcome.err
