"""Finding the uses of a package in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tree_sitter import Node

from sempkg_agent.bundles.code.nodes import parts, text_of
from sempkg_agent.bundles.code.symbols import CONSTRUCTOR
from sempkg_agent.check.scanner import Scanner
from sempkg_agent.check.values import UNSET, Api, Arguments, Class, Collection, Instance, Scope, Value, element_of
from sempkg_agent.diff.ecma.module import DEFAULT
from sempkg_agent.diff.ecma.syntax import INTEROP

if TYPE_CHECKING:
    from sempkg_agent.check.program import Program


_ASSIGNED_FIELD = re.compile(r"\bthis\.([\w$#]+)\s*=(?![=>])")
_METHODS = ("method_definition", "method_signature", "abstract_method_signature")
_FIELDS = ("field_definition", "public_field_definition")
_ARRAYS = ("Array", "ReadonlyArray", "Set", "ReadonlySet", "Iterable")
_LOADS = re.compile(r"\b(?:require|import)\(")
_DOTTED = r"[\w$]+(?:\??\.[\w$]+)*"
_PROBE = re.compile(
    rf"""[(!\s]*(?:["'](?P<key>[\w$]+)["'] in |typeof )?(?P<name>{_DOTTED})"""
    r"""(?:\s*[!=]==?\s*(?:null|undefined|["'](?:function|undefined)["']))?[)\s]*"""
)


class JavaScriptScanner(Scanner):
    def __init__(self, program: "Program", path: str, root: Node) -> None:
        super().__init__(program, path, root)
        self._exported = self.exports = Scope()
        self._module = Scope(names={"exports": self._exported})
        self.scope.names |= {"module": self._module, "exports": self._exported}

    def scan(self) -> None:
        super().scan()
        self.exports = self._module.names["exports"]

    # Imports and exports

    def visit_import_statement(self, node: Node) -> None:
        clause = next((each for each in node.named_children if each.type.endswith("_clause")), node)
        module = self._module_at(clause.child_by_field_name("source") or node.child_by_field_name("source"))
        for part in clause.named_children:
            if part.type == "identifier":
                value = module if clause.type == "import_require_clause" else self._export(module, DEFAULT)
                self.assign(text_of(part), self.note(part, value))
            elif part.type == "namespace_import":
                self.assign(text_of(part.named_children[-1]), module)
            elif part.type == "named_imports":
                self.scope.names |= self._specified(part, module)

    def visit_export_statement(self, node: Node) -> None:
        source, exported = node.child_by_field_name("source"), self._exported
        module = self._module_at(source) if source else self.scope
        before = set(self.scope.names)
        for part in node.named_children:
            if part.type == "export_clause":
                exported.names |= self._specified(part, module)
            elif part.type == "namespace_export":
                exported.names[text_of(part.named_children[-1])] = module
            elif part != source:
                value = self.visit(part)
                declared = {name: self.scope.names[name] for name in self.scope.names.keys() - before}
                is_default = any(child.type == DEFAULT for child in node.children)
                exported.names |= {DEFAULT: value or next(iter(declared.values()), None)} if is_default else declared
        if source and module and node.named_children == [source]:
            exported.stars.append(module)

    def _module_at(self, source: Node | None) -> Value | None:
        is_written_out = source and source.type in ("string", "template_string") and "${" not in text_of(source)
        return (
            self.note(source, self.program.npm_module(text_of(source)[1:-1], self.path))
            if source and is_written_out
            else None
        )

    def _specified(self, listed: Node, module: Value | None) -> dict[str, Value | None]:
        """Return what `{ a, b as c }` takes from `module`, by the new names."""
        taken = {}
        for specifier in listed.named_children:
            if name := specifier.child_by_field_name("name"):
                alias = specifier.child_by_field_name("alias") or name
                taken[text_of(alias)] = self.note(name, self._export(module, text_of(name).strip("\"'")))
        return taken

    def _export(self, module: Value | None, name: str) -> Value | None:
        """Return a module's export. One of the user's CommonJS modules is its own default."""
        found = module and module.member(name)
        return module if name == DEFAULT and not found and not isinstance(module, Api) else found

    # Expressions

    def visit_type_identifier(self, node: Node) -> Value | None:
        return self.visit_identifier(node)

    visit_shorthand_property_identifier = visit_this = visit_super = visit_type_identifier

    def visit_member_expression(self, node: Node) -> Value | None:
        steps = [each for each in node.named_children if each.type not in ("comment", "optional_chain")]
        return self.read_member(self.visit(steps[0]), steps[-1])

    visit_nested_type_identifier = visit_nested_identifier = visit_member_expression

    def visit_subscript_expression(self, node: Node) -> Value | None:
        index = node.child_by_field_name("index")
        if index and index.type == "string":
            return self.visit_member_expression(node)
        return element_of(self.inner(node))

    def visit_call_expression(self, node: Node) -> Value | None:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor") or node
        listed = node.child_by_field_name("arguments")
        given = parts(listed)
        if function.type == "import" or text_of(function) == "require":
            return self._module_at(given[0]) if given else None
        if given and INTEROP.fullmatch(text_of(function)):
            return self.visit(given[0])
        with self.guarded(any(child.type in ("optional_chain", "?.") for child in node.children)):
            is_super = function.type == "super" and self.owner
            callee = self.owner.constructed_by(is_own_skipped=True) if self.owner and is_super else self.visit(function)
        self.field(node, "type_arguments")
        for argument in given:
            self.visit(argument)
        spread = [each for each in given if each.type == "spread_element"]
        arguments = Arguments(len(given) - len(spread), is_partial=bool(spread))
        if listed and listed.type != "arguments":  # a tagged template
            arguments = Arguments(1, is_partial=True)
        return self.called(function.child_by_field_name("property") or function, callee, arguments)

    visit_new_expression = visit_call_expression

    def visit_await_expression(self, node: Node) -> Value | None:
        return self.inner(node)

    visit_parenthesized_expression = visit_non_null_expression = visit_satisfies_expression = visit_await_expression
    visit_type_annotation = visit_readonly_type = visit_parenthesized_type = visit_await_expression

    def visit_array_type(self, node: Node) -> Collection | None:
        item = self.inner(node)
        return Collection(item.instance()) if item else None

    def visit_generic_type(self, node: Node) -> Value | None:
        name, given = text_of(node.child_by_field_name("name")), node.child_by_field_name("type_arguments")
        return (
            self.visit_array_type(given)
            if given and name in _ARRAYS and not self.scope.member(name)
            else self.inner(node)
        )

    def visit_as_expression(self, node: Node) -> Value | None:
        value, declared = self.visit(node.named_children[0]), self._declared(node.named_children[-1])
        return value or declared

    def visit_union_type(self, node: Node) -> Value | None:
        return next(filter(None, [self.visit(each) for each in node.named_children]), None)

    def visit_object(self, node: Node) -> Scope:
        written = Scope()
        for part in node.named_children:
            key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            value = self.field(part, "value") if part.type == "pair" else self.visit(part)
            written.names[text_of(key).strip("\"'")] = value
            self.program.defined_names.add(text_of(key))
        return written

    def visit_binary_expression(self, node: Node) -> Value | None:
        if text_of(node.child_by_field_name("operator")) not in ("&&", "||", "??"):
            return self.children(node)
        is_open, left = self._test(node.child_by_field_name("left"))
        with self.guarded(is_open):
            right = self.field(node, "right")
        return None if is_open else right or left

    def visit_assignment_expression(self, node: Node) -> Value | None:
        target, right = node.child_by_field_name("left") or node, node.child_by_field_name("right")
        value = self.visit(right)
        if target.type != "identifier":
            self.bind(target, value)
        elif text_of(right) not in ("null", "undefined"):
            self.assign(text_of(target), value, self.scope.holder(text_of(target)))
        return value

    # Statements

    def visit_variable_declarator(self, node: Node) -> None:
        name, written = node.child_by_field_name("name") or node, node.child_by_field_name("value")
        value, declared = self.visit(written), self._declared(node.child_by_field_name("type"))
        self.note_version_flag(name, written)
        self.bind(name, value or declared or (UNSET if text_of(written) in ("", "null", "undefined") else None))

    def visit_statement_block(self, node: Node) -> None:
        with self.within(Scope(self.scope)):
            self.block(node)

    visit_for_statement = visit_statement_block

    def visit_for_in_statement(self, node: Node) -> None:
        variable = node.child_by_field_name("left") or node.child_by_field_name("parameter")
        element = element_of(self.visit(iterable := node.child_by_field_name("right")))
        with self.within(Scope(self.scope)):
            for child in node.named_children:
                if child == variable:
                    self.bind(child, element if text_of(node.child_by_field_name("operator")) == "of" else None)
                elif child != iterable:
                    self.visit(child)

    visit_catch_clause = visit_for_in_statement

    def visit_if_statement(self, node: Node) -> Value | None:
        is_open, _ = self._test(node.child_by_field_name("condition"))
        with self.guarded(is_open):
            values = self.field(node, "consequence"), self.field(node, "alternative")
        return None if is_open else values[0] or values[1]

    visit_ternary_expression = visit_if_statement

    def visit_try_statement(self, node: Node) -> None:
        body = node.child_by_field_name("body") or node
        self.try_statement(node, len(body.named_children) == 1 and bool(_LOADS.search(text_of(body))))

    def _test(self, condition: Node | None) -> tuple[bool, Value | None]:
        """Read a condition. Returns whether it tests for a version or for a removed member, and its value."""
        is_open = self.is_version_test(condition)
        with self.guarded(is_open or bool(_PROBE.fullmatch(text_of(condition)))):
            return is_open, self.visit(condition)

    def probed_names(self, condition: str) -> Iterator[str]:
        probes = filter(None, map(_PROBE.fullmatch, re.split(r"&&|\|\|", condition)))
        return (".".join(filter(None, probe.group("name", "key"))).replace("?", "") for probe in probes)

    def bind(self, target: Node, value: Value | None) -> None:
        if target.type in ("identifier", "shorthand_property_identifier_pattern"):
            self.assign(text_of(target), value)
        elif target.type == "member_expression" and (name := target.child_by_field_name("property")):
            if value:
                self.program.defined_names.add(text_of(name))
            self.write_member(self.field(target, "object"), name, value)
        elif target.type == "object_pattern":
            for part in target.named_children:
                self._bind_property(part, value)
        elif target.type == "assignment_pattern":
            self.field(target, "right")
            self.bind(target.named_children[0], value)
        elif target.type.endswith("_pattern"):
            for part in target.named_children:
                self.bind(part, None)
        else:
            self.visit(target)

    def _bind_property(self, part: Node, holder: Value | None) -> None:
        if part.type in ("rest_pattern", "comment"):
            self.bind(part, None)
            return
        key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
        self.field(part, "right")
        self.bind(part.child_by_field_name("value") or key, holder and self.read_member(holder, key))

    # Definitions

    def visit_function_expression(self, node: Node, names: dict[str, Value | None] | None = None) -> Value:
        is_arrow = node.type == "arrow_function"
        scope = Scope(self.scope, names or ({} if is_arrow else {"this": None}))
        listed = node.child_by_field_name("parameters")
        with self.within(scope):
            for parameter in listed.named_children if listed else filter(None, [node.child_by_field_name("parameter")]):
                self._parameter(parameter)
        declared = self._declared(node.child_by_field_name("return_type"))
        return self.function(scope, lambda: self.field(node, "body"), declared)

    visit_arrow_function = visit_generator_function = visit_method_definition = visit_function_expression

    def visit_function_declaration(self, node: Node) -> Value:
        self.assign(text_of(node.child_by_field_name("name")), function := self.visit_function_expression(node))
        return function

    visit_generator_function_declaration = visit_function_declaration

    def visit_class(self, node: Node) -> Class:
        heritage = next((each for each in node.named_children if each.type == "class_heritage"), None)
        clauses = {
            each.type: self.inner(each) if "clause" in each.type else self.visit(each) for each in parts(heritage)
        }
        defined = Class([base for kind, base in clauses.items() if kind != "implements_clause"], Scope(), CONSTRUCTOR)
        for decorator in node.children_by_field_name("decorator"):
            self.visit(decorator)
        if name := node.child_by_field_name("name"):
            self.assign(text_of(name), defined)
        with self.within(self.scope, defined):
            for member in parts(node.child_by_field_name("body")):
                self._define(defined, member)
        for assigned in _ASSIGNED_FIELD.findall(text_of(node)):  # so that no method takes it for an inherited one
            defined.own.names.setdefault(assigned, None)
        return defined

    visit_class_declaration = visit_abstract_class_declaration = visit_class

    def visit_interface_declaration(self, node: Node) -> None:
        """Take a type of the user's own, whose name is no use."""
        self.assign(text_of(name := node.child_by_field_name("name")), None)
        for child in node.named_children:
            self.visit(None if child == name else child)

    visit_type_alias_declaration = visit_enum_declaration = visit_interface_declaration

    def _define(self, owner: Class, member: Node) -> None:
        name = member.child_by_field_name("name") or member.child_by_field_name("property")
        words = {child.type for child in member.children}
        names: dict[str, Value | None] = {"this": owner, "super": owner.bases[0] if owner.bases else None}
        if "static" not in words:
            names = {"this": Instance(owner), "super": Instance(owner, is_super=True)}
        if name and member.type in _METHODS:
            function = self.visit_function_expression(member, names)
            self.define_member(owner, name, None if "set" in words else function.call() if "get" in words else function)
        elif name and member.type in _FIELDS:
            with self.within(Scope(self.scope, names)):
                for decorator in member.children_by_field_name("decorator"):
                    self.visit(decorator)
                value, declared = self.field(member, "value"), self._declared(member.child_by_field_name("type"))
            self.define_member(owner, name, value or declared)
        else:
            self.visit(member)

    def _parameter(self, node: Node) -> None:
        pattern = node.child_by_field_name("pattern") or node
        if pattern != node:  # TypeScript's, which may have a type
            self.field(node, "value")
            for decorator in node.children_by_field_name("decorator"):
                self.visit(decorator)
        declared = self._declared(node.child_by_field_name("type"))
        self.bind(pattern, declared)
        if self.owner and any(child.type in ("accessibility_modifier", "readonly") for child in node.children):
            self.define_member(self.owner, pattern, declared)

    def _declared(self, annotation: Node | None) -> Value | None:
        value = self.visit(annotation)
        return value and value.instance()
