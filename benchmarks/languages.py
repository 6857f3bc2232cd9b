"""Compare the symbols of a source tree with an independent reader's, or draw call edges to judge.

    python benchmarks/languages.py go path/to/cobra --show 20
    python benchmarks/languages.py go path/to/cobra --edges 20

The reader is Universal Ctags. It has no parser for Swift or Scala, where the names that follow a defining keyword in
Pygments' tokens stand in for it. benchmarks/README.md has the results.
"""

import argparse
import random
import re
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pygments import token
from pygments.lexers import get_lexer_by_name

from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.code.parsing import parse
from sempkg_agent.bundles.code.symbols import CONSTRUCTOR, SEPARATOR, VALUE_KINDS, Symbol
from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.graph import writing_graph

KEYWORDS = {
    "swift": {"class", "struct", "enum", "protocol", "actor", "func", "typealias", "associatedtype"},
    "scala": {"class", "object", "trait", "enum", "def", "type"},
}
# What ctags reports and is no symbol here by design. Go's embedded fields are `extends` edges.
NOT_SYMBOLS = {"package", "packageName", "namespace", "anonMember", "local", "library"}
QUOTED_NAME = re.compile("`[^`\n]+`")
CTAGS_OPTIONS = ["--kinds-C=+px", "--kinds-C++=+px", "--kinds-PHP=-a", "--extras=-{anonymous}", "--fields=Kns", "-n"]


class Tag(NamedTuple):
    file: str
    line: int
    name: str
    kind: str


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("language")
    parser.add_argument("root", type=Path)
    parser.add_argument("--ctags", default="ctags", help="the program to run")
    parser.add_argument("--show", type=int, default=0, help="print this many disagreements of each side")
    parser.add_argument("--edges", type=int, default=0, help="print this many call edges instead")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    documents, chance = read(options.root, options.language), random.Random(options.seed)
    if options.edges:
        show_edges(documents, options.edges, chance)
        return
    symbols = [symbol for document in documents.values() for symbol in parse(document).symbols]
    if options.language in KEYWORDS:
        tags = [tag for document in documents.values() for tag in lexed(document)]
        symbols = [s for s in symbols if s.kind not in VALUE_KINDS and s.name not in ("init", "deinit", "subscript")]
    else:
        tags = list(tagged(options.ctags, options.root, documents))
    print(f"{len(documents)} files")
    for side, total, left in zip(("theirs", "ours"), (tags, symbols), unmatched(tags, symbols), strict=True):
        kinds = dict(Counter(tag.kind for tag in left).most_common(5))
        print(f"{side}: {len(total)}, of which the other has {1 - len(left) / len(total):.1%}; left: {kinds}")
        for tag in sorted(chance.sample(left, min(options.show, len(left)))):
            print(f"  {tag.file}:{tag.line} {tag.kind} {tag.name} | {line_of(documents, tag.file, tag.line)}")


def read(root: Path, language: str) -> dict[str, Document]:
    names = {"c", "cpp"} if language in ("c", "cpp") else {language}
    files = {file.relative_to(root).as_posix(): file for file in sorted(root.rglob("*")) if file.is_file()}
    return {
        path: Document(path, found.name, decode(file.read_bytes()))
        for path, file in files.items()
        if (found := language_of(path)) and found.name in names
    }


def tagged(ctags: str, root: Path, documents: dict[str, Document]) -> Iterator[Tag]:
    command = [ctags, *CTAGS_OPTIONS, "-f", "-", "-L", "-"]
    output = subprocess.run(command, input="\n".join(documents).encode(), cwd=root, capture_output=True, check=True)
    for row in output.stdout.decode(errors="replace").splitlines():
        name, file, _, kind, line, *scope = row.split("\t")
        number = int(line.removeprefix("line:"))
        is_local = (
            file.endswith((".kt", ".kts"))
            and "".join(scope).startswith("method:")
            and "fun " not in documents[file].lines[number - 1]
        )
        is_import = file.endswith(".cs") and kind == "typedef"
        if kind not in NOT_SYMBOLS and name not in ("_", "<lambda>") and not is_local and not is_import:
            yield Tag(file, number, name, kind)


def lexed(document: Document) -> Iterator[Tag]:
    tokens = get_lexer_by_name(document.language).get_tokens_unprocessed(document.text)
    code = [each for each in tokens if each[2].strip() and each[1] not in token.Comment]
    keywords = KEYWORDS[document.language]
    for (_, kind, word), (position, _, name) in pairwise(code):
        if quoted := QUOTED_NAME.match(document.text, position):
            name = quoted[0]
        if kind in token.Keyword and word in keywords and name not in {*keywords, "var", "let", *"()[],.{}="}:
            yield Tag(document.path, document.text.count("\n", 0, position) + 1, name, word)


def unmatched(tags: list[Tag], symbols: list[Symbol]) -> tuple[list[Tag], list[Tag]]:
    """A tag matches one symbol: the shortest of its name that holds its line."""
    free: dict[tuple[str, str], list[Symbol]] = {}
    for symbol in sorted(symbols, key=lambda symbol: symbol.end_line - symbol.start_line):
        free.setdefault((symbol.file, plain(written_name(symbol))), []).append(symbol)
    missed = []
    for tag in tags:
        namesakes = free.get((tag.file, plain(tag.name)), [])
        if found := next((s for s in namesakes if s.start_line <= tag.line <= s.end_line), None):
            namesakes.remove(found)
        else:
            missed.append(tag)
    return missed, [Tag(s.file, s.start_line, s.dotted_name, s.kind) for left in free.values() for s in left]


def written_name(symbol: Symbol) -> str:
    if symbol.name != CONSTRUCTOR or symbol.kind != "method":
        return symbol.name
    return "this" if symbol.file.endswith(".scala") else symbol.qualified_name.split(SEPARATOR)[-2:][0]


def plain(name: str) -> str:
    return re.sub(r"^operator|^(\w+(<.*>)?\.)+|[\s`]", "", name)


def show_edges(documents: dict[str, Document], count: int, chance: random.Random) -> None:
    with TemporaryDirectory() as folder:
        with writing_graph(file := Path(folder, "graph.db")) as graph:
            for document in documents.values():
                graph.add(document, parse(document))
        with closing(sqlite3.connect(file)) as database:
            edges = database.execute(
                """SELECT a.file_path, line, a.qualified_name, b.qualified_name, b.file_path, b.start_line,
                    json_extract(metadata, '$.resolvedBy')
                FROM edges JOIN nodes a ON a.id = source JOIN nodes b ON b.id = target
                WHERE edges.kind IN ('calls', 'instantiates') ORDER BY edges.id"""
            ).fetchall()
    print(f"{len(edges)} edges: {dict(Counter(edge[-1] for edge in edges))}")
    for file, line, caller, callee, home, start, rule in chance.sample(edges, min(count, len(edges))):
        print(f"{file}:{line} {caller} | {line_of(documents, file, line)}")
        print(f"  {rule}: {callee} {home}:{start} | {line_of(documents, home, start)}")


def line_of(documents: dict[str, Document], file: str, line: int) -> str:
    return documents[file].excerpt(line, line).strip()[:120]


if __name__ == "__main__":
    main()
