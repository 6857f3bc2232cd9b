"""Jupyter notebooks as Markdown: each cell's source and the text that it printed, without pictures."""

import json
import re
from pathlib import Path
from typing import Any

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.documents import NOTEBOOK, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import join_parts

MAX_OUTPUT_CHARS = 4_000  # of one cell; beyond that it is a log or a dump of data

_EMBEDDED = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{100,}")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def read_notebook(file: Path, path: str) -> Document:
    """Return a notebook as one document with a locator for each cell."""
    try:
        notebook = json.loads(decode(file.read_bytes()))
        if "worksheets" in notebook:
            raise UnreadableError("a notebook of format 3 or older; open and save it in Jupyter")
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        cells = [_cell(cell, language if language.isalnum() else "") for cell in notebook["cells"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UnreadableError("not a valid notebook; check that Jupyter opens it") from None
    return join_parts(path, NOTEBOOK, ((f"cell {number}", cell) for number, cell in enumerate(cells, 1)))


def _cell(cell: dict[str, Any], language: str) -> str:
    source = _text(cell.get("source", ""))
    if cell["cell_type"] == "markdown":
        return source
    printed = "\n".join(filter(None, map(_output, cell.get("outputs", []))))
    if len(printed) > MAX_OUTPUT_CHARS:
        printed = f"{printed[:MAX_OUTPUT_CHARS]}\n[{len(printed) - MAX_OUTPUT_CHARS:,} more characters left out]"
    return _fenced(source, language) + _fenced(printed, "output")


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return _text(f"{output['ename']}: {output.get('evalue', '')}")
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):
        return ""  # its plain text is only a stand-in, such as <Figure size 640x480>
    return _text(output.get("text") or data.get("text/markdown") or data.get("text/plain", ""))


def _text(lines: str | list[str]) -> str:
    return _COLOUR.sub("", _EMBEDDED.sub("…", "".join(lines))).rstrip()


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}\n\n" if text else ""
