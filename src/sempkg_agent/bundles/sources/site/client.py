"""Requests to one site: as `robots.txt` allows, at a limited rate, and only for what has changed."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import requests
import urllib3
from protego import Protego
from pydantic import BaseModel, ValidationError

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.bundles.readers.registry import MAX_FILE_BYTES
from sempkg_agent.bundles.sources.site.addresses import origin_of, resolved
from sempkg_agent.bundles.sources.web import TIMEOUT_S
from sempkg_agent.errors import SourceError

AGENT = "sempkg-agent"
REQUESTS_PER_SECOND = 10
MAX_SITE_BYTES = 1_000_000_000
MAX_SECONDS = 3_600
MAX_REDIRECTS = 10
MAX_WAIT_S = 60  # the longest Crawl-delay or Retry-After that is waited for
RETRY_WAITS_S = (0.5, 2.0)

NARROW_IT = "Give an address further down, or use --include or --exclude."


class Reply(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    status: int = 0
    """0 if there was no whole answer."""
    content_type: str = ""
    location: str = ""
    body: bytes = b""
    is_too_large: bool = False
    conditions: dict[str, str] = {}
    """The headers that ask whether it has changed."""

    @property
    def is_transient(self) -> bool:
        """Whether it says nothing about the page, only that the server cannot give it now."""
        return self.status in (0, 408, 429) or self.status >= 500

    @property
    def problem(self) -> str:
        return f"answered {self.status}" if self.status else "could not be reached"

    @property
    def text(self) -> str:
        with suppress(LookupError, ValueError):
            return self.body.decode(self.content_type.partition("charset=")[2].strip('" ') or "utf-8-sig")
        return decode(self.body)


class Located(NamedTuple):
    url: str
    reply: Reply


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Leave redirects to the caller, who checks where they lead."""


class Client:
    """Asks one server, and no other, so that credentials go nowhere else."""

    def __init__(self, origin: str, credentials: tuple[str, str] | None, cache: Path) -> None:
        self.origin = origin
        self._cache = cache
        self._used: set[Path] = set()
        self._session = _Session()
        self._session.auth = credentials
        self._session.headers.update({"User-Agent": AGENT, "Accept": "text/html,*/*;q=0.8"})
        self._robots = Protego.parse("")
        self._interval = 1 / REQUESTS_PER_SECOND
        self._last_request = float("-inf")
        self._deadline = time.monotonic() + MAX_SECONDS
        self._bytes = 0
        cache.mkdir(parents=True, exist_ok=True)

    def close(self) -> None:
        self._session.close()

    def read_robots(self) -> list[str]:
        """Take on the rules of `robots.txt`, and return the sitemaps that it names."""
        url, reply = self.follow(f"{self.origin}/robots.txt")
        if reply.is_transient:  # RFC 9309 then forbids everything
            raise SourceError(f"{url} {reply.problem}. Check the address and the network, or try again later.")
        self._robots = Protego.parse(decode(reply.body))
        delay = self._robots.crawl_delay(AGENT) or 0
        if delay > MAX_WAIT_S:
            raise SourceError(f"{url} asks for {delay:g} seconds between pages. Add the manual's source instead.")
        self._interval = max(self._interval, delay)
        return list(self._robots.sitemaps)

    def allows(self, url: str) -> bool:
        return origin_of(url) == self.origin and self._robots.can_fetch(url, AGENT)

    def secured(self, url: str) -> str:
        """Return `url` with `https` if it is this server's under `http`, as old links and proxies write it."""
        is_ours = origin_of(url).replace("http:", "https:", 1) == self.origin
        return url.replace("http:", "https:", 1) if is_ours and url.startswith("http:") else url

    def follow(self, url: str) -> Located:
        """Get `url`, through the redirects that stay on this server. If it is not allowed, it counts as absent."""
        for _ in range(MAX_REDIRECTS):
            if not self.allows(url):
                break
            reply = self.get(url)
            if not (reply.location and (target := resolved(reply.location, url))):
                return Located(url, reply)
            url = self.secured(target)
        return Located(url, Reply(status=404))

    def get(self, url: str) -> Reply:
        """Get `url`, trying again if the server is in trouble. What has not changed comes from the cache."""
        file = self._cache / digest_of(url)
        self._used.add(file)
        try:
            cached = Reply.model_validate_json(file.read_bytes())
        except (OSError, ValidationError):
            cached = Reply()
        for wait in (*RETRY_WAITS_S, None):
            reply, asked_wait = self._request(url, cached.conditions)
            if not reply.is_transient or wait is None or asked_wait > MAX_WAIT_S:
                break
            time.sleep(max(wait, asked_wait))
        if reply.status == 304 and cached.conditions:
            reply = cached
        elif reply.status == 200:
            file.write_text(reply.model_dump_json() if reply.conditions else "", "utf-8")
        self._bytes += len(reply.body)
        if self._bytes > MAX_SITE_BYTES:
            raise SourceError(f"{self.origin} gave over {MAX_SITE_BYTES // 1_000_000:,} MB. {NARROW_IT}")
        return reply

    def prune_cache(self) -> None:
        """Delete the copies that were not asked for."""
        for file in set(self._cache.iterdir()) - self._used:
            file.unlink(missing_ok=True)

    def _request(self, url: str, conditions: dict[str, str]) -> tuple[Reply, float]:
        """Return the reply, and the seconds that the server asks to be left alone."""
        time.sleep(max(0, self._last_request + self._interval - time.monotonic()))
        self._last_request = time.monotonic()
        self._check_time()
        try:
            with self._session.get(url, headers=conditions, stream=True, timeout=TIMEOUT_S) as response:
                return self._read(response), _retry_after(response)
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            return Reply(), 0

    def _read(self, response: requests.Response) -> Reply:
        reply = Reply(status=response.status_code, content_type=response.headers.get("Content-Type", "").lower())
        if response.is_redirect:
            reply.location = response.headers["Location"].encode("latin-1").decode(errors="replace")
        elif reply.status == 200:
            body = bytearray()
            while len(body) <= MAX_FILE_BYTES and (block := response.raw.read1(1 << 16, decode_content=True)):
                body += block
                self._check_time()
            reply.is_too_large = len(body) > MAX_FILE_BYTES
            reply.body = b"" if reply.is_too_large else bytes(body)
            reply.conditions = _conditions(response)
        return reply

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise SourceError(f"Reading {self.origin} took over {MAX_SECONDS // 60} minutes. {NARROW_IT}")


def _conditions(response: requests.Response) -> dict[str, str]:
    headers = response.headers
    conditions = {"If-None-Match": headers.get("ETag")}
    if headers.get("Last-Modified") != headers.get("Date"):  # else it may change again within that second
        conditions["If-Modified-Since"] = headers.get("Last-Modified")
    return {name: value for name, value in conditions.items() if value}


def _retry_after(response: requests.Response) -> float:
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0
