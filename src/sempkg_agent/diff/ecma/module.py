"""What a script or a declaration file defines and exports, as an ES module or through CommonJS."""

import re

from tree_sitter import Node

from sempkg_agent.bundles.code.languages import only_declares
from sempkg_agent.bundles.code.nodes import parts
from sempkg_agent.diff.definitions import CALL, IMPORTED, MAX_NESTING, MODULE, Definition, Path, imported
from sempkg_agent.diff.ecma.declarations import CLASSES, FUNCTIONS, INHERITS, Declarations, Scope
from sempkg_agent.diff.ecma.syntax import arguments
from sempkg_agent.diff.files import File

DEFAULT = "default"

_WRAPPERS = frozenset({"ambient_declaration", "expression_statement"})
_BLOCKS = frozenset({"statement_block", "if_statement", "else_clause", "try_statement", "ambient_declaration"})
_COMPUTED_TARGET = re.compile(r"([\w$]+)(?:\.prototype)?\[[^\]\n]+\]\s*=(?!=)")
_RETURNED = re.compile(r"(?:\breturn|=>)\s+([\w$]+(?:\.[\w$]+)*)\s*(?:[;})]|$)")
_EXPLICIT_EXPORTS = re.compile(r"export\s*(?:=|(?:type\s*)?\{[^}]*\}\s*;?$)|export default [\w$]+;?$")


class EcmaModule:
    """A file's own names, and those that it exports."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.definitions: Scope = {}
        self.exports: Scope = {}
        self.stars: list[Definition] = []
        self.whole: Definition | None = None
        """What `module.exports =` or `export =` makes the module itself."""
        self._declarations = Declarations(file)
        self._syntax = self._declarations.syntax
        self._is_declared = only_declares(file.document.path)
        root = self._syntax.root
        self.is_open = root.type == "ERROR" or "<reference path" in file.document.text
        """Whether it may export names that were not read."""
        self._read(root, None, 0)
        is_script = not (self.exports or self.stars or self.whole or re.search(r"\bexports?\b", file.document.text))
        if is_script or (not self.whole and self._exports_all(root)):
            self.exports |= {name: each for name, each in self.definitions.items() if each.symbol.kind != IMPORTED}
        self._attach_exports()
        del self._declarations, self._syntax  # and with them the tree

    def _attach_exports(self) -> None:
        """Give the function that is the module itself what `exports.name =` adds to it."""
        first, *steps = (self.whole and self.whole.value) or ("",)
        holder = self.definitions.get(first) if first and not steps else self.whole
        if holder and holder.symbol.kind != IMPORTED:
            holder.members |= {name: each for name, each in self.exports.items() if each is not holder}
            holder.is_open = holder.is_open or self.is_open

    def _exports_all(self, block: Node) -> bool:
        """Return whether a block declares all its names to be exported, by not saying which are."""
        statements = (self._syntax.text(each) for each in block.named_children if each.type == "export_statement")
        return self._is_declared and not any(map(_EXPLICIT_EXPORTS.match, statements))

    def _read(self, block: Node, owner: Definition | None, depth: int) -> None:
        for node, doc in self._syntax.statements(block) if depth < MAX_NESTING else ():
            if node.type == "export_statement":
                self._export(node, owner, doc, depth)
            elif node.type == "import_statement":
                self._import(node)
            elif node.type == "ERROR":
                (owner or self).is_open = True
            else:
                for each in self._declare(node, node, owner, doc, depth):
                    each.is_listed = not owner

    def _declare(self, node: Node, whole: Node, owner: Definition | None, doc: str, depth: int) -> list[Definition]:
        """Read a statement, and return what it declares."""
        scope, add = owner.members if owner else self.definitions, self._declarations.add
        while node.type in _WRAPPERS and parts(node) and parts(node)[0].type != "statement_block":
            node = parts(node)[0]
        name = self._syntax.field(node, "name") or DEFAULT
        if node.type in FUNCTIONS or node.type in CLASSES:
            return [self._declarations.add_value(scope, name, node, whole, owner, doc)]
        if node.type in ("lexical_declaration", "variable_declaration"):
            return [found for each in parts(node) for found in self._variable(each, whole, owner, doc)]
        if node.type in ("interface_declaration", "enum_declaration"):
            found = add(scope, node.type.removesuffix("_declaration"), name, whole, owner, doc)
            self._declarations.add_heritage(found, node)
        elif node.type == "type_alias_declaration":
            found = add(scope, "type_alias", name, whole, owner, doc)
            self._declarations.add_type(found, parts(node)[-1])
        elif node.type == "import_alias":
            alias, target = parts(node)[0], parts(node)[-1]
            found = self._link(scope, self._syntax.text(alias), self._syntax.path(target), whole, owner, doc)
        elif node.type in ("internal_module", "module"):
            return self._namespace(node, whole, owner, doc, depth)
        else:
            self._run(node, whole, owner, doc, depth)
            return []
        return [found]

    def _namespace(self, node: Node, whole: Node, owner: Definition | None, doc: str, depth: int) -> list[Definition]:
        named, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if not (named and body):
            return []
        if named.type == "string":  # `declare module "a"` is the file's own module if that has nothing else
            if not self.exports and not self._syntax.name(named).startswith("."):
                self._read(body, None, depth + 1)
            return []
        chain: list[Definition] = []
        for name in self._syntax.text(named).split("."):
            scope = owner.members if owner else self.definitions
            chain.append(owner := self._declarations.add(scope, "namespace", name, whole, owner, doc))
        self._read(body, owner, depth + 1)
        if self._exports_all(body):
            for each in chain[-1].members.values():
                each.is_listed = True
        return chain[:1]

    def _variable(self, node: Node, whole: Node, owner: Definition | None, doc: str) -> list[Definition]:
        scope = owner.members if owner else self.definitions
        named, annotation, value = map(node.child_by_field_name, ("name", "type", "value"))
        if not named:
            return []
        if named.type == "object_pattern":
            source = self._syntax.path(value) if value else None
            pairs = (
                (self._syntax.field(each, "key"), self._syntax.field(each, "value"), each) for each in parts(named)
            )
            names = ((key or self._syntax.text(each), local or self._syntax.text(each)) for key, local, each in pairs)
            return [self._link(scope, local, source and (*source, key), whole, owner, doc) for key, local in names]
        name = self._syntax.text(named)
        if annotation:
            is_function = self._syntax.unwrap(annotation).type == "function_type"
            kind = "function" if is_function else "constant" if name.isupper() else "variable"
            found = self._declarations.add(scope, kind, name, whole, owner, doc)
            self._declarations.add_type(found, annotation)
            return [found]
        if value and not owner:
            self._assign([(name,)], value, whole, doc)
            return [scope[name]] if name in scope else []
        return [self._declarations.add_value(scope, name, value, whole, owner, doc)] if value or owner else []

    # ES modules

    def _import(self, node: Node) -> None:
        source, clauses = self._syntax.field(node, "source"), parts(node)[:1]
        for each in clauses:
            names: list[tuple[Node | None, Path]] = []
            if each.type in ("import_clause", "named_imports"):
                clauses += parts(each)
            elif each.type == "import_require_clause":
                names = [(parts(each)[0], imported(self._syntax.field(each, "source")))]
            elif each.type == "namespace_import":
                names = [(parts(each)[0], imported(source))]
            elif each.type == "identifier":
                names = [(each, imported(source, DEFAULT))]
            elif each.type == "import_specifier":
                named = each.child_by_field_name("alias") or each.child_by_field_name("name")
                names = [(named, imported(source, self._syntax.field(each, "name")))]
            for named, path in names:
                self._link(self.definitions, self._syntax.text(named), path, each, None, "")

    def _export(self, node: Node, owner: Definition | None, doc: str, depth: int) -> None:
        exports, source = owner.members if owner else self.exports, self._syntax.field(node, "source")
        words, inner = {child.type for child in node.children if not child.is_named}, parts(node)[-1:]
        if declaration := node.child_by_field_name("declaration"):
            for found in self._declare(declaration, node, owner, doc, depth):
                exports[DEFAULT if DEFAULT in words else found.symbol.name] = found
        elif inner and words & {DEFAULT, "="}:
            self._assign([("exports", DEFAULT) if DEFAULT in words else ("exports",)], inner[0], node, doc)
        elif "*" in words:
            self.stars.append(self._link({}, "*", imported(source), node, None, ""))
        for clause in parts(node):
            if clause.type == "namespace_export":
                self._link(exports, self._syntax.name(clause.children[-1]), imported(source), node, owner, doc)
            for each, comment in self._syntax.statements(clause) if clause.type == "export_clause" else ():
                name = self._syntax.field(each, "name")
                alias, path = self._syntax.field(each, "alias") or name, imported(source, name) if source else (name,)
                if owner and alias == name and name in exports:
                    exports[name].is_listed = True
                else:
                    self._link(exports, alias, path, each, owner, comment or doc)

    def _link(
        self, scope: Scope, name: str, path: Path | None, node: Node, owner: Definition | None, doc: str
    ) -> Definition:
        """Bind a name that only passes on another."""
        scope.pop(name, None)
        found = self._declarations.add(scope, IMPORTED, name, node, owner, doc)
        found.value = path
        return found

    # CommonJS

    def _run(self, node: Node, whole: Node, owner: Definition | None, doc: str, depth: int) -> None:
        """Read a statement that declares nothing, for what it adds to the exports or to a definition."""
        if owner or depth >= MAX_NESTING:
            return
        if node.type == "assignment_expression":
            self._assign([], node, whole, doc)
        elif node.type in _BLOCKS and self._syntax.text(node.children[1] if node.child_count > 1 else None) != "global":
            self._read(node, None, depth + 1)
        elif node.type == "sequence_expression":
            for each in parts(node):
                self._run(each, each, None, doc, depth + 1)
        elif not (node.type == "call_expression" and self._call(node, whole, doc)) and not self._syntax.is_typed:
            text = self._syntax.text(node)
            self.is_open = self.is_open or (node.type != "parenthesized_expression" and "exports" in text)
            for name in _COMPUTED_TARGET.findall(text):
                self._open((name,))

    def _call(self, node: Node, whole: Node, doc: str) -> bool:
        """Read a call that defines, copies or inherits members, and return whether it is one."""
        callee, given = self._syntax.field(node, "function"), arguments(node)
        subject, *others = [self._target(each) for each in given] or [None]
        if re.fullmatch(r"(?:.*\W)?__(?:exportStar|reExport|export)\)?", callee) and given:
            sources = [path for path in (subject, *others) if path and path[0].startswith(MODULE)]
            self.stars += [self._link({}, "*", path, whole, None, "") for path in sources]
            for pair in parts(given[-1]) if subject and given[-1].type == "object" else ():
                self._define_getter((*(subject or ()), self._syntax.field(pair, "key")), pair, pair, doc)
        elif subject and len(given) == 3 and given[1].type == "string":  # `Object.defineProperty`, or a helper like it
            holder_path = subject[:-1] if subject[1:] and subject[-1] == "prototype" else subject
            self._define_getter((*holder_path, self._syntax.name(given[1])), given[2], whole, doc)
        elif INHERITS.fullmatch(callee) and subject and (holder := self._holder(subject, whole)):
            for source in given[1:]:
                self._declarations.add_source(holder, self._syntax.unwrap(source))
        else:
            for path in filter(None, (subject, *others)):
                self._open(path)
            return False
        return True

    def _define_getter(self, target: Path, descriptor: Node, whole: Node, doc: str) -> None:
        """Define a property by its descriptor or getter. One that only returns a name passes that on."""
        values = [each for each in parts(descriptor) if self._syntax.field(each, "key") == "value"]
        returned = _RETURNED.findall(self._syntax.text(descriptor))
        if values:
            self._assign([target], parts(values[0])[-1], whole, doc)
        elif place := self._place(target, whole):
            scope, owner = place
            if len(returned) == 1 and not returned[0].startswith("this") and not owner:
                self._link(scope, target[-1], tuple(returned[0].split(".")), whole, owner, doc)
            else:
                self._declarations.add_value(scope, target[-1], None, whole, owner, doc).is_open = True

    def _assign(self, targets: list[Path], value: Node, whole: Node, doc: str) -> None:
        """Read `a = b.c = value`. A local name gets the definition, and the others pass it on."""
        while (value := self._syntax.unwrap(value)).type == "assignment_expression":
            left, value = parts(value)[0], parts(value)[-1]
            targets = [*targets, *filter(None, [self._target(left)])]
            if left.type == "subscript_expression" and (holder := self._target(parts(left)[0])):
                self._open(holder)
        if self._syntax.text(value) in ("void 0", "undefined") or self._target(value) == ("exports",):
            return
        local = next((each for each in targets if len(each) == 1 and each != ("exports",)), None)
        for target in dict.fromkeys(targets):
            self._bind(target, value, self._syntax.path(value) if target == local or not local else local, whole, doc)

    def _bind(self, target: Path, value: Node, path: Path | None, whole: Node, doc: str) -> None:
        if target[1:] and target[-1] == "prototype":
            if holder := self._holder(target[:-1], whole):
                self._declarations.add_source(holder, value)
            return
        is_link = path and CALL not in path and (target[0] == "exports" or path[0].startswith(MODULE))
        if target == ("exports",):
            name = self._syntax.field(value, "name") or "exports"
            scope: Scope = self.definitions if name != "exports" and name not in self.definitions else {}
            self.whole = (
                self._link({}, name, path, whole, None, doc)
                if is_link
                else self._declarations.add_value(scope, name, value, whole, None, doc)
            )
        elif place := self._place(target, whole):
            scope, owner = place
            if is_link:
                self._link(scope, target[-1], path, whole, owner, doc)
            elif target[-1] not in scope or not (scope[target[-1]].calls or scope[target[-1]].members):
                scope.pop(target[-1], None)
                found = self._declarations.add_value(scope, target[-1], value, whole, owner, doc)
                found.is_of_instance = ".prototype" in self._syntax.text(whole).partition("=")[0]

    def _target(self, node: Node) -> Path | None:
        """Return what is assigned to. `module.exports` is `exports`, and a prototype's member is its class's."""
        if not (path := self._syntax.path(node)):
            return None
        path = path[1:] if path[:2] == ("module", "exports") else path
        return (path[0], *(step for step in path[1:-1] if step != "prototype"), *path[1:][-1:])

    def _place(self, target: Path, whole: Node) -> tuple[Scope, Definition | None] | None:
        """Return the scope that an assignment binds a name in, with its owner."""
        above = target[:-1]
        if above == ("exports",):
            return None if target[-1] == "__esModule" else (self.exports, None)
        if not above:
            return self.definitions, None
        return (holder.members, holder) if (holder := self._holder(above, whole)) else None

    def _holder(self, path: Path, whole: Node) -> Definition | None:
        """Return the definition of this file that a path names."""
        first, *steps = path[:1] + tuple(step for step in path[1:] if step != "prototype")
        if first == "exports" and not steps:
            self.whole = self.whole or self._declarations.add({}, "variable", first, whole, None, "")
            return self.whole
        found = self.exports.get(steps.pop(0)) if first == "exports" else self.definitions.get(first)
        for step in steps:
            found = found.members.get(step) if found else None
        return found

    def _open(self, path: Path) -> None:
        """Note that a statement may add members that it does not spell out."""
        if path[0] == "exports":
            self.is_open = True
        elif (found := self.definitions.get(path[0])) and found.symbol.kind != IMPORTED:
            found.is_open = True
