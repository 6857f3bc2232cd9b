"""What a crawl needs of one page: its links, its content, and what it is if it has none."""

import re
from dataclasses import dataclass
from typing import Self

from bs4 import BeautifulSoup, Tag

from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.bundles.readers.site_page import main_element, parse_html, remove_navigation
from sempkg_agent.bundles.sources.site.addresses import resolved

NEEDS_SCRIPTS = "shown only by JavaScript"
NEEDS_LOGIN = "behind a login"

MAX_PLACEHOLDER_WORDS = 12  # such as "Loading…" or "Please enable JavaScript"
MAX_LOGIN_WORDS = 100

_REFRESH = re.compile(r"""\s*\d\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


@dataclass(frozen=True)
class Page:
    content: str
    """What the bundle's file holds."""
    digest: str
    """The same for pages that show the same words."""
    title: str = ""
    links: tuple[str, ...] = ()
    redirect: str = ""
    problem: str = ""

    @classmethod
    def of_text(cls, text: str) -> Self:
        title = re.search(r"^# +(.+)", text, re.MULTILINE)
        return cls(text, digest_of(text.split()), title[1] if title else "", problem="" if text.strip() else "empty")

    @classmethod
    def of_html(cls, text: str, url: str) -> Self:
        page = parse_html(text)
        base = resolved(str(tag["href"]), url) if (tag := page.find("base", href=True)) else None
        hrefs = dict.fromkeys(str(link["href"]).partition("#")[0] for link in page.find_all("a", href=True))
        links = tuple(filter(None, (resolved(href, base or url) for href in hrefs if href)))
        refresh = page.select_one("head > meta[http-equiv=refresh i][content]")
        target = _REFRESH.match(str(refresh["content"])) if refresh else None
        title, has_scripts = page.title.get_text() if page.title else "", bool(page.script)
        has_password = bool(page.find("input", type="password"))
        content = main_element(page) or _unmarked_content(page)
        remove_navigation(content)
        words = content.get_text(" ").split()
        if has_password and len(words) <= MAX_LOGIN_WORDS:
            problem = NEEDS_LOGIN
        elif has_scripts and len(words) <= MAX_PLACEHOLDER_WORDS and not content.find(["h1", "h2", "h3", "p", "pre"]):
            problem = NEEDS_SCRIPTS
        else:
            problem = "" if words else "empty"
        markup = content.decode_contents().replace("{", "&#123;")  # or it might be taken for a template
        return cls(
            f"<main>{markup}</main>",
            digest_of(words),
            title,
            links,
            target[1] if target else "",
            problem,
        )


def _unmarked_content(page: BeautifulSoup) -> Tag:
    """Return the content of a page that has no main landmark, going by the names that are usual for its parts."""
    if len(articles := page.find_all("article")) == 1:
        return articles[0]
    content = page.select_one("#content, #main, #main-content") or page.body or page
    for tag in content.select("header, footer, body > aside, #header, #footer, #sidebar, .sidebar, .navbar, .footer"):
        if tag.name != "header" or not tag.h1:
            tag.extract()
    return content
