"""Loading a cell's equipment record, from an MCP server or a bundle, and searching the manuals in that bundle."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from sempkg_agent.bundles.fingerprint import stamp_of
from sempkg_agent.bundles.manifest import MANIFEST
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import SourceError
from sempkg_agent.lookup.fields import Field, Record, fields_of, machine_names
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.indexing import open_index
from sempkg_agent.retrieval.question import parse_search
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import for_search, select_passages

MAX_RECORD_CHARS = 4_000_000
MAX_FIELDS = 20_000
OPEN_CELLS = 32  # each holds a few files open
MANUAL_PASSAGES = 5
SEARCHED_PASSAGES = 50  # the record's own are among them, and are passed over

IndexProvider = Callable[[str], Index | None]
"""Gives the default version of the bundle with that name."""

_open_lock = threading.Lock()

_CELL_ID = re.compile(r"[A-Za-z0-9]+(?:[ _.-][A-Za-z0-9]+)*")  # so that cell -2 is not cell 2
_COMMENT = r"//[^\n]*+|/\*(?>(?s:.*?)\*/)"
_NOT_JSON = re.compile(rf'("(?:[^"\\]++|\\.)*+")|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[}}\]])')


@dataclass(frozen=True)
class KnowledgeBase:
    """A cell's record, and the index of its bundle if it came from one."""

    record: Record
    index: Index | None = None

    @cached_property
    def fields(self) -> list[Field]:
        fields = list(islice(fields_of(self.record), MAX_FIELDS + 1))
        if len(fields) > MAX_FIELDS:
            raise SourceError(f"Its record has over {MAX_FIELDS:,} fields. Move the bulk of it to a manual.")
        return fields

    @property
    def names(self) -> list[str]:
        return machine_names(self.record)

    def search_manuals(self, question: str) -> list[Passage]:
        """Return the passages of the bundle's other files that best match `question`."""
        if not self.index:
            return []
        parsed_question = parse_search(question, Scope((self.index,)))
        passages = select_passages(parsed_question, for_search(SEARCHED_PASSAGES), Encoders(OFF)).passages
        return [passage for passage in passages if not _is_json(passage.file)][:MANUAL_PASSAGES]


def ocr_mark(passage: Passage, line: int) -> str:
    """Return what opens an answer from this line of a manual: a warning if it was read from a scan, else nothing."""
    return "(OCR) " if (passage.bundle.texts.locator(passage.file, line) or "").endswith("OCR") else ""


def bundle_name(cell_id: str) -> str:
    """Return the name of a cell's bundle, or an empty string for an invalid id."""
    return normal_name(f"cell-{cell_id}") if _CELL_ID.fullmatch(cell_id) else ""


def index_provider(workspace: Workspace) -> IndexProvider:
    """Return a provider that follows changes to `workspace`. A bundle stays open until there is one."""

    def find(name: str) -> Index | None:
        root = workspace.root
        files = [workspace.corpus_path, *root.glob("sempkg.*"), *workspace.data.glob(f"bundles/*/*/{MANIFEST}")]
        with _open_lock:  # lookups that arrive together open it once
            return _open_cached(root, name, frozenset(map(stamp_of, files)))

    return find


def from_bundle(index: Index, cell_id: str) -> KnowledgeBase:
    """Load a cell's record from its bundle: the JSON file with this `cell_id`, or else the only JSON file."""
    texts = {path: index.bundle.document(path).text for path in index.bundle.texts.paths if _is_json(path)}
    records = [_parse_record(text, path) for path, text in texts.items() if len(texts) == 1 or '"cell_id"' in text]
    if len(records) > 1:
        records = [record for record in records if str(record.get("cell_id")) == cell_id]
    if texts and len(records) != 1:
        raise SourceError(f"{index.bundle.label} has several JSON files. Exactly one must have this cell_id.")
    return KnowledgeBase(records[0] if records else {}, index)


def from_reply(text: str, structured: Any) -> KnowledgeBase:
    """Load a cell's record from the reply of `get_equipment_kb`."""
    record = _parse_record(
        text if structured is None else json.dumps(structured, ensure_ascii=False), "The server's reply"
    )
    if record.keys() == {"result"}:  # how the SDK wraps what a tool returns, unless that is typed as an object
        inner = record["result"]
        record = _parse_record(inner if isinstance(inner, str) else json.dumps(inner), "The server's reply")
    if not record.keys() & {"cell_id", "structured_data"}:
        raise SourceError("The server's reply has neither cell_id nor structured_data. Check that server's log.")
    return KnowledgeBase(record)


@lru_cache(maxsize=OPEN_CELLS)
def _open_cached(root: Path, name: str, _stamps: object) -> Index | None:
    workspace = Workspace(root)
    versions = [bundle for bundle in workspace.open_bundles()[0] if bundle.name == name]
    return open_index(workspace.indexes, versions[-1]) if versions else None


def _parse_record(text: str, name: str) -> Record:
    """Parse a JSON record. Like the reader of bundles, it allows comments and trailing commas."""
    if len(text) > MAX_RECORD_CHARS:
        raise SourceError(f"{name} has over {MAX_RECORD_CHARS:,} characters. Move the bulk of it to a manual.")
    try:
        record = json.loads(_NOT_JSON.sub(r"\1", text), strict=False)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise SourceError(f"{name} is not one JSON object. Make it an equipment record.")
    return record


def _is_json(path: str) -> bool:
    return path.lower().endswith((".json", ".jsonc"))
