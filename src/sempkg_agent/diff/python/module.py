"""The names that a Python file binds, read from its syntax tree."""

import inspect
import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.bundles.code.nodes import text_of
from sempkg_agent.bundles.code.parsing import parser_for
from sempkg_agent.diff.definitions import (
    ATTRIBUTE,
    CALL,
    IMPORTED,
    MAX_NESTING,
    Definition,
    Path,
    imported,
    new_definition,
)
from sempkg_agent.diff.files import File
from sempkg_agent.diff.python.syntax import parse_python

_BLOCKS = frozenset({"block", "else_clause", "finally_clause", "with_statement", "for_statement", "ERROR"})
_PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "expression_list", "list_splat_pattern"})
_TYPE_CHECKING = re.compile(r"(?:\w+\.)?(?:TYPE_CHECKING|MYPY)|False")
_NEVER = re.compile(
    r"""__name__ == ["']__main__["']|(?:\w+\.)?_?(?:PY2|is_py2|py2k|not (?:\w+\.)?PY3)"""
    r"|sys\.version_info(?:\[0\]|\.major)? (?:< \(?3,?(?: 0)?\)?|== 2)"
)
_ALWAYS = re.compile(
    r"(?:\w+\.)?(?:PY3|py3k|not (?:\w+\.)?(?:PY2|TYPE_CHECKING))"
    r"|sys\.version_info(?:\[0\]|\.major)? (?:>= \(?3,?(?: 0)?\)?|== 3|> 2)"
)
_WRITES_GLOBALS = re.compile(
    r"\b(?:globals|locals|vars)\(\)(?:\.update|\.setdefault|\[.*\]\s*=(?!=))|=\s*(?:globals|locals|vars)\(\)$|^exec\("
    r"|setattr\(\s*(?:sys\.)?modules\[|modules\[__name__\](?:\.__class__)?\s*=(?!=)|=\s*sys\.modules\[__name__\]$",
    re.MULTILINE,
)
_SETS_ATTRIBUTES = re.compile(r"\bsetattr\(\s*(\w+),\s*[^\s\"']")
_STRING = re.compile(r"""["'](\w+)["']""")
_WRAPPED_TYPE = re.compile(r"(?:[\w.]*(?:Optional|ClassVar|Final)\[(.*)\])", re.DOTALL)
_TYPE = re.compile(r"(?:None\|)?([\w.]+)(?:\[(?:(?!\]\|).)*\])?(?:\|None)?")
_TARGETS = """
(assignment left: [(attribute) @target (pattern_list (attribute) @target) (tuple_pattern (attribute) @target)])
(as_pattern_target (attribute) @target)
"""


class PythonModule:
    """A file's names as they stand once it has been imported."""

    def __init__(self, key: str, file: File) -> None:
        self.key, self.file = key, file
        self.definitions: dict[str, Definition] = {}
        self.for_typing: dict[str, Definition] = {}
        """What only a type checker sees: the names under `if TYPE_CHECKING`, and annotations with no value."""
        self.stars: list[Definition] = []
        self.listed: list[str] = []
        """The names in `__all__`."""
        self.is_listing_complete = False
        self.installers: list[Definition] = []
        """The calls that are handed the module's `globals()`."""
        root = parse_python(file.document.text)
        self.is_open = root.type == "ERROR" or any(child.type == "ERROR" for child in root.children)
        """Whether it may have names that were not read."""
        self._read(root, self.definitions, None, 0)

    def _read(self, block: Node, scope: dict[str, Definition], owner: Definition | None, depth: int) -> None:
        for node in block.named_children if depth < MAX_NESTING else ():
            match node.type:
                case "function_definition" | "class_definition" | "decorated_definition":
                    self._define(node, scope, owner, depth)
                case "import_statement" | "import_from_statement":
                    self._import(node, scope, owner)
                case "expression_statement":
                    self._assign(node, scope, owner)
                case "if_statement":
                    self._branch([node, *node.children_by_field_name("alternative")], scope, owner, depth)
                case "try_statement":
                    self._try(node, scope, owner, depth)
                case "type_alias_statement":
                    name = text_of(node.named_children[0]).partition("[")[0]
                    scope[name] = self._new("type_alias", name, node, owner)
                case "delete_statement":
                    _delete(node, scope)
                case kind if kind in _BLOCKS:
                    self._read(node, scope, owner, depth + 1)

    def _branch(self, arms: list[Node], scope: dict[str, Definition], owner: Definition | None, depth: int) -> None:
        """Read the arms of an `if`. Where several may run, the first to bind a name decides what it is."""
        live, is_certain = [], False
        for arm in arms:
            test = text_of(arm.child_by_field_name("condition"))
            body = arm.child_by_field_name("consequence") or arm
            if _TYPE_CHECKING.fullmatch(test):
                self._read(body, scope if owner else self.for_typing, owner, depth + 1)
            elif not _NEVER.fullmatch(test):
                live.append(body)
                if is_certain := bool(_ALWAYS.fullmatch(test)):
                    break
        earlier = dict(scope)
        for body in reversed(live):
            self._read(body, scope, owner, depth + 1)
        if not (is_certain or arms[-1].type == "else_clause"):  # then none of it may run
            for name in scope.keys() - earlier.keys():
                scope[name].is_listed = not scope[name].is_value
            scope.update({name: each for name, each in earlier.items() if not each.is_value})

    def _try(self, node: Node, scope: dict[str, Definition], owner: Definition | None, depth: int) -> None:
        """Read a `try`, taking its handlers to be fallbacks."""
        for handler in node.named_children:
            if handler.type == "except_clause":
                fallbacks: dict[str, Definition] = {}
                self._read(handler, fallbacks, owner, depth + 1)
                scope.update(fallbacks | scope)
        self._read(node, scope, owner, depth + 1)

    def _define(self, whole: Node, scope: dict[str, Definition], owner: Definition | None, depth: int) -> None:
        node = whole.child_by_field_name("definition") or whole
        named, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if not (named and body):
            return
        name, is_class = text_of(named), node.type == "class_definition"
        found = self._new(
            "class" if is_class else "method" if owner else "function", name, whole, owner, _docstring(body)
        )
        found.decorators = [
            _path(each.named_children[0]) or ("",) for each in whole.named_children if each.type == "decorator"
        ]
        if is_class:
            self._read_class(node, body, found, depth)
        elif not owner and name != "__getattr__" and b"global" in (body.text or b""):
            self._note_globals(body)
        if not is_class and (annotation := node.child_by_field_name("return_type")):
            found.returns = _annotated_path(annotation)
        earlier = scope.get(name)
        if earlier and earlier.is_callable and (earlier.has_decorator("overload") or found.is_accessor):
            earlier.parts += found.parts
            earlier.decorators = earlier.decorators if found.is_accessor else found.decorators
            earlier.returns = earlier.returns or found.returns
        else:
            scope[name] = found

    def _read_class(self, node: Node, body: Node, found: Definition, depth: int) -> None:
        listed = node.child_by_field_name("superclasses")
        for each in listed.named_children if listed else ():
            if each.type == "keyword_argument":
                if text_of(each.named_children[0]) == "metaclass":
                    found.metaclass = _path(each.named_children[-1])
            elif each.type != "comment":
                found.bases += _base_paths(each)
        self._read(body, found.members, found, depth + 1)
        found.is_open = found.is_open or (body.has_error and any(each.type == "ERROR" for each in body.children))
        for attribute in self._attributes(body, found):
            known = found.members.setdefault(attribute.symbol.name, attribute)
            if known.symbol.kind == ATTRIBUTE and attribute.is_listed and not known.is_listed:
                found.members[attribute.symbol.name] = attribute
        for slots in (each for each in body.named_children if (each.text or b"").startswith(b"__slots__")):
            for name in _STRING.findall(text_of(slots)):
                found.members.setdefault(name, self._new(ATTRIBUTE, name, slots, found))

    def _attributes(self, body: Node, owner: Definition) -> Iterator[Definition]:
        """Yield what a class's methods assign to their instance. Only what `__init__` assigns is listed."""
        for whole in body.named_children:
            method = whole.child_by_field_name("definition") or whole
            parameters = method.child_by_field_name("parameters")
            if not (parameters and parameters.named_children):
                continue
            receiver = re.split(r"\W", text_of(parameters.named_children[0]))[0]
            targets = QueryCursor(_targets_query()).captures(method).get("target", [])
            for target in sorted(targets, key=lambda each: each.start_byte):
                path, statement = _path(target), target.parent or target
                if path and len(path) == 2 and path[0] == receiver:
                    found = self._new(ATTRIBUTE, path[1], statement, owner)
                    found.is_listed = text_of(method.child_by_field_name("name") or method) == "__init__"
                    _describe_value(found, statement)
                    first, *steps = found.value or ("",)
                    made = (owner.symbol.name if first == receiver else first, *steps)
                    found.value = made if made[-1] == CALL else None  # a bare name is most likely a local one
                    yield found

    def _import(self, node: Node, scope: dict[str, Definition], owner: Definition | None) -> None:
        source = node.child_by_field_name("module_name")
        module = "".join(text_of(source).split())
        if node.named_children[-1].type == "wildcard_import" and scope is self.definitions:
            self.stars.append(star := self._new(IMPORTED, "*", node, None))
            star.value = imported(module)
        for each in node.children_by_field_name("name"):
            written, alias = text_of(each.child_by_field_name("name") or each), each.child_by_field_name("alias")
            name = text_of(alias) if alias else written.partition(".")[0]
            found = scope[name] = self._new(IMPORTED, name, each, owner)
            found.value = imported(module, written) if source else imported(written if alias else name)

    def _assign(self, statement: Node, scope: dict[str, Definition], owner: Definition | None) -> None:
        node = statement.named_children[0]
        if node.type == "string":
            return
        text = text_of(node)
        if text.startswith("__all__") and not owner:
            self._list(text)
            return
        self._note_dynamic(node, text, owner)
        assignment = node
        while node.type == "assignment" and (left := node.child_by_field_name("left")):
            right = node.child_by_field_name("right")
            for target in _targets(left):
                described = assignment if target == left else None
                self._bind(target, statement, described, scope if right or owner else self.for_typing, owner)
            node = right or left

    def _bind(
        self, target: Node, whole: Node, assignment: Node | None, scope: dict[str, Definition], owner: Definition | None
    ) -> None:
        *holders, name = _path(target) or (CALL,)
        if holders and (owner := scope.get(holders[0])) and owner.symbol.kind == "class" and len(holders) == 1:
            scope = owner.members
        elif holders or name == CALL:
            return
        found = self._new("constant" if name.isupper() else "variable", name, whole, owner)
        if assignment and (bases := _made_class_bases(assignment)) is not None:
            found = self._new("class", name, whole, owner)
            found.bases = bases
        elif assignment:
            _describe_value(found, assignment)
        is_wrapped = name in scope and re.search(rf"\(\s*{re.escape(name)}\b", text_of(whole))
        if not (is_wrapped or (holders and name in scope)):
            found.types = found.types or (typed.types if (typed := self.for_typing.get(name)) and not owner else [])
            scope[name] = found

    def _list(self, statement: str) -> None:
        _, operator, value = re.split(r"(\+=|=|\(|$)", re.sub(r"#.*", "", statement), maxsplit=1)
        is_plain = not re.search(r"\w", _STRING.sub("", value))
        if ".remove(" in statement:
            self.listed = [name for name in self.listed if name not in _STRING.findall(value)]
        elif operator:
            self.is_listing_complete = is_plain and (self.is_listing_complete or operator == "=")
            self.listed += _STRING.findall(value)

    def _note_globals(self, body: Node) -> None:
        """Note the names that a function may give the module when it is called."""
        text = text_of(body)
        self.is_open = self.is_open or bool(re.search(r"\bglobals\(\)(?:\.update|\[.*\]\s*=(?!=))", text))
        for name in re.findall(r"\w+", " ".join(re.findall(r"^\s*global ([\w, ]+)", text, re.MULTILINE))):
            if name not in self.definitions:
                self.definitions[name] = self._new("variable", name, body, None)
                self.definitions[name].is_listed = False

    def _note_dynamic(self, node: Node, text: str, owner: Definition | None) -> None:
        """Note a statement that makes names which the source does not spell out."""
        if _WRITES_GLOBALS.search(text):
            (owner or self).is_open = True
        elif node.type == "call" and re.search(r"[(,]\s*(?:\w+=)?(?:globals|locals)\(\)", text):
            self.installers.append(self._new("variable", "__getattr__", node, None))
        elif (setting := _SETS_ATTRIBUTES.match(text)) and setting[1] in self.definitions:
            self.definitions[setting[1]].is_open = True

    def _new(self, kind: str, name: str, node: Node, owner: Definition | None, doc: str = "") -> Definition:
        return new_definition(self.file, self.key, PYTHON, kind, name, node, owner, doc)


@cache
def _targets_query() -> Query:
    language = parser_for("module.py").language
    assert language
    return Query(language, _TARGETS)


def _targets(node: Node) -> list[Node]:
    found = [node]
    for each in found:
        found += each.named_children if each.type in _PATTERNS else ()
    return [each for each in found if each.type not in _PATTERNS]


def _delete(statement: Node, scope: dict[str, Definition]) -> None:
    for target in _targets(statement.named_children[0]):
        scope.pop(text_of(target), None)


def _describe_value(found: Definition, assignment: Node) -> None:
    value, annotation = assignment.child_by_field_name("right"), assignment.child_by_field_name("type")
    while value and value.type == "assignment":
        value = value.child_by_field_name("right")
    found.value = _path(value) if value else None
    if annotation and not text_of(annotation).endswith(("TypeAlias", "Final")):
        found.types = [_annotated_path(annotation) or ("",)]


def _path(node: Node) -> Path | None:
    """Return an expression such as `a.b().c` as a path."""
    steps: list[str] = []
    while node.type in ("attribute", "call"):
        steps.append(CALL if node.type == "call" else text_of(node.named_children[-1]))
        node = node.named_children[0]
    return (text_of(node), *reversed(steps)) if node.type == "identifier" else None


def _base_paths(node: Node) -> list[Path]:
    """Return the bases that one expression in a class's head stands for."""
    if node.type == "subscript":
        node = node.named_children[0]
    if node.type == "call" and text_of(node.named_children[0]).endswith("with_metaclass"):
        return [_path(each) or ("",) for each in node.named_children[-1].named_children[1:]]
    return [_path(node) or ("",)]


def _made_class_bases(assignment: Node) -> list[Path] | None:
    """Return the bases of an empty class that is made by calling its metaclass, as `type("A", (B,), {})` does."""
    value = assignment.child_by_field_name("right")
    given = value.named_children[-1].named_children if value and value.type == "call" else []
    if [each.type for each in given] != ["string", "tuple", "dictionary"] or given[2].named_children:
        return None
    return [path for each in given[1].named_children for path in _base_paths(each)]


def _annotated_path(annotation: Node) -> Path | None:
    """Return the one class that an annotation names, be it quoted, optional or generic."""
    text = re.sub(r"""["'\s]""", "", text_of(annotation))
    found = _TYPE.fullmatch(wrapped[1] if (wrapped := _WRAPPED_TYPE.fullmatch(text)) else text)
    return tuple(found[1].split(".")) if found else None


def _docstring(body: Node) -> str:
    first = body.named_child(0) if body.named_child_count else None
    string = first.named_child(0) if first and first.type == "expression_statement" else None
    return inspect.cleandoc(text_of(string.named_children[1])) if string and string.type == "string" else ""
