"""JSON and JSON Lines, with the comments and trailing commas that configuration files have."""

import json
import re
from collections.abc import Iterator

from sempkg_agent.bundles.decoding import storable
from sempkg_agent.bundles.documents import JSON, REFLOWED, Document
from sempkg_agent.bundles.readers.records import MAX_DEPTH, Value, locators_of

REFLOW_LINE_CHARS = 1_000  # the mean length of a line, beyond which a record is laid out afresh

# The standard parser gives no positions. The last choice takes anything else, which is then an error.
_TOKEN = re.compile(
    r'"(?:[^"\\\n]++|\\.)*+"|[{}\[\]:,\n]|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)'
    r"|(?:-?[0-9][0-9.eE+-]*+|true|false|null|NaN|-?Infinity)|(?P<error>\S)"
)
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_OPENERS, _CLOSERS = ("{", "["), ("}", "]")


def read_json(path: str, text: str) -> Document | None:
    """Return a document with a locator for each record, or None if `text` is not JSON."""
    try:
        roots, language = json_values(text), JSON
        if len(roots) == 1 and len(text) > REFLOW_LINE_CHARS * (text.strip().count("\n") + 1):
            text = "".join(_pretty_print(text)) + "\n"
            roots, language = json_values(text), JSON + REFLOWED
    except ValueError:
        return None
    return Document(path, language, text, locators_of(roots, text))


def json_values(text: str) -> list[Value]:
    """Return the lines of every value, as one tree for each record. Raises ValueError for text that is not JSON."""
    stack = [Value("", 1, 1)]
    key: tuple[str, int] | None = None
    for token, line in _tokens(text):
        parent = stack[-1]
        if token in _CLOSERS:
            if len(stack) == 1 or key or parent.is_mapping != (token == "}"):
                raise ValueError(f"unexpected {token} in line {line}")
            stack.pop().end = line
        elif parent.is_mapping and not key:
            if token[0] != '"':
                raise ValueError(f"no key in line {line}")
            key = storable(json.loads(token, strict=False)) if "\\" in token else token[1:-1], line
        else:
            name, start = key or (str(len(parent.members)), line)
            key = None
            parent.members.append(Value(name, start, line, is_mapping=token == "{"))
            if token in _OPENERS:
                stack.append(parent.members[-1])
                if len(stack) > MAX_DEPTH + 1:
                    raise ValueError(f"nested too deeply in line {line}")
    if len(stack) > 1:
        raise ValueError("cut short")
    return stack[0].members


def unescaped(text: str) -> str:
    """Resolve the escapes in some lines of JSON. Many programs write every letter outside ASCII as one."""
    return storable(_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text))


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Yield brackets, keys and values, each with its line."""
    line = 1
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match.lastgroup:
            raise ValueError(f"unexpected {token} in line {line}")
        if token[0] in "\n/":
            line += token.count("\n")
        elif token[0] not in ":,":
            yield token, line


def _pretty_print(text: str) -> Iterator[str]:
    """Yield the same tokens, a member to a line. Loading and dumping would respell numbers and drop repeated keys."""
    depth, previous = 0, ""
    for match in _TOKEN.finditer(text):
        if (token := match[0]) == "\n":
            continue
        depth -= token in _CLOSERS
        if (token in _CLOSERS) != (previous in _OPENERS) or previous == "," or previous.startswith("//"):
            yield "\n" + "  " * depth
        yield ": " if token == ":" else token
        depth += token in _OPENERS
        previous = token
