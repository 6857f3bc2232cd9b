"""Building the definitions that a script or a declaration file declares: values, classes, types and their members."""

import re
from dataclasses import replace

from tree_sitter import Node

from sempkg_agent.bundles.code.dialects import ECMA
from sempkg_agent.bundles.code.nodes import parts
from sempkg_agent.bundles.code.symbols import CONSTRUCTOR
from sempkg_agent.diff.definitions import ATTRIBUTE, MAX_NESTING, Definition, new_definition
from sempkg_agent.diff.ecma.syntax import Syntax, arguments, result
from sempkg_agent.diff.files import File

Scope = dict[str, Definition]

FUNCTIONS = frozenset(
    {"function_declaration", "generator_function_declaration", "function_signature", "function_expression"}
    | {"generator_function", "arrow_function", "method_definition", "method_signature", "abstract_method_signature"}
)
CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
INHERITS = re.compile(r"(?:\w+\.)?(?:_*inherits\w*|setPrototypeOf|assign|mixin)")
"""The functions that give their first argument the members of the others."""

_FIELDS = frozenset({"public_field_definition", "field_definition", "property_signature"})
_LITERALS = frozenset({"string", "number", "true", "false", "null", "regex", "array", "template_string"})
_CALLABLE_TYPES = frozenset({"function_type", "constructor_type", "call_signature", "construct_signature"})
_SAME_MEMBERS = frozenset({"Partial", "Required", "Readonly", "NonNullable", "Omit", "Pick"})
_NO_MEMBERS = frozenset({"undefined", "null", "void", "never"})
_KEY = re.compile(r"""["']([^"']+)["']""")
_OWN_ATTRIBUTE = re.compile(r"\bthis\.([\w$]+)\s*=(?!=)")


class Declarations:
    """Turns the nodes of one file into definitions."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._depth = 0
        self.syntax = Syntax(file.document)

    def add(self, scope: Scope, kind: str, name: str, node: Node, owner: Definition | None, doc: str) -> Definition:
        """Define a name. A further declaration of it, such as an overload or a namespace, merges with the first."""
        found = new_definition(self._file, self._file.document.path, ECMA, kind, name, node, owner, doc)
        if earlier := scope.get(name):
            if earlier.symbol.kind == ATTRIBUTE and kind != ATTRIBUTE:
                earlier.parts.clear()
            earlier.parts.insert(0 if kind == "class" else len(earlier.parts), found.parts[0])
        found.is_of_instance = kind == ATTRIBUTE
        return scope.setdefault(name, found)

    def add_value(
        self, scope: Scope, name: str, value: Node | None, whole: Node, owner: Definition | None, doc: str
    ) -> Definition:
        """Define a name by the expression or the declaration that gives its value."""
        value = self.syntax.unwrap(value) if value else None
        if value and value.type in FUNCTIONS:
            is_method = owner and owner.symbol.kind != "namespace"
            found = self.add(scope, "method" if is_method else "function", name, whole, owner, doc)
            self._add_call(found, value)
        elif value and value.type in CLASSES:
            found = self.add(scope, "class", name, whole, owner, doc)
            self.add_heritage(found, value)
        else:
            kind = "property" if owner and owner.symbol.kind != "namespace" else "variable"
            found = self.add(
                scope, "constant" if kind == "variable" and name.isupper() else kind, name, whole, owner, doc
            )
            if value:
                self.describe_value(found, value)
        return found

    def describe_value(self, found: Definition, value: Node) -> None:
        if value.type == "object":
            self.add_members(found, value)
        elif self.syntax.field(value, "function") in ("Object.create", "Object.assign"):
            for source in map(self.syntax.unwrap, arguments(value)):
                self.add_source(found, source)
        elif value.type not in _LITERALS:
            found.value = self.syntax.path(value)
            found.is_open = found.is_open or not found.value

    def add_source(self, found: Definition, source: Node) -> None:
        """Give a definition the members of an object that it copies or inherits from."""
        if source.type == "object":
            self.add_members(found, source)
        elif path := self.syntax.path(source):
            found.types.append(tuple(step for step in path if step != "prototype"))
        elif source.type != "null":
            found.is_open = True

    def add_heritage(self, found: Definition, node: Node) -> None:
        """Read the bases and the body of a class or an interface."""
        clauses = [each for each in node.named_children if each.type in ("class_heritage", "extends_type_clause")]
        for clause in clauses:
            for each in parts(clause):
                if each.type == "extends_clause":
                    found.bases.append(self.syntax.path(parts(each)[0]) or ("",))
                elif each.type == "generic_type" and self.syntax.field(each, "name") in _SAME_MEMBERS:
                    self.add_type(found, each)
                elif each.type != "implements_clause":
                    found.bases.append(self.syntax.path(each) or ("",))
        if body := node.child_by_field_name("body"):
            self.add_members(found, body)

    def add_type(self, found: Definition, node: Node, depth: int = 0) -> None:
        """Give a definition the members and the signatures of a type."""
        inner = parts(node)
        if node.type == "union_type":
            inner = [each for each in inner if self.syntax.text(each) not in _NO_MEMBERS]
        if depth > MAX_NESTING or (node.type == "union_type" and len(inner) > 1):
            found.is_open = True
        elif node.type in ("type_annotation", "parenthesized_type", "intersection_type", "union_type"):
            for each in inner:
                self.add_type(found, each, depth + 1)
        elif node.type == "object_type":
            self.add_members(found, node)
        elif node.type in _CALLABLE_TYPES:
            self._add_call(found, node)
        elif node.type == "generic_type" and self.syntax.field(node, "name") in _SAME_MEMBERS:
            self._add_view(found, node, depth)
        elif path := self.syntax.path(node):
            found.types.append(path)
        else:
            found.is_open = True

    def _add_view(self, found: Definition, node: Node, depth: int) -> None:
        """Give a definition the members that a type such as `Partial<A>` or `Pick<A, "b">` takes from another."""
        subject, *keys = parts(parts(node)[-1]) or [node]
        view = found
        if keys:
            listed, is_picked = self.syntax.text(keys[0]), self.syntax.field(node, "name") == "Pick"
            if re.search(r"\w", _KEY.sub("", listed)):  # the keys are computed
                found.is_open = True
                return
            names = frozenset(_KEY.findall(listed))
            view = Definition(found.name, found.module, ECMA, found.parts, owner=found.owner)
            view.admits = lambda name: (name in names) == is_picked
            found.views.append(view)
        self.add_type(view, subject, depth + 1)

    def add_members(self, owner: Definition, body: Node) -> None:
        """Read the body of a class, an interface, an enum, an object or an object's type."""
        if self._depth >= MAX_NESTING:
            owner.is_open = True
            return
        self._depth += 1
        for node, doc in self.syntax.statements(body):
            named = next(filter(None, map(node.child_by_field_name, ("name", "key", "property"))), node)
            if node.type in _CALLABLE_TYPES:
                self._add_call(owner, node)
            elif node.type == "spread_element":
                self.add_source(owner, parts(node)[0])
            elif node.type in ("index_signature", "ERROR"):
                owner.is_open = True
            elif self.syntax.name(named) and named.type not in ("computed_property_name", "class_static_block"):
                self._add_member(owner, self.syntax.name(named), node, doc)
        self._depth -= 1

    def _add_member(self, owner: Definition, name: str, node: Node, doc: str) -> None:
        annotation = node.child_by_field_name("type") if node.type in _FIELDS else None
        if annotation:
            is_function = self.syntax.unwrap(annotation).type == "function_type"
            found = self.add(owner.members, "method" if is_function else "property", name, node, owner, doc)
            self.add_type(found, annotation)
        elif owner.symbol.kind == "enum":
            found = self.add(owner.members, "enum_member", name, node, owner, doc)
        else:
            is_own_value = node.type in FUNCTIONS or node.type == "shorthand_property_identifier"
            value = node if is_own_value else node.child_by_field_name("value")
            found = self.add_value(owner.members, name, value, node, owner, doc)
        found.is_of_instance = owner.symbol.kind == "class" and not any(each.type == "static" for each in node.children)
        modifiers = (self.syntax.text(each) for each in node.children if each.type == "accessibility_modifier")
        if visibility := next(modifiers, None):
            found.parts[-1] = replace(found.parts[-1], symbol=found.parts[-1].symbol._replace(visibility=visibility))
        if name == CONSTRUCTOR and node.type in FUNCTIONS:
            self._add_attributes(owner, node)

    def _add_call(self, found: Definition, node: Node) -> None:
        signature = self.syntax.signature(node, found.symbol.name)
        has_body = node.child_by_field_name("body") is not None
        if node.type in _CALLABLE_TYPES:
            found.type_calls.append(signature)
        elif not (has_body and found.calls and self.syntax.is_typed):  # overloads hide their implementation
            found.calls.append(signature)
        if not found.returns and (declared := result(node)):
            found.returns = self.syntax.path(self._awaited(declared))
        elif not self.syntax.is_typed and (body := node.child_by_field_name("body")):
            self._add_product(found, body)
        if node.type in ("function_declaration", "function_expression") and found.symbol.name[:1].isupper():
            self._add_attributes(found, node)

    def _awaited(self, declared: Node) -> Node:
        """Return the `T` of `Promise<T>`, and any other type as it is."""
        inner = parts(declared)[0] if declared.type == "type_annotation" else declared
        is_promise = inner.type == "generic_type" and self.syntax.field(inner, "name") == "Promise"
        return next(iter(parts(parts(inner)[-1])), inner) if is_promise else inner

    def _add_product(self, function: Definition, body: Node) -> None:
        """Note what a script's function ends by returning: `this`, a new instance, or a local that inherits."""
        statements = parts(body) if body.type == "statement_block" else []
        if not (statements and statements[-1].type == "return_statement" and parts(statements[-1])):
            return
        value = parts(statements[-1])[0]
        if value.type in ("new_expression", "this") and (path := self.syntax.path(value)):
            function.returns = path[:-1] or path
        for call in (parts(each)[0] for each in statements if each.type == "expression_statement"):
            subject, *sources = arguments(call) or [call]
            if INHERITS.fullmatch(self.syntax.field(call, "function")) and self.syntax.text(
                subject
            ) == self.syntax.text(value):
                function.product = function.product or self.add({}, "variable", self.syntax.text(value), body, None, "")
                function.product.is_open = True
                for source in sources[:1]:
                    self.add_source(function.product, source)

    def _add_attributes(self, owner: Definition, constructor: Node) -> None:
        """Define what a constructor assigns to `this`, and the parameters that it declares to be fields."""
        listed, body = constructor.child_by_field_name("parameters"), constructor.child_by_field_name("body")
        for parameter in parts(listed):
            if re.match(r"public |readonly ", self.syntax.text(parameter)):
                self.add(owner.members, ATTRIBUTE, self.syntax.field(parameter, "pattern"), parameter, owner, "")
        for statement, doc in self.syntax.statements(body) if body and not self.syntax.is_typed else ():
            for name in _OWN_ATTRIBUTE.findall(self.syntax.text(statement)):
                if name not in owner.members:
                    self.add(owner.members, ATTRIBUTE, name, statement, owner, doc).is_open = True
