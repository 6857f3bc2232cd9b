"""Turning the markup of docstrings into Markdown: Sphinx's, Google's, NumPy's, JSDoc's and Markdown itself."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from textwrap import dedent

from sempkg_agent.answering.markdown import fenced
from sempkg_agent.retrieval.markup import ROLE, indent_of

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w+-]*)")
_OPENS_CODE = re.compile(r"\.\. (?:code|code-block|sourcecode|doctest|testcode)::.*|(?:Examples?|Usage):")
_CALL = re.compile(r"(?:\w+ = )?[\w.]+\(.*\);?(?: +(?:#|//).*)?")
_BULLET = re.compile(r"[-*+] ")
_DIRECTIVE = re.compile(r"(?:\.\. ([\w:-]+)::|!!! (\w+))\s*(.*)")
_LABELS = {"versionadded": "Added in", "versionchanged": "Changed in", "seealso": "See also"}
_SECTION = re.compile(r"[A-Z][a-z]+(?: [A-Za-z]+)?:")
_UNDERLINE = re.compile(r"\s*([-=~^])\1{2,}\s*")
_PARAMETER = re.compile(r":(?:param|keyword|arg|ivar|var) (?:[^:]* )?(\S+?):(.*)|@param (?:\{.*?\}+ )?(\S+)(?: -)?(.*)")
_TAG = re.compile(r":(\w[^:`]*):(?!`)(.*)|@(\w+)\b(?![.(])(.*)")
_ENTRY = re.compile(r"(\*{0,2}\w+(?:, \w+)*)(?: \(.*?\))? ?:(?: |$)(.*)")
_ROLE_OR_LINK = re.compile(rf"{ROLE}|\{{@(?:link|code)\s+(?P<link>[^{{}}]+)\}}")
_CODE_OR_SPECIAL = re.compile(r"(?P<code>(?P<ticks>`+).+?(?P=ticks))|<|_(?=_)|(?<=_)_|!(?=\[)")


def as_markdown(lines: Sequence[str]) -> str:
    """Return some lines of a docstring, taken at its own margin, as Markdown."""
    return "\n".join(_converted(deque(line.rstrip() for line in lines))).strip()


def _converted(rest: deque[str]) -> Iterator[str]:
    margin, previous = 0, ""  # of the text before: a paragraph that lies deeper is an example
    section: int | None = None  # the indent of the entries of an `Args:` or the like
    while rest:
        line, depth = rest[0].strip(), indent_of(rest[0])
        is_entry = bool(_ENTRY.fullmatch(line)) and (depth == section or (depth > margin and not previous))
        if fence := _FENCE.match(rest[0]):
            yield from ("", fenced(_inside_fence(rest, fence[1]), fence[2]), "")
        elif line.startswith(">>>") or (not previous and _CALL.fullmatch(line)):
            yield from ("", fenced(_taken(rest, str.strip)), "")
        elif line and not previous and depth > margin and not is_entry and not _BULLET.match(line):
            yield from ("", fenced(_deeper(rest, margin)), "")
        elif _UNDERLINE.fullmatch(rest.popleft()):
            section = depth
        elif line == "@example":
            yield from ("", fenced(_taken(rest, lambda each: not _TAG.fullmatch(each.strip()))), "")
        elif _OPENS_CODE.fullmatch(line) and not _FENCE.match(next(filter(None, rest), "")):
            yield from ("", fenced(code) if (code := _deeper(rest, depth)) else "", "")
        elif rest and (_UNDERLINE.fullmatch(rest[0]) or (_SECTION.fullmatch(line) and indent_of(rest[0]) > depth)):
            section = indent_of(rest[0])
            yield from ("", f"**{_inline(line.removesuffix(':'))}**", "")
        else:
            yield _text(line, is_entry)
            if line:
                is_directive = _DIRECTIVE.fullmatch(line)
                margin = max(depth, indent_of(next(filter(None, rest), ""))) if is_directive else depth
        previous = line


def _text(line: str, is_entry: bool) -> str:
    """Convert a line of prose, which may open a parameter's text, a tag's or a directive's."""
    if match := _PARAMETER.fullmatch(line) or (is_entry and _ENTRY.fullmatch(line)):
        name, text = (part for part in match.groups() if part is not None)
        return f"- `{name}`: {_inline(text.strip())}".removesuffix(": ")
    if match := _TAG.fullmatch(line):
        name, text = (part for part in match.groups() if part is not None)
        return f"- *{_inline(name)}* {_inline(text.strip())}"
    if match := _DIRECTIVE.fullmatch(line):
        name = match[1] or match[2]
        return f"\n**{_LABELS.get(name, name.capitalize())}** {_inline(match[3])}"
    return _inline(re.sub(r"\s*::$", ":", line))


def _inline(text: str) -> str:
    """Turn roles into code, and escape what Markdown would take for HTML, an image or a bold `__name__`."""
    text = _ROLE_OR_LINK.sub(_as_code, text)
    return _CODE_OR_SPECIAL.sub(lambda match: match["code"] or f"\\{match[0]}", text)


def _as_code(role: re.Match[str]) -> str:
    name = role["text"].rpartition(".")[2] if role["marks"] == "~" else role["text"] or role["link"]
    return f"`{name}`"


def _inside_fence(rest: deque[str], fence: str) -> str:
    rest.popleft()
    code = _taken(rest, lambda line: not line.strip().startswith(fence))
    if rest:
        rest.popleft()
    return code


def _deeper(rest: deque[str], depth: int) -> str:
    return _taken(rest, lambda line: not line or indent_of(line) > depth)


def _taken(rest: deque[str], belongs: Callable[[str], object]) -> str:
    """Remove the lines that belong from the start of `rest`, and return them without their margin."""
    taken = []
    while rest and belongs(rest[0]):
        taken.append(rest.popleft())
    return dedent("\n".join(taken)).strip("\n")
