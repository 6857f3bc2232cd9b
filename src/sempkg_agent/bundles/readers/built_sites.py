"""Telling the pages of a built site from what its generator adds: themes, indexes and the page for errors."""

import re
from pathlib import Path, PurePosixPath

GENERATED_PAGE = re.compile(r"(404|genindex(-\w+)?|\w+-modindex|_modules/.*?)(/index)?\.html|search\.html")
"""Matches a path from the top of a site."""

_MACHINERY = re.compile(
    rf"{GENERATED_PAGE.pattern}|searchindex\.js|objects\.inv|\.buildinfo(\.bak)?|\.nojekyll"
    r"|(_static|_sphinx_design_static|\.doctrees|assets/(javascripts|stylesheets))/.*"
    r"|(assets|css|js|img|fonts|webfonts|search)/.*\.(js|css|map|svg|LICENSE\.txt)|search/search_index\.json"
)
# What Sphinx, MkDocs and Docusaurus leave at the top of a site.
_SIGNS = ("searchindex.js", "search/search_index.json", "sitemap.xml.gz", "assets/js/runtime~main.*.js")


def is_site_machinery(file: Path, path: str) -> bool:
    """Return whether `file`, which its source knows as `path`, lies in a built site and is none of its content."""
    parts = PurePosixPath(path).parts
    return any(
        _MACHINERY.fullmatch("/".join(parts[-depth:])) and _is_built_site(folder)
        for depth, folder in zip(range(1, len(parts) + 1), file.parents, strict=False)
    )


def _is_built_site(folder: Path) -> bool:
    return any(folder.glob("*.html")) and any(any(folder.glob(sign)) for sign in _SIGNS)
