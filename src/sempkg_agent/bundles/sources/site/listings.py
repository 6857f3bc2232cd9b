"""The pages that a site lists in its sitemaps and its `llms.txt`."""

import posixpath
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Set

from lxml import etree
from markdown_it import MarkdownIt

from sempkg_agent.bundles.sources.site.addresses import Scope, folder_of, html_twin, origin_of, resolved
from sempkg_agent.bundles.sources.site.client import Client, Located

MAX_SITEMAPS = 50
MAX_SITEMAP_BYTES = 50_000_000  # the protocol's own limit

_GZIP = b"\x1f\x8b"


class Listings:
    """Finds the lists of a site's pages. `known` holds addresses that the site is seen to have."""

    def __init__(self, client: Client, scope: Scope, known: Set[str]) -> None:
        self._client, self._scope = client, scope
        self._known = {scope.path_of(url) for url in known if url in scope}
        self._asked: set[str] = set()
        self.unread: dict[str, str] = {}
        """Why each list that seems to exist could not be read."""

    def from_sitemaps(self, named: Iterable[str]) -> list[str]:
        """Return the pages in the sitemaps that were `named`, and in the nearest one at or above the site's root."""
        pages = [page for link in named for page in self._named_sitemap(link, self._scope.root)]
        for folder in _folders_above(self._scope.root):
            if found := self._sitemap(f"{folder}sitemap.xml") or (
                not pages and self._sitemap(f"{folder}sitemap.xml.gz")
            ):
                return pages + found
        return pages

    def from_llms_txt(self) -> list[str]:
        """Return the pages in the nearest `llms.txt` at or above the site's root."""
        for folder in _folders_above(self._scope.root):
            if (found := self._get(f"{folder}llms.txt")) and "html" not in found.reply.content_type:
                tokens = (token for block in MarkdownIt().parse(found.reply.text) for token in block.children or ())
                links = [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]
                return self._as_served(links, found.url)
        return []

    def _get(self, url: str) -> Located | None:
        if url in self._asked:
            return None
        self._asked.add(url)
        found = self._client.follow(url)
        if found.reply.is_transient or found.reply.is_too_large:
            self.unread[url] = "too large" if found.reply.is_too_large else found.reply.problem
        return found if found.reply.body else None

    def _named_sitemap(self, link: str, base: str) -> list[str]:
        """Read a sitemap from this server, though its address may name the one that the site was built for."""
        if not (url := resolved(link, base)):
            return []
        here = self._client.origin + url.removeprefix(origin_of(url))
        return self._sitemap(here) or self._sitemap(folder_of(base) + posixpath.basename(url))

    def _sitemap(self, url: str) -> list[str]:
        if len(self._asked) >= MAX_SITEMAPS and url not in self._asked:
            self.unread[url] = f"beyond the first {MAX_SITEMAPS} sitemaps"
            return []
        if not (found := self._get(url)):
            return []
        try:
            body = found.reply.body
            xml = zlib.decompressobj(wbits=31).decompress(body, MAX_SITEMAP_BYTES) if body.startswith(_GZIP) else body
            root = etree.fromstring(xml.strip(), etree.XMLParser(resolve_entities=False))
        except (zlib.error, etree.XMLSyntaxError):
            if "html" not in found.reply.content_type:  # some servers answer every address with a page
                self.unread[url] = "not a readable sitemap"
            return []
        links = [entry.findtext("{*}loc") or "" for entry in root.iterchildren("{*}url", "{*}sitemap")]
        if etree.QName(root).localname == "sitemapindex":
            return [page for link in links for page in self._named_sitemap(link, found.url)]
        return self._as_served(links, found.url)

    def _as_served(self, links: list[str], listing: str) -> list[str]:
        """Return the links that are in scope, after moving them from where the site was built for to where it is.

        Either the host alone differs, or the listing's folder stands for one that holds all the links. The move is
        chosen that gives most pages known to exist.
        """
        urls = [self._client.secured(url) for link in links if link and (url := resolved(link, listing))]
        in_place = [url for url in urls if url in self._scope]
        if in_place or not urls:
            return in_place
        ((origin, _),) = Counter(map(origin_of, urls)).most_common(1)
        urls = [url for url in urls if origin_of(url) == origin]

        def moved(old: str, new: str) -> list[str]:
            return [url for each in urls if (url := new + each[len(old) :]) in self._scope]

        def merit(pages: list[str]) -> tuple[int, bool]:
            return len(self._known.intersection(self._scope.path_of(html_twin(url)) for url in pages)), bool(pages)

        shared = _folders_above(folder_of(posixpath.commonprefix(urls)))
        return max(moved(origin, self._client.origin), *(moved(old, folder_of(listing)) for old in shared), key=merit)


def _folders_above(folder: str) -> Iterator[str]:
    """Yield `folder`, then each that holds it, up to the top of the server."""
    names = folder.rstrip("/").split("/")
    return ("/".join(names[:depth]) + "/" for depth in range(len(names), 2, -1))
