"""sempkg's fourteen tools, under its names and parameters, and one more. Their docstrings are what a model reads."""

from collections.abc import Callable, Iterator
from typing import Annotated

from pydantic import Field

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import KINDS
from sempkg_agent.bundles.names import split_reference
from sempkg_agent.contract.changes import ChangeKind
from sempkg_agent.contract.excerpts import MAX_HITS
from sempkg_agent.diff import compare, resolve_versions
from sempkg_agent.errors import NotInstalledError
from sempkg_agent.retrieval.bm25 import search
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import parse_search
from sempkg_agent.retrieval.scope import Scope, resolve_scope
from sempkg_agent.retrieval.selection import for_search, select_passages
from sempkg_agent.tools import call_graph, diff_report, reading
from sempkg_agent.tools.base import (
    File,
    Package,
    SymbolKind,
    SymbolName,
    ToolError,
    Version,
    clamp_count,
    require_text,
    tool,
)
from sempkg_agent.tools.output import MAX_RESULT_CHARS, Output, joined, listing, passage_listing, plain, symbol_line
from sempkg_agent.tools.resolve import (
    Definition,
    find_definitions,
    find_file,
    find_in_each_version,
    find_symbols,
    labels,
)

TOOL_NAMES = (
    *("list_packages", "query", "search_symbols", "search_code", "search_docs", "get_context", "docs_metadata"),
    *("list_files", "read_code", "read_docs", "read_symbol", "get_callers", "get_callees", "get_impact"),
    "diff_versions",
)

MAX_FILES = 1_000
MAX_DEPTH = 10


class Toolbox:
    """The tools over one corpus. Given a `scope`, no argument reaches a bundle outside it.

    A scope may hold two versions of a package. The tools then look in both, unless `version` picks one.
    """

    def __init__(
        self, corpus: Corpus, encoders: Encoders, *, scope: Scope | None = None, default_query_limit: int = 10
    ) -> None:
        self._encoders = encoders
        self._fixed_scope = scope
        self._default_query_limit = default_query_limit
        self._packages: dict[str, list[Index]] = {} if scope else corpus.packages
        for index in scope.indexes if scope else ():
            self._packages.setdefault(index.bundle.name, []).append(index)

    def functions(self) -> dict[str, Callable[..., Output]]:
        return {name: getattr(self, name) for name in TOOL_NAMES}

    @tool
    def list_packages(self) -> Output:
        """List the packages and versions that can be searched, and what each is for."""
        cards = [
            reading.card(index.bundle, is_default=index is versions[-1])
            for versions in self._packages.values()
            for index in reversed(versions)
        ]
        return listing(cards, len(cards), "`query` searches them all.") or plain("No packages are installed.")

    @tool
    def query(self, query: str, package: Package = None, version: Version = None, limit: int | None = None) -> Output:
        """Search code and documentation together, by a question or by identifiers. The best first step."""
        parsed = self._query(query, package, version)
        limit = clamp_count(self._default_query_limit if limit is None else limit, "limit", MAX_HITS)
        return _hits(parsed, select_passages(parsed.question, for_search(limit), self._encoders).passages)

    @tool
    def search_symbols(
        self, query: str, package: Package = None, version: Version = None, kind: SymbolKind = None, limit: int = 20
    ) -> Output:
        """Find definitions by all or part of their name. Gives places and signatures, not bodies."""
        bundles = self._bundles(package, version)
        found = find_symbols(bundles, require_text(query, "query"), _symbol_kind(kind))
        lines = (symbol_line(*match, with_signature=True) for match in found[: clamp_count(limit, "limit", MAX_HITS)])
        nothing = f"No results in {labels(bundles)}. Try a part of the name, or search_code."
        return listing(lines, len(found), "Give more of the name, or a `kind`.") or plain(nothing)

    @tool
    def search_code(
        self, query: str, package: Package = None, version: Version = None, kind: SymbolKind = None, limit: int = 10
    ) -> Output:
        """Search source code alone, by keywords or identifiers."""
        parsed, limit = self._query(query, package, version), clamp_count(limit, "limit", MAX_HITS)
        if not (kind := _symbol_kind(kind)):
            return _hits(parsed, search(parsed, limit, "code"))
        passages = search(parsed, MAX_HITS, "code")
        return _hits(parsed, [p for p in passages if any(found.symbol.kind == kind for found in _symbols(p))][:limit])

    @tool
    def search_docs(self, query: str, package: Package = None, version: Version = None, limit: int = 10) -> Output:
        """Search documentation alone: guides, manuals and changelogs."""
        parsed = self._query(query, package, version)
        return _hits(parsed, search(parsed, clamp_count(limit, "limit", MAX_HITS), "docs"))

    @tool
    def get_context(self, task: str, package: Package = None, version: Version = None, limit: int = 20) -> Output:
        """Map the code that a task concerns: its symbols, each with its callers, callees and base classes."""
        parsed, limit = self._query(task, package, version), clamp_count(limit, "limit", MAX_HITS)
        passages = search(parsed, limit, "code")
        found = dict.fromkeys(f for p in passages for f in _symbols(p) if f.symbol.dotted_name == p.title)
        entries = listing(map(call_graph.neighbourhood, found), len(found), "Lower `limit`.")
        return entries or _hits(parsed, passages)

    @tool
    def docs_metadata(self, package: Package = None, version: Version = None) -> Output:
        """Say how much documentation a package has, in which formats, and when it was indexed."""
        bundles = self._bundles(package, version)
        summaries = listing(map(reading.docs_summary, bundles), len(bundles), "Name a package.")
        return summaries or plain("No packages are installed.")

    @tool
    def list_files(
        self,
        package: Package = None,
        version: Version = None,
        filter: Annotated[str | None, Field(description="A part of the path, or a glob.")] = None,  # noqa: A002
        limit: int = 200,
    ) -> Output:
        """List the paths of files."""
        return reading.files(self._bundles(package, version), filter or "", clamp_count(limit, "limit", MAX_FILES))

    @tool
    def read_code(
        self, file: File, line: int, package: Package = None, version: Version = None, end_line: int | None = None
    ) -> Output:
        """Read the whole definition that holds `line`; or, given `end_line`, exactly that range."""
        bundle, document = find_file(self._bundles(package, version), file)
        if end_line is None:
            return reading.around_line(bundle, document, line)
        return reading.line_range(bundle, document, line, end_line)

    @tool
    def read_docs(
        self,
        file: File,
        package: Package = None,
        version: Version = None,
        start_line: int | None = None,
        end_line: int | None = None,
    ) -> Output:
        """Read a document or any other file, whole or from `start_line` to `end_line` inclusive."""
        return reading.line_range(*find_file(self._bundles(package, version), file), start_line or 1, end_line)

    @tool
    def read_symbol(self, symbol: SymbolName, package: Package = None, version: Version = None) -> Output:
        """Read the source of a function, method, class or other definition."""
        return reading.bodies(find_in_each_version(self._bundles(package, version), symbol))

    @tool
    def get_callers(
        self, symbol: SymbolName, package: Package = None, version: Version = None, limit: int = 20
    ) -> Output:
        """List what calls a function or instantiates a class within its package, with the calling lines."""
        definitions = find_definitions(self._bundles(package, version), symbol)
        return call_graph.callers(definitions, clamp_count(limit, "limit", MAX_HITS))

    @tool
    def get_callees(
        self, symbol: SymbolName, package: Package = None, version: Version = None, limit: int = 20
    ) -> Output:
        """List the definitions of its own package that a function calls, with the calling lines."""
        definitions = find_definitions(self._bundles(package, version), symbol)
        return call_graph.callees(definitions, clamp_count(limit, "limit", MAX_HITS))

    @tool
    def get_impact(
        self, symbol: SymbolName, package: Package = None, version: Version = None, depth: int = 3
    ) -> Output:
        """List what a change to a symbol may affect: callers, subclasses and importers, up to `depth` steps away."""
        definitions = find_definitions(self._bundles(package, version), symbol)
        return call_graph.impact(definitions, clamp_count(depth, "depth", MAX_DEPTH))

    @tool
    def diff_versions(
        self,
        package: str,
        old: str,
        new: str,
        symbol: Annotated[str | None, Field(description="Only this one, with its diff.")] = None,
        path: Annotated[str | None, Field(description="Only these files: a folder or a glob.")] = None,
        kind: ChangeKind | None = None,
    ) -> Output:
        """List what changed between two versions of a package, breaking changes first, with its changelog."""
        try:
            was, now = resolve_versions(
                self._packages, require_text(package, "package"), require_text(old, "old"), require_text(new, "new")
            )
        except NotInstalledError:
            if not self._fixed_scope:
                raise
            raise ToolError(
                f"This question reads only {', '.join(self._fixed_scope.labels)}. To see two versions of a package, "
                "the user must name both in the question, or set `compare_to`."
            ) from None
        comparison = compare(was, now, path=path, symbol=symbol)
        changes = [change for change in comparison.changes if kind in (None, change.kind)]
        return diff_report.report(comparison.model_copy(update={"changes": changes}), [was.bundle, now.bundle])

    def _scope(self, package: str | None, version: str | None, prompt: str = "") -> Scope:
        if not self._fixed_scope:
            return resolve_scope(self._packages, package, version, prompt)
        if not (package or version):
            return self._fixed_scope
        chosen = resolve_scope(self._packages, package, version)
        if version or split_reference(package or "")[1]:
            return chosen
        return Scope(tuple(self._packages[chosen.indexes[0].bundle.name]))

    def _bundles(self, package: str | None, version: str | None) -> list[Bundle]:
        return [index.bundle for index in self._scope(package, version).indexes]

    def _query(self, text: str, package: str | None, version: str | None) -> Query:
        return Query(parse_search(require_text(text, "query"), self._scope(package, version, text)))


def tool_signatures() -> dict[str, Callable[..., Output]]:
    """Return the tools of an empty corpus, for those who only read their parameters and docstrings."""
    return Toolbox(Corpus([]), Encoders(OFF)).functions()


def _hits(query: Query, passages: list[Passage]) -> Output:
    notes = "".join(f"Note: {warning}\n" for warning in query.scope.warnings)
    if not passages:
        return plain(
            f"{notes}No results in {labels([index.bundle for index in query.scope.indexes])}. Try other words."
        )
    return joined([notes, passage_listing(passages, MAX_RESULT_CHARS - len(notes))], "")


def _symbols(passage: Passage) -> Iterator[Definition]:
    """Yield the symbols that `passage` is a part of or defines."""
    for symbol in passage.bundle.graph.symbols_in(passage.file):
        is_owner = symbol.dotted_name == passage.title and symbol.start_line <= passage.end
        if passage.start <= symbol.start_line <= passage.end or (is_owner and passage.start <= symbol.end_line):
            yield Definition(passage.bundle, symbol)


def _symbol_kind(kind: str | None) -> str | None:
    if kind and kind.lower() not in KINDS:
        raise ToolError(f"There is no kind {kind!r}. Leave it out, or use one of: {', '.join(sorted(KINDS))}.")
    return kind.lower() if kind else None
