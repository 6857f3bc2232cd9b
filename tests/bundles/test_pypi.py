"""`pypi:` sources, against a package index on loopback."""

import hashlib

import pytest
from support.files import tar_of, write_files, zip_of
from support.servers import dead_address, file_server

METADATA = (
    "Metadata-Version: 2.1\nName: acme_pump\nSummary: Pumps.\nProject-URL: Source, https://github.com/acme/pump\n"
)


def sdist(version, **extra):
    files = {"PKG-INFO": METADATA, "setup.py": "open('ran', 'w')", "pump.py": f"RELEASE = '{version}'\n", **extra}
    return tar_of({f"acme_pump-{version}/{path}": text for path, text in files.items()})


@pytest.fixture
def publish(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    folder.mkdir()

    def publish(files):
        links = (
            f'<a href="{name}#sha256={hashlib.sha256(data).hexdigest()}">{name}</a>' for name, data in files.items()
        )
        return write_files(folder / "acme-pump", {"index.html": "".join(links), **files})

    with file_server(folder) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        yield publish


def test_the_newest_stable_sdist_is_taken_and_pinned(cli, publish, workspace, tmp_path):
    files = {f"acme_pump-{version}.tar.gz": sdist(version) for version in ("1.9.0", "1.10.0", "2.0.0rc1")}
    publish(files | {"acme_pump-1.10.0-py3-none-any.whl": zip_of({"other.py": "x = 1"})})

    assert cli.json("add", "pypi:Acme_Pump")["bundle"]["description"] == "Pumps."
    assert 'source = "pypi:acme-pump==1.10.0"' in (workspace / "corpus.toml").read_text()
    (hit,) = cli.json("search", "RELEASE")["hits"]
    assert hit["snippet"] == "RELEASE = '1.10.0'"
    assert hit["url"] == "https://github.com/acme/pump/blob/1.10.0/pump.py?plain=1#L1-L1"
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize(("file", "prefix"), [("CHANGES", "v"), ("docs/index.rst", "release-")])
def test_links_spell_the_tag_as_the_release_does(file, prefix, cli, publish):
    publish({"acme_pump-1.0.tar.gz": sdist("1.0", **{file: f"https://github.com/acme/pump/releases/tag/{prefix}0.9"})})
    assert f"/blob/{prefix}1.0/" in cli.json("add", "pypi:acme-pump")["bundle"]["source_url"]


@pytest.mark.parametrize(
    ("urls", "link"),
    [
        (["Source, https://gitlab.com/a/b/pump/-/tree/main"], "https://gitlab.com/a/b/pump/-/blob/1.0/{path}"),
        (["Issues, https://gitlab.test/a/b/pump/-/issues"], "https://gitlab.test/a/b/pump/-/blob/1.0/{path}"),
        (["Source, https://github.com/a/all/tree/main/libs/pump"], None),
        (["Docs, https://a.github.io/pump/en/", "Funding, https://github.com/sponsors/a"], None),
        (["Docs, https://github.com/a/pump/tree/main/docs"], "https://github.com/a/pump/blob/1.0/{path}"),
        (
            ["Code, https://bitbucket.test/projects/OPS/repos/pump/browse"],
            "https://bitbucket.test/projects/OPS/repos/pump/browse/{path}",
        ),
    ],
)
def test_links_are_right_or_absent(cli, publish, urls, link):
    metadata = "Name: acme_pump\n" + "".join(f"Project-URL: {url}\n" for url in urls)
    publish({"acme_pump-1.0.tar.gz": sdist("1.0", **{"PKG-INFO": metadata})})
    template = cli.json("add", "pypi:acme-pump")["bundle"]["source_url"]
    assert (template and template.partition("?")[0]) == link


def test_a_wheel_serves_where_there_is_no_sdist(cli, publish):
    wheel = zip_of({"acme_pump/core.py": "def prime(): ...", "acme_pump-1.0.dist-info/METADATA": METADATA})
    publish({"acme_pump-1.0-py3-none-any.whl": wheel})
    cli("add", "pypi:acme-pump==1.0")
    (hit,) = cli.json("search", "prime")["hits"]
    assert (hit["file"], hit["url"]) == ("acme_pump/core.py", None)


def test_with_adds_once_and_then_needs_no_network(cli, publish, monkeypatch):
    publish({"acme_pump-1.0.tar.gz": sdist("1.0")})
    assert "Added acme-pump@1.0" in cli("ask", "--with", "pypi:acme_pump==1.0", "RELEASE").err
    with dead_address() as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        assert "RELEASE = '1.0'" in cli("ask", "--with", "pypi:acme_pump==1.0", "RELEASE").out


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("pypi:missing", "no project named 'missing'"),
        ("pypi:acme-pump==7", "Its newest versions: 3.0, 2.0, 1.0"),
        ("pypi:acme-pump>=1", "pypi:NAME==VERSION"),
        ("pypi:acme-pump==1.0", "does not match the index's checksum"),
        ("pypi:acme-pump==2.0", "points outside"),
        ("pypi:acme-pump==3.0", "cut short"),
    ],
)
def test_a_bad_release_is_refused(cli, publish, source, message):
    folder = publish(
        {
            "acme_pump-1.0.tar.gz": sdist("1.0"),
            "acme_pump-2.0.tar.gz": tar_of({"../escape.py": "x"}),
            "acme_pump-3.0.tar.gz": sdist("3.0")[:100],
        }
    )
    (folder / "acme_pump-1.0.tar.gz").write_bytes(sdist("6.6"))
    assert message in cli("add", source).err
    assert cli.json("list")["bundles"] == []


def test_no_network_is_one_message_without_the_password(cli, monkeypatch):
    with dead_address() as address:
        monkeypatch.setenv("PIP_INDEX_URL", address.replace("//", "//me:hunter2@"))
        outcome = cli("add", "pypi:acme-pump")
    assert outcome.status == 1
    assert "could not be reached" in outcome.err
    assert "hunter2" not in outcome.err


def test_sync_follows_a_rolling_latest(cli, publish):
    files = {"acme_pump-1.0.tar.gz": sdist("1.0")}
    publish(files)
    cli("add", "pypi:acme-pump", "--version", "latest")
    assert cli.json("sync")["unchanged"] == ["acme-pump@latest"]
    publish(files | {"acme_pump-1.1.tar.gz": sdist("1.1")})
    assert cli.json("sync")["rebuilt"] == ["acme-pump@latest"]
    (hit,) = cli.json("search", "RELEASE")["hits"]
    assert (hit["snippet"], "/blob/1.1/" in hit["url"]) == ("RELEASE = '1.1'", True)
