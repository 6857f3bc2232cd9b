"""Normalizing and validating package names, versions and archive entries, and ordering versions."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PureWindowsPath

from packaging.version import Version

from sempkg_agent.errors import UsageError

LATEST = "latest"
UNVERSIONED = "local"
MAX_LABEL_CHARS = 100

Key = tuple[str, str]
"""A bundle's name and version."""

_VERSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+!-]*(?<!\.)")
_TAG_PREFIX = re.compile(r"^[A-Za-z][\w.-]*?-v?(?=\d+\.\d)")  # a monorepo's tag, as in `widget-2.10.0`
_SEMVER_PRERELEASE = re.compile(r"(\d+\.\d+\.\d+)-.+")


def normal_name(name: str) -> str:
    """Normalize a name as the bundle format does.

    `typing_extensions` is `typing-extensions`, and `@angular/core` is `angular-core`.
    """
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.sub(r"[^a-z0-9]+", "-", unaccented.lower()).strip("-")


def normal_version(version: str) -> str:
    """Normalize a version: `v1.2` is `1.2`."""
    return re.sub(r"^[vV](?=\d)", "", version.strip())


def validate_name(name: str) -> str:
    """Return the normalized name, or raise `UsageError` if it is not safe as a folder's name."""
    normal = normal_name(name)
    if not 0 < len(normal) <= MAX_LABEL_CHARS:
        raise UsageError(
            f"{name!r} cannot name a package. Give a --name of 1 to {MAX_LABEL_CHARS} Latin letters and digits."
        )
    return normal


def validate_version(version: str) -> str:
    """Return the normalized version, or raise `UsageError` if it is not safe as a folder's name."""
    normal = normal_version(version)
    if len(normal) > MAX_LABEL_CHARS or not _VERSION.fullmatch(normal):
        raise UsageError(f"{version!r} cannot be a version. Use letters, digits and . _ + -, as in 1.2.0 or 2026-q1.")
    return normal


def version_label(text: str) -> str:
    """Make a version that is safe as a folder's name from a branch's name or an untrusted manifest's version."""
    label = re.sub(r"[^A-Za-z0-9._+!-]+", "-", text)[:MAX_LABEL_CHARS].lstrip("._+!-").rstrip(".")
    return normal_version(label) or UNVERSIONED


def split_reference(reference: str) -> tuple[str, str | None]:
    """Split `name@version` into its two parts. The `@` that opens an npm scope or a mention is not a separator."""
    name, _, version = reference.strip().removeprefix("@").partition("@")
    return name, version or None


def parse_version(version: str) -> Version | None:
    """Parse `version` so that it can be ordered, or return None for a label such as `main`."""
    try:
        parsed = Version(version)
    except ValueError:  # not a version, or too many digits
        parsed = None
    # Whatever follows a hyphen is a prerelease in semver, though PEP 440 rejects `-next.3` and reads `-1` as later.
    if (semver := _SEMVER_PRERELEASE.fullmatch(version)) and not (parsed and parsed.is_prerelease):
        serial = re.findall(r"\d+", version.partition("-")[2]) or ["0"]
        return Version(f"{semver[1]}.dev{serial[-1]}")
    return parsed


def same_version(one: str, other: str) -> bool:
    """Return whether two spellings mean one version, as `v1.2` and `1.2.0` do."""
    one, other = normal_version(one).lower(), normal_version(other).lower()
    try:
        return one == other or Version(one) == Version(other)
    except ValueError:  # not a version, or too many digits
        return False


def version_sort_key(version: str, built_at: str) -> tuple[int, Version, str]:
    """Return a sort key that puts the default version last.

    That is `latest`, else the newest stable, else the newest prerelease, else the one built last.
    """
    parsed = parse_version(_TAG_PREFIX.sub("", version))
    if parsed is None:
        return (3 if version == LATEST else 0), Version("0"), built_at
    return (1 if parsed.is_prerelease else 2), parsed, built_at


def safe_path_parts(entry: str) -> tuple[str, ...] | None:
    """Return the folders and name of an archive's entry, or None if it points outside the archive."""
    path = PureWindowsPath(entry)  # which knows both separators, and drive letters
    return None if path.anchor or ".." in path.parts else path.parts


def first_few(names: Sequence[str], most: int) -> str:
    """List the first `most` names and count the rest, as in `a.md, b.md and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
