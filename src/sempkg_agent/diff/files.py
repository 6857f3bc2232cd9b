"""The files of two versions: which belong together, which differ, and how to cite them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.texts import held_spans
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.retrieval.excerpts import excerpt_of

CITED_LINES = 15  # enough to know a definition or a paragraph by

_LAYOUT = re.compile(r"(?:^|(?<=/))src/(?:main/(?:java|kotlin|scala)/)?|^lib/")


class File(NamedTuple):
    bundle: Bundle
    document: Document

    def cite(self, start: int, end: int, title: str | None = None) -> Excerpt:
        """Those lines, up to the first that a foreign bundle lacks."""
        bundle, document = self
        end = min(end, len(document.lines))
        start, end = next(held_spans(document, start, end), (start, start))
        return excerpt_of(bundle, document, start, end, title)


def without_layout(path: str) -> str:
    """The same whether or not the code stands under `src/`."""
    return _LAYOUT.sub("", path, count=1)


def differing(
    old: Bundle, new: Bundle, paths: tuple[list[str], list[str]]
) -> Iterator[tuple[File | None, File | None]]:
    """Of each side's `paths`, the files whose text is not the same in both. A side that lacks the file is None."""
    before, after = map(set, paths)
    shifted = {without_layout(path): path for path in sorted(after - before)}
    pairs = [(path, path if path in after else shifted.pop(without_layout(path), None)) for path in paths[0]]
    arrived = sorted(after - {path for _, path in pairs if path})
    for one, other in [*pairs, *((None, path) for path in arrived)]:
        was = File(old, old.document(one)) if one else None
        now = File(new, new.document(other)) if other else None
        if not (was and now and was.document.text == now.document.text):
            yield was, now
