"""A website on loopback whose pages a test can change, and which records what it is asked."""

import mimetypes
import time
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from support.files import as_bytes
from support.servers import http_server


class Asked(NamedTuple):
    path: str
    status: int
    headers: dict
    time: float


@dataclass
class Site:
    routes: dict
    """Each path's content, or its (status, headers). A path that ends in a slash is HTML."""
    url: str = ""
    asked: list = field(default_factory=list)
    otherwise: object = lambda path: (404, {})

    def paths(self, status=None):
        return [each.path for each in self.asked if status in (None, each.status)]


def page(title, text="", *links):
    menu = "".join(f'<a href="{link}">Menu</a>' for link in links)
    content = f'<h1 id="top">{title}</h1><p>{text or f"All about {title}."}</p>'
    return f"<!doctype html><title>{title} - Pumpkit</title><nav>{menu}</nav><main>{content}</main>"


def redirect(target):
    return 302, {"Location": target}


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


@contextmanager
def website(routes):
    site = Site(routes)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            route = site.routes[path] if path in site.routes else site.otherwise(path)
            route = route() if callable(route) else route
            if isinstance(route, tuple):
                (status, headers), body = route, b""
            else:
                body = as_bytes(route)
                kind = "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0]
                is_html = body.startswith(b"<!doctype html") or not kind
                headers = {"Content-Type": "text/html" if is_html else kind, "ETag": f'"{zlib.crc32(body)}"'}
                status = 304 if self.headers["If-None-Match"] == headers["ETag"] else 200
            site.asked.append(Asked(path, status, dict(self.headers), time.monotonic()))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if status == 200 else b"")

        def log_message(self, *_):
            pass

    with http_server(Handler) as site.url:
        yield site
