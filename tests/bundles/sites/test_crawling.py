"""Which addresses a crawl asks for, what it reports, and when it leaves the old bundle alone."""

import gzip
import os
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.files import write_files
from support.servers import dead_address, file_server
from support.sites import page, redirect, sitemap

from sempkg_agent import Curator
from sempkg_agent.bundles.sources.site import client, crawl
from sempkg_agent.bundles.sources.site.addresses import Scope, resolved
from sempkg_agent.errors import SourceError, UsageError

NAMES = ["seals", "valves", "motors", "pipes", "gauges"]
LOGIN = '<!doctype html><h1>Sign in</h1><form><input type="password"></form>'
SHELL = '<!doctype html><div id="app">Loading…</div><noscript>Enable scripts.</noscript><script src="a.js"></script>'


def manual():
    return {"/docs/": page("Home", "", *NAMES)} | {f"/docs/{name}": page(name) for name in NAMES}


@pytest.fixture
def read(workspace):
    return lambda site, path="/docs/", **options: Curator(workspace).add(f"site:{site.url}{path}", **options)


def test_links_redirects_loops_and_errors_are_followed_or_reported(serve, read, texts, cli):
    other = serve({"/docs/": page("Other")})
    links = "moved old loop away up gone broken copy a.pdf ../blog/ ../docs-old/ seals?q=1#x mailto:a@b http://["
    site = serve(
        {
            "/docs/": page("Home", "", *links.split(), f"{other.url}/docs/", "%2e%2e/blog/", "größe (1).html"),
            "/docs/moved": redirect("seals"),
            "/docs/old": '<!doctype html><meta http-equiv="Refresh" content="0; url=valves">',
            "/docs/loop": redirect("loop2"),
            "/docs/loop2": redirect("loop"),
            "/docs/away": redirect(f"{other.url}/docs/"),
            "/docs/up": redirect("/blog/"),
            "/docs/broken": (500, {}),
            "/docs/größe (1).html": page("Sizes"),
            **dict.fromkeys(["/docs/seals", "/docs/copy"], page("Seals")),
            "/docs/valves": page("Valves"),
        }
    )
    assert sorted(read(site).notes) == [
        "Not read (answered 404): /docs/gone.",
        "Not read (answered 500): /docs/broken.",
        "Not read (not a page): /docs/a.pdf.",
        "Not read (redirected in a loop): /docs/loop.",
        "Not read (redirected out of the site): /docs/away, /docs/up.",
        "Not read (the same as another page): /docs/copy.",
    ]
    assert texts().keys() == {"index.html", "seals/index.html", "valves/index.html", "größe (1).html"}
    assert other.asked == []
    assert not {"/blog/", "/docs-old/", "/docs/a.pdf"}.intersection(site.paths())
    assert site.paths().count("/docs/seals") == 1
    assert cli.json("search", "sizes")["hits"][0]["url"] == f"{site.url}/docs/gr%C3%B6%C3%9Fe%20%281%29.html#top"


def test_sitemaps_are_found_through_robots_an_index_and_gzip(serve, read, texts):
    site = serve(manual() | {"/docs/": page("Home")})
    built_for = "https://pumpkit.example"
    site.routes |= {
        "/robots.txt": f"Sitemap: {built_for}/maps/all.xml",
        "/maps/all.xml": sitemap(
            *(f"{built_for}/maps/{name}" for name in ("all.xml", "1.xml.gz", "2.xml")),
            root="sitemapindex",
            entry="sitemap",
        ),
        "/maps/1.xml.gz": gzip.compress(sitemap(f"{built_for}/docs/seals", f"{built_for}/blog/a").encode()),
        "/maps/2.xml": "<urlset><url>",
    }
    assert read(site).notes == ["Not read (not a readable sitemap): /maps/2.xml."]
    assert texts().keys() == {"index.html", "seals/index.html"}


@pytest.mark.parametrize("path", ["/docs/", "/docs/llms.txt"])
def test_llms_txt_gives_html_where_there_is_any_and_else_markdown(serve, read, texts, cli, path):
    listing = "# Pumpkit\n\n- [Seals](seals.md): rings\n- [Oil](/docs/oil.md)\n- [All](llms-full.txt)\n"
    markdown = {"/docs/llms.txt": listing, "/docs/seals.md": "# Seals\n", "/docs/oil.md": "# Oil\n\nUse grade 46.\n"}
    site = serve(manual() | markdown | {"/docs/": page("Home")})
    assert read(site, path).notes == []
    assert texts().keys() == {"index.html", "seals/index.html", "oil.md"}
    assert cli.json("search", "grade")["hits"][0]["url"] == f"{site.url}/docs/oil.md"


def test_robots_txt_is_obeyed_also_behind_a_redirect(serve, read):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: sempkg-agent\nDisallow: /docs/*es$\nCrawl-delay: 0.05\n"
    site = serve(manual() | {"/robots.txt": rules, "/docs/motors": redirect("valves")})
    (note,) = read(site).notes
    assert note == "Not read (forbidden by robots.txt): /docs/valves, /docs/motors, /docs/pipes, /docs/gauges."
    assert "/docs/valves" not in site.paths()
    gaps = [later.time - earlier.time for earlier, later in pairwise(site.asked)]
    assert sum(gaps) >= 0.05 * (len(gaps) - 1)


def test_a_server_that_asks_for_patience_is_asked_again(serve, read, texts):
    answers = iter([(429, {"Retry-After": "0"}), (503, {"Retry-After": "soon"}), page("Seals")])
    assert read(serve(manual() | {"/docs/seals": lambda: next(answers)})).notes == []
    assert "seals/index.html" in texts()


def test_credentials_go_to_the_site_alone_and_are_not_stored(serve, workspace):
    other = serve({})
    away = {path: redirect(other.url + path) for path in ("/docs/seals", "/robots.txt", "/docs/sitemap.xml")}
    site = serve(manual() | away)
    added = Curator(workspace).add(f"site:{site.url.replace('//', '//ann:hunter2@')}/docs/")
    assert {each.headers["Authorization"] for each in site.asked} == {"Basic YW5uOmh1bnRlcjI="}
    assert other.asked == []
    assert any("not stored" in note for note in added.notes)
    assert not any(b"hunter2" in file.read_bytes() for file in workspace.rglob("*") if file.is_file())


def test_a_redirect_to_one_version_keeps_the_others_out(serve, read, texts):
    versions = {"/docs/2.1/": page("New", "", "../1.0/"), "/docs/1.0/": page("Old")}
    assert read(serve(versions | {"/docs/": redirect("2.1/")})).bundle.version == "2.1"
    assert list(texts()) == ["index.html"]


def test_several_versions_under_one_address_are_pointed_out(serve, read):
    site = serve({"/docs/": page("Home", "", "1.x/a", "1.x/b"), "/docs/1.x/a": page("A"), "/docs/1.x/b": page("B")})
    assert "other versions: 1.x" in read(site).notes[0]


def test_include_and_exclude_choose_pages_and_excluded_ones_are_not_asked_for(serve, read, texts):
    site = serve(manual() | {"/docs/seals": page("Seals", "", "guide/a"), "/docs/guide/a": page("A")})
    added = read(site, include=["guide/", "pipes"], exclude=["pipes/"], name="pumps", version="3")
    assert (added.bundle.name, added.bundle.version, list(texts())) == ("pumps", "3", ["guide/a/index.html"])
    assert "/docs/pipes" not in site.paths()


def test_pages_without_end_are_cut_off(serve, read, texts):
    site = serve({"/docs/": page("Home", "", "day/1", "again/")})
    site.otherwise = lambda path: (
        page(path, "", str(int(path.rpartition("/")[2]) + 1)) if "day" in path else page("Same", "", "again/")
    )
    assert any("links deep" in note for note in read(site).notes)
    assert len(texts()) == crawl.MAX_DEPTH + 2


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (crawl, "MAX_PAGES", 3, "over 3 pages"),
        (client, "MAX_SITE_BYTES", 500, "MB"),
        (client, "MAX_SECONDS", -1, "took"),
    ],
)
def test_a_site_past_a_limit_is_refused(serve, read, monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(SourceError, match=f"{message}.*--exclude"):
        read(serve(manual()))


def test_a_page_that_is_too_large_is_reported(serve, read, monkeypatch):
    monkeypatch.setattr(client, "MAX_FILE_BYTES", 1_000)
    (note,) = read(serve(manual() | {"/docs/seals": page("Seals", "x" * 1_000)})).notes
    assert note == "Not read (larger than 10 MB): /docs/seals."


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ({"/docs/": SHELL}, "only by JavaScript.*git:URL"),
        ({"/docs/": LOGIN}, "login.*netrc"),
        ({"/docs/": (401, {})}, "401.*netrc"),
        ({}, "404. Check the address"),
        ({"/docs/": redirect("/manual/?token=1")}, "add site:http.*/manual/$"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "forbidden by robots.txt"),
        ({"/robots.txt": "User-agent: *\nCrawl-delay: 900"}, "900 seconds"),
        (manual() | {"/robots.txt": (503, {})}, "robots.txt answered 503"),
    ],
)
def test_a_site_that_gives_no_page_says_why(serve, read, routes, message):
    with pytest.raises(SourceError, match=message):
        read(serve(routes))


def test_a_bad_or_dead_address_is_refused(workspace):
    with pytest.raises(UsageError, match="whole address"):
        Curator(workspace).add("site:docs")
    with dead_address() as address, pytest.raises(SourceError, match="could not be reached"):
        Curator(workspace).add(f"site:{address}")


def everywhere(route):
    return dict.fromkeys(manual(), route)


@pytest.mark.parametrize(
    "change",
    [
        *({"/docs/seals": (status, {})} for status in (401, 403, 429, 500, 503)),
        {"/docs/seals": (200, {"Content-Length": "500"})},
        {"/docs/seals": LOGIN},
        {"/docs/seals": SHELL},
        dict.fromkeys(["/docs/seals", "/docs/pipes"], page("Back soon")),
        {path: redirect(f"/login?next={path}") for path in ("/docs/seals", "/docs/pipes")},
        everywhere(page("Back soon")),
        everywhere(redirect("/docs/notice")) | {"/docs/notice": page("Back soon")},
        everywhere((404, {})) | {"/docs/": page("It works")},
    ],
)
def test_a_crawl_that_loses_pages_to_an_outage_leaves_the_bundle_whole(serve, read, workspace, texts, change):
    site = serve(manual())
    read(site)
    before = texts()
    site.routes |= change
    (failure,) = Curator(workspace).sync().failed
    assert "ry again later" in failure.reason
    with pytest.raises(SourceError):
        read(site)
    assert texts() == before
    site.routes = manual()
    assert Curator(workspace).sync().unchanged == ["pumpkit@latest"]


def test_pages_that_were_deleted_or_moved_go(serve, read, workspace, texts):
    site = serve(manual())
    read(site)
    site.routes |= {"/docs/seals": (404, {}), "/docs/pipes": redirect("tubes"), "/docs/tubes": page("pipes")}
    site.routes["/docs/motors"] = site.routes["/docs/"]
    assert Curator(workspace).sync().rebuilt == ["pumpkit@latest"]
    assert {path.partition("/")[0] for path in texts()} == {"index.html", "valves", "tubes", "gauges"}


def test_a_damaged_cache_is_filled_again_and_an_outage_is_still_noticed(serve, read, workspace):
    site = serve(manual())
    read(site)
    cached = [file for file in (workspace / ".sempkg/cache").rglob("*") if file.is_file()]
    assert cached
    for file in cached:
        file.write_bytes(b"\xff{")
    site.routes["/docs/seals"] = 500, {}
    assert Curator(workspace).sync().failed
    site.routes = manual()
    assert Curator(workspace).sync().unchanged == ["pumpkit@latest"]


def test_a_date_of_change_spares_the_download(tmp_path, workspace, texts):
    file = write_files(tmp_path / "site", {"index.html": page("Home", "Before.")}) / "index.html"
    os.utime(file, (1e9, 1e9))
    with file_server(file.parent) as server:
        Curator(workspace).add(f"site:{server}")
        file.write_text(page("Home", "After."))
        os.utime(file, (1e9, 1e9))
        assert Curator(workspace).sync().unchanged
        os.utime(file, (1.1e9, 1.1e9))
        assert Curator(workspace).sync().rebuilt
    assert "After." in texts()["index.html"]


_PIECES = [
    "/",
    "..",
    ".",
    "%2e",
    "%2F",
    "%5C",
    "\\",
    "%00",
    "%",
    "%ff",
    "é",
    " ",
    "{path}",
    "a",
    ".html",
    "x" * 300,
    "@",
]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join))
def test_any_link_in_scope_has_one_spelling_and_a_path_inside_the_bundle(link):
    scope = Scope("http://127.0.0.1/docs/")
    if (url := resolved(link, scope.root)) and url in scope:
        assert resolved(url) == url
        assert not set(url) & set(' <>"{}')
        names = scope.path_of(url).split("/")
        assert all(name not in ("", ".", "..") and "\0" not in name and len(name.encode()) < 256 for name in names)
        assert names[-1].endswith(".html")
