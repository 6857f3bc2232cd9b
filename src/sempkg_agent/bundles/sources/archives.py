"""Unpacking untrusted tar and zip archives."""

import gzip
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from sempkg_agent import filesystem
from sempkg_agent.bundles.names import safe_path_parts
from sempkg_agent.errors import SourceError

MAX_ENTRIES = 250_000
MAX_UNPACKED_BYTES = 4_000_000_000
MAX_DEPTH = 3
MAX_NAME_BYTES = 255
MAX_PATH_CHARS = 900


class _UnreadableArchiveError(SourceError):
    """An archive is damaged or encrypted."""


@dataclass
class _Budget:
    """What has been unpacked so far, at every depth."""

    entries: int = 0
    size: int = 0


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a link or a device."""


def unpack(archive: Path, folder: Path) -> tuple[Path, list[str]]:
    """Unpack the regular files. Returns their root, past a lone top folder, and a note on each entry left out.

    Zips that are all an archive holds, as in a wiki's export in parts, are unpacked in turn.
    """
    notes, budget, archives = list[str](), _Budget(), [archive]
    for depth in range(MAX_DEPTH):
        target = folder / str(depth)
        target.mkdir(parents=True)
        for each in archives:
            try:
                notes += _extract(each, target / each.name if len(archives) > 1 else target, budget)
            except _UnreadableArchiveError as error:
                if len(archives) == 1:
                    raise
                shutil.rmtree(target / each.name, ignore_errors=True)
                notes.append(f"Left out a part: {error}")
        top = list(target.iterdir())
        root = top[0] if len(top) == 1 and top[0].is_dir() else target
        archives = sorted(root.iterdir())
        if not archives or not all(each.is_file() and each.suffix.lower() == ".zip" for each in archives):
            return root, notes
    raise SourceError(f"{archive.name} holds archives more than {MAX_DEPTH} deep. Unpack it and add the folder.")


def _extract(archive: Path, folder: Path, budget: _Budget) -> list[str]:
    notes, written = [], set[tuple[str, ...]]()
    try:
        for member in _members(archive):
            budget.entries += 1
            budget.size += member.size
            if budget.entries > MAX_ENTRIES or budget.size > MAX_UNPACKED_BYTES:
                limits = f"{MAX_ENTRIES:,} files or {MAX_UNPACKED_BYTES // 10**9} GB"
                raise SourceError(f"{archive.name} unpacks to over {limits}. Unpack it yourself and add a part.")
            if (parts := safe_path_parts(member.name)) is None:
                raise SourceError(f"{archive.name} is unsafe: its entry {member.name!r} points outside it.")
            if problem := _name_problem(member.name, parts):
                notes.append(problem)
            elif parts not in written and folder.joinpath(*parts).is_file():
                notes.append(f"Left out {member.name}, as this disk takes its name for another in the archive.")
            elif member.open and (stream := member.open()):
                written.add(parts)
                target = folder.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with stream, target.open("wb") as output:
                    shutil.copyfileobj(stream, output)
            else:
                notes.append(f"Left out the link {member.name}.")
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise SourceError(f"{archive.name} uses one name for both a file and a folder. Pack it again.") from None
    except RuntimeError:  # how zipfile refuses a password or an unknown compression
        raise _UnreadableArchiveError(
            f"{archive.name} is encrypted or oddly compressed. Unpack it and add the folder."
        ) from None
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError):
        raise _UnreadableArchiveError(
            f"{archive.name} is cut short or is not a tar or zip archive. Fetch it again."
        ) from None
    shutil.rmtree(folder / "__MACOSX", ignore_errors=True)  # the Finder's own notes on each file that it zips
    return notes


def _name_problem(name: str, parts: tuple[str, ...]) -> str | None:
    """Return a note if no file can have that name here."""
    if any(len(os.fsencode(part)) > MAX_NAME_BYTES for part in parts) or len(name) > MAX_PATH_CHARS:
        return f"Left out {name[:60]}…, whose name is too long for a disk."
    if not all(map(filesystem.is_allowed_name, parts)):
        return f"Left out {name}, whose name Windows does not allow."
    return None


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as stream:
        is_zip = stream.read(4) == b"PK\x03\x04"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    is_link = stat.S_ISLNK(info.external_attr >> 16)
                    yield _Member(info.filename, info.file_size, None if is_link else partial(zipped.open, info))
    else:
        with tarfile.open(archive) as tar:
            for item in tar:
                if not item.isdir():
                    yield _Member(item.name, item.size, partial(tar.extractfile, item) if item.isfile() else None)
