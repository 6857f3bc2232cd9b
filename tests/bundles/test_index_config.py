"""`pypi:` takes its indexes, credentials and certificates from the settings of pip and uv."""

import shutil
import ssl
import subprocess
from contextlib import contextmanager

import pytest
from support.files import write_files
from support.registries import PASSWORD, registry
from support.servers import http_server

USER = ".config/pip/pip.conf"
UV = ".config/uv/uv.toml"
LOGIN = "http://me:hunter2@{host}/simple"
PLAIN = "http://{host}/simple"
STORED = f'[[credential]]\nservice = "http://{{host}}/"\nusername = "me"\npassword = "{PASSWORD}"\n'


@pytest.fixture
def settle(home, indexes, monkeypatch):
    """Add these lines to files under the home folder, or set these variables. `{host}` is the private index's."""

    def settle(settings):
        for name, text in settings.items():
            text = text.replace("{host}", indexes[1].address.removeprefix("http://"))
            if name.isupper():
                monkeypatch.setenv(name, text)
            else:
                write_files(home, {name: (home / name).read_text() + text if name == USER else text})

    return settle


@pytest.mark.parametrize(
    "settings",
    [
        {USER: f"[install]\nextra_index_url =\n    {LOGIN}\n"},
        {"PIP_EXTRA_INDEX_URL": LOGIN},
        {"PIP_EXTRA_INDEX_URL": PLAIN, ".netrc": f"machine 127.0.0.1 login me password {PASSWORD}"},
        {UV: f"[[index]]\nurl = '{LOGIN}'"},
        {UV: f"[pip]\nextra-index-url = ['{PLAIN}']", ".local/share/uv/credentials/credentials.toml": STORED},
        {"UV_INDEX": f"my-corp={PLAIN}", "UV_INDEX_MY_CORP_USERNAME": "me", "UV_INDEX_MY_CORP_PASSWORD": PASSWORD},
        {
            "../workspace/pyproject.toml": f"[[tool.uv.index]]\nname = 'a'\nurl = '{LOGIN}'\nexplicit = true\n"
            "[tool.uv.sources]\nVault = { index = 'a' }"
        },
    ],
)
def test_a_private_name_never_reaches_the_public_index(cli, indexes, settle, settings):
    public, _ = indexes
    settle(settings)
    assert "Added vault@7.0.0" in cli("add", "pypi:vault").out
    assert "Its newest versions: 7.0.0" in cli("add", "pypi:vault==8").err
    assert public.requests == []
    assert "Added pump@2.0.0" in cli("add", "pypi:pump").out


def test_a_private_index_that_refuses_is_not_passed_over(cli, indexes, settle):
    settle({"PIP_EXTRA_INDEX_URL": LOGIN.replace(PASSWORD, "hunter3")})
    outcome = cli("add", "pypi:vault")
    assert ("answered 401" in outcome.err, "hunter3" in outcome.err, indexes[0].requests) == (True, False, [])


def test_credentials_go_to_no_other_host(cli, indexes, settle):
    public, private = indexes
    private.files["/simple/pump/"] = public.files["/simple/pump/"]
    settle({"PIP_INDEX_URL": LOGIN})
    cli.json("add", "pypi:pump")
    assert public.requests == [("/files/pump-2.0.0.tar.gz", None)]


def test_uvs_strategy_lets_a_later_index_have_the_version(cli, indexes, settle):
    indexes[1].publish_python("pump", "0.1.0")
    settle({"UV_INDEX": LOGIN})
    assert "UV_INDEX_STRATEGY" in cli("add", "pypi:pump==2.0.0").err
    settle({"UV_INDEX_STRATEGY": "unsafe-first-match"})
    assert "Added pump@2.0.0" in cli("add", "pypi:pump==2.0.0").out


def test_a_folder_of_wheels_serves_only_what_the_index_has_no_sdist_of(cli, indexes, settle, tmp_path):
    wheels = {path[1:]: data for each in indexes for path, data in each.files.items() if path.endswith(".whl")}
    settle({"PIP_FIND_LINKS": str(write_files(tmp_path, wheels) / "files")})
    for name, suffix in ("pump", "PKG-INFO"), ("vault", "METADATA"):
        cli.json("add", f"pypi:{name}")
        assert cli.json("search", "Metadata-Version", "--package", name)["hits"][0]["file"].endswith(suffix)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("setting", ["PIP_CERT", "SSL_CERT_FILE", "PIP_TRUSTED_HOST"])
def test_an_index_may_have_its_own_certificate(cli, settle, tmp_path, setting):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=acme"
    subprocess.run(["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")

    @contextmanager
    def serve(handler):
        with http_server(handler, context) as address:
            yield address.replace("http:", "https:")

    with registry(serve=serve) as secure:
        secure.publish_python("vault", "7.0.0")
        settle({"PIP_INDEX_URL": secure.index})
        assert "certificate that is not trusted" in cli("add", "pypi:vault").err
        settle({setting: "127.0.0.1" if "HOST" in setting else str(tmp_path / "ca.pem")})
        assert "Added vault@7.0.0" in cli("add", "pypi:vault").out


@pytest.mark.parametrize(
    "settings", [{".pip/pip.conf": f"index-url = {LOGIN}"}, {UV: "[[index]\n"}, {UV: "index = [1]"}]
)
def test_broken_settings_stop_the_download(cli, indexes, settle, settings):
    settle(settings)
    outcome = cli("add", "pypi:vault")
    assert (outcome.status, PASSWORD in outcome.err, indexes[0].requests) == (1, False, [])
