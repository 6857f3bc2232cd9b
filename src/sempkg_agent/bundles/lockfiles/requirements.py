"""Reading pip's requirements files, with the `# via` comments by which pip-compile and uv say what needs what."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs

from sempkg_agent.bundles.forges import Repository
from sempkg_agent.bundles.lockfiles.dependency import LockFile, read_text
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.bundles.sources.files import is_archive
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.errors import SourceError

_LONG_OPTIONS = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable", "-i": "--index-url"}
_LONG_OPTIONS["-f"] = "--find-links"
_INDEX_OPTIONS = ("--index-url", "--extra-index-url", "--find-links", "--trusted-host", "--no-index")

_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_HASH = re.compile(r"\s--hash[\s=](\w+:\w+)")
_NAMED_LOCATION = re.compile(r"(?:(\w[\w.-]*)\s*(?:\[[^]]*\])?\s*@\s*)?((?:[\w+]+://|file:|git\+|\.|/|\w:\\).*)")
_ARCHIVE_NAME = re.compile(r"([A-Za-z][\w.-]*?)-(\d[\w.!+]*?)(?:-|\.tar|\.zip)")
_GIT = re.compile(r"git\+((?:\w+://[^/]*/|\w+@[\w.-]+:)[^@]+)(?:@(.+))?")


@dataclass
class _Line:
    """A requirement, and the comments that follow it."""

    text: str
    place: str
    is_constraint: bool
    comments: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return normal_name(name[0]) if (name := re.match(r"\w[\w.-]*", self.text)) else ""

    @property
    def needed_by(self) -> list[str]:
        via = re.match(r"via\b:?(.*)", ",".join(self.comments))
        return [name for each in (via[1].split(",") if via else ()) if (name := each.strip()) and name[:2] != "-c"]


def read_requirements(file: LockFile) -> None:
    """Read a requirements file and those it includes. All is direct, unless `# via` names only other packages in it."""
    options: dict[str, str] = {}
    lines = list(_lines(file, file.path, options, is_constraint=False))
    names = {line.name for line in lines if not line.is_constraint} - {""}
    for line in lines:
        is_direct = not line.needed_by or not names.issuperset(map(normal_name, line.needed_by))
        if not line.is_constraint:
            pins = [each for each in lines if each.is_constraint and each.name == line.name]
            _add(file, [line, *pins], is_direct, options)


def _lines(file: LockFile, path: Path, options: dict[str, str], *, is_constraint: bool) -> Iterator[_Line]:
    """Yield the requirements of `path` and of the files that it names, and put their index options in `options`."""
    comments: list[str] = []
    for written in re.sub(r"(?m)^([^#\n]*(?:\S#[^\s#]*\s*)?)\\\n", r"\1 ", read_text(path)).splitlines():
        text, comment = [*re.split(r"(?:^|\s)#", written, maxsplit=1), ""][:2]
        text = re.sub(r"\$\{(\w+)\}", lambda variable: os.environ.get(variable[1], variable[0]), text).strip()
        comments = [] if text or not comment else comments
        if comment:
            comments.append(comment.strip())
        option, value = found.groups() if (found := _OPTION.fullmatch(text)) else (None, text)
        option, value = _LONG_OPTIONS.get(option or "", option), value.strip("\"'") if option else value
        if option in ("--requirement", "--constraint"):
            yield from _included(file, path, value, options, is_constraint or option == "--constraint")
        elif option in _INDEX_OPTIONS:
            is_path = option in _INDEX_OPTIONS[:3] and "://" not in value
            value = file.url_of(value) if is_path else value or "true"
            options[option[2:]] = f"{options.get(option[2:], '')} {value}".strip()
        elif value and option in (None, "--editable"):
            yield _Line(value, path.name, is_constraint, comments)


def _included(file: LockFile, path: Path, name: str, options: dict[str, str], is_constraint: bool) -> Iterator[_Line]:
    if "://" in name:
        file.notes.append("It includes a file by its URL, which was not read. Save that file beside it.")
    elif not (other := (path.parent / name.replace("\\", "/")).resolve()).is_file():
        raise SourceError(f"it includes {name}, which does not exist")
    elif other != file.path and (other, is_constraint) not in file.included:
        file.included.add((other, is_constraint))
        yield from _lines(file, other, options, is_constraint=is_constraint)


def _add(file: LockFile, lines: list[_Line], is_direct: bool, options: dict[str, str]) -> None:
    """Add the requirement of the first line. The others are its constraints."""
    from packaging.requirements import InvalidRequirement, Requirement  # a twentieth of an unchanged sync

    hashes = frozenset(digest.lower() for line in lines for digest in _HASH.findall(line.text))
    texts = [re.split(r"\s--\w|;\s|\s;", line.text)[0].strip() for line in lines]
    if located := _location(texts[0]):
        _add_located(file, *located, is_direct, hashes)
        return
    try:
        requirements = [Requirement(text) for text in texts if not _location(text)]
    except InvalidRequirement:
        file.notes.append(f"A line of {lines[0].place} is no requirement, and was left out: {texts[0][:60]!r}.")
        return
    specifiers = [each for requirement in requirements for each in requirement.specifier]
    exact = [each.version for each in specifiers if each.operator in ("==", "===") and "*" not in each.version]
    if exact:
        file.add_release(requirements[0].name, exact[0], is_direct, hashes=hashes, options=options)
    else:
        file.unpinned.append(requirements[0].name)


def _location(text: str) -> tuple[str, str] | None:
    """Return the name, which may be empty, and the URL or path of a requirement that is not from an index."""
    if located := _NAMED_LOCATION.fullmatch(text):
        return located[1] or "", located[2]
    return ("", text) if re.match(r"[\w.-]+[/\\]", text) or is_archive(Path(text)) else None


def _add_located(file: LockFile, name: str, location: str, is_direct: bool, hashes: frozenset[str]) -> None:
    location, _, fragment = re.sub(r"\[[\w, -]*\]$", "", location).partition("#")
    stated = {key: values[0] for key, values in parse_qs(fragment).items()}
    name = name or stated.get("egg", "").partition("[")[0].partition("==")[0]
    if git := _GIT.fullmatch(location):
        folder = stated.get("subdirectory", "")
        name = name or Path(folder or git[1].removesuffix(".git")).name
        file.add_commit(name, None, is_direct, Repository(git[1], git[2], folder))
    elif re.match(r"\w+\+\w+://", location):
        file.notes.append(f"{name or 'A dependency'} is not in git, and was left out. Add a checkout by its path.")
    elif is_archive(archive := Path(location.partition("?")[0])):
        release = _ARCHIVE_NAME.match(archive.name)
        own_name, version = release.groups() if release else (archive.stem, None)
        hashes |= {f"sha256:{stated['sha256']}"} if "sha256" in stated else set()
        file.add_location(name or own_name, version, is_direct, location, hashes, stated.get("subdirectory", ""))
    elif not name and location.startswith(("http:", "https:")):
        file.notes.append(f"{without_credentials(location)} names no package, and was left out. Write NAME @ URL.")
    else:
        file.add_location(name, None, is_direct, location)
