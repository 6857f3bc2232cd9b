"""Downloading, and keeping the credentials in an address out of everything that is stored or shown."""

import re
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from sempkg_agent.errors import SourceError, UsageError

TIMEOUT_S = 60
MAX_DOWNLOAD_BYTES = 1_000_000_000

_WEB_USER = re.compile(r"(https?://)[^/\s]*@", re.IGNORECASE)  # a token often stands where the user's name would
_OTHER_PASSWORD = re.compile(r"(://[^/:@\s]*):[^/\s]*@")
_QUERY = re.compile(r"(https?://[^\s?]*)\?(\S*)", re.IGNORECASE)
_PLAIN_PARAMETERS = ("at", "format", "path", "ref", "sha", "version")  # any other may be a token or a signature


def without_credentials(text: str) -> str:
    """Return `text` with whatever could be a secret taken out of each URL in it."""

    def plain(address: re.Match[str]) -> str:
        kept = "&".join(pair for pair in address[2].split("&") if pair.partition("=")[0] in _PLAIN_PARAMETERS)
        return f"{address[1]}?{kept}" if kept else address[1]

    return _QUERY.sub(plain, _OTHER_PASSWORD.sub(r"\1@", _WEB_USER.sub(r"\1", text)))


def validate_url(url: str) -> None:
    """Refuse, without repeating it, an address in which the host cannot be told from a password."""
    if "://" in url and not re.match(r"[\w+]+://(?:[^/?#\s]*@)?(?:[\w.-]*|\[[\da-f:]+\])(?::\d+)?(?:[/?]|$)", url):
        raise UsageError("The address has no valid host and port. In a password, write / as %2F, ? as %3F, # as %23.")


def credentials_note(source: str) -> list[str]:
    """Return a note that the credentials in `source` were not stored, if it has any."""
    if without_credentials(source) == source:
        return []
    return ["The credentials in the address were not stored. For `sync`, keep them in ~/.netrc or a git helper."]


def download(
    url: str, target: Path, token: SecretStr | None = None, limit: int = MAX_DOWNLOAD_BYTES, **options: Any
) -> bool:
    """Save `url` as `target`. False if the server has no such thing.

    `options` go to `requests`. No credentials follow a redirect to another host.
    """
    import requests  # too slow for commands that download nothing

    validate_url(url)
    headers = {"Authorization": f"Bearer {token.get_secret_value().strip()}"} if token else {}
    redacted = without_credentials(url)
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S, **options) as response:
            if response.status_code == 404:
                return False
            if not response.ok:
                secret = (
                    "credentials (~/.netrc, pip's or uv's for an index, SEMPKG_AGENT_REGISTRY_TOKEN for a registry)"
                )
                fix = secret if response.status_code in (401, 403) else "address, or try again later"
                raise SourceError(f"{redacted} answered {response.status_code} {response.reason}. Check the {fix}.")
            claimed = response.headers.get("Content-Length", "")
            with target.open("wb") as output:
                for block in response.iter_content(1 << 16):
                    if max(output.tell() + len(block), int(claimed) if claimed.isdecimal() else 0) > limit:
                        raise SourceError(f"{redacted} is over {limit:,} bytes. Download it yourself and add its path.")
                    output.write(block)
    except requests.exceptions.SSLError:
        raise SourceError(
            f"{redacted} has a certificate that is not trusted. Name its authority in REQUESTS_CA_BUNDLE."
        ) from None
    except (requests.RequestException, UnicodeError):  # whose own text holds the address, and so any password in it
        raise SourceError(
            f"{redacted} could not be reached, or broke off. Check the address and the network."
        ) from None
    return True
