"""Adding cases to a set. YAML is extended as text, so that every comment and spelling in it stays as it was."""

import codecs
import json
from collections.abc import Mapping
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from sempkg_agent.errors import UsageError
from sempkg_agent.evaluation.files import save
from sempkg_agent.evaluation.golden import FORMAT, Case, Loader, is_json, parse_json, parse_set, read_text

_NEW_SET = f"""\
# Questions, and what a good answer holds. `sempkg-agent eval` runs them.
# A drafted case is a proposal: correct it, then delete its `drafted` line.
format: {FORMAT}
"""
_NO_WRAPPING = 1 << 30


class SetFile:
    """The file of a set, to which cases can be appended. It need not exist yet."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._text = read_text(file) if file.exists() else ""
        self.cases: Mapping[str, Case] = parse_set(self._text, file)

    def append(self, cases: list[Case]) -> None:
        """Add `cases` and save the file. Raises `UsageError` if its layout would not read back the same."""
        entries = [case.model_dump(mode="json", exclude_defaults=True) for case in cases]
        text = (_append_json if is_json(self._file) else _append_yaml)(self._text, entries)
        try:
            round_trips = list(parse_set(text, self._file).values()) == [*self.cases.values(), *cases]
        except UsageError:
            round_trips = False
        if not round_trips:
            raise UsageError(f"No case can be added to {self._file} as it is laid out. Draft into a new file.")
        before = self._file.read_bytes() if self._text else b""
        text = text.replace("\n", "\r\n") if b"\r\n" in before.replace(b"\0", b"") else text
        save(self._file, text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"))


def _append_json(text: str, entries: list[dict[str, Any]]) -> str:
    cases = [*(parse_json(text).get("cases") or ()), *entries]
    return json.dumps({"format": FORMAT, "cases": cases}, indent=2, ensure_ascii=False) + "\n"


def _append_yaml(text: str, entries: list[dict[str, Any]]) -> str:
    text = (text if text.strip() else _NEW_SET).removesuffix("\n") + "\n"
    root = next((node for node in yaml.compose_all(text, Loader) if isinstance(node, yaml.MappingNode)), None)
    listed = next((value for key, value in root.value if key.value == "cases"), None) if root else None
    if listed is None:
        return f"{text}cases:\n{_block(entries, 2)}"
    start, end = listed.start_mark.index, listed.end_mark.index
    if not listed.value or isinstance(listed, yaml.ScalarNode):
        line_end = text.index("\n", end) + 1
        return text[:start].rstrip(" ") + text[end:line_end] + _block(entries, 2) + text[line_end:]
    if listed.flow_style:
        end = listed.value[-1].end_mark.index
        return (
            text[:end] + "".join(f",\n  {_dump_yaml(entry, is_flow=True).rstrip()}" for entry in entries) + text[end:]
        )
    line_start = text.rfind("\n", 0, end) + 1
    return text[:line_start] + _block(entries, listed.start_mark.column) + text[line_start:]


def _block(entries: list[dict[str, Any]], column: int) -> str:
    return indent(_dump_yaml(entries, is_flow=None), " " * column)


def _dump_yaml(value: object, *, is_flow: bool | None) -> str:
    """Return `value` as YAML. With `is_flow` None, only the innermost lists stand on one line, as people write them."""
    return yaml.dump(
        value, Dumper=_Dumper, default_flow_style=is_flow, sort_keys=False, allow_unicode=True, width=_NO_WRAPPING
    )


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        """Escape line breaks, so that indenting cannot change them."""
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        return super().represent_mapping(tag, mapping, bool(self.default_flow_style))
