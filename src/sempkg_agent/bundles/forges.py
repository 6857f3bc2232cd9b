"""Reading the addresses of repositories, and making links to their lines on the forges that host them."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

PUBLIC_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")

_BITBUCKET_SERVER = "bitbucket-server"
_LINE_LINKS = {
    "github": "{repo}/blob/{ref}/{path}?plain=1#L{start}-L{end}",  # plain=1: a rendered page has no line anchors
    "gitlab": "{repo}/-/blob/{ref}/{path}?plain=1#L{start}-{end}",
    "bitbucket": "{repo}/src/{ref}/{path}#lines-{start}:{end}",
    _BITBUCKET_SERVER: "{repo}/browse/{path}?at={ref}#{start}-{end}",
    "gitea": "{repo}/src/{ref}/{path}?display=source#L{start}-L{end}",
    "codeberg": "{repo}/src/{ref}/{path}?display=source#L{start}-L{end}",
}

_WEB = re.compile(r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>[\w.~%/-]+)")
_SSH = re.compile(r"(?:ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?[/:](?P<path>[\w.~%/-]+)")
_SCP = re.compile(r"(?:[\w.-]+@)?(?P<host>[\w.-]{2,}):/?(?P<path>[\w.~-][\w.~/-]*)")
_SHORTHAND = re.compile(r"(?:(github|gitlab|bitbucket):)?(\w[\w.-]*(?:/[\w.-]+)+)")
_BITBUCKET_CLONE = re.compile(r"(?:(?P<context>.*/|)scm/)?(?P<project>~?[\w.-]+)/(?P<name>[\w.-]+)")
_BITBUCKET_PAGE = re.compile(r"(.*)/projects/([\w.-]+)/repos/([\w.-]+)(?:/browse/?(.*))?/?")
_TREE = r"(?:/-)?/(?:tree|src(?:/(?:branch|tag|commit))?|releases/tag)/(?P<tree>.+)"
_PAGE = re.compile(rf"(?P<remote>https?://[^/]+/[\w.~-]+/[\w.-]+)(?:{_TREE}|/.*)?")
_NESTED_PAGE = re.compile(rf"(?P<remote>https?://[^/]+(?:/[\w.~-]+){{2,}}?)(?:{_TREE}|/(?:-|blob|issues)(?:/.*)?)?")


@dataclass(frozen=True)
class Repository:
    """A git remote, and a place in it."""

    remote: str
    ref: str | None = None
    folder: str = ""

    @property
    def page(self) -> str | None:
        """Its address on the web, without credentials. None if it is on a disk, or behind an SSH alias."""
        if web := _WEB.fullmatch(self.remote):
            origin, path = f"{web['scheme']}://{web['host']}{web['port'] or ''}", web["path"]
        elif (ssh := _SSH.fullmatch(self.remote) or _SCP.fullmatch(self.remote)) and (host := _web_host(ssh["host"])):
            origin, path = f"https://{host}", ssh["path"]
        else:
            return None
        path = path.rstrip("/").removesuffix(".git")
        if _forge(origin) == _BITBUCKET_SERVER and (clone := _BITBUCKET_CLONE.fullmatch(path)):
            project = clone["project"]
            owner = f"users/{project[1:]}" if project.startswith("~") else f"projects/{project.upper()}"
            path = f"{clone['context'] or ''}{owner}/repos/{clone['name']}"
        return f"{origin}/{path}"

    @property
    def is_on_forge(self) -> bool:
        """Whether its host's name tells which forge it is."""
        return bool(self.page and _forge(self.page))

    @property
    def is_on_public_forge(self) -> bool:
        return bool(self.page and self.page.split("/")[2] in PUBLIC_FORGES)

    def source_url(self, ref: str) -> str | None:
        """Return the link template for the files under `folder` at `ref`, which may be `{version}`."""
        if not (self.page and (forge := _forge(self.page))):
            return None
        if re.fullmatch("[0-9a-f]{40}", ref) and "display=source" in _LINE_LINKS[forge]:
            ref = f"commit/{ref}"  # Gitea's own spelling, which it otherwise has to guess
        folder = quote(f"{self.folder.strip('/')}/".lstrip("/"))
        template = _LINE_LINKS[forge].replace("{path}", folder + "{path}")
        return template.replace("{repo}", self.page).replace("{ref}", quote(ref, safe="/{}"))


def stated_repository(address: str) -> Repository:
    """Read an address as packages and people state it: a remote, npm's `github:owner/repo`, or a page of a forge.

    A page of a folder gives `ref` and `folder`. Its address cannot tell a slash in a ref from one in a folder.
    """
    address = re.split("[?#]", address.strip().removeprefix("git+"))[0].rstrip("/")
    if short := _SHORTHAND.fullmatch(address):
        host = next(host for host in PUBLIC_FORGES if host.startswith(short[1] or "github"))
        return Repository(f"https://{host}/{short[2]}")
    if page := _BITBUCKET_PAGE.fullmatch(address):
        return Repository(f"{page[1]}/scm/{page[2].lower()}/{page[3]}.git", folder=unquote(page[4] or ""))
    has_subgroups = _forge(address) in ("gitlab", _BITBUCKET_SERVER, None)
    if page := (_NESTED_PAGE if has_subgroups else _PAGE).fullmatch(address):
        ref, _, folder = unquote(page["tree"] or "").partition("/")
        return Repository(page["remote"], ref or None, folder)
    return Repository(address)


def _forge(url: str) -> str | None:
    host = match[1].lower() if (match := re.match(r"https?://(?:[^/]*@)?([\w.-]+)", url)) else ""
    forge = next((forge for forge in _LINE_LINKS if forge in host.split(".")), None)
    return _BITBUCKET_SERVER if forge == "bitbucket" and not host.endswith("bitbucket.org") else forge


def _web_host(ssh_host: str) -> str | None:
    """Return the web host of an SSH host, or None for what looks like an alias, such as `github.com-work`."""
    if forge := next((forge for forge in PUBLIC_FORGES if forge in ssh_host), None):
        return forge if f".{ssh_host}".endswith(f".{forge}") else None
    return ssh_host if re.search(r"\.(?:[a-zA-Z]+|\d+)$", ssh_host) else None
