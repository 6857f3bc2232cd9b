"""A documentation website, as `site:URL`. docs/guides/sites.md gives the rules and the limits."""

from sempkg_agent.bundles.sources.fetched import Fetched, Request


def fetch(request: Request) -> Fetched:
    """Read the pages under an address, and put the content of each in a file."""
    from sempkg_agent.bundles.sources.site.fetching import fetch_site  # HTTP and HTML libraries are slow to load

    return fetch_site(request)
