"""Reading a pasted error: its type and message, without the frames that led to it."""

import re

_FRAMES = re.compile(
    r"""
      ^(?P<margin>[ \t]*)File[ ]"[^\n]*",[ ]line[ ]\d+[^\n]*(?:\n(?P=margin)[ \t]+[^\n]*)*  # Python's, with its code
    | ^[ \t]*at[ ][^\n]*(?::\d+\)?|\((?:<anonymous>|native|index[ ]\d+)\))(?:[ ]\{)?$       # Node's and Java's
    | ^\S+:\d+\n[^\n]*\n[ \t]*\^+$                                                          # the line that Node marks
    | ^[ \t]*(?:\[Previous[ ]line[ ]repeated|\.\.\.[ ]\d+[ ](?:more|lines)|Node\.js[ ]v\d)[^\n]*
    | Traceback[ ]\(most[ ]recent[ ]call[ ]last\):
    """,
    re.MULTILINE | re.VERBOSE,
)
# An error that led to another, from the head of its traceback to the sentence that joins the two.
_CAUSE = re.compile(
    r"Traceback \(most recent call last\):.*\n(?:During handling of the above|The above exception was the)[^\n]*",
    re.DOTALL,
)
_ERROR = re.compile(r"(?<![\w.])[\w.]*(?:Error|Exception|Warning)\b(?: \[\w+\])?:")
_MISSING = re.compile(
    r"""
      (?:unexpected[ ]keyword[ ]argument | (?<!'NoneType'[ ]object[ ])has[ ]no[ ]attribute | cannot[ ]import[ ]name
        | No[ ]module[ ]named | does[ ]not[ ]provide[ ]an[ ]export[ ]named) [ ]['"](?:\w+\.)*(\w+)['"]
    | (?<!\w)(\w+)\)?[ ]is[ ]not[ ]a[ ](?:function|constructor)
    """,
    re.VERBOSE,
)


def without_frames(text: str) -> str:
    """Return the asker's words and the last error's type and message, if `text` holds a traceback."""
    kept, frames = _FRAMES.subn("", _CAUSE.sub("", text.replace("\r\n", "\n"), count=1))
    return "\n".join(filter(str.strip, kept.split("\n"))).strip() if frames and re.search(r"\w", kept) else text


def holds_error(text: str) -> bool:
    return bool(_ERROR.search(text))


def missing_name(text: str) -> str:
    """Return the argument, attribute or export that an error says does not exist. A release may have removed it."""
    return match[1] or match[2] if (match := _MISSING.search(text)) else ""
