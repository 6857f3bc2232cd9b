"""Walking a site: from its first page, through its listings and along its links."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from sempkg_agent.bundles.readers.built_sites import GENERATED_PAGE
from sempkg_agent.bundles.readers.registry import MAX_FILE_BYTES
from sempkg_agent.bundles.sources.fetched import Request
from sempkg_agent.bundles.sources.site.addresses import VERSION_FOLDER, Scope, html_twin, is_download, is_text, resolved
from sempkg_agent.bundles.sources.site.client import MAX_REDIRECTS, NARROW_IT, Client
from sempkg_agent.bundles.sources.site.listings import Listings
from sempkg_agent.bundles.sources.site.pages import NEEDS_LOGIN, NEEDS_SCRIPTS, Page
from sempkg_agent.bundles.walk import path_matcher
from sempkg_agent.errors import SourceError

MAX_PAGES = 5_000
MAX_DEPTH = 30  # links from a listed page; a calendar has no end
MAX_FAILURES_IN_A_ROW = 10

COPY = "the same as another page"
FORBIDDEN = "forbidden by robots.txt"
LEFT_THE_SITE = "redirected out of the site"
NOT_A_PAGE = "not a page"
NOT_SELECTED = "left out by --include or --exclude"


class Miss(NamedTuple):
    """Why an address gave no page."""

    reason: str
    is_outage: bool = False
    """Whether the page may well be there still."""
    target: str = ""
    """Where it leads, or the path of the page that it repeats."""


class Visit(NamedTuple):
    url: str
    """Where the redirects ended."""
    outcome: Page | Miss | None
    """None if that page was met before."""


class Crawl:
    """The pages under an address, each once, and why each other address gave none."""

    def __init__(self, client: Client, scope: Scope, request: Request) -> None:
        self.scope = scope
        self.pages: dict[str, tuple[str, Page]] = {}
        """Each page's address and content, by its path. The first is the one that the crawl began at."""
        self.missed: dict[str, Miss] = {}
        self.outside: set[str] = set()
        """Links to the same server that are not under the address."""
        self._client, self._progress = client, request.progress
        self._is_included = path_matcher(request.recipe.include or ["*"])
        self._is_excluded = path_matcher(request.recipe.exclude)
        self._is_listed = False
        self._queue: deque[tuple[str, int]] = deque()
        self._seen: set[str] = set()
        self._visited: set[str] = set()
        self._paths_by_digest: dict[str, str] = {}
        self._asked = self._failures = 0

    def run(self, start: str, sitemaps: list[str], earlier: Iterable[str]) -> None:
        """Read the site. The pages of an `earlier` crawl are asked for even if nothing leads to them now."""
        first = self._visit(start)
        self._narrow_to_version(first.url)
        links = first.outcome.links if isinstance(first.outcome, Page) else ()
        listings = Listings(self._client, self.scope, {self.scope.root, first.url, *links})
        listed = [*listings.from_sitemaps(sitemaps), *listings.from_llms_txt()]
        self.missed |= {url: Miss(reason) for url, reason in listings.unread.items()}
        self._is_listed = len(listed) > 1
        self._seen.add(start)
        texts = [url for url in listed if is_text(url) and not url.endswith(("/llms.txt", "/llms-full.txt"))]
        self._enqueue((url for url in listed if not is_text(url)), 0)
        self._record(start, first, 0)
        self._drain()
        for url in texts:
            self._read_text(url)
        self._enqueue((url for url in earlier if url in self.scope and not self._has_html_twin(url)), 0)
        self._drain()

    def is_selected(self, path: str) -> bool:
        return self._is_included(path) and not self._is_excluded(path)

    def _narrow_to_version(self, landing: str) -> None:
        """Keep to one version, if the first page redirects to it."""
        names = landing.removeprefix(self.scope.root).split("/")[:-1] if landing in self.scope else []
        if depth := next((depth for depth, name in enumerate(names, 1) if VERSION_FOLDER.fullmatch(name)), 0):
            self.scope = Scope(f"{self.scope.root}{'/'.join(names[:depth])}/")

    def _read_text(self, url: str) -> None:
        """Read a page that is listed as Markdown. Its HTML is better if there is any, since that has anchors."""
        twin = html_twin(url)
        if twin not in self._seen and twin != url and not self._has_html_twin(url):
            self._enqueue([twin], 0)
            self._drain()
            if twin in self.missed and not self.missed[twin].is_outage:
                del self.missed[twin]
        if not self._has_html_twin(url):
            self._enqueue([url], 0)
            self._drain()

    def _has_html_twin(self, url: str) -> bool:
        twin = html_twin(url)
        return twin != url and any(self.scope.path_of(each) in self.pages for each in (twin, f"{twin}.html"))

    def _enqueue(self, urls: Iterable[str], depth: int) -> None:
        for url in urls:
            if url in self._seen:
                continue
            self._seen.add(url)
            if reason := self._reason_not_to_ask(url, depth):
                self.missed[url] = Miss(reason)
            else:
                self._queue.append((url, depth))
        if self._asked + len(self._queue) > MAX_PAGES:
            raise SourceError(f"{self.scope.root} has over {MAX_PAGES:,} pages. {NARROW_IT}")

    def _reason_not_to_ask(self, url: str, depth: int) -> str | None:
        path = self.scope.path_of(url)
        if self._is_excluded(path) or (self._is_listed and not self._is_included(path)):
            return NOT_SELECTED  # with no listing, a page that is not included may be the way to those that are
        if is_download(url):
            return NOT_A_PAGE
        if GENERATED_PAGE.fullmatch(path):
            return "a generated index or listing"
        return f"over {MAX_DEPTH} links deep" if depth > MAX_DEPTH else None

    def _drain(self) -> None:
        while self._queue:
            url, depth = self._queue.popleft()
            if self.scope.path_of(url) not in self.pages:
                self._progress("Fetching pages", self._asked, self._asked + len(self._queue) + 1)
                self._asked += 1
                self._record(url, self._visit(url), depth)

    def _visit(self, url: str) -> Visit:
        """Get a page, through the redirects that stay in scope."""
        chain: list[str] = []
        while url not in chain and len(chain) <= MAX_REDIRECTS:
            if url not in self.scope:
                return Visit(url, Miss(LEFT_THE_SITE, target=url))
            if url in self._visited or self.scope.path_of(url) in self.pages:
                return Visit(
                    url, Miss(self.missed[url].reason, self.missed[url].is_outage) if url in self.missed else None
                )
            chain.append(url)
            outcome = self._get(url) if self._client.allows(url) else Miss(FORBIDDEN)
            target = resolved(outcome.redirect, url) if isinstance(outcome, Page) and outcome.redirect else None
            if not target or (target == url and isinstance(outcome, Page) and outcome.content):
                self._visited.add(url)
                return Visit(url, outcome)
            url = self._client.secured(target)
        return Visit(url, Miss("redirected in a loop", is_outage=True))

    def _get(self, url: str) -> Page | Miss:
        reply = self._client.get(url)
        self._failures = self._failures + 1 if reply.is_transient else 0
        if self._failures == MAX_FAILURES_IN_A_ROW or reply.status == 429:
            raise SourceError(f"{url} {reply.problem}, and the server seems down or overloaded. Try again later.")
        if reply.location:
            return Page("", "", redirect=reply.location, problem=LEFT_THE_SITE)
        if reply.status != 200:
            return Miss(reply.problem, is_outage=reply.status not in (404, 410))
        if reply.is_too_large:
            return Miss(f"larger than {MAX_FILE_BYTES // 1_000_000} MB")
        if is_text(url):
            return Miss("not Markdown") if "html" in reply.content_type else Page.of_text(reply.text)
        return Page.of_html(reply.text, url) if "html" in (reply.content_type or "html") else Miss(NOT_A_PAGE)

    def _record(self, asked: str, visit: Visit, depth: int) -> None:
        url, page = visit
        if not isinstance(page, Page):
            if page:
                self.missed[asked] = self.missed[url if url in self._visited else asked] = page
            return
        path = self.scope.path_of(url)
        if page.problem:
            self.missed[asked] = self.missed[url] = Miss(page.problem, page.problem in (NEEDS_LOGIN, NEEDS_SCRIPTS))
        elif not self.is_selected(path):
            self.missed[url] = Miss(NOT_SELECTED)
        elif (original := self._paths_by_digest.setdefault(page.digest, path)) != path:
            self.missed[url] = Miss(COPY, target=original)
            return  # its relative links would lead to copies without end
        else:
            self.pages[path] = url, page
        self._follow(page, depth + 1)

    def _follow(self, page: Page, depth: int) -> None:
        links = [link for link in map(self._client.secured, page.links) if link.startswith(f"{self._client.origin}/")]
        self.outside.update(link for link in links if link not in self.scope)
        inside = [link for link in links if link in self.scope and "/_sources/" not in link]
        for link in filter(is_text, inside):  # mostly a page's own source; `llms.txt` names those that are not
            self.missed.setdefault(link, Miss(NOT_A_PAGE))
        self._enqueue((link for link in inside if not is_text(link)), depth)
