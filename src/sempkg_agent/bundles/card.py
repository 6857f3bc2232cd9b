"""A bundle's descriptive metadata, and the links to its lines upstream."""

import re
from typing import Annotated, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator

from sempkg_agent.bundles.forges import Repository

_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_PLACEHOLDERS = ("version", "path", "start", "end")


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
    return (names_a_repository and Repository(url).source_url("{version}")) or url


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
