"""Turning a crawl into a source: checking that it is whole, naming it, and saying what it left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from urllib.parse import unquote, urlsplit

from pydantic import TypeAdapter, ValidationError

from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.bundles.names import LATEST, MAX_LABEL_CHARS, first_few, normal_name, version_label
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.site.addresses import VERSION_FOLDER, Scope, origin_of, resolved
from sempkg_agent.bundles.sources.site.client import Client
from sempkg_agent.bundles.sources.site.crawl import COPY, FORBIDDEN, LEFT_THE_SITE, Crawl
from sempkg_agent.bundles.sources.site.pages import NEEDS_LOGIN, NEEDS_SCRIPTS
from sempkg_agent.bundles.sources.web import credentials_note, validate_url, without_credentials
from sempkg_agent.errors import SourceError, UsageError

MAX_ADDRESSES_NAMED = 5

_ADDRESSES = TypeAdapter(list[str])
_SITEMAP = re.compile(r"\.xml(\.gz)?$", re.IGNORECASE)
_TITLE_SEPARATOR = re.compile(r" [-|·–—] ")
_RELEASE = re.compile(r"\bv?(\d+(?:\.(?:\d+|x))+[\w.+-]*)")
_MANUAL = re.compile(r"\b(?:documentation|docs)\b", re.IGNORECASE)
_SIGN_IN = "Give the credentials in ~/.netrc, or add a copy of the site as a folder."
_USE_SOURCE = "Add the manual's source instead, as a folder or with git:URL."
_FIXES = {
    NEEDS_SCRIPTS: f"Scripts are not run. {_USE_SOURCE}",
    FORBIDDEN: _USE_SOURCE,
    **dict.fromkeys([NEEDS_LOGIN, "answered 401", "answered 403"], _SIGN_IN),
}


def fetch_site(request: Request) -> Fetched:
    written = re.sub(r"(?i)^site:", "", request.recipe.source).strip()
    validate_url(written)
    if not (address := resolved(written)):
        raise UsageError("Write the site's whole address, as in site:https://docs.example.com/.")
    record = request.cache / "pages.json"
    earlier: list[str] = []
    with suppress(OSError, ValidationError):
        earlier = _ADDRESSES.validate_json(record.read_bytes())
    user = urlsplit(written)
    credentials = (unquote(user.username), unquote(user.password or "")) if user.username else None
    crawl = _crawl(address, credentials, request, earlier)
    _check_whole(crawl, earlier, is_unrecorded=bool(request.installed and not earlier))
    links = {path: url for path, (url, _) in crawl.pages.items()}
    record.write_bytes(_ADDRESSES.dump_json(list(links.values())))
    revision = digest_of(sorted((url, page.content) for url, page in crawl.pages.values()))
    request.stop_if_installed(revision)
    root = request.scratch / "site"
    for path, (_, page) in crawl.pages.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(page.content, "utf-8-sig")  # the mark leaves no encoding to guess
    name, version = _name_and_version(crawl)
    return Fetched(
        root=root,
        source=f"site:{without_credentials(written)}",
        name=name,
        version=version,
        repository=crawl.scope.root,
        revision=revision,
        links=links,
        notes=tuple(credentials_note(written)),
        omissions=tuple(_notes(crawl)),
    )


def _crawl(address: str, credentials: tuple[str, str] | None, request: Request, earlier: list[str]) -> Crawl:
    scope = Scope.of(address)
    given = [address] if _SITEMAP.search(address) else []
    start = scope.root if given or address.endswith("/llms.txt") else address
    with closing(Client(origin_of(address), credentials, request.cache / "replies")) as client:
        crawl = Crawl(client, scope, request)
        crawl.run(start, [*given, *client.read_robots()], earlier)
        if crawl.pages:
            client.prune_cache()
            return crawl
    miss = crawl.missed.get(start) or next(iter(crawl.missed.values()))
    if address.startswith("http:") and origin_of(miss.target) == origin_of(address).replace("http:", "https:"):
        return _crawl(address.replace("http:", "https:", 1), credentials, request, earlier)
    fix = _FIXES.get(miss.reason, "Check the address and the options, or try again later.")
    if miss.target:
        fix = f"If the manual is there, add site:{miss.target}"
    raise SourceError(f"No page of {start} could be read: {miss.reason}. {fix}")


def _check_whole(crawl: Crawl, earlier: list[str], is_unrecorded: bool) -> None:
    """Refuse a crawl that has lost pages to an outage, a login or a notice that stands in for them.

    If a bundle is installed but its pages are not recorded, any page may have been one of them.
    """
    before = {url for url in earlier if url in crawl.scope and crawl.is_selected(crawl.scope.path_of(url))}
    paths = {crawl.scope.path_of(url) for url in before}
    lost = {url: miss for url, miss in crawl.missed.items() if url in before or is_unrecorded}
    home = next(iter(crawl.pages))  # which some servers show in place of a page that was deleted
    exits = Counter(miss.target for url, miss in lost.items() if miss.reason == LEFT_THE_SITE)  # many lead to a login
    failed = [
        f"{url} ({miss.reason})"
        for url, miss in lost.items()
        if crawl.scope.path_of(url) not in crawl.pages
        and (miss.is_outage or exits[miss.target] > 1 or (miss.reason == COPY and miss.target in paths - {home}))
    ]
    deleted = sum(miss.reason in ("answered 404", "answered 410") for miss in lost.values())
    shortfall = len(before) - len(crawl.pages)
    if failed:
        problem = f"Pages that were read before cannot be read now: {first_few(failed, MAX_ADDRESSES_NAMED)}"
    elif before and (2 * shortfall > len(before) or 2 * (shortfall - deleted) >= len(before)):
        problem = f"{crawl.scope.root} had {len(before):,} pages and now shows {len(crawl.pages):,}"
    else:
        return
    raise SourceError(f"{problem}. Try again later. If that is how the site now is, `remove` it and `add` it again.")


def _name_and_version(crawl: Crawl) -> tuple[str, str]:
    """Name the site by what its pages' titles end in, and take its version from there or from its address."""
    address = urlsplit(crawl.scope.root)
    endings = Counter(_TITLE_SEPARATOR.split(page.title.strip())[-1] for _, page in crawl.pages.values())
    title = endings.most_common(1)[0][0]
    names = normal_name(_MANUAL.sub("", _RELEASE.sub("", title))), normal_name(address.hostname or "")
    release = _RELEASE.search(title) or _RELEASE.search(address.path)
    return next(filter(None, names), "site")[:MAX_LABEL_CHARS], version_label(release[1]) if release else LATEST


def _notes(crawl: Crawl) -> Iterator[str]:
    by_reason = defaultdict(list)
    for url, miss in crawl.missed.items():
        if url not in crawl.scope or crawl.scope.path_of(url) not in crawl.pages:
            by_reason[miss.reason].append(urlsplit(url).path)
    for reason, paths in by_reason.items():
        yield f"Not read ({reason}): {first_few(paths, MAX_ADDRESSES_NAMED)}."
    if len(crawl.outside) > len(crawl.pages):
        yield f"{len(crawl.outside):,} linked pages lie outside {crawl.scope.root}. A shorter address has them."
    sizes = Counter(name for path in crawl.pages for name in path.split("/")[:-1][:2])
    if folders := [name for name, pages in sizes.items() if pages > 1 and VERSION_FOLDER.fullmatch(name)]:
        yield (
            f"These folders may hold other versions: {first_few(sorted(folders), MAX_ADDRESSES_NAMED)}. "
            "To keep versions apart, give the address of one, or use --exclude."
        )
