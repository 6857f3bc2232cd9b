"""The names in an answer's code, sorted into those that it takes from the package and those that are its own.

Examples are fragments in any language and seldom parse, so this goes by what stands around each name.
"""

import builtins
import io
import keyword
import logging
import re
import sys
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
FLAG = r"(?<![\w-])--[a-z][\w-]*\w"

_SHELLS = {"sh", "bash", "zsh", "shell", "console", "shell-session", "powershell", "bat", "cmd"}
_DATA = {"json", "text", "txt", "plaintext", "output", "log", "html", "xml", "csv", "http"}  # as likely to be output
_SETTINGS = {"yaml", "yml", "toml", "ini", "cfg", "env", "dotenv", "properties"}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COMMON_PROGRAMS = _words(
    """apt apt-get brew cargo conda curl docker git go grep helm kubectl ls node npm pip pip3 pipx pnpm poetry ssh
    systemctl tar uv wget yarn"""
)
_GLOBALS = sys.stdlib_module_names | _words(
    """AbortController AbortSignal Array BigInt Boolean Buffer Date Error Intl JSON Map Math Number Object Promise
    Reflect RegExp Set String Symbol TextDecoder TextEncoder URL URLSearchParams Uint8Array WeakMap clearInterval
    clearTimeout decodeURIComponent document encodeURIComponent fs globalThis isNaN localStorage navigator parseFloat
    parseInt path performance process queueMicrotask setImmediate setInterval setTimeout structuredClone window"""
)
_PYTHON_TYPES = str, bytes, int, list, dict, set, type, Exception, Path, datetime, timedelta, io.StringIO
_LANGUAGES_OWN = frozenset(
    {*keyword.kwlist, *dir(builtins), *(name for each in (*_PYTHON_TYPES, logging.Handler) for name in dir(each))}
    | _words(
        """__dirname __enter__ __exit__ __file__ __main__ catch const endsWith entries export extends false findIndex
        flatMap forEach func function includes indexOf instanceof length let new null padEnd padStart push reduce
        replaceAll require self shift slice some splice startsWith switch then this throw toFixed toISOString
        toLowerCase toString toUpperCase trim true typeof undefined var void"""
    )
)
# What these are given is the caller's data, under keys of the caller's choice.
_TAKES_DATA = _words("bind critical debug dict error exception fatal format info json log send trace warn warning")

_STRING = r"""(?s:\"{3}.*?\"{3}|'{3}.*?'{3}|`[^`]*`)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_STRING_OR_COMMENT = re.compile(rf"(?P<string>{_STRING})|(?<!\S)(?:#|//).*|/\*.*?\*/")
_CHAIN_OR_BRACKET = re.compile(rf"(?<![\w$])(?P<dot>\.)?(?P<chain>{NAME}(?:\??\.{NAME})*)|[()\[\]{{}}]")
_IMPORTS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"\bfrom (?P<module>[\w.]+) import (?P<names>\([^()]*\)|.*)",
        r"\bimport (?P<names>[\w\s,*{}]{1,300}?) from ['\"](?P<module>[^'\"]+)",
        r"^[> ]*import (?P<names>(?P<module>[\w.]+)(?: as \w+)?) *$",
        r"(?P<names>\{[^{}]*\}|\b\w+) = require\(['\"](?P<module>[^'\"]+)",
    )
]
_DEFINITIONS = re.compile(
    "|".join(
        [
            rf"\b(?:def|function|func|fn) +({NAME} *\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)",
            rf"\b(?:class|interface|struct|enum|type|as|const|let|var|mut) +({NAME})",
            r"\b(?:const|let|var) +[\[{]([^=\n]{1,200})=",
            r"\b(?:for|lambda) ([\w, ()]{1,100}?)(?: in | of |:)",
            r"\bcatch *\((\w+)",
            r"(\([^()]*\)|\b\w+) *=>",
            rf"\b(?:self|this)\.({NAME}) *=(?!=)",
            rf"^ +({NAME}): *[A-Za-z][\w.\[\], |]*(?<!,)(?<!true)(?<!false)(?:=|$)",
        ]
    ),
    re.MULTILINE,
)
# A function that nothing calls may be a hook, which works only under the name that the package calls.
_HOOK = re.compile(rf"(?:\A|^(?! *@).*\n) *(?:async )?def ({NAME})", re.MULTILINE)
_PARAMETER = re.compile(rf"(?:^|[(,{{]|\.\.\.)\s*\**({NAME})")
_BRACKETED = re.compile(r"(?<=[\w\]])(?:\([^()]*\)|\[[^\[\]]*\])")
_LITERAL = re.compile(r" *= *(?:[-\d\"'\[{]|(?:True|False|None|true|false)\b)")
_SETTING_KEY = re.compile(rf"^[ -]*(?:export )?({NAME}(?:-\w+)*) *[:=]", re.MULTILINE)
_COMMAND_LINE = re.compile(r"(?:\$ )?[\w./-]+(?: [\w./:<>=-]+)*? --?[a-zA-Z].*|--?[a-zA-Z].*")


Brackets = list[tuple[str, str]]
"""The brackets that are open, outermost first, each with the name that stands before it."""


@dataclass
class CodeNames:
    """Collects the names of one answer's examples. `modules` are the names under which the packages are imported."""

    modules: Container[str]
    own: set[str] = field(default_factory=set)
    """What the examples define."""
    foreign: set[str] = field(default_factory=set)
    """What stands for the standard library or another package, of whose members nothing is known."""

    def learn(self, code: str) -> None:
        """Note what `code` defines and imports. Do so for all of an answer's code before asking for `uses`."""
        for match in (match for pattern in _IMPORTS for match in pattern.finditer(code)):
            if not self._is_ours(match["module"]):
                self.foreign.update(re.findall(NAME, f"{match['names']} {match['module']}"))
            elif " = " in match[0] or " from " in match[0]:  # JavaScript lets the importer name a default export
                self.own.update(re.findall(NAME, match["names"].partition("{")[0]))
        bare = _without_text(code)
        for match in _DEFINITIONS.finditer(bare):
            self.own.update(_PARAMETER.findall(_BRACKETED.sub("", match[match.lastindex or 0])))
        for name, root in re.findall(rf"\b({NAME}) *= *(?:await |new )?({NAME})[.(]", bare):
            if self._is_foreign(root):
                self.foreign.add(name)
        for match, brackets in _chains(bare):
            name, after = match["chain"], bare[match.end() : match.end() + 80]
            if not brackets and re.match(r"(?:, *\w+)* *:?=(?!=)", after) and not _is_setting(name, after, bare):
                self.own.add(name)
        for match in _STRING_OR_COMMENT.finditer(code):
            self.own.update(re.findall(FLAG, match["string"] or ""))

    def uses(self, code: str, language: str) -> Iterator[tuple[str, bool]]:
        """Yield each name that `code` relies on, and whether it must be the package's or may be a placeholder."""
        if language in _SHELLS or (not language and _COMMAND_LINE.fullmatch(code.strip().partition("\n")[0])):
            found = _in_commands(code)
        elif language in _SETTINGS:
            found = ((key, "_" in key) for key in _SETTING_KEY.findall(code))
        else:
            found = iter(()) if language in _DATA else self._in_source(code)
        yield from ((name, is_certain) for name, is_certain in found if not self.is_exempt(name))
        yield from ((name, False) for name in _HOOK.findall(code) if code.count(name) == 1)

    def is_exempt(self, name: str) -> bool:
        """Whether `name` is the language's, another package's or the example's own."""
        as_parameter = name.removeprefix("--").removeprefix("no-").replace("-", "_")
        return name in _LANGUAGES_OWN or self._is_foreign(name) or not self.own.isdisjoint((name, as_parameter))

    def _in_source(self, code: str) -> Iterator[tuple[str, bool]]:
        for match in (match for pattern in _IMPORTS for match in pattern.finditer(code)):
            if self._is_ours(match["module"]):
                yield from ((name, True) for name in re.findall(NAME, match["names"].partition("#")[0]))
        for match in _STRING_OR_COMMENT.finditer(code):
            if re.fullmatch(NAME, text := (match["string"] or "")[1:-1]):
                is_key = code[match.end() : match.end() + 1] in (":", "]")
                yield text, is_key and text.isupper() and "_" in text
        bare = _without_text(code)
        for match, brackets in _chains(bare):
            yield from self._in_chain(match, brackets, is_inline="\n" not in code)

    def _in_chain(self, match: re.Match[str], brackets: Brackets, *, is_inline: bool) -> list[tuple[str, bool]]:
        root, *members = names = re.findall(NAME, match["chain"])
        bare = match.string
        before, after = bare[: match.start()].rstrip(" "), bare[match.end() : match.end() + 80]
        callee = next((name for bracket, name in reversed(brackets) if bracket == "("), "")
        is_option = bool(callee) and self._takes_options(callee)
        is_used = after.startswith("(") or before.endswith("@") or match[0] == bare.strip()
        if match["dot"]:
            return [(name, is_used) for name in names]
        if self._is_foreign(root):
            return []
        if members:  # a receiver in lower case is most likely the reader's own variable
            is_certain = is_used or self._is_ours(root) or root[0].isupper() or bool(re.match(r" *=(?!=)", after))
            return [(name, is_certain) for name in (names if root[0].isupper() else members)]
        if brackets and re.match(r" *=(?![=>])" if brackets[-1][0] == "(" else ":", after):
            return [(root, is_option)] if callee else []
        if after.startswith("(") and root[0].islower() and not before.endswith("@"):
            return [(root, (is_inline and not before) or (is_option and before.endswith("=")))]
        return [(root, is_used or _is_setting(root, after, bare))]

    def _takes_options(self, callee: str) -> bool:
        root, last = callee.partition(".")[0], callee.rpartition(".")[2]
        return not (self._is_foreign(root) or last in _TAKES_DATA or (root == last and self._is_defined_here(root)))

    def _is_defined_here(self, name: str) -> bool:
        return name in _LANGUAGES_OWN or (name in self.own and not self._is_ours(name))

    def _is_ours(self, module: str) -> bool:
        return re.split(r"[./]", module.lstrip("@"))[0].lower() in self.modules

    def _is_foreign(self, name: str) -> bool:
        return name in self.foreign or (name in _GLOBALS and name not in self.own and not self._is_ours(name))


def _without_text(code: str) -> str:
    """Return `code` with its strings emptied and its comments removed."""
    return _STRING_OR_COMMENT.sub(lambda match: '""' if match["string"] else "", code)


def _chains(bare: str) -> Iterator[tuple[re.Match[str], Brackets]]:
    """Yield each dotted name, with the brackets around it."""
    brackets: Brackets = []
    last = None
    for match in _CHAIN_OR_BRACKET.finditer(bare):
        if match["chain"]:
            yield (last := match), brackets
        elif match[0] in "([{":
            brackets.append((match[0], last[0] if last and last.end() == match.start() else ""))
        elif brackets:
            brackets.pop()


def _is_setting(name: str, after: str, bare: str) -> bool:
    """Whether a name is given a literal and never read, so that only the package could have a use for it."""
    return "_" in name and bool(_LITERAL.match(after)) and len(re.findall(rf"\b{re.escape(name)}\b", bare)) == 1


def _in_commands(code: str) -> Iterator[tuple[str, bool]]:
    """Yield the long flags and the variables of command lines, except those of programs that everyone has."""
    for command in re.split(r"\n|\||&&", _without_text(code.replace("\\\n", " "))):
        if _COMMON_PROGRAMS.isdisjoint(command.removeprefix("$").split()[:2]):
            yield from ((name, True) for name in re.findall(rf"{FLAG}|\b[A-Z]+_[A-Z_\d]+(?==)", command))
