"""Sembundles in and out."""

import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support.files import tar_of, write_files
from support.servers import QuietFiles, file_server, http_server

from sempkg_agent import Curator
from sempkg_agent.bundles.sembundle import unpack
from sempkg_agent.bundles.sembundle.convert import Roots
from sempkg_agent.bundles.sempkg_file import Dependency
from sempkg_agent.bundles.texts import ABSENT, held_spans, is_own_text
from sempkg_agent.bundles.workspace import Workspace

FIXTURES = Path(__file__).parents[3] / "shared" / "fixtures"
RELEASED = FIXTURES / "sempkg-1.0.0-beta.1.sembundle"
COMMIT = "c0ffee" + "1" * 34
PUMP = "import os\n\n\ndef prime():\n    return 'filled'\n\nos.sync()\n\ndef drain():\n" + "    open('é')\n" * 900
GUIDE = "# Priming\n\nFill the casing.\n\n" + "süß " * 500 + "\n\n\n  Then vent it.\n"


def files_of(archive):
    with tarfile.open(archive) as tar:
        return {member.name.partition("/")[2]: tar.extractfile(member).read() for member in tar}


def sealed(files, **changes):
    """An archive of `files`, whose manifest has their checksums and then `changes`."""
    checksums = {path: hashlib.sha256(data).hexdigest() for path, data in files.items() if path != "manifest.json"}
    manifest = json.loads(files["manifest.json"]) | {"checksums": checksums} | changes
    return rooted(files | {"manifest.json": json.dumps(manifest)})


def rooted(files):
    return tar_of({f"acme-1.0/{path}": data for path, data in files.items()})


def with_link():
    buffer, link = io.BytesIO(), tarfile.TarInfo("acme-1.0/link")
    link.type, link.linkname = tarfile.SYMTYPE, "manifest.json"
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        tar.addfile(link)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A workspace that has packed and signed acme@1.0, beside its keys."""
    folder, key = tmp_path_factory.mktemp("publisher"), Ed25519PrivateKey.generate()
    public = pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo
    keys = {
        "private.pem": key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()),
        "public.pem": key.public_key().public_bytes(*public),
        "other.pem": Ed25519PrivateKey.generate().public_key().public_bytes(*public),
    }
    write_files(folder, {"acme/pump.py": PUMP, "acme/guide.md": GUIDE, **keys})
    curator = Curator(folder)
    curator.add(folder / "acme", version="1.0", description="Pumps", source_url="https://example.com/{version}/{path}")
    return curator.pack("acme", folder, sign_key=folder / "private.pem").file


@pytest.fixture
def foreign(published):
    """That bundle as sempkg would have built it from the folder `lib` of a repository."""
    files = {path: data for path, data in files_of(published).items() if not path.startswith("text/")}
    for path in ("metadata.json", "lance/metadata.json"):
        files[path] = json.dumps(json.loads(files[path]) | {"indexed_paths": ["/tmp/build/lib"]}).encode()
    return sealed(files, source_repo="https://github.com/acme/pump", commit_hash=COMMIT, extensions=["lance", "code"])


@pytest.mark.skipif(not RELEASED.exists(), reason="needs the released bundle in ../shared/fixtures")
def test_the_released_bundle_installs_and_answers_with_true_links(cli, workspace):
    assert "signature and checksums are right" in cli("add", RELEASED, "--verify-key", FIXTURES / "public.pem").out
    blob = "https://github.com/willem445/sempkg/blob/726f6f6c44a32a935d58a79458fd98262264208e"
    findings = cli.json("ask", "What does E_CHECKSUM_MISMATCH mean?")["result"]["findings"]
    found = next(finding for finding in findings if finding["file"] == "docs/sembundle-spec.md")
    assert "E_CHECKSUM_MISMATCH" in found["snippet"]
    assert found["url"] == f"{blob}/docs/sembundle-spec.md?plain=1#L{found['start_line']}-L{found['end_line']}"

    from sempkg_agent.bundles.sembundle.lance import DOCS, DocsRow, read_table

    (bundle,), _ = Workspace(workspace).open_bundles()
    for row in read_table(bundle.folder, DOCS, DocsRow):
        assert row.content in bundle.document(f"docs/{row.path.partition('#')[0]}").excerpt(
            row.start_line, row.end_line
        )
    hit = cli.json("search", "verify_bundle_signature")["hits"][0]
    assert (hit["file"], hit["start_line"]) == ("src/sempkg/src/verify.rs", 23)
    assert "source not in this bundle" in hit["snippet"]
    assert cli.json("sync")["unchanged"] == ["sempkg@1.0.0-beta.1"]
    assert Curator(workspace / "elsewhere").add(cli.json("pack", "sempkg")["file"]).bundle.digest == bundle.digest


def test_pack_then_add_elsewhere_gives_the_same_hits(cli, published):
    with file_server(published.parent) as address:
        cli("add", f"{address}/{published.name}", "--verify-key", published.with_name("public.pem"))
    assert cli.json("list") == cli.json("list") | Curator(published.parent).corpus().model_dump()
    for query in ("prime", "fill the casing", "vent"):
        theirs = json.loads(cli("-C", published.parent, "search", "--json", query).out)["hits"]
        assert cli.json("search", query)["hits"] == theirs != []


def test_a_packed_bundle_has_what_sempkg_needs(published, tmp_path):
    import lancedb

    files = files_of(published)
    manifest = json.loads(files["manifest.json"])
    assert next(iter(files)) == "manifest.json"
    assert (manifest["spec_version"], manifest["extensions"]) == ("1.3.0", ["code", "lance", "text"])
    write_files(tmp_path, files)
    (docs,) = lancedb.connect(tmp_path / "lance").open_table("docs").search("casing", query_type="fts").to_list()
    assert docs["content"].encode() == GUIDE.encode()[docs["start_byte"] : docs["end_byte"]]
    (code,) = lancedb.connect(tmp_path / "code").open_table("code").search("filled", query_type="fts").to_list()
    assert (code["symbol"], code["start_line"], code["end_line"]) == ("prime", 4, 5)


def test_what_sempkg_installed_is_served_and_never_deleted(cli, add, workspace, foreign):
    folder = workspace / ".sempkg/bundles/acme/1.0"
    (workspace / "a.tgz").write_bytes(foreign)
    write_files(folder, files_of(workspace / "a.tgz") | {".sempkg-install.json": "{}"})
    listing = '[dependencies]\nacme = {version = "1.0", git = "github:acme/pump", subdir = "lib", description = "Ours"}'
    write_files(workspace, {"sempkg.toml": listing})
    add({"a.md": "x"}, name="other")

    assert cli.json("sync")["removed"] == []
    assert "sempkg installed" in cli("remove", "acme").err
    (bundle, _), warnings = Workspace(workspace).open_bundles()
    assert (bundle.card.description, warnings) == ("Ours", [])
    assert bundle.document("lib/guide.md").text == GUIDE
    lines = PUMP.split("\n")[:-1]
    assert bundle.document("lib/pump.py").lines == [ABSENT] * 3 + lines[3:5] + [ABSENT] * 3 + lines[8:]
    code = bundle.document("lib/pump.py")
    assert list(held_spans(code, 1, 12)) == [(4, 5), (9, 12)]
    assert (is_own_text(code, 4, 5), is_own_text(code, 4, 9)) == (True, False)
    assert [symbol.name for symbol in bundle.graph.symbols_in("lib/pump.py")] == ["prime", "drain"]
    assert bundle.link("lib/pump.py", 4, 5) == f"https://github.com/acme/pump/blob/{COMMIT}/lib/pump.py?plain=1#L4-L5"
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()} == {
        *files_of(workspace / "a.tgz"),
        ".sempkg-install.json",
    }


def test_a_path_that_cannot_be_recovered_gets_no_link(cli, tmp_path, foreign):
    write_files(tmp_path, {"a.sembundle": foreign})
    cli("add", "a.sembundle")
    (hit,) = cli.json("search", "casing")["hits"]
    assert (hit["file"], hit["url"]) == ("guide.md", None)


def with_docs(foreign, folder, rows, roots=("docs",)):
    """The files of `foreign`, with `rows` for its docs table."""
    import lancedb

    lancedb.connect(folder / "lance").create_table("docs", rows)
    write_files(folder, {"lance/metadata.json": json.dumps({"indexed_paths": roots}), "a.tgz": foreign})
    files = {path: data for path, data in files_of(folder / "a.tgz").items() if not path.startswith("lance/")}
    return files | files_under(folder, "lance")


def files_under(folder, name):
    found = filter(Path.is_file, (folder / name).rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def test_an_old_docs_table_gives_estimates_and_no_link(cli, tmp_path, foreign):
    rows = [{"path": "a.md#0", "content": "# Seals"}, {"path": "a.md#1", "content": "Replace the gasket."}]
    cli("add", write_files(tmp_path, {"a.sembundle": sealed(with_docs(foreign, tmp_path, rows))}) / "a.sembundle")
    (hit,) = cli.json("search", "gasket")["hits"]
    assert (hit["file"], hit["locator"], hit["url"]) == ("docs/a.md", "line numbers are estimates", None)


def test_files_of_one_name_in_several_docs_roots_stay_apart(cli, tmp_path, foreign):
    rows = [{"path": "a.md#0", "content": f"gasket {n}", "start_line": n, "end_line": n} for n in (3, 7)]
    write_files(tmp_path, {"a.sembundle": sealed(with_docs(foreign, tmp_path, rows, ["docs", "guides"]))})
    cli("add", "a.sembundle")
    hits = {
        (hit["file"], hit["start_line"], hit["snippet"], hit["url"]) for hit in cli.json("search", "gasket")["hits"]
    }
    assert hits == {("a.md", 3, "gasket 3", None), ("(2)/a.md", 7, "gasket 7", None)}


def test_a_table_whose_data_lies_outside_the_bundle_is_refused(cli, tmp_path, foreign):
    import lancedb

    files = with_docs(foreign, tmp_path, [{"path": "a.md#0", "content": "gasket"}])
    lancedb.connect(tmp_path / "clone/lance").clone_table("docs", str(tmp_path / "lance/docs.lance"))
    files = {path: data for path, data in files.items() if not path.startswith("lance/docs.lance")}
    write_files(tmp_path, {"a.sembundle": sealed(files | files_under(tmp_path / "clone", "lance"))})
    refusal = cli("add", "a.sembundle").err
    assert ("E_INVALID_FIELD" in refusal, "outside the bundle" in refusal, "sync" in refusal) == (True, True, False)


def test_the_global_store_serves_only_what_is_depended_on(cli, workspace, tmp_path, foreign, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    files = files_of(write_files(tmp_path, {"a.tgz": foreign}) / "a.tgz")
    for version in ("1.0", "2.0"):
        write_files(tmp_path / ".sempkg/bundles/acme" / version, files)
    write_files(workspace, {"sempkg.toml": '[dependencies]\nacme = {version = "1.0"}'})
    assert [hit["version"] for hit in cli.json("search", "casing")["hits"]] == ["1.0"]

    write_files(tmp_path, {".sempkg/bundles/acme/1.0/manifest.json": "{"})
    (warning,) = cli.json("list")["warnings"]
    assert ("again with sempkg" in warning, "sync" in warning) == (True, False)


def test_pack_makes_the_folder_that_it_is_given(cli, add, tmp_path):
    add({"a.md": "x"})
    assert cli("pack", "acme", "-o", "dist/").status == 0
    assert (tmp_path / "dist/acme-1.0.sembundle").is_file()


def test_a_claimed_checksum_does_not_reach_another_bundles_index(cli, add, workspace):
    add({"a.md": "honest words"})
    add({"a.md": "planted words"}, name="aaa")
    store = workspace / ".sempkg/bundles"
    shutil.copy(store / "acme/1.0/manifest.json", store / "aaa/1.0")
    (store / "aaa/1.0/.sempkg-agent.json").rename(store / "aaa/1.0/.sempkg-install.json")
    shutil.rmtree(workspace / ".sempkg/index")
    assert cli.json("search", "words", "--package", "acme")["hits"][0]["snippet"] == "honest words"


@pytest.mark.parametrize(
    ("indexed", "stored", "path"),
    [
        (["a/src", "b/src"], "b/src/x.rs", "b/src/x.rs"),
        (["crates/core", "tools/cli"], "cli/x.rs", "tools/cli/x.rs"),
        (["C:\\repo\\src"], "sub\\x.rs", "src/sub/x.rs"),
        (["src"], "../x.rs", None),
    ],
)
def test_repository_paths_are_recovered(indexed, stored, path):
    assert Roots(indexed, "local:C:\\repo", Dependency(), []).resolve(stored) == path


def test_comments_in_a_code_chunk_do_not_shift_its_lines():
    from sempkg_agent.bundles.sembundle.convert import code_files
    from sempkg_agent.bundles.sembundle.lance import CodeRow

    row = CodeRow("a.rs", "f", "function", "fn f() {", "/// Doc.\n\nfn f() {\n}\n// After.", 10, 11)
    assert code_files([row]) == {"a.rs": {8: "/// Doc.", 9: "", 10: "fn f() {", 11: "}", 12: "// After."}}


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda files: rooted(files)[:-4], "E_NOT_ARCHIVE"),
        (lambda files: b"<html>", "E_NOT_ARCHIVE"),
        (lambda files: rooted({str(n): "" for n in range(101)}), "E_NOT_ARCHIVE"),
        (lambda files: rooted({"n" * 200_000: ""}), "E_NOT_ARCHIVE"),
        (lambda files: tar_of(files), "E_INVALID_ROOT"),
        (lambda files: rooted({"../../x": "x"}), "E_PATH_TRAVERSAL"),
        (lambda files: with_link(), "E_SYMLINK"),
        (lambda files: rooted(files | {"config.json": "[]"}), "E_CHECKSUM_MISMATCH"),
        (lambda files: rooted(files | {"more": ""}), "E_EXTRA_FILE"),
        (lambda files: rooted({"manifest.json": files["manifest.json"]}), "E_MISSING_FILE"),
        (lambda files: rooted(files | {"manifest.json": "{"}), "E_INVALID_JSON"),
        (lambda files: rooted(files | {"manifest.json": "{}"}), "E_MISSING_FIELD"),
        (lambda files: sealed(files, tag=1), "E_INVALID_FIELD"),
        (lambda files: sealed(files | {"text/files.db": b"junk" * 99}), "E_INVALID_FIELD"),
        (lambda files: sealed(files, name="../other"), "E_CONSISTENCY_MISMATCH"),
        (lambda files: sealed(files, spec_version="2.0.0"), "E_SPEC_VERSION"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(cli, published, workspace, tmp_path, monkeypatch, spoil, code):
    monkeypatch.setattr(unpack, "MAX_ENTRIES", 100)
    write_files(tmp_path, {"bad.sembundle": spoil(files_of(published))})
    outcome = cli("add", "bad.sembundle")
    assert (outcome.status, code in outcome.err) == (1, True), outcome.err
    assert [file.name for file in workspace.rglob("*") if file.is_file() and file.suffix != ".lock"] == [".gitignore"]


def test_a_key_demands_its_signature_even_when_adding_again(cli, published, tmp_path):
    assert "does not match other.pem" in cli("add", published, "--verify-key", published.with_name("other.pem")).err
    assert cli("add", published, "--verify-key", published.with_name("public.pem")).status == 0
    assert "no signature" in cli("add", shutil.copy(published, tmp_path), "--name", "acme").err


def test_a_registry_serves_by_name_with_a_token(cli, published, workspace, tmp_path, monkeypatch):
    data, path = published.read_bytes(), "bundles/acme/1.0/acme-1.0.sembundle"
    releases = {"versions": ["0.9", "1.0"], "bundles": {"1.0": {"sha256": hashlib.sha256(data).hexdigest()}}}
    signature = Path(f"{published}.sig").read_bytes()
    write_files(
        tmp_path, {"index.json": json.dumps({"packages": {"acme": releases}}), path: data, f"{path}.sig": signature}
    )

    class Guarded(QuietFiles):
        def do_GET(self):  # noqa: N802
            return super().do_GET() if self.headers["Authorization"] == "Bearer hunter2" else self.send_error(401)

    with http_server(Guarded) as address:
        key = published.with_name("public.pem")
        listing = f"[workspace]\nverify_key = '{key}'\n[[registry]]\nname = 'ours'\nurl = '{address}'"
        write_files(workspace, {"sempkg.toml": listing})
        assert "SEMPKG_AGENT_REGISTRY_TOKEN" in cli("add", "registry:acme").err
        monkeypatch.setenv("SEMPKG_AGENT_REGISTRY_TOKEN", "hunter2")
        assert "newest versions: 1.0, 0.9" in cli("add", f"registry:{address}/acme@7").err
        assert "signature and checksums are right" in cli("add", "registry:acme").out
    assert 'source = "registry:acme@1.0"' in (workspace / "corpus.toml").read_text()
    assert cli.json("sync")["unchanged"] == ["acme@1.0"]
