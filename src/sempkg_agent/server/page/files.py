"""Serve the page's static files, under a content security policy that lets nothing else run or load."""

from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template

from fastapi import HTTPException, Request, Response

from sempkg_agent.settings import Settings

_HERE = Path(__file__).parent
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}  # the system's table may be wrong
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # so that modules of two releases never meet
}


def page_response(settings: Settings, request: Request) -> Response:
    html = Template((_HERE / "index.html").read_text("utf-8")).substitute(
        title=escape(settings.ui_title),
        subtitle=escape(settings.ui_subtitle),
        unless_admin="" if settings.admin_token else "hidden",
    )
    return _conditional_response(html.encode(errors="replace"), "text/html", request)


def asset_response(name: str, request: Request) -> Response:
    if name not in _assets():
        raise HTTPException(404, "The page has no such file.")
    path = _assets()[name]
    return _conditional_response(path.read_bytes(), _TYPES[path.suffix], request)


@cache
def _assets() -> dict[str, Path]:
    return {path.name: path for path in (_HERE / "assets").iterdir() if path.suffix in _TYPES}


def _conditional_response(content: bytes, media_type: str, request: Request) -> Response:
    """Return `content` with an ETag, or a 304 if the browser has it already."""
    headers = _HEADERS | {"ETag": f'"{sha256(content).hexdigest()[:32]}"'}
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=media_type, headers=headers)
