"""A bundle's descriptive metadata, and the links to its lines upstream."""

import re
from typing import Annotated, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator

_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_PLACEHOLDERS = ("version", "path", "start", "end")

_LINE_LINKS = {
    "github": "{repo}/blob/{ref}/{path}?plain=1#L{start}-L{end}",  # plain=1: a rendered page has no line anchors
    "gitlab": "{repo}/-/blob/{ref}/{path}?plain=1#L{start}-{end}",
    "bitbucket": "{repo}/src/{ref}/{path}#lines-{start}:{end}",
    "gitea": "{repo}/src/{ref}/{path}?display=source#L{start}-L{end}",
    "codeberg": "{repo}/src/{ref}/{path}?display=source#L{start}-L{end}",
}


def forge_template(repo_url: str, ref: str) -> str | None:
    """Return a `source_url` for a repository at `ref`, if its host's name tells which forge it is."""
    labels = (urlsplit(repo_url).hostname or "").split(".")
    link = next((link for forge, link in _LINE_LINKS.items() if forge in labels), None)
    if link and re.fullmatch("[0-9a-f]{40}", ref) and "display=source" in link:
        ref = f"commit/{ref}"  # Gitea's own spelling, which it otherwise has to guess
    return link and link.replace("{repo}", repo_url.rstrip("/").removesuffix(".git")).replace("{ref}", ref)


def repository_url(remote: str) -> str | None:
    """Return the page of the repository at a git remote, without credentials. None if the remote is not on a host."""
    if url := re.fullmatch(r"(https?)://(?:[^/]*@)?([\w.-]+(?::\d+)?)/([\w.~%/-]+)", remote):
        address = f"{url[1]}://{url[2]}/{url[3]}"
    elif ssh := re.fullmatch(r"(?:ssh|git)://(?:[^/]*@)?([\w.-]+)(?::\d+)?/([\w.~%/-]+)", remote) or re.fullmatch(
        r"(?:[\w.-]+@)?([\w.-]{2,}):/?([\w.~-][\w.~/-]*)", remote
    ):
        address = f"https://{ssh[1]}/{ssh[2]}"
    else:
        return None
    return address.rstrip("/").removesuffix(".git")


def source_url_template(remote: str, ref: str, folder: str = "") -> str | None:
    """Return a `source_url` for the files under `folder` of a git remote at `ref`, if it is on a known forge."""
    address = repository_url(remote)
    template = address and forge_template(address, quote(ref))
    return template and template.replace("{path}", quote(f"{folder.strip('/')}/".lstrip("/")) + "{path}")


def validate_link(url: str) -> str:
    """Return `url` if it is safe to show as a link, or raise `ValueError`."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\s<>\"\x00-\x1f]", url):
        raise ValueError("it must be an http:// or https:// address without spaces")
    if "@" in parts.netloc:
        raise ValueError("it holds credentials, which every link would show; leave them out")
    return url


def fill_link(template: str, version: str, path: str, start: int, end: int) -> str:
    """Return the address that a `source_url` gives for those lines."""
    values = dict(zip(_PLACEHOLDERS, (quote(version), quote(path), str(start), str(end)), strict=True))
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def _validate_template(url: str) -> str:
    used = _PLACEHOLDER.findall(validate_link(url))
    if unknown := set(used).difference(_PLACEHOLDERS):
        raise ValueError(f"{{{min(unknown)}}} is unknown; use {{version}}, {{path}}, {{start}} and {{end}}")
    names_a_repository = not used and urlsplit(url).path.strip("/").count("/") == 1
    return (names_a_repository and forge_template(url, "{version}")) or url


StringList = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Card(BaseModel, frozen=True):
    """A bundle's descriptive metadata. An empty field is unset."""

    description: str | None = None
    answers: StringList = []
    """The kinds of question that it is for."""
    starters: StringList = []
    source_url: Annotated[str, AfterValidator(_validate_template)] | None = None
    local_only: bool | None = None
    """Whether it is kept from hosted models."""

    def overridden_by(self, other: "Card") -> Self:
        """Return a copy with the fields that `other` sets."""
        fields = {name: getattr(other, name) for name in Card.model_fields}
        return self.model_copy(update={name: value for name, value in fields.items() if value or value is False})
