"""`sempkg.toml`: what an existing sempkg workspace says about its bundles and registries. We never write it."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.names import Key, normal_name, version_label
from sempkg_agent.errors import WorkspaceError, describe_invalid

LAYOUT_KEYS = {"git", "local", "subdir", "source_dirs", "docs_dirs"}
"""What decides where a bundle's files lie in their repository."""


class Dependency(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """One dependency in `sempkg.toml`."""

    version: str = ""
    description: str | None = None
    registry: str | None = None
    git: str | None = None
    local: str | None = None
    subdir: str = ""
    source_dirs: list[str] = []
    docs_dirs: list[str] = []


class Registry(BaseModel, frozen=True):
    name: str
    url: str


class _Options(BaseModel, frozen=True):
    verify_key: str | None = None


class SempkgFile(BaseModel, frozen=True):
    """The parts of `sempkg.toml` that we read."""

    workspace: _Options = _Options()
    registry: list[Registry] = []
    dependencies: dict[str, Dependency] = {}
    groups: dict[str, dict[str, Dependency]] = Field(default={}, alias="dependency-groups")

    def dependency(self, name: str) -> Dependency:
        return dict(self._all()).get(normal_name(name), Dependency())

    def required_keys(self) -> set[Key]:
        """Return the name and version of every dependency."""
        return {(name, version_label(dependency.version)) for name, dependency in self._all()}

    def registry_for(self, name: str) -> str | None:
        """Return the address of the registry that the dependency `name` chooses, else of the first."""
        chosen = self.dependency(name).registry
        return next((registry.url for registry in self.registry if chosen in (None, registry.name)), None)

    def _all(self) -> list[tuple[str, Dependency]]:
        tables = *self.groups.values(), self.dependencies
        return [(normal_name(name), dependency) for table in tables for name, dependency in table.items()]


def read_sempkg_file(workspace: Path) -> SempkgFile:
    """Read the workspace's `sempkg.toml`. One that does not exist reads as empty."""
    path = workspace / "sempkg.toml"
    try:
        return SempkgFile.model_validate(tomllib.loads(decode(path.read_bytes())) if path.exists() else {})
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        problem = describe_invalid(error.errors()) if isinstance(error, ValidationError) else error
        raise WorkspaceError(f"{path} cannot be used: {problem}. Correct the file.") from None
