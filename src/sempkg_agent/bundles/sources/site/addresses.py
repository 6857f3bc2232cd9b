"""The addresses that belong to a site, and the path that each has in its bundle."""

import posixpath
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote, urljoin, urlsplit

from requests.utils import requote_uri

from sempkg_agent.bundles.fingerprint import digest_of

MAX_NAME_BYTES = 200  # of one folder or file; disks allow 255
MAX_PATH_BYTES = 800

VERSION_FOLDER = re.compile(r"latest|stable|next|v\d+|v?\d+(\.(\d+|x))+")
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
TEXT_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".txt")

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_MARKDOWN_ENDING = re.compile(r"(?:(?<=/)index(?:\.html)?)?\.mdx?$")
_NOT_A_PAGE = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|ico|mp[34]|webm|woff2?|ttf|pdf|epub|docx?|xlsx?|pptx?|zip|t?gz|bz2|xz|whl|exe|dmg"
    r"|inv|xml|rss|atom|ipynb|csv|ya?ml|toml|py|sh|json|css|js)$",
    re.IGNORECASE,
)


def resolved(link: str, base: str = "") -> str | None:
    """Return the one spelling of a web address, without credentials, query or fragment; None for any other link."""
    try:
        parts = urlsplit(urljoin(base, link.strip()))
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
            return None
        host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS[parts.scheme])
        written = requote_uri(quote(parts.path, safe="/%:@!$&'*+,;="))  # which also turns %2e into a dot
    except ValueError:
        return None
    path = posixpath.normpath(f"/{written.lstrip('/')}")
    return f"{parts.scheme}://{host}{path.rstrip('/')}{'/' if written.endswith('/') or path == '/' else ''}"


def origin_of(url: str) -> str:
    return "/".join(url.split("/")[:3])


def folder_of(url: str) -> str:
    return url[: url.rindex("/") + 1]


def is_text(url: str) -> bool:
    return url.lower().endswith(TEXT_SUFFIXES)


def html_twin(url: str) -> str:
    """Return the address of the page that `url` gives as Markdown, by the convention of `llms.txt`; else `url`."""
    return _MARKDOWN_ENDING.sub("", url)


def is_download(url: str) -> bool:
    return bool(_NOT_A_PAGE.search(url))


@dataclass(frozen=True)
class Scope:
    """Everything under one address."""

    root: str
    """Ends in a slash."""

    @classmethod
    def of(cls, url: str) -> Self:
        """Return the scope that a user means by `url`: the folder of a file, and otherwise the address itself."""
        is_file = url.lower().endswith((*HTML_SUFFIXES, *TEXT_SUFFIXES, ".xml", ".xml.gz"))
        return cls(folder_of(url) if is_file else f"{url.rstrip('/')}/")

    def __contains__(self, url: str) -> bool:
        return f"{url}/".startswith(self.root) and ".." not in re.split(r"[/\\]", unquote(url))

    def path_of(self, url: str) -> str:
        """Return the path that a static site has for `url`, so that `a`, `a/` and `a/index.html` are one."""
        names = [_file_name(name) for name in url[len(self.root) :].split("/") if name]
        if len("/".join(names).encode()) > MAX_PATH_BYTES:
            names = [digest_of(url)[:16]]
        is_file = bool(names) and names[-1].lower().endswith((*HTML_SUFFIXES, *TEXT_SUFFIXES))
        folders = names[:-1] if is_file else names
        folders = [f"{name}_" if name.lower().endswith((*HTML_SUFFIXES, *TEXT_SUFFIXES)) else name for name in folders]
        return "/".join([*folders, names[-1] if is_file else "index.html"])


def _file_name(segment: str) -> str:
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|\ufffd]', "_", unquote(segment))
    return name if len(name.encode()) <= MAX_NAME_BYTES else f"{name[:40]}-{digest_of(name)[:8]}"
