"""The structured form of a tool's result, which our own MCP server sends in `_meta` beside the text."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from sempkg_agent.backends.pool import BackendError
from sempkg_agent.backends.sempkg_output import ListedPackage
from sempkg_agent.retrieval.evidence import Evidence

KEY = "sempkg-agent/result"


class Attachment(BaseModel, frozen=True):
    """A result's evidence and packages.

    It is not `structuredContent`, which some clients would show to their model in place of the text.
    """

    evidence: list[Evidence] = []
    packages: list[ListedPackage] = []

    @classmethod
    def of(cls, meta: Mapping[str, Any] | None) -> Self:
        """Read it from a result's `_meta`."""
        try:
            return cls.model_validate((meta or {}).get(KEY))
        except ValidationError:
            raise BackendError("The MCP server runs an earlier release of sempkg-agent. Upgrade it.") from None

    def as_meta(self) -> dict[str, Any]:
        return {KEY: self.model_dump(mode="json", exclude_defaults=True)}
